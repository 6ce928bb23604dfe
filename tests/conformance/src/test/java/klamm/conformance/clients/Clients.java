package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.Partition;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's Java clients, with strings for keys and values. */
public final class Clients {
    private Clients() {
    }

    public static Admin admin(Address broker) {
        return Admin.create(properties(broker));
    }

    public static KafkaProducer<String, String> producer(Address broker, String... settings) {
        return new KafkaProducer<>(properties(broker, settings), new StringSerializer(), new StringSerializer());
    }

    /** Starts from the earliest offset, commits only when told, and notices a rebalance quickly. */
    public static KafkaConsumer<String, String> consumer(Address broker, String... settings) {
        Map<String, Object> properties = properties(broker, "auto.offset.reset=earliest", "enable.auto.commit=false",
            "heartbeat.interval.ms=100", "fetch.max.wait.ms=50");
        properties.putAll(properties(broker, settings));
        if ("consumer".equals(properties.get("group.protocol"))) {
            // There the broker sets the pace, and the client refuses this setting.
            properties.remove("heartbeat.interval.ms");
        }
        return new KafkaConsumer<>(properties, new StringDeserializer(), new StringDeserializer());
    }

    public static void pollOnce(Consumer<String, String> consumer, List<ConsumerRecord<String, String>> into) {
        consumer.poll(Duration.ofMillis(20)).forEach(into::add);
    }

    /** Polls until at least this many records have come. */
    public static List<ConsumerRecord<String, String>> read(Consumer<String, String> consumer, int count) {
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        eventually(() -> {
            pollOnce(consumer, records);
            assertTrue(records.size() >= count, "read " + records.size() + " records of " + count);
        });
        return records;
    }

    public static List<String> readValues(Consumer<String, String> consumer, int count) {
        return map(read(consumer, count), ConsumerRecord::value);
    }

    public static TopicPartition name(Partition partition) {
        return new TopicPartition(partition.topic().name(), partition.index());
    }

    private static Map<String, Object> properties(Address broker, String... settings) {
        Map<String, Object> properties = new HashMap<>(Map.of("bootstrap.servers", broker.toString()));
        Stream.of(settings).map(setting -> setting.split("=", 2)).forEach(parts -> properties.put(parts[0], parts[1]));
        return properties;
    }
}
