package klamm.conformance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.apache.kafka.common.record.internal.DefaultRecord;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.Records;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Builds a record batch field by field, so that any of them can be wrong under a valid checksum. */
public final class Batch {
    /** The timestamp of records that name none: recent enough for any default retention. */
    public static final long TIME = System.currentTimeMillis() - Duration.ofHours(1).toMillis();

    private static final int CRC_POSITION = 17;
    private static final int ATTRIBUTES_POSITION = 21;

    private final List<SimpleRecord> records;
    private Codec codec = Codec.NONE;
    private int flags;
    private long baseOffset;
    private int leaderEpoch = -1;
    private long producerId = -1;
    private int producerEpoch = -1;
    private int sequence = -1;
    private long maxTimestamp;
    private int count;
    private int lastOffsetDelta;
    private int offsetStep = 1;
    private UnaryOperator<byte[]> editPayload = UnaryOperator.identity();

    private Batch(List<SimpleRecord> records) {
        this.records = records;
        maxTimestamp = records.stream().mapToLong(SimpleRecord::timestamp).max().orElse(-1);
        count = records.size();
        lastOffsetDelta = count - 1;
    }

    public static Batch ofRecords(SimpleRecord... records) {
        return new Batch(List.of(records));
    }

    /** One record without a key for each value. */
    public static Batch of(String... values) {
        return new Batch(Stream.of(values).map(value -> new SimpleRecord(TIME, value.getBytes(UTF_8))).toList());
    }

    /** One record for each timestamp. */
    public static Batch at(long... timestamps) {
        return new Batch(LongStream.of(timestamps).mapToObj(time -> new SimpleRecord(time, new byte[1])).toList());
    }

    /** One record with a value of this many bytes. */
    public static Batch sized(int valueBytes) {
        return of("x".repeat(valueBytes));
    }

    public Batch codec(Codec value) {
        codec = value;
        return this;
    }

    /** Bits to set in the attributes, beside the codec's. */
    public Batch flags(int value) {
        flags = value;
        return this;
    }

    public Batch baseOffset(long value) {
        baseOffset = value;
        return this;
    }

    public Batch leaderEpoch(int value) {
        leaderEpoch = value;
        return this;
    }

    public Batch producer(long id, int epoch, int firstSequence) {
        producerId = id;
        producerEpoch = epoch;
        sequence = firstSequence;
        return this;
    }

    public Batch maxTimestamp(long value) {
        maxTimestamp = value;
        return this;
    }

    /** What the header claims, whatever records follow it. */
    public Batch claims(int recordCount, int lastDelta) {
        count = recordCount;
        lastOffsetDelta = lastDelta;
        return this;
    }

    /** The difference between the offset deltas of neighbouring records. */
    public Batch offsetStep(int value) {
        offsetStep = value;
        return this;
    }

    /** Changes the bytes behind the header, after compression. */
    public Batch editPayload(UnaryOperator<byte[]> edit) {
        editPayload = edit;
        return this;
    }

    public byte[] bytes() {
        long baseTimestamp = records.isEmpty() ? -1 : records.get(0).timestamp();
        byte[] payload = editPayload.apply(payload(baseTimestamp));
        ByteBuffer batch = ByteBuffer.allocate(DefaultRecordBatch.RECORD_BATCH_OVERHEAD + payload.length);
        batch.putLong(baseOffset).putInt(batch.capacity() - Records.LOG_OVERHEAD).putInt(leaderEpoch)
            .put(RecordBatch.MAGIC_VALUE_V2).putInt(0).putShort((short) (codec.type().id | flags))
            .putInt(lastOffsetDelta).putLong(baseTimestamp).putLong(maxTimestamp)
            .putLong(producerId).putShort((short) producerEpoch).putInt(sequence).putInt(count).put(payload);
        CRC32C crc = new CRC32C();
        crc.update(batch.position(ATTRIBUTES_POSITION));
        return batch.putInt(CRC_POSITION, (int) crc.getValue()).array();
    }

    public MemoryRecords records() {
        return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes()));
    }

    private byte[] payload(long baseTimestamp) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            for (int i = 0; i < records.size(); i++) {
                SimpleRecord record = records.get(i);
                DefaultRecord.writeTo(out, i * offsetStep, record.timestamp() - baseTimestamp, record.key(),
                    record.value(), record.headers());
            }
            return codec.compress(bytes.toByteArray());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
