package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Java consumer, alone and in groups. */
class ConsumerTest extends BrokerTest {
    @Test
    void aSuccessorResumesAtTheCommittedOffset() {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b", "c"));
        String groupId = "group.id=" + newGroup().id();
        var commit = Map.of(Clients.name(partition), new OffsetAndMetadata(2, Optional.of(0), "note"));
        try (var first = Clients.consumer(address(), groupId)) {
            first.subscribe(List.of(partition.topic().name()));
            assertEquals(List.of("a", "b", "c"), Clients.readValues(first, 3));
            first.commitSync(commit);
        }
        try (var second = Clients.consumer(address(), groupId, "isolation.level=read_committed")) {
            second.subscribe(Pattern.compile(partition.topic().name()));
            assertEquals(List.of("c"), Clients.readValues(second, 1));
            assertEquals(commit, second.committed(commit.keySet()));
        }
    }

    @Test
    void seeksByTimeAndResetsBelowTheStart() {
        Partition partition = newPartition();
        partition.append(Batch.at(Batch.TIME, Batch.TIME + 10, Batch.TIME + 20));
        partition.deleteBefore(1);
        TopicPartition name = Clients.name(partition);
        try (var consumer = Clients.consumer(address())) {
            consumer.assign(List.of(name));
            assertEquals(2, consumer.offsetsForTimes(Map.of(name, Batch.TIME + 11)).get(name).offset());
            assertNull(consumer.offsetsForTimes(Map.of(name, Batch.TIME + 21)).get(name));
            consumer.seek(name, 0);
            assertEquals(List.of(1L, 2L), map(Clients.read(consumer, 2), ConsumerRecord::offset));
        }
    }

    @ParameterizedTest
    @CsvSource({"RangeAssignor, 4", "CooperativeStickyAssignor, 2"})
    void twoConsumersShareATopicUntilOneLeaves(String assignor, int revokedFromFirst) {
        Topic topic = newTopic(4);
        String[] settings = {"group.id=" + newGroup().id(),
            "partition.assignment.strategy=org.apache.kafka.clients.consumer." + assignor};
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        Revocations revocations = new Revocations();
        try (var first = Clients.consumer(address(), settings)) {
            first.subscribe(List.of(topic.name()), revocations);
            pollUntil(List.of(first), records, () -> first.assignment().size() == 4);
            try (var second = Clients.consumer(address(), settings)) {
                second.subscribe(List.of(topic.name()));
                var both = List.of(first, second);
                pollUntil(both, records, () -> first.assignment().size() == 2 && second.assignment().size() == 2);
                assertEquals(revokedFromFirst, revocations.partitions.size());
                IntStream.range(0, 4).forEach(index -> topic.partition(index).append(Batch.of("shared")));
                pollUntil(both, records, () -> records.size() >= 4);
                both.forEach(KafkaConsumer::commitSync);
            }
            pollUntil(List.of(first), records, () -> first.assignment().size() == 4);
            IntStream.range(0, 4).forEach(index -> topic.partition(index).append(Batch.of("alone")));
            assertEquals(Collections.nCopies(4, "alone"), Clients.readValues(first, 4));
        }
    }

    @Test
    void aStaticConsumerReturnsToTheSameGeneration() {
        Partition partition = newPartition();
        String[] settings = {"group.id=" + newGroup().id(), "group.instance.id=one"};
        for (String value : List.of("before", "after")) {
            partition.append(Batch.of(value));
            try (var consumer = Clients.consumer(address(), settings)) {
                consumer.subscribe(List.of(partition.topic().name()));
                assertEquals(List.of(value), Clients.readValues(consumer, 1));
                consumer.commitSync();
                assertEquals(1, consumer.groupMetadata().generationId());
            }
        }
    }

    private static void pollUntil(List<KafkaConsumer<String, String>> consumers,
            List<ConsumerRecord<String, String>> into, BooleanSupplier done) {
        eventually(() -> {
            consumers.forEach(consumer -> Clients.pollOnce(consumer, into));
            assertTrue(done.getAsBoolean());
        });
    }

    private static final class Revocations implements ConsumerRebalanceListener {
        private final Set<TopicPartition> partitions = new HashSet<>();

        @Override
        public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
            partitions.addAll(revoked);
        }

        @Override
        public void onPartitionsAssigned(Collection<TopicPartition> assigned) {
            // Only revocations tell eager from cooperative.
        }
    }
}
