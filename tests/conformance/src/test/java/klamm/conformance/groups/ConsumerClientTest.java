package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import klamm.conformance.harness.Batch;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;

/** Kafka's Java consumer with group.protocol=consumer. */
class ConsumerClientTest extends ConsumerGroupTest {
    private final List<String> values = new ArrayList<>();

    private KafkaConsumer<String, String> consumer() {
        return new KafkaConsumer<>(Map.of("bootstrap.servers", address().toString(), "group.id", group.id(),
            "group.protocol", "consumer", "auto.offset.reset", "earliest", "enable.auto.commit", "false",
            "fetch.max.wait.ms", "50"), new StringDeserializer(), new StringDeserializer());
    }

    private void poll(KafkaConsumer<String, String> consumer) {
        consumer.poll(Duration.ofMillis(20)).forEach(record -> values.add(record.value()));
    }

    private void append(String round) {
        topic.partition(0).append(Batch.of(round + "0"));
        topic.partition(1).append(Batch.of(round + "1"));
    }

    private void readUntil(int count, List<KafkaConsumer<String, String>> consumers) {
        eventually(() -> {
            consumers.forEach(this::poll);
            consumers.forEach(consumer -> assertEquals(2 / consumers.size(), consumer.assignment().size()));
            assertEquals(count, values.size());
        });
        consumers.forEach(KafkaConsumer::commitSync);
    }

    @Test
    void consumersShareATopicAndTakeOverWhereTheOtherCommitted() throws Exception {
        try (KafkaConsumer<String, String> byName = consumer()) {
            byName.subscribe(List.of(topic.name()));
            append("a");
            readUntil(2, List.of(byName));
            try (KafkaConsumer<String, String> byPattern = consumer();
                    Admin admin = Admin.create(Map.of("bootstrap.servers", address().toString()))) {
                byPattern.subscribe(new SubscriptionPattern(topic.name() + ".*"));
                readUntil(2, List.of(byName, byPattern));
                append("b");
                readUntil(4, List.of(byName, byPattern));
                ConsumerGroupDescription described =
                    admin.describeConsumerGroups(List.of(group.id())).all().get().get(group.id());
                assertEquals(List.of(GroupType.CONSUMER, 2), List.of(described.type(), described.members().size()));
            }
            append("c");
            readUntil(6, List.of(byName));
        }
        assertEquals(List.of("a0", "a1", "b0", "b1", "c0", "c1"), values.stream().sorted().toList());
        eventually(() -> assertEquals("Empty", group.describeConsumers().groupState()));
    }
}
