package klamm.conformance.applications;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import klamm.conformance.harness.BrokerTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kafka Connect in distributed mode copies one file to another, with an exactly-once source. */
@Tag("one-node")
class ConnectTest extends BrokerTest {
    @TempDir
    private Path directory;

    @Test
    void connectorsAndTheirOffsetsOutliveTheWorker() throws Exception {
        String topic = newTopic(1).name();
        String source = unique("source");
        String sink = unique("sink");
        Path input = directory.resolve("input");
        Path output = Files.createFile(directory.resolve("output"));
        List<String> before = fill(input, 10);
        try (ConnectWorker worker = new ConnectWorker(address(), directory)) {
            worker.create(source,
                Map.of("connector.class", LineSource.class.getName(), "file", input.toString(), "topic", topic));
            worker.create(sink,
                Map.of("connector.class", LineSink.class.getName(), "file", output.toString(), "topics", topic));
            eventually(() -> assertEquals(before, Files.readAllLines(output)));

            worker.program().stop();
            List<String> after = fill(input, 20);
            worker.program().start();
            worker.awaitHealth();
            eventually(() -> assertEquals(after, Files.readAllLines(output)));
            assertEquals(after, Committed.values(address(), topic));
            eventually(() -> {
                assertRunning(worker.get("/connectors/" + source + "/status"));
                assertRunning(worker.get("/connectors/" + sink + "/status"));
                assertEquals(20, worker.get("/connectors/" + source + "/offsets").at("/offsets/0/offset/sent").asInt());
            });
        }
    }

    private static void assertRunning(JsonNode status) {
        assertEquals("RUNNING", status.at("/connector/state").asText(), status::toString);
        assertEquals("RUNNING", status.at("/tasks/0/state").asText(), status::toString);
    }

    private static List<String> fill(Path file, int count) throws IOException {
        List<String> lines = IntStream.range(0, count).mapToObj(number -> "line " + number).toList();
        Files.write(file, lines);
        return lines;
    }
}
