package klamm.conformance.records;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.throughout;
import static klamm.conformance.harness.Flavor.either;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static klamm.conformance.records.Keyed.batches;
import static klamm.conformance.records.Keyed.fresh;
import static klamm.conformance.records.Keyed.old;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What compaction leaves of transactions. Markers carry the present time, so segments here close quickly. */
class MarkerCompactionTest extends BrokerTest {
    private static final String FILLER = "filler";
    /** The key of a commit marker: version 0, type 1. */
    private static final String MARKER_KEY = "\0\0\0\1";

    private Partition compacted(long deleteRetentionMs) {
        return newPartition("cleanup.policy=compact", "segment.ms=250", "min.cleanable.dirty.ratio=0",
            "delete.retention.ms=" + deleteRetentionMs);
    }

    private static List<String> records(Partition partition) {
        return batches(partition).stream().flatMap(batch -> map(batch, record -> batch.isControlBatch()
            ? ControlRecordType.parse(record.key()).name()
            : Utils.utf8(record.key()) + "=" + Utils.utf8(record.value())).stream())
            .filter(text -> !text.startsWith(FILLER)).toList();
    }

    /** Keeps writing, since only a write closes a segment and makes the log worth another pass. */
    private static void await(Partition partition, ThrowingRunnable assertions) {
        eventually(() -> {
            partition.append(fresh(FILLER + "=1"));
            assertions.run();
        });
    }

    private static void awaitRecords(Partition partition, String... expected) {
        await(partition, () -> assertEquals(List.of(expected), records(partition)));
    }

    /** Returns once a pass has covered all that the log holds now. */
    private static void awaitPass(Partition partition) {
        long witness = partition.append(fresh(FILLER + "=witness"));
        await(partition, () -> assertFalse(batches(partition).stream()
            .anyMatch(batch -> batch.baseOffset() == witness && batch.countOrNull() > 0)));
    }

    private static RecordBatch marker(Partition partition) {
        return only(batches(partition).stream().filter(RecordBatch::isControlBatch).toList());
    }

    @ParameterizedTest
    @EnumSource
    void abortedRecordsGoAndReplaceNothing(Protocol protocol) {
        Partition partition = compacted(Long.MAX_VALUE / 2);
        Transactor producer = newTransactor(protocol);
        partition.append(fresh("a=1", "b=1"));
        producer.write(partition, fresh("a=2", "c=2"));
        producer.abort();
        producer.write(partition, fresh("b=3"));
        producer.commit();
        awaitRecords(partition, "a=1", "ABORT", "b=3", "COMMIT");
    }

    @Test
    void aMarkerStaysWhileItsRecordsDoAndThenGoes() {
        Partition partition = compacted(1);
        Transactor producer = newTransactor(NEW);
        producer.write(partition, fresh("a=1"));
        producer.commit();
        awaitPass(partition);
        awaitPass(partition);
        assertEquals(List.of("a=1", "COMMIT"), records(partition));
        assertTrue(marker(partition).deleteHorizonMs().isEmpty());
        partition.append(fresh("a=2"));
        awaitRecords(partition, "a=2");
        // Its header is all that tells a new replica of the producer's epoch.
        assertEquals(1, marker(partition).producerEpoch());
    }

    @Test
    void aMarkerWithoutRecordsGetsADeleteHorizonAndStaysUntilThen() {
        long retentionMs = Duration.ofHours(1).toMillis();
        long before = System.currentTimeMillis();
        Partition partition = compacted(retentionMs);
        Transactor producer = newTransactor(NEW);
        producer.write(partition, fresh("a=1"));
        producer.abort();
        await(partition, () -> assertTrue(marker(partition).deleteHorizonMs().isPresent()));
        long horizon = marker(partition).deleteHorizonMs().orElseThrow();
        assertTrue(before + retentionMs <= horizon && horizon <= System.currentTimeMillis() + retentionMs);
        awaitPass(partition);
        assertEquals(List.of("ABORT"), records(partition));
        assertEquals(horizon, marker(partition).deleteHorizonMs().orElseThrow());
    }

    @Test
    void aProducersLastBatchKeepsItsHeaderAndItsMarker() {
        Partition partition = compacted(1);
        Transactor producer = newTransactor(OLD);
        for (String record : List.of("a=1", "a=2")) {
            producer.write(partition, fresh(record));
            producer.abort();
        }
        awaitRecords(partition, "ABORT");
        awaitPass(partition);
        assertEquals(List.of("ABORT"), records(partition));
        RecordBatch header = batches(partition).stream().filter(batch -> !batch.isControlBatch()).findFirst().get();
        assertEquals(List.of(2L, producer.producerId()), List.of(header.baseOffset(), header.producerId()));
        assertEquals(List.of(0, 1), List.of(header.countOrNull(), header.lastSequence()));
        Fetched fetched = only(new Fetch().readCommitted().from(partition, 2).call(wire));
        assertEquals(either(List.of(2L), List.of()),
            map(fetched.data().abortedTransactions(), aborted -> aborted.firstOffset()));
    }

    @Test
    void nothingFromAnOpenTransactionOnwardsIsCompactedOrReplacesAnything() {
        Partition partition = compacted(1);
        Transactor producer = newTransactor(NEW);
        List.of(old("a=1"), old("a=2"), old("b=1")).forEach(partition::append);
        producer.write(partition, fresh("b=2"));
        List.of(fresh("a=3"), fresh("c=1"), fresh("c=2")).forEach(partition::append);
        String[] held = {"a=2", "b=1", "b=2", "a=3", "c=1", "c=2"};
        awaitRecords(partition, held);
        throughout(Duration.ofMillis(500), () -> {
            partition.append(fresh(FILLER + "=1"));
            assertEquals(List.of(held), records(partition));
        });
        producer.commit();
        awaitRecords(partition, "b=2", "a=3", "c=2", "COMMIT");
    }

    @Test
    void aKeyWithAMarkersBytesNeitherReplacesOneNorIsReplacedByIt() {
        Partition partition = compacted(1);
        Transactor producer = newTransactor(NEW);
        producer.write(partition, fresh("a=1"));
        producer.commit();
        partition.append(fresh(MARKER_KEY + "=1"));
        partition.append(fresh(MARKER_KEY + "=2"));
        producer.write(partition, fresh("b=1"));
        producer.commit();
        awaitPass(partition);
        assertEquals(List.of("a=1", "COMMIT", MARKER_KEY + "=2", "b=1", "COMMIT"), records(partition));
    }
}
