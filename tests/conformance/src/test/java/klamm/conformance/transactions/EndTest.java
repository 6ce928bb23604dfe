package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** EndTxn under both protocols, with requests that come late or twice. */
class EndTest extends BrokerTest {
    /** No shorter, since Kafka gives its own writes of the state no more than this. */
    private static final int SHORT_TIMEOUT_MS = 3000;

    private Transactor impatient(Protocol protocol) {
        Transactor producer = unusedTransactor(protocol);
        return producer.init(producer.initRequest().setTransactionTimeoutMs(SHORT_TIMEOUT_MS));
    }

    private static Errors fenced(int version) {
        return version < 2 ? Errors.INVALID_PRODUCER_EPOCH : Errors.PRODUCER_FENCED;
    }

    private static void assertRefused(Errors expected, EndTxnResponseData reply) {
        assertError(expected, reply.errorCode());
        assertEquals(-1, reply.producerId());
        assertEquals(-1, reply.producerEpoch());
    }

    @EveryVersion(ApiKeys.END_TXN)
    void endsTheTransactionOnEveryPartitionAndFromVersionFiveBumpsTheEpoch(int version) {
        List<Partition> partitions = List.of(newPartition(), newPartition());
        Transactor producer = newTransactor(Protocol.ofEndTxn(version));
        long id = producer.producerId();
        int ended = 0;
        for (boolean commit : List.of(true, false, true)) {
            for (Partition partition : partitions) {
                producer.write(partition, "v" + ended);
            }
            ended++;
            assertEquals(new EndTxnResponseData().setProducerId(version < 5 ? -1 : id)
                .setProducerEpoch((short) (version < 5 ? -1 : ended)), producer.end(commit, version));
            producer.awaitState(commit ? "CompleteCommit" : "CompleteAbort");
            assertEquals(version < 5 ? 0 : ended, producer.describe().producerEpoch());
        }
        for (Partition partition : partitions) {
            assertEquals(List.of("v0", "COMMIT", "v1", "ABORT", "v2", "COMMIT"), Reads.log(partition));
            assertEquals(List.of("v0", "v2"), Reads.committed(partition));
        }
    }

    /** A stream processor that restores a checkpoint does this, with the id and epoch that it saved. */
    @EveryVersion(ApiKeys.END_TXN)
    void anotherConnectionMayEndATransactionAndRepeatButNotReverseThat(int version) {
        for (boolean commit : List.of(true, false)) {
            Partition partition = newPartition();
            Transactor producer = newTransactor(Protocol.ofEndTxn(version));
            producer.write(partition, "a");
            EndTxnResponseData first = producer.copy().reach(connect()).end(commit, version);
            assertError(Errors.NONE, first.errorCode());
            producer.awaitState(commit ? "CompleteCommit" : "CompleteAbort");
            assertEquals(first, producer.copy().reach(connect()).end(commit, version));
            assertRefused(Errors.INVALID_TXN_STATE, producer.end(!commit, version));
            assertEquals(List.of("a", commit ? "COMMIT" : "ABORT"), Reads.log(partition));
        }
    }

    @EveryVersion(ApiKeys.END_TXN)
    void onlyTheCurrentInstanceEndsATransaction(int version) {
        Transactor producer = newTransactor(Protocol.ofEndTxn(version)).init();
        producer.write(newPartition(), "a");
        long id = producer.producerId();
        for (boolean commit : List.of(true, false)) {
            assertRefused(fenced(version), producer.as(id, 0).end(commit, version));
            assertRefused(fenced(version), producer.as(id, 2).end(commit, version));
            assertRefused(Errors.INVALID_PRODUCER_ID_MAPPING, producer.as(id + 1, 1).end(commit, version));
            assertRefused(Errors.INVALID_PRODUCER_ID_MAPPING, unusedTransactor(OLD).as(id, 1).end(commit, version));
            assertRefused(Errors.INVALID_REQUEST, new Transactor(wire, "", OLD).as(id, 1).end(commit, version));
        }
        assertEquals("Ongoing", producer.state());
    }

    @EveryVersion(ApiKeys.END_TXN)
    void nothingCanBeCommittedAndOnlyVersionFiveAbortsIt(int version) {
        Transactor producer = newTransactor(Protocol.ofEndTxn(version));
        assertRefused(Errors.INVALID_TXN_STATE, producer.end(true, version));
        assertError(version < 5 ? Errors.INVALID_TXN_STATE : Errors.NONE, producer.end(false, version).errorCode());
        producer.awaitState(version < 5 ? "Empty" : "CompleteAbort");
        assertEquals(version < 5 ? 0 : 1, producer.describe().producerEpoch());
    }

    /** The client cannot know whether its first write reached the broker, so it must be able to abort regardless. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anAbortOfNothingAfterAnEndedTransactionOnlyBumpsTheEpoch(boolean committed) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        producer.finish(committed);
        assertRefused(Errors.INVALID_TXN_STATE, producer.end(true));
        Transactor repeating = producer.copy();
        producer.abort();
        assertEquals(2, producer.epoch());
        assertEquals(2, repeating.end(false).producerEpoch());
        assertEquals(2, partition.endOffset());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLateRequestCannotEndTheNextTransaction(boolean commit) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        Transactor late = producer.copy();
        producer.finish(commit);
        producer.write(partition, "b");
        assertRefused(Errors.PRODUCER_FENCED, late.end(commit));
        assertEquals("Ongoing", producer.state());
        producer.finish(commit);
        assertRefused(Errors.PRODUCER_FENCED, late.end(commit));
        assertEquals(4, partition.endOffset());
    }

    /** Nothing in the request tells the two transactions apart. */
    @Test
    void underTheOldProtocolALateRequestDoesEndTheNextTransaction() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD);
        producer.write(partition, "a");
        Transactor late = producer.copy();
        producer.commit();
        producer.write(partition, "b");
        late.commit();
        assertEquals(List.of("a", "b"), Reads.committed(partition));
    }

    @Test
    void aRepeatIsFencedOnceANewInstanceHasStarted() {
        Transactor producer = newTransactor(NEW);
        producer.write(newPartition(), "a");
        Transactor late = producer.copy();
        producer.commit();
        producer.copy().init();
        assertRefused(Errors.PRODUCER_FENCED, late.end(true));
        assertRefused(Errors.PRODUCER_FENCED, producer.end(false));
    }

    @ParameterizedTest
    @EnumSource
    void aTransactionEndsThoughOneOfItsTopicsWasDeleted(Protocol protocol) {
        Partition kept = newPartition();
        Partition deleted = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.write(kept, "a");
        producer.write(deleted, "b");
        deleted.topic().delete();
        assertEquals(Set.of(kept.label(), deleted.label()), producer.partitions());
        producer.commit();
        assertEquals(List.of("a"), Reads.committed(kept));
    }

    @ParameterizedTest
    @EnumSource
    void aTransactionThatOutlastsItsTimeOutIsAborted(Protocol protocol) {
        Partition partition = newPartition();
        Transactor idle = impatient(protocol);
        Transactor producer = impatient(protocol);
        producer.enlist(partition);
        // On a busy machine the abort can overtake the write, which changes none of what follows.
        producer.produce(partition, Batch.of("a"));
        producer.awaitState("CompleteAbort");
        long end = partition.endOffset();
        RecordBatch marker = only(partition.fetch(end - 1).batches());
        assertTrue(marker.maxTimestamp() >= producer.describe().transactionStartTimeMs() + SHORT_TIMEOUT_MS);
        assertEquals(1, marker.producerEpoch());
        assertEquals(end, partition.stableOffset());
        assertEquals(List.of(), Reads.committed(partition));
        assertError(Errors.INVALID_PRODUCER_EPOCH, producer.produce(partition, Batch.of("b")).errorCode());
        assertRefused(protocol == OLD ? Errors.PRODUCER_FENCED : Errors.INVALID_TXN_STATE, producer.end(true));
        assertError(protocol == OLD ? Errors.PRODUCER_FENCED : Errors.NONE, producer.copy().end(false).errorCode());
        assertEquals(1, producer.init(producer.bumpRequest()).epoch());
        assertEquals("Empty", idle.state());
    }
}
