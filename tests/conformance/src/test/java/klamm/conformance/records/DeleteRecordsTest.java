package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.function.Function;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsPartitionResult;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** DeleteRecords. */
class DeleteRecordsTest extends BrokerTest {
    private static final long TIME = Batch.TIME;

    /** Two batches, of offsets 0 to 2 and 3 to 4. */
    private Partition filled(String... settings) {
        Partition partition = newPartition(settings);
        Function<Integer, SimpleRecord> record = i -> new SimpleRecord(TIME + i, new byte[1], new byte[1]);
        partition.append(Batch.ofRecords(record.apply(0), record.apply(1), record.apply(2)));
        partition.append(Batch.ofRecords(record.apply(3), record.apply(4)));
        return partition;
    }

    @EveryVersion(ApiKeys.DELETE_RECORDS)
    void movesTheStartExactlyEvenInsideABatch(int version) {
        Partition partition = filled();
        assertEquals(new DeleteRecordsPartitionResult().setLowWatermark(2), partition.deleteBefore(2, version));
        assertEquals(2, partition.startOffset());
        assertEquals(2, partition.offsetAt(TIME));
        assertError(Errors.OFFSET_OUT_OF_RANGE, partition.fetch(1).errorCode());
        assertEquals(List.of(0L, 1L, 2L, 3L, 4L), partition.fetch(2).offsets());
    }

    @Test
    void minusOneMeansTheHighWatermark() {
        Partition partition = filled();
        assertEquals(5, partition.deleteBefore(-1).lowWatermark());
        assertEquals(List.of(), partition.fetch(5).batches());
        assertEquals(-1, partition.offsetAt(TIME));
        assertEquals(5, partition.append(Batch.of("a")));
        assertEquals(List.of("a"), partition.fetch(5).values());
    }

    @Test
    void theStartNeverMovesBack() {
        Partition partition = filled();
        partition.deleteBefore(4);
        assertEquals(new DeleteRecordsPartitionResult().setLowWatermark(4), partition.deleteBefore(1));
    }

    @Test
    void anEmptyLogHasNothingToDelete() {
        assertEquals(new DeleteRecordsPartitionResult(), newPartition().deleteBefore(-1));
    }

    @ParameterizedTest
    @CsvSource({
        "delete, 6, OFFSET_OUT_OF_RANGE, -1", "delete, -2, OFFSET_OUT_OF_RANGE, -1", "compact, 1, POLICY_VIOLATION, -1",
        "'compact,delete', 1, NONE, 1",
    })
    void checksTheOffsetAndTheCleanupPolicy(String policy, long offset, Errors expected, long lowWatermark) {
        Partition partition = filled("cleanup.policy=" + policy);
        DeleteRecordsPartitionResult result = partition.deleteBefore(offset);
        assertError(expected, result.errorCode());
        assertEquals(lowWatermark, result.lowWatermark());
        assertEquals(Math.max(0, lowWatermark), partition.startOffset());
    }

    @Test
    void refusesUnknownAndInternalPartitions() {
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, Topic.unknown(wire).partition(0).deleteBefore(0).errorCode());
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, newTopic(1).partition(1).deleteBefore(0).errorCode());
        newGroup();
        assertError(Errors.INVALID_TOPIC_EXCEPTION,
            atLeader(Topic.find(wire, "__consumer_offsets").partition(0)).deleteBefore(0).errorCode());
    }
}
