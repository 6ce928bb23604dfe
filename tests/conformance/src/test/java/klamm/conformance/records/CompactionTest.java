package klamm.conformance.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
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

    /** A record is written as {@code key=value}, and a tombstone as {@code key}. */
    private static Batch keyed(long timestamp, String... records) {
        return Batch.ofRecords(Stream.of(records).map(record -> record.split("=")).map(parts ->
            new SimpleRecord(timestamp, parts[0].getBytes(UTF_8), parts.length > 1 ? parts[1].getBytes(UTF_8) : null))
            .toArray(SimpleRecord[]::new));
    }

    private static Batch old(String... records) {
        return keyed(Batch.TIME, records);
    }

    private static Batch fresh(String... records) {
        return keyed(System.currentTimeMillis(), records);
    }

    private static List<MutableRecordBatch> batches(Partition partition) {
        List<MutableRecordBatch> all = new ArrayList<>();
        for (long offset = 0; offset < partition.endOffset(); offset = all.get(all.size() - 1).nextOffset()) {
            all.addAll(partition.fetch(offset).batches());
        }
        return all;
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
}
