package klamm.conformance.clients;

import static org.junit.jupiter.api.Assertions.assertFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import klamm.conformance.harness.Checks;
import klamm.conformance.harness.Jvm;

/** One of Kafka's verifiable clients in a process of its own. It reports what it does as lines of JSON. */
final class Verifiable implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final List<JsonNode> events = new ArrayList<>();
    private final Process process;
    private final Thread reader = new Thread(this::read);

    Verifiable(String tool, String arguments) throws IOException {
        Path log = Path.of(System.getProperty("brokers.dir"), tool + ".log");
        process = Jvm.command(log, ("org.apache.kafka.tools." + tool + " " + arguments).split(" "))
            .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile())).start();
        reader.start();
    }

    synchronized List<JsonNode> events(String name) {
        return events.stream().filter(event -> event.path("name").asText().equals(name)).toList();
    }

    /** Sends SIGTERM, and waits for the last event. */
    void finish() throws InterruptedException {
        // Process.destroy would also close the pipe.
        process.toHandle().destroy();
        reader.join(Checks.PATIENCE.toMillis());
        assertFalse(reader.isAlive(), "still running after SIGTERM");
    }

    @Override
    public void close() {
        process.toHandle().destroyForcibly();
    }

    private void read() {
        process.inputReader().lines().forEach(this::add);
    }

    private synchronized void add(String line) {
        try {
            events.add(JSON.readTree(line));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
