package klamm.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import klamm.junit.Klamm;
import klamm.junit.KlammCluster;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.springframework.kafka.test.context.EmbeddedKafka;

/** What a clean cluster costs a test. It prints a line for each measurement: its name, and nanoseconds. */
public final class TestCost {
    private static final int PARTITIONS = 3;

    /** Takes the cost of JUnit's own first run. */
    static class Empty {
        @Test
        void nothing() {
        }
    }

    /** The same on klamm. */
    @Klamm(nodes = 3, topics = "orders:" + PARTITIONS + ":3")
    static class OnKlamm extends Empty {
    }

    /** The same on Kafka. Without the setting, two controllers die of an invalid request, and the start hangs. */
    @EmbeddedKafka(count = 3, partitions = PARTITIONS, topics = "orders",
        brokerProperties = "controller.quorum.fetch.timeout.ms=600000")
    static class OnKafka extends Empty {
    }

    private TestCost() {
    }

    /** Takes klamm or kafka, and how often to repeat. */
    public static void main(String[] arguments) throws Exception {
        // Kafka's threads would keep the JVM alive, whichever way this ends.
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        boolean onKlamm = arguments[0].equals("klamm");
        int repeats = Integer.parseInt(arguments[1]);
        Launcher junit = LauncherFactory.create();
        run(junit, Empty.class);
        for (int done = 0; done <= repeats; done++) {
            time(done == 0 ? "first" : "later", () -> run(junit, onKlamm ? OnKlamm.class : OnKafka.class));
        }
        if (onKlamm) {
            try (KlammCluster cluster = KlammCluster.builder().nodes(3).topics("orders:" + PARTITIONS).start()) {
                for (int done = 0; done < repeats; done++) {
                    use(cluster);
                    time("keep", cluster.faults()::resetKeepingTopics);
                    use(cluster);
                    time("empty", cluster.faults()::reset);
                }
            }
        }
        System.exit(0);
    }

    private static void run(Launcher junit, Class<?> test) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        junit.execute(LauncherDiscoveryRequestBuilder.request().selectors(selectClass(test)).build(), listener);
        listener.getSummary().getFailures().forEach(failure -> failure.getException().printStackTrace());
        assertEquals(0, listener.getSummary().getTotalFailureCount());
        assertEquals(1, listener.getSummary().getTestsSucceededCount());
    }

    /** Leaves 100 records in each partition, and a group's offset. */
    private static void use(KlammCluster cluster) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", cluster.bootstrapServers(), "group.id", "shop");
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
            var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            List<Future<RecordMetadata>> sent = IntStream.range(0, 100 * PARTITIONS)
                .mapToObj(index -> producer.send(new ProducerRecord<>("orders", index % PARTITIONS, null, "paid")))
                .toList();
            for (Future<RecordMetadata> acknowledgement : sent) {
                acknowledgement.get();
            }
            consumer.commitSync(Map.of(new TopicPartition("orders", 0), new OffsetAndMetadata(1)));
        }
    }

    private static void time(String name, Runnable work) {
        assertTimeoutPreemptively(Duration.ofMinutes(2), () -> {
            long start = System.nanoTime();
            work.run();
            System.out.println(name + " " + (System.nanoTime() - start));
        });
    }
}
