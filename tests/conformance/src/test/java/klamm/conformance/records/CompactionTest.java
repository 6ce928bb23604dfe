package klamm.conformance.records;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.records.Keyed.batches;
import static klamm.conformance.records.Keyed.fresh;
import static klamm.conformance.records.Keyed.keyed;
import static klamm.conformance.records.Keyed.old;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What compaction leaves of a log. Its batches are an hour old, until a fresh one closes their segment. */
class CompactionTest extends BrokerTest {
    private static final long MINUTE_MS = Duration.ofMinutes(1).toMillis();

    private Partition compacted(String... settings) {
        Stream<String> common =
            Stream.of("cleanup.policy=compact", "segment.ms=" + 20 * MINUTE_MS, "min.cleanable.dirty.ratio=0.01");
        return newPartition(Stream.concat(common, Stream.of(settings)).toArray(String[]::new));
    }

    private static void awaitRecords(Partition partition, String... expected) {
        eventually(() -> assertEquals(List.of(expected), batches(partition).stream().flatMap(batch -> map(batch, it ->
            it.offset() + ":" + Utils.utf8(it.key()) + (it.hasValue() ? "=" + Utils.utf8(it.value()) : "")).stream())
            .toList()));
    }

    @Test
    void theLastRecordOfEachKeyStaysAndFreshOnesReplaceNothing() {
        Partition partition = compacted();
        List.of(old("a=1"), old("a=2"), old("b=1"), old("a=3"), fresh("b=2")).forEach(partition::append);
        awaitRecords(partition, "2:b=1", "3:a=3", "4:b=2");
        assertEquals(0, partition.startOffset());
        assertEquals(2, partition.fetch(1).offsets().get(0));
        assertEquals(2, partition.offsetAt(Batch.TIME));
    }

    @ParameterizedTest
    @EnumSource(Codec.class)
    void aThinnedBatchKeepsItsCodecOffsetsAndProducer(Codec codec) {
        Partition partition = compacted();
        partition.append(old("a=1", "b=1", "c=1").codec(codec).producer(7, 1, 0));
        List.of(old("a=2", "c=2"), fresh("z=1")).forEach(partition::append);
        awaitRecords(partition, "1:b=1", "3:a=2", "4:c=2", "5:z=1");
        MutableRecordBatch batch = batches(partition).get(0);
        assertEquals(codec.type(), batch.compressionType());
        assertEquals(List.of(0L, 2L, 7L), List.of(batch.baseOffset(), batch.lastOffset(), batch.producerId()));
        assertEquals(List.of(0, 2), List.of(batch.baseSequence(), batch.lastSequence()));
    }

    @Test
    void aProducersLastBatchKeepsItsHeader() {
        Partition partition = compacted();
        List.of(old("a=1").producer(7, 0, 0), old("a=2").producer(7, 0, 1), old("a=3"), fresh("z=1"))
            .forEach(partition::append);
        awaitRecords(partition, "2:a=3", "3:z=1");
        MutableRecordBatch batch = batches(partition).get(0);
        assertEquals(List.of(1L, 7L), List.of(batch.baseOffset(), batch.producerId()));
        assertEquals(List.of(0, 1), List.of(batch.countOrNull(), batch.lastSequence()));
    }

    @Test
    void aTombstoneGetsADeleteHorizonAndKeepsItsTimestamp() {
        long before = System.currentTimeMillis();
        Partition partition = compacted("delete.retention.ms=" + 60 * MINUTE_MS);
        List.of(old("a=1"), old("a"), fresh("z=1")).forEach(partition::append);
        awaitRecords(partition, "1:a", "2:z=1");
        long firstCleaned = batches(partition).get(0).deleteHorizonMs().orElseThrow() - 60 * MINUTE_MS;
        assertTrue(before <= firstCleaned && firstCleaned <= System.currentTimeMillis());
        assertEquals(Batch.TIME, partition.fetch(1).timestamps().get(0));
    }

    @Test
    void aTombstoneGoesAfterItsRetention() {
        Partition partition = compacted("delete.retention.ms=1");
        List.of(old("a=1", "b=1"), old("a"), old("c=1"), keyed(Batch.TIME + 25 * MINUTE_MS, "d=1"))
            .forEach(partition::append);
        eventually(() -> assertEquals(1, partition.fetch(0).offsets().get(0)));
        partition.append(fresh("z=1"));
        awaitRecords(partition, "1:b=1", "3:c=1", "4:d=1", "5:z=1");
    }

    @Test
    void recordsYoungerThanTheMinimumLagStayUntilItIsLowered() {
        Partition partition = compacted("min.compaction.lag.ms=" + 45 * MINUTE_MS);
        long younger = Batch.TIME + 30 * MINUTE_MS;
        List.of(old("a=1"), old("a=2"), keyed(younger, "b=1"), keyed(younger, "a=3", "b=2"), fresh("z=1"))
            .forEach(partition::append);
        awaitRecords(partition, "1:a=2", "2:b=1", "3:a=3", "4:b=2", "5:z=1");
        partition.topic().settings().set("min.compaction.lag.ms", "0");
        awaitRecords(partition, "3:a=3", "4:b=2", "5:z=1");
    }

    @Test
    void theMaximumLagOverridesTheDirtyRatioAndTheSegmentsAge() {
        Partition partition = newPartition("cleanup.policy=compact", "min.cleanable.dirty.ratio=1",
            "max.compaction.lag.ms=" + 20 * MINUTE_MS);
        List.of(old("a=1"), old("a=2"), fresh("z=1")).forEach(partition::append);
        awaitRecords(partition, "1:a=2", "2:z=1");
    }

    @Test
    void underBothPoliciesOldRecordsGoAndTheRestIsCompacted() {
        Partition partition = newPartition("cleanup.policy=compact,delete", "segment.ms=" + 20 * MINUTE_MS,
            "min.cleanable.dirty.ratio=0.01", "retention.ms=" + 50 * MINUTE_MS);
        long younger = Batch.TIME + 30 * MINUTE_MS;
        List.of(old("a=1"), keyed(younger, "b=1")).forEach(partition::append);
        eventually(() -> assertEquals(1, partition.startOffset()));
        List.of(keyed(younger, "b=2"), fresh("z=1")).forEach(partition::append);
        eventually(() -> assertEquals(2, partition.fetch(1).offsets().get(0)));
        assertEquals(1, partition.startOffset());
    }

    @Test
    void aTopicThatBecomesCompactedLosesItsRecordsWithoutAKey() {
        Partition partition = newPartition("segment.ms=" + 20 * MINUTE_MS, "min.cleanable.dirty.ratio=0.01");
        List.of(old("a=1"), Batch.of("no key"), old("a=2"), fresh("z=1")).forEach(partition::append);
        partition.topic().settings().set("cleanup.policy", "compact");
        eventually(() -> assertEquals(2, partition.fetch(0).offsets().get(0)));
        awaitRecords(partition, "2:a=2", "3:z=1");
    }
}
