package klamm.conformance.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Batches for compacted topics. A record is written as {@code key=value}, and a tombstone as {@code key}. */
final class Keyed {
    private Keyed() {
    }

    static Batch keyed(long timestamp, String... records) {
        return Batch.ofRecords(Stream.of(records).map(record -> record.split("=")).map(parts ->
            new SimpleRecord(timestamp, parts[0].getBytes(UTF_8), parts.length > 1 ? parts[1].getBytes(UTF_8) : null))
            .toArray(SimpleRecord[]::new));
    }

    static Batch old(String... records) {
        return keyed(Batch.TIME, records);
    }

    static Batch fresh(String... records) {
        return keyed(System.currentTimeMillis(), records);
    }

    /** The whole log, in as many reads as it takes. */
    static List<MutableRecordBatch> batches(Partition partition) {
        List<MutableRecordBatch> all = new ArrayList<>();
        for (long offset = 0; offset < partition.endOffset(); offset = all.get(all.size() - 1).nextOffset()) {
            all.addAll(partition.fetch(offset).batches());
        }
        return all;
    }
}
