package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import klamm.conformance.harness.Address;
import klamm.junit.Klamm;
import klamm.junit.KlammCluster;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Java's producer, with nothing added to it, as klamm's metrics and advice see it. */
@Tag("klamm-only")
@Tag("one-node")
@Klamm(nodes = 2, topics = "orders:4:2", settings = "klamm.telemetry.interval.ms=200")
class AdviceTest {
    private static final List<String> REPORTED = List.of("batch_size_avg_bytes", "records_per_request_avg",
        "record_size_avg_bytes", "buffer_available_bytes", "record_queue_time_avg_seconds", "request_rate",
        "requests_in_flight", "request_latency_avg_seconds");

    private static String get(KlammCluster cluster, String path) throws IOException {
        try (InputStream body = cluster.http().resolve(path).toURL().openStream()) {
            return new String(body.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private static Set<String> advice(KlammCluster cluster) throws IOException {
        return Set.copyOf(new ObjectMapper().readTree(get(cluster, "/api/advice")).findValuesAsText("rule"));
    }

    private static Producer<String, String> producer(KlammCluster cluster, String id, String... settings) {
        String[] all = Stream.concat(Stream.of("client.id=" + id), Stream.of(settings)).toArray(String[]::new);
        return Clients.producer(Address.parse(cluster.bootstrapServers().split(",")[0]), all);
    }

    private static void send(Producer<String, String> producer, int records) {
        for (int i = 0; i < records; i++) {
            producer.send(new ProducerRecord<>("orders", String.valueOf(i), "an order"));
        }
    }

    @Test
    void theAdviceOnBadSettingsGoesOnceTheyAreGood(KlammCluster cluster) throws Exception {
        try (var hasty = producer(cluster, "hasty", "batch.size=1", "linger.ms=0", "compression.type=gzip", "acks=1");
             var slow = producer(cluster, "slow", "linger.ms=300", "batch.size=16384", "buffer.memory=17000")) {
            eventually(() -> {
                send(hasty, 300);
                hasty.flush();
                slow.send(new ProducerRecord<>("orders", 0, null, "an order"));
                assertEquals(Set.of("one-record-batches", "useless-compression", "weak-acks", "long-queue-time",
                    "buffer-exhausted"), advice(cluster));
            });
            // Advice keeps a report for minutes, but a scrape only for three intervals.
            eventually(() -> {
                slow.send(new ProducerRecord<>("orders", 0, null, "an order"));
                String scrape = get(cluster, "/metrics").replaceAll("node=\"\\d\",", "");
                REPORTED.forEach(name -> assertContains(scrape, "klamm_client_" + name + "{client_id=\"slow\""));
            });
        }
        try (var hasty = producer(cluster, "hasty", "linger.ms=10"); var slow = producer(cluster, "slow")) {
            eventually(() -> {
                for (Producer<String, String> producer : List.of(hasty, slow)) {
                    send(producer, 100);
                    producer.flush();
                }
                assertEquals(Set.of(), advice(cluster));
            });
        }
    }
}
