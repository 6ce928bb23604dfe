package klamm.conformance.applications;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import klamm.conformance.clients.Clients;
import klamm.conformance.harness.Address;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** What a read_committed consumer sees of a topic, from its start. */
final class Committed implements AutoCloseable {
    private final List<ConsumerRecord<String, String>> records = new ArrayList<>();
    private final KafkaConsumer<String, String> consumer;

    Committed(Address broker, String topic) {
        consumer = Clients.consumer(broker, "isolation.level=read_committed");
        consumer.assign(map(consumer.partitionsFor(topic), info -> new TopicPartition(topic, info.partition())));
    }

    /** The values of a topic that is no longer written. */
    static List<String> values(Address broker, String topic) {
        try (Committed committed = new Committed(broker, topic)) {
            return map(committed.toTheEnd(), ConsumerRecord::value);
        }
    }

    List<ConsumerRecord<String, String>> soFar() {
        Clients.pollOnce(consumer, records);
        return records;
    }

    /** Reads up to the last stable offsets. */
    List<ConsumerRecord<String, String>> toTheEnd() {
        eventually(() -> {
            soFar();
            consumer.endOffsets(consumer.assignment())
                .forEach((partition, end) -> assertEquals(end, consumer.position(partition)));
        });
        return records;
    }

    @Override
    public void close() {
        consumer.close();
    }
}
