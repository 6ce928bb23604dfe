package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.Map;
import java.util.Set;
import klamm.conformance.clients.Clients;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FenceProducersResult;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Transactions through Kafka's producer, consumer and admin client. */
class JavaClientTest extends BrokerTest {
    private KafkaProducer<String, String> producer(String id) {
        KafkaProducer<String, String> producer =
            Clients.producer(address(), "transactional.id=" + id, "retry.backoff.ms=10", "linger.ms=0");
        producer.initTransactions();
        return producer;
    }

    private static ProducerRecord<String, String> to(Partition partition, String value) {
        return new ProducerRecord<>(partition.topic().name(), partition.index(), null, value);
    }

    @Test
    void aCopierThatAbortsEveryOtherAttemptWritesEachRecordOnce() {
        Partition input = newPartition();
        Partition output = newPartition();
        List<String> values = List.of("a", "b", "c", "d", "e", "f");
        input.append(Batch.of(values.toArray(String[]::new)));
        Group group = newGroup();
        try (var producer = producer(unique("txn"));
             var consumer = Clients.consumer(address(), "group.id=" + group.id(), "max.poll.records=2");
             var reader = Clients.consumer(address(), "isolation.level=read_committed")) {
            consumer.subscribe(List.of(input.topic().name()));
            for (int attempt = 0; attempt < 6; attempt++) {
                var records = Clients.read(consumer, 2);
                producer.beginTransaction();
                records.forEach(record -> producer.send(to(output, record.value() + "!")));
                producer.sendOffsetsToTransaction(Map.of(Clients.name(input),
                    new OffsetAndMetadata(records.get(1).offset() + 1)), consumer.groupMetadata());
                producer.flush();
                if (attempt % 2 == 0) {
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                }
                OffsetAndMetadata resume = consumer.committed(Set.of(Clients.name(input))).get(Clients.name(input));
                consumer.seek(Clients.name(input), resume == null ? 0 : resume.offset());
            }
            reader.assign(List.of(Clients.name(output)));
            assertEquals(map(values, value -> value + "!"), Clients.readValues(reader, values.size()));
        }
        assertEquals(6, group.committed(input).offset());
        // An epoch for each transaction shows that the client chose the new protocol.
        eventually(() -> assertEquals(6, only(Reads.producers(output)).producerEpoch()));
    }

    @Test
    void aSecondInstanceFencesTheFirst() throws Exception {
        Partition partition = newPartition();
        String id = unique("txn");
        try (var first = producer(id)) {
            first.beginTransaction();
            first.send(to(partition, "first")).get();
            try (var second = producer(id)) {
                second.beginTransaction();
                second.send(to(partition, "second"));
                second.commitTransaction();
            }
            assertThrows(ProducerFencedException.class, first::commitTransaction);
        }
        eventually(() -> assertEquals(List.of("second"), Reads.committed(partition)));
    }

    @Test
    void anAdminFencesAProducer() throws Exception {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        try (Admin admin = Clients.admin(address())) {
            FenceProducersResult result = admin.fenceProducers(List.of(producer.id()));
            assertEquals(producer.producerId(), result.producerId(producer.id()).get());
            assertEquals((short) 2, result.epochId(producer.id()).get());
        }
        assertEquals(List.of("a", "ABORT"), Reads.log(partition));
        assertError(Errors.PRODUCER_FENCED, producer.end(true).errorCode());
    }

    @ParameterizedTest
    @EnumSource
    void anAdminFindsAnOpenTransactionAndAbortsIt(Protocol protocol) throws Exception {
        Partition partition = newPartition();
        TopicPartition name = Clients.name(partition);
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a");
        try (Admin admin = Clients.admin(address())) {
            var state = only(admin.describeProducers(List.of(name)).partitionResult(name).get().activeProducers());
            assertEquals(0, state.currentTransactionStartOffset().orElseThrow());
            String id = only(admin.listTransactions().all().get().stream()
                .filter(listing -> listing.producerId() == state.producerId()).toList()).transactionalId();
            assertEquals(Set.of(name), admin.describeTransactions(List.of(id)).description(id).get().topicPartitions());
            admin.abortTransaction(new AbortTransactionSpec(name, state.producerId(), (short) state.producerEpoch(),
                state.coordinatorEpoch().orElse(0))).all().get();
        }
        assertEquals(List.of("a", "ABORT"), Reads.log(partition));
        assertEquals(2, partition.stableOffset());
    }
}
