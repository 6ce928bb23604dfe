package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Fetch without sessions or waiting. */
class FetchTest extends BrokerTest {
    private static final int BATCH_BYTES = Batch.sized(1000).bytes().length;

    /** Each partition holds three batches of BATCH_BYTES. */
    private Topic filledTopic(int partitions) {
        Topic topic = newTopic(partitions);
        IntStream.range(0, 3 * partitions).forEach(i -> topic.partition(i % partitions).append(Batch.sized(1000)));
        return topic;
    }

    @EveryVersion(ApiKeys.FETCH)
    void returnsRecordsAndEveryRequestedPartition(int version) {
        Topic topic = newTopic(2);
        topic.partition(0).append(Batch.of("a", "b"));
        topic.partition(0).append(Batch.of("c"));
        topic.partition(0).deleteBefore(1);
        var full = new FetchResponseData.PartitionData().setHighWatermark(3).setLastStableOffset(3)
            .setLogStartOffset(version >= 5 ? 1 : -1).setAbortedTransactions(null)
            .setRecords(Batch.of("c").baseOffset(2).leaderEpoch(0).records());
        var empty = new FetchResponseData.PartitionData().setPartitionIndex(1).setLastStableOffset(0)
            .setLogStartOffset(version >= 5 ? 0 : -1).setAbortedTransactions(null).setRecords(MemoryRecords.EMPTY);
        FetchableTopicResponse expected = new FetchableTopicResponse().setTopic(version < 13 ? topic.name() : "")
            .setTopicId(version < 13 ? Uuid.ZERO_UUID : topic.id()).setPartitions(List.of(full, empty));
        assertEquals(new FetchResponseData().setResponses(List.of(expected)),
            new Fetch().version(version).from(topic.partition(0), 2).from(topic.partition(1), 0).reply(wire));
    }

    @EveryVersion(ApiKeys.FETCH)
    void anUnknownTopicOrPartitionHasAnErrorAndEmptyRecords(int version) {
        Topic unknown = Topic.unknown(wire);
        FetchResponseData reply = new Fetch().version(version).from(unknown.partition(0), 0).reply(wire);
        assertEquals(version < 13 ? Uuid.ZERO_UUID : unknown.id(), only(reply.responses()).topicId());
        Fetched noTopic = only(Fetched.in(reply));
        assertError(version < 13 ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.UNKNOWN_TOPIC_ID, noTopic.errorCode());
        Fetched noPartition = only(new Fetch().version(version).from(newTopic(1).partition(1), 0).call(wire));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, noPartition.errorCode());
        for (Fetched fetched : List.of(noTopic, noPartition)) {
            assertEquals(0, fetched.sizeInBytes());
            assertEquals(-1, fetched.data().highWatermark());
            assertEquals(-1, fetched.data().preferredReadReplica());
        }
    }

    @Test
    void anOffsetInsideABatchGivesTheWholeBatch() {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        partition.append(Batch.of("c", "d", "e"));
        partition.append(Batch.of("f"));
        assertEquals(List.of(2L, 3L, 4L, 5L), partition.fetch(4).offsets());
    }

    @Test
    void findsEveryOffsetOfALongLog() {
        Partition partition = newPartition("segment.bytes=1048576");
        IntStream.range(0, 400).forEach(i -> partition.append(Batch.of("x".repeat(i < 200 ? 10 : 12_000), "" + i)));
        for (int offset = 0; offset < 800; offset += 3) {
            Fetched fetched = only(new Fetch().from(partition, offset).partitionMaxBytes(1).call(wire));
            assertEquals(String.valueOf(offset / 2), fetched.values().get(1));
        }
    }

    @Test
    void theEndIsEmptyAndBeyondEitherEndIsOutOfRange() {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        assertEquals(List.of(), partition.fetch(2).batches());
        for (long offset : List.of(3L, -1L, Long.MAX_VALUE)) {
            Fetched fetched = partition.fetch(offset);
            assertError(Errors.OFFSET_OUT_OF_RANGE, fetched.errorCode());
            assertEquals(0, fetched.sizeInBytes());
        }
    }

    @ParameterizedTest
    @CsvSource({"10, 100000", "0, 100000", "100000, 10", "100000, 0"})
    void onlyTheFirstPartitionWithDataMayExceedTheLimits(int maxBytes, int partitionMaxBytes) {
        Topic topic = filledTopic(3);
        List<Fetched> fetched = new Fetch().maxBytes(maxBytes)
            .from(topic.partition(2), 3).partitionMaxBytes(partitionMaxBytes)
            .from(topic.partition(1), 0).partitionMaxBytes(partitionMaxBytes)
            .from(topic.partition(0), 0).partitionMaxBytes(partitionMaxBytes).call(wire);
        assertEquals(List.of(2, 1, 0), map(fetched, Fetched::index));
        assertEquals(List.of(0, BATCH_BYTES, 0), map(fetched, Fetched::sizeInBytes));
    }

    @Test
    void limitsCutTheTail() {
        Topic topic = filledTopic(3);
        int partitionLimit = 2 * BATCH_BYTES + 100;
        int limit = 3 * BATCH_BYTES + 300;
        List<Fetched> fetched = new Fetch().maxBytes(limit).from(topic.partition(0), 0)
            .partitionMaxBytes(partitionLimit).from(topic.partition(1), 0).from(topic.partition(2), 0).call(wire);
        assertEquals(List.of(2, 1, 0), map(fetched, partition -> partition.batches().size()));
        assertTrue(fetched.get(0).sizeInBytes() <= partitionLimit);
        assertTrue(fetched.stream().mapToInt(Fetched::sizeInBytes).sum() <= limit);
        assertEquals(0, fetched.get(2).sizeInBytes());
    }

    @Test
    void readCommittedSeesEverythingOutsideTransactions() {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        Fetched fetched = only(new Fetch().readCommitted().from(partition, 0).call(wire));
        assertEquals(List.of("a"), fetched.values());
        assertEquals(1, fetched.data().lastStableOffset());
        assertEquals(List.of(), fetched.data().abortedTransactions());
    }

    @EveryVersion(value = ApiKeys.FETCH, from = 9)
    void checksTheLeaderEpoch(int version) {
        Partition partition = newPartition();
        Function<Integer, Short> errorAt = epoch ->
            only(new Fetch().version(version).from(partition, 0).epochs(epoch, -1).call(wire)).errorCode();
        assertError(Errors.NONE, errorAt.apply(0));
        assertError(Errors.UNKNOWN_LEADER_EPOCH, errorAt.apply(1));
    }

    @EveryVersion(value = ApiKeys.FETCH, from = 12)
    void tellsAtOnceWhereAReadersLogDiverged(int version) {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        Fetched fetched = only(new Fetch().version(version).from(partition, 5).epochs(0, 0)
            .waitFor(1, Fetch.FOREVER_MS).call(wire));
        assertEquals(List.of(), fetched.batches());
        assertEquals(new FetchResponseData.EpochEndOffset().setEpoch(0).setEndOffset(2),
            fetched.data().divergingEpoch());
    }

    @Test
    void aRequestForNothingGetsNothing() {
        assertEquals(new FetchResponseData(), new Fetch().waitFor(1, Fetch.FOREVER_MS).reply(wire));
    }
}
