package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** ListOffsets in all its modes, and OffsetForLeaderEpoch. */
class ListOffsetsTest extends BrokerTest {
    private static final long TIME = Batch.TIME;

    private static ListOffsetsPartitionResponse found(long offset, long timestamp, int leaderEpoch) {
        return new ListOffsetsPartitionResponse().setOffset(offset).setTimestamp(timestamp).setLeaderEpoch(leaderEpoch);
    }

    private static ListOffsetsPartitionResponse nothing() {
        return found(-1, -1, -1);
    }

    private static ListOffsetsPartitionResponse ask(Partition partition, long timestamp, int version) {
        return partition.listOffsets(partition.listOffsetsRequest(timestamp, -1), version);
    }

    @EveryVersion(ApiKeys.LIST_OFFSETS)
    void findsTheEarliestTheLatestAndATime(int version) {
        Partition partition = newPartition();
        partition.append(Batch.at(TIME, TIME + 10, TIME + 20));
        int epoch = version >= 4 ? 0 : -1;
        assertEquals(found(0, -1, epoch), ask(partition, Partition.EARLIEST, version));
        assertEquals(found(3, -1, epoch), ask(partition, Partition.LATEST, version));
        assertEquals(found(1, TIME + 10, epoch), ask(partition, TIME + 1, version));
        assertEquals(nothing(), ask(partition, TIME + 21, version));
        assertEquals(nothing().setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code()),
            ask(Topic.unknown(wire).partition(0), Partition.LATEST, version));
    }

    @Test
    void anEmptyLogHasEndsButNoTimes() {
        Partition partition = newPartition();
        assertEquals(found(0, -1, 0), partition.listOffsets(Partition.EARLIEST));
        assertEquals(found(0, -1, 0), partition.listOffsets(Partition.LATEST));
        assertEquals(nothing(), partition.listOffsets(0));
        assertEquals(nothing(), partition.listOffsets(Partition.MAX_TIMESTAMP));
    }

    @ParameterizedTest
    @EnumSource
    void aTimeGivesTheFirstRecordAtOrAfterItInOffsetOrder(Codec codec) {
        Partition partition = newPartition();
        partition.append(Batch.at(TIME + 20, TIME + 10, TIME + 40).codec(codec));
        partition.append(Batch.at(TIME + 30, TIME + 60, TIME + 60, TIME + 50).codec(codec));
        partition.append(Batch.at(TIME + 60, TIME + 5).codec(codec));
        assertEquals(List.of(0L, 0L, 0L, 2L, 2L, 4L, 4L, -1L),
            map(List.of(-TIME, 10L, 20L, 21L, 40L, 50L, 60L, 61L), delta -> partition.offsetAt(TIME + delta)));
        assertEquals(found(4, TIME + 60, 0), partition.listOffsets(Partition.MAX_TIMESTAMP));
    }

    @Test
    void findsTimesAcrossSegments() {
        Partition partition = newPartition("segment.bytes=1048576");
        long[] times = new Random(1).longs(150, 0, 500).toArray();
        Arrays.setAll(times, i -> TIME + times[i] + 20L * i);
        LongStream.of(times)
            .forEach(time -> partition.append(Batch.ofRecords(new SimpleRecord(time, new byte[20_000]))));
        for (long time : times) {
            int first = IntStream.range(0, times.length).filter(i -> times[i] >= time).findFirst().orElseThrow();
            assertEquals(found(first, times[first], 0), partition.listOffsets(time));
        }
        assertEquals(LongStream.of(times).max().orElseThrow(),
            partition.listOffsets(Partition.MAX_TIMESTAMP).timestamp());
    }

    @ParameterizedTest
    @CsvSource({
        "max timestamp, -3, 7, 1", "earliest local, -4, 8, 0", "latest tiered, -5, 9, -1",
        "earliest pending upload, -6, 11, -1",
    })
    void eachSpecialTimestampNeedsItsVersion(String mode, long timestamp, int firstVersion, long offset) {
        Partition partition = newPartition();
        partition.append(Batch.at(TIME, TIME + 9, TIME + 1));
        assertError(Errors.UNSUPPORTED_VERSION, ask(partition, timestamp, firstVersion - 1).errorCode());
        ListOffsetsPartitionResponse result = ask(partition, timestamp, firstVersion);
        assertError(Errors.NONE, result.errorCode());
        assertEquals(offset, result.offset());
    }

    @Test
    void refusesASpecialTimestampThatHasNoMeaning() {
        assertError(Errors.UNSUPPORTED_VERSION, newPartition().listOffsets(-7).errorCode());
    }

    @Test
    void readCommittedReachesTheEndOutsideTransactions() {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        ListOffsetsRequestData request = partition.listOffsetsRequest(Partition.LATEST, -1)
            .setIsolationLevel(IsolationLevel.READ_COMMITTED.id());
        assertEquals(2, partition.listOffsets(request, 2).offset());
    }

    @Test
    void aRepeatedPartitionGetsOneEntryWithAnError() {
        Partition partition = newPartition();
        ListOffsetsRequestData request = partition.listOffsetsRequest(Partition.LATEST, -1);
        ListOffsetsPartition entry = only(only(request.topics()).partitions());
        only(request.topics()).setPartitions(List.of(entry, entry));
        assertEquals(nothing().setErrorCode(Errors.INVALID_REQUEST.code()), partition.listOffsets(request, 7));
    }

    @EveryVersion(value = ApiKeys.LIST_OFFSETS, from = 4)
    void checksTheLeaderEpoch(int version) {
        Partition partition = newPartition();
        assertEquals(found(0, -1, 0),
            partition.listOffsets(partition.listOffsetsRequest(Partition.LATEST, 0), version));
        assertEquals(nothing().setErrorCode(Errors.UNKNOWN_LEADER_EPOCH.code()),
            partition.listOffsets(partition.listOffsetsRequest(Partition.LATEST, 1), version));
    }

    @EveryVersion(ApiKeys.OFFSET_FOR_LEADER_EPOCH)
    void theCurrentEpochEndsAtTheLogEndAndANewerOneNowhere(int version) {
        Partition partition = newPartition();
        var end = new OffsetForLeaderEpochResponseData.EpochEndOffset().setLeaderEpoch(0).setEndOffset(0);
        assertEquals(end, partition.endOfEpoch(0, -1, version));
        partition.append(Batch.of("a", "b"));
        assertEquals(end.setEndOffset(2), partition.endOfEpoch(0, 0, version));
        var undefined = new OffsetForLeaderEpochResponseData.EpochEndOffset();
        assertEquals(undefined, partition.endOfEpoch(1, -1, version));
        assertEquals(undefined, partition.endOfEpoch(-1, -1, version));
        assertEquals(undefined.setErrorCode(Errors.UNKNOWN_LEADER_EPOCH.code()), partition.endOfEpoch(0, 1, version));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION,
            partition.topic().partition(1).endOfEpoch(0, -1, version).errorCode());
    }
}
