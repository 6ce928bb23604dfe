package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Retention by time and size, and the segment rolls that it depends on. */
class RetentionTest extends BrokerTest {
    private static final long DAY_MS = Duration.ofDays(1).toMillis();

    /** Three of these fit in a segment of 1 MiB. */
    private static Batch large(long timestamp) {
        return Batch.ofRecords(new SimpleRecord(timestamp, new byte[1], new byte[300_000]));
    }

    private static Batch daysOld(int days) {
        return large(Batch.TIME - days * DAY_MS);
    }

    /** Returns once a whole retention check has run since the call. */
    private void awaitCheck() {
        for (int i = 0; i < 2; i++) {
            Partition witness = newPartition();
            witness.append(Batch.at(1));
            eventually(() -> assertEquals(1, witness.startOffset()));
        }
    }

    private void assertSettlesAt(long startOffset, Partition partition) {
        eventually(() -> assertTrue(partition.startOffset() >= startOffset));
        awaitCheck();
        assertEquals(startOffset, partition.startOffset());
    }

    @Test
    void anEmptiedLogKeepsItsOffsetsAndProducers() {
        Partition partition = newPartition("retention.ms=100");
        partition.append(Batch.of("a", "b").producer(7, 0, 0));
        eventually(() -> assertEquals(2, partition.startOffset()));
        assertEquals(2, partition.endOffset());
        assertError(Errors.OFFSET_OUT_OF_RANGE, partition.fetch(0).errorCode());
        assertEquals(2, partition.append(Batch.of("c").producer(7, 0, 2)));
    }

    @Test
    void timeRemovesWholeSegmentsThatRolledBySize() {
        Partition partition = newPartition("segment.bytes=1048576", "segment.ms=" + 99 * DAY_MS, "retention.ms=-1");
        List.of(9, 9, 9, 9, 0, 9, 9, 9, 9, 0).forEach(days -> partition.append(daysOld(days)));
        partition.topic().settings().set("retention.ms", String.valueOf(DAY_MS));
        assertSettlesAt(3, partition);
        assertEquals(3, partition.fetch(3).offsets().get(0));
    }

    @Test
    void segmentsRollByTheTimestampsOfTheirRecords() {
        Partition partition = newPartition("segment.ms=" + 3 * DAY_MS, "retention.ms=-1");
        List.of(9, 8, 2, 0).forEach(days -> partition.append(daysOld(days)));
        partition.topic().settings().set("retention.ms", String.valueOf(DAY_MS));
        assertSettlesAt(2, partition);
    }

    @Test
    void sizeRemovesOldSegmentsWhileTheLimitRemains() {
        Partition partition = newPartition("segment.bytes=1048576", "retention.bytes=1500000");
        IntStream.range(0, 10).forEach(i -> partition.append(daysOld(0)));
        assertSettlesAt(3, partition);
        assertEquals(10, partition.endOffset());
    }

    @ParameterizedTest
    @ValueSource(strings = {"retention.ms=-1", "cleanup.policy=compact", "cleanup.policy="})
    void someTopicsKeepOldRecords(String setting) {
        Partition partition = newPartition(setting);
        partition.append(daysOld(30));
        assertSettlesAt(0, partition);
    }

    @Test
    void aCompactedTopicThatAlsoDeletesLosesOldRecords() {
        Partition partition = newPartition("cleanup.policy=compact,delete");
        partition.append(daysOld(30));
        assertSettlesAt(1, partition);
    }
}
