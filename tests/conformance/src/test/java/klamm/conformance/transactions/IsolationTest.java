package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The last stable offset and the list of aborted transactions, in Fetch and ListOffsets. */
class IsolationTest extends BrokerTest {
    private static FetchResponseData.AbortedTransaction aborted(Transactor producer, long firstOffset) {
        return new FetchResponseData.AbortedTransaction().setProducerId(producer.producerId())
            .setFirstOffset(firstOffset);
    }

    @EveryVersion(ApiKeys.FETCH)
    void aCommittedReadStopsBeforeTheOpenTransaction(int version) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        partition.append(Batch.of("before"));
        producer.write(partition, "open");
        partition.append(Batch.of("after"));
        Fetch committed = new Fetch().version(version).readCommitted().from(partition, 0);
        Fetched stable = only(committed.call(wire));
        Fetched all = only(new Fetch().version(version).from(partition, 0).call(wire));
        assertEquals(List.of("before"), stable.values());
        assertEquals(List.of("before", "open", "after"), all.values());
        for (Fetched fetched : List.of(stable, all)) {
            assertEquals(List.of(1L, 3L), List.of(fetched.data().lastStableOffset(), fetched.data().highWatermark()));
        }
        producer.abort();
        Fetched ended = only(committed.call(wire));
        assertEquals(List.of("before", "open", "after", "ABORT"), Reads.contents(ended));
        assertEquals(4, ended.data().lastStableOffset());
        assertEquals(List.of(aborted(producer, 1)), ended.data().abortedTransactions());
        assertNull(partition.fetch(0).data().abortedTransactions());
    }

    @Test
    void aCommittedReadAtOrPastTheStableOffsetIsEmptyButInRange() {
        Partition partition = newPartition();
        newTransactor(NEW).write(partition, "a", "b");
        partition.append(Batch.of("c"));
        for (long offset = 0; offset <= 3; offset++) {
            assertEquals(List.of(), Reads.fetchCommitted(partition, offset).values());
        }
        assertError(Errors.OFFSET_OUT_OF_RANGE, Reads.fetchCommitted(partition, 9).errorCode());
    }

    @Test
    void theOldestOpenTransactionHoldsBackLaterOnes() {
        Partition partition = newPartition();
        List<Transactor> producers = List.of(newTransactor(OLD), newTransactor(NEW), newTransactor(NEW));
        producers.forEach(producer -> producer.write(partition, "a"));
        producers.get(1).commit();
        assertEquals(0, partition.stableOffset());
        producers.get(0).write(partition, "b");
        producers.get(0).abort();
        assertEquals(2, partition.stableOffset());
        producers.get(2).commit();
        assertEquals(7, partition.stableOffset());
    }

    @Test
    void aPartitionThatWasOnlyAddedHoldsNothingBack() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD);
        producer.enlist(partition);
        partition.append(Batch.of("a"));
        assertEquals(1, partition.stableOffset());
        producer.abort();
        assertEquals(List.of(), Reads.fetchCommitted(partition, 0).data().abortedTransactions());
    }

    @ParameterizedTest
    @EnumSource
    void listsTheAbortedTransactionsThatOverlapTheReadInTheOrderOfTheirMarkers(Protocol protocol) {
        Partition partition = newPartition();
        Transactor slow = newTransactor(protocol);
        Transactor quick = newTransactor(protocol);
        slow.write(partition, "0");
        for (boolean commit : List.of(false, true, false)) {
            quick.write(partition, "commit: " + commit);
            quick.finish(commit);
        }
        slow.abort();
        partition.append(Batch.of("8"));
        var all = List.of(aborted(quick, 1), aborted(quick, 5), aborted(slow, 0));
        Map.of(0, all, 2, all, 3, all.subList(1, 3), 7, all.subList(2, 3), 8, List.of()).forEach((offset, expected) ->
            assertEquals(expected, Reads.fetchCommitted(partition, offset).data().abortedTransactions()));
        assertEquals(List.of("commit: true", "8"), Reads.committed(partition));
    }

    @Test
    void aReadCutShortStillListsATransactionThatWasAbortedBeyondIt() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        IntStream.range(0, 3).forEach(i -> producer.write(partition, Batch.sized(40_000)));
        producer.abort();
        for (long offset = 0; offset < 3; offset++) {
            Fetched fetched = only(new Fetch().readCommitted().from(partition, offset).partitionMaxBytes(1).call(wire));
            assertEquals(List.of(offset), fetched.offsets());
            assertEquals(List.of(aborted(producer, 0)), fetched.data().abortedTransactions());
        }
    }

    @Test
    void aTransactionWhoseStartWasDeletedStaysOpenAndIsThenListedAsAborted() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        producer.write(partition, "b");
        assertError(Errors.NONE, partition.deleteBefore(1).errorCode());
        assertEquals(1, partition.stableOffset());
        assertEquals(List.of(), Reads.fetchCommitted(partition, 1).values());
        producer.abort();
        assertEquals(List.of(aborted(producer, 0)), Reads.fetchCommitted(partition, 1).data().abortedTransactions());
    }

    @Test
    void aWaitingCommittedReadWakesOnlyForTheMarker() {
        Partition partition = newPartition();
        Connection reader = connect();
        new Fetch().readCommitted().waitFor(1, Fetch.FOREVER_MS).from(partition, 0).send(reader);
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        partition.append(Batch.of("b"));
        producer.commit();
        assertEquals(List.of("a", "b", "COMMIT"), Reads.contents(only(Fetched.in(reader.receive()))));
    }

    @Test
    void aSessionReportsAPartitionAgainWhenItsTransactionEnds() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        int session = new Fetch().readCommitted().session(0, 0).from(partition, 0).reply(wire).sessionId();
        assertEquals(List.of(), new Fetch().readCommitted().session(session, 1).call(wire));
        producer.abort();
        Fetched fetched = only(new Fetch().readCommitted().session(session, 2).call(wire));
        assertEquals(List.of("a", "ABORT"), Reads.contents(fetched));
        assertEquals(List.of(aborted(producer, 0)), fetched.data().abortedTransactions());
    }

    @EveryVersion(value = ApiKeys.LIST_OFFSETS, from = 2)
    void committedOffsetsAreListedOnlyBelowTheStableOffset(int version) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        partition.append(Batch.at(Batch.TIME));
        producer.write(partition, Batch.at(Batch.TIME + 10));
        Function<Long, Long> committed = time -> partition.listOffsets(partition.listOffsetsRequest(time, -1)
            .setIsolationLevel(IsolationLevel.READ_COMMITTED.id()), version).offset();
        List<Long> times = List.of(Partition.LATEST, Partition.EARLIEST, Batch.TIME, Batch.TIME + 5);
        assertEquals(List.of(1L, 0L, 0L, -1L), map(times, committed));
        assertEquals(List.of(2L, 0L, 0L, 1L), map(times, partition::offsetAt));
        producer.commit();
        assertEquals(List.of(3L, 0L, 0L, 1L), map(times, committed));
    }
}
