package klamm.conformance.applications;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.Checks;
import klamm.conformance.harness.Cluster;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** A Connect cluster of one distributed worker, and its REST API. */
final class ConnectWorker implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String PROPERTIES = """
        bootstrap.servers=%1$s
        listeners=http://%2$s
        group.id=%3$s
        config.storage.topic=%3$s-configs
        config.storage.replication.factor=1
        offset.storage.topic=%3$s-offsets
        offset.storage.replication.factor=1
        status.storage.topic=%3$s-statuses
        status.storage.replication.factor=1
        key.converter=org.apache.kafka.connect.storage.StringConverter
        value.converter=org.apache.kafka.connect.storage.StringConverter
        exactly.once.source.support=enabled
        consumer.isolation.level=read_committed
        # A sink that misses its last commit writes those lines again.
        task.shutdown.graceful.timeout.ms=30000
        offset.flush.timeout.ms=30000
        # The default also scans every class on the class path.
        plugin.discovery=service_load
        """;

    private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Address address = Cluster.freeAddresses(1).get(0);
    private final Program program;

    ConnectWorker(Address broker, Path directory) throws IOException {
        Path properties = Files.writeString(directory.resolve("worker.properties"),
            PROPERTIES.formatted(broker, address, unique("connect")));
        program = new Program("connect", ConnectDistributed.class.getName(), properties.toString());
    }

    Program program() {
        return program;
    }

    void create(String connector, Map<String, String> settings) throws Exception {
        awaitHealth();
        String body = JSON.writeValueAsString(settings);
        // A worker answers 409 while it rebalances.
        eventually(() -> send(request("/connectors/" + connector + "/config")
            .header("Content-Type", "application/json").PUT(HttpRequest.BodyPublishers.ofString(body))));
    }

    void awaitHealth() {
        eventually(() -> get("/health"));
    }

    JsonNode get(String path) throws Exception {
        return send(request(path));
    }

    @Override
    public void close() {
        program.close();
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create("http://" + address + path)).timeout(Checks.PATIENCE);
    }

    private JsonNode send(HttpRequest.Builder request) throws Exception {
        program.checkAlive();
        try {
            HttpResponse<String> response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
            assertEquals(2, response.statusCode() / 100, response::body);
            return JSON.readTree(response.body());
        } catch (IOException notListening) {
            return fail(notListening);
        }
    }
}
