package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;

/** One partition of a Fetch reply. */
public record Fetched(FetchResponseData.PartitionData data) {
    /** The partitions of a reply that has no top-level error, in its order. */
    public static List<Fetched> in(FetchResponseData reply) {
        assertError(Errors.NONE, reply.errorCode());
        return reply.responses().stream().flatMap(topic -> topic.partitions().stream()).map(Fetched::new).toList();
    }

    public int index() {
        return data.partitionIndex();
    }

    public short errorCode() {
        return data.errorCode();
    }

    public int sizeInBytes() {
        assertNotNull(data.records(), "records must be empty, not null");
        return data.records().sizeInBytes();
    }

    /** The whole batches, with their checksums verified. */
    public List<MutableRecordBatch> batches() {
        assertError(Errors.NONE, errorCode());
        List<MutableRecordBatch> batches = map(((MemoryRecords) data.records()).batches(), batch -> batch);
        batches.forEach(RecordBatch::ensureValid);
        return batches;
    }

    public List<Record> records() {
        return batches().stream().flatMap(batch -> StreamSupport.stream(batch.spliterator(), false)).toList();
    }

    public List<String> values() {
        return map(records(), record -> Utils.utf8(record.value()));
    }

    public List<Long> offsets() {
        return map(records(), Record::offset);
    }

    public List<Long> timestamps() {
        return map(records(), Record::timestamp);
    }
}
