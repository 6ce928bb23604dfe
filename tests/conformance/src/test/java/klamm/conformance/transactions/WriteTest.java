package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Flavor.either;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Produce inside transactions, and writes that must stay out of them. */
class WriteTest extends BrokerTest {
    /** Kafka mixes up the two codes while other producers are busy; VerificationTest tells them apart. */
    private static void assertNotInTransaction(PartitionProduceResponse result) {
        Errors error = Errors.forCode(result.errorCode());
        assertTrue(error == Errors.INVALID_TXN_STATE || error == Errors.TRANSACTION_ABORTABLE, error.name());
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void fromVersionTwelveAWriteAddsItsPartition(int version) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(Protocol.ofProduce(version));
        if (version < 12) {
            assertNotInTransaction(producer.produce(partition, Batch.of("refused"), version));
            assertEquals("Empty", producer.state());
            producer.enlist(partition);
        }
        assertError(Errors.NONE, producer.produce(partition, Batch.of("a", "b"), version).errorCode());
        assertEquals(2, producer.produce(partition, Batch.of("c"), version).baseOffset());
        assertEquals(Set.of(partition.label()), producer.partitions());
        producer.commit();
        assertEquals(List.of("a", "b", "c"), Reads.committed(partition));
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void aFencedProducerWritesNowhere(int version) {
        Topic topic = newTopic(2);
        Transactor old = newTransactor(Protocol.ofProduce(version));
        old.write(topic.partition(0), "a");
        old.copy().init();
        for (int index : List.of(0, 1)) {
            assertError(Errors.INVALID_PRODUCER_EPOCH,
                old.produce(topic.partition(index), Batch.of("b"), version).errorCode());
        }
        assertEquals(List.of("a", "ABORT"), Reads.log(topic.partition(0)));
        assertEquals(0, topic.partition(1).endOffset());
    }

    @ParameterizedTest
    @CsvSource({"OLD, true", "OLD, false", "NEW, true", "NEW, false"})
    void aWriteThatArrivesAfterTheMarkerOpensNoTransaction(Protocol protocol, boolean commit) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a");
        Transactor late = producer.copy();
        producer.finish(commit);
        PartitionProduceResponse result = late.produce(partition, Batch.of("late"));
        if (protocol == OLD) {
            assertNotInTransaction(result);
        } else {
            assertError(Errors.INVALID_PRODUCER_EPOCH, result.errorCode());
        }
        assertEquals(2, partition.endOffset());
        assertEquals(2, partition.stableOffset());
    }

    @Test
    void aLateWriteCannotJoinTheNextTransaction() {
        Topic topic = newTopic(2);
        Transactor producer = newTransactor(NEW);
        Transactor late = producer.copy();
        producer.abort();
        producer.write(topic.partition(0), "a");
        assertError(Errors.INVALID_PRODUCER_EPOCH, late.produce(topic.partition(0), Batch.of("late")).errorCode());
        assertError(Errors.INVALID_PRODUCER_EPOCH, late.produce(topic.partition(1), Batch.of("late")).errorCode());
        assertEquals(Set.of(topic.partition(0).label()), producer.partitions());
        producer.commit();
        assertEquals(List.of("a"), Reads.committed(topic.partition(0)));
    }

    @ParameterizedTest
    @EnumSource
    void aRetryWithinTheTransactionGetsItsOriginalOffset(Protocol protocol) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        Transactor retrying = producer.copy();
        producer.write(partition, "a");
        producer.write(partition, "b");
        assertEquals(0, retrying.write(partition, "a"));
        assertEquals(1, retrying.write(partition, "b"));
        producer.commit();
        assertEquals(List.of("a", "b", "COMMIT"), Reads.log(partition));
    }

    /** The client saw a time-out, aborted, and takes the sequence for unused. */
    @Test
    void aSequenceReusedAfterAnAbortIsANewWriteUnderTheNewProtocol() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.copy().write(partition, "timed out");
        producer.abort();
        assertEquals(2, producer.write(partition, "wanted"));
        producer.commit();
        assertEquals(List.of("wanted"), Reads.committed(partition));
    }

    @Test
    void aSequenceReusedAfterAnAbortUnderTheOldProtocol() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD);
        producer.copy().write(partition, "timed out");
        producer.abort();
        producer.enlist(partition);
        assertError(either(Errors.NONE, Errors.OUT_OF_ORDER_SEQUENCE_NUMBER),
            producer.produce(partition, Batch.of("wanted")).errorCode());
        assertEquals(List.of("timed out", "ABORT"), Reads.log(partition));
    }

    @ParameterizedTest
    @CsvSource({"OLD, 2, 3", "NEW, 0, 2"})
    void sequencesStartAgainOnlyWithANewEpoch(Protocol protocol, int next, int wrong) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a", "b");
        producer.commit();
        producer.enlist(partition);
        assertError(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, produceAt(wrong, producer, partition, protocol));
        assertError(Errors.NONE, produceAt(next, producer, partition, protocol));
        producer.commit();
    }

    @ParameterizedTest
    @CsvSource({"OLD, NONE", "NEW, OUT_OF_ORDER_SEQUENCE_NUMBER"})
    void underTheNewProtocolAnUnknownProducerMustStartAtZero(Protocol protocol, Errors expected) {
        Partition partition = newPartition();
        partition.append(Batch.of("from another producer"));
        Transactor producer = newTransactor(protocol);
        producer.enlist(partition);
        assertError(expected, produceAt(5, producer, partition, protocol));
    }

    @Test
    void aBatchCannotOvertakeOneThatFailedItsVerification() {
        Partition partition = newPartition();
        partition.append(Batch.of("from another producer"));
        Transactor producer = newTransactor(OLD);
        assertNotInTransaction(producer.produce(partition, Batch.of("early")));
        producer.enlist(partition);
        assertError(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, produceAt(1, producer, partition, OLD));
        assertError(Errors.NONE, produceAt(0, producer, partition, OLD));
    }

    @ParameterizedTest
    @EnumSource
    void theTransactionalIdMustOwnTheProducerId(Protocol protocol) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.enlist(partition);
        for (Transactor other : List.of(producer.as(producer.producerId() + 1, 0),
                unusedTransactor(protocol).as(producer.producerId(), 0))) {
            assertError(Errors.INVALID_PRODUCER_ID_MAPPING, other.produce(partition, Batch.of("a")).errorCode());
        }
        assertEquals(0, partition.endOffset());
    }

    @Test
    void aTransactionalBatchNeedsATransactionalId() {
        Transactor producer = newTransactor(NEW);
        newPartition().assertRefuses(Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
            Batch.of("a").flags(Transactor.TRANSACTIONAL).producer(producer.producerId(), 0, 0));
    }

    @Test
    void aProducerWithAnOpenTransactionCannotWriteOutsideIt() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD);
        producer.write(partition, "a");
        Batch outside = Batch.of("b").producer(producer.producerId(), 0, 1);
        partition.assertRefuses(Errors.INVALID_TXN_STATE, outside);
        producer.commit();
        assertEquals(2, partition.append(outside));
        assertEquals(3, partition.stableOffset());
    }

    @Test
    void oneRequestAddsEachOfItsPartitionsThatExists() {
        Topic topic = newTopic(2);
        Transactor producer = newTransactor(NEW);
        MemoryRecords records =
            Batch.of("a").flags(Transactor.TRANSACTIONAL).producer(producer.producerId(), 0, 0).records();
        ProduceRequestData request = topic.partition(0).produceRequest(records).setTransactionalId(producer.id());
        only(request.topicData()).setPartitionData(
            map(List.of(0, 1, 2), index -> new PartitionProduceData().setIndex(index).setRecords(records)));
        ProduceResponseData reply = wire.call(request);
        assertEquals(Map.of(0, Errors.NONE, 1, Errors.NONE, 2, Errors.UNKNOWN_TOPIC_OR_PARTITION),
            only(reply.responses()).partitionResponses().stream()
                .collect(Collectors.toMap(result -> result.index(), result -> Errors.forCode(result.errorCode()))));
        assertEquals(Set.of(topic.partition(0).label(), topic.partition(1).label()), producer.partitions());
    }

    @Test
    void pipelinedWritesKeepTheirOrderWhileTheFirstIsChecked() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        List<String> values = List.of("a", "b", "c", "d", "e");
        values.forEach(value -> wire.send(partition.produceRequest(Batch.of(value).flags(Transactor.TRANSACTIONAL)
            .producer(producer.producerId(), 0, values.indexOf(value)).records())
            .setTransactionalId(producer.id()), 13));
        values.forEach(value -> assertError(Errors.NONE,
            only(only(wire.<ProduceResponseData>receive().responses()).partitionResponses()).errorCode()));
        producer.commit();
        assertEquals(values, Reads.committed(partition));
    }

    /** The broker holds the write until the markers of the last transaction are out. */
    @Test
    void underTheNewProtocolTheNextTransactionMayStartAtOnce() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        List<String> values = IntStream.range(0, 30).mapToObj(String::valueOf).toList();
        for (String value : values) {
            // The broker gives up after add.partitions.to.txn.retry.backoff.max.ms, and the client then retries.
            assertError(Errors.NONE, askUntil(() -> producer.produce(partition, Batch.of(value)).errorCode(),
                code -> code != Errors.CONCURRENT_TRANSACTIONS.code()));
            assertError(Errors.NONE, producer.end(true).errorCode());
        }
        producer.awaitState("CompleteCommit");
        assertEquals(values, Reads.committed(partition));
        assertEquals(60, partition.endOffset());
    }

    private static short produceAt(int sequence, Transactor producer, Partition partition, Protocol protocol) {
        Batch batch = Batch.of("x").flags(Transactor.TRANSACTIONAL)
            .producer(producer.producerId(), producer.epoch(), sequence);
        return partition.produce(partition.produceRequest(batch.records()).setTransactionalId(producer.id()),
            protocol == OLD ? 11 : 12).errorCode();
    }
}
