package klamm.conformance.applications;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/** A source connector that sends the lines of "file" to "topic". Only Connect remembers how far it has come. */
public final class LineSource extends SourceConnector {
    private Map<String, String> settings;

    @Override
    public String version() {
        return "1";
    }

    @Override
    public ConfigDef config() {
        return new ConfigDef();
    }

    @Override
    public void start(Map<String, String> given) {
        settings = given;
    }

    @Override
    public Class<Reader> taskClass() {
        return Reader.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int maxTasks) {
        return List.of(settings);
    }

    @Override
    public void stop() {
    }

    /** The only task. */
    public static final class Reader extends SourceTask {
        private static final Map<String, String> PARTITION = Map.of("file", "only");

        private Map<String, String> settings;
        private int sent;

        @Override
        public String version() {
            return "1";
        }

        @Override
        public void start(Map<String, String> given) {
            settings = given;
            Map<String, Object> offset = context.offsetStorageReader().offset(PARTITION);
            sent = offset == null ? 0 : ((Number) offset.get("sent")).intValue();
        }

        @Override
        public List<SourceRecord> poll() throws InterruptedException {
            Thread.sleep(50);
            List<SourceRecord> records = new ArrayList<>();
            try {
                List<String> lines = Files.readAllLines(Path.of(settings.get("file")));
                for (String line : lines.subList(sent, lines.size())) {
                    records.add(new SourceRecord(PARTITION, Map.of("sent", ++sent), settings.get("topic"),
                        Schema.STRING_SCHEMA, line));
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return records;
        }

        @Override
        public void stop() {
        }
    }
}
