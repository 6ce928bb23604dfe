package klamm.conformance.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Flavor.either;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.Partition;
import net.jpountz.xxhash.XXHashFactory;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Batches that must not be stored, since one would stop every consumer of the partition. */
class BadBatchTest extends BrokerTest {
    private static final int CONTROL_FLAG = 0x20;
    private static final int LENGTH_POSITION = 8;
    private static final int MAGIC_POSITION = 16;

    private static Batch good() {
        return Batch.of("a", "b", "c");
    }

    private static Arguments bad(String fault, Errors expected, Batch batch) {
        return bad(fault, expected, batch.bytes());
    }

    private static Arguments bad(String fault, Errors expected, byte[] bytes) {
        return Arguments.of(fault, expected, MemoryRecords.readableRecords(ByteBuffer.wrap(bytes)));
    }

    private static byte[] patched(UnaryOperator<ByteBuffer> patch) {
        return patch.apply(ByteBuffer.wrap(good().bytes())).array();
    }

    private static UnaryOperator<byte[]> resized(int change) {
        return bytes -> Arrays.copyOf(bytes, bytes.length + change);
    }

    private static UnaryOperator<byte[]> firstByte(int value) {
        return bytes -> ByteBuffer.wrap(bytes).put(0, (byte) value).array();
    }

    static Stream<Arguments> badFraming() {
        byte[] one = good().bytes();
        MemoryRecords legacy = MemoryRecords.withRecords(RecordBatch.MAGIC_VALUE_V1, Compression.NONE,
            new SimpleRecord(Batch.TIME, new byte[100]));
        return Stream.of(
            bad("wrong checksum", Errors.CORRUPT_MESSAGE, patched(bytes -> bytes.put(one.length - 2, (byte) 'z'))),
            bad("no batch", Errors.INVALID_RECORD, new byte[0]),
            bad("two batches", Errors.INVALID_RECORD, ByteBuffer.allocate(2 * one.length).put(one).put(one).array()),
            bad("cut short", Errors.INVALID_RECORD, resized(-1).apply(one)),
            bad("old format", Errors.INVALID_RECORD, Utils.toArray(legacy.buffer())),
            bad("unknown format", Errors.CORRUPT_MESSAGE, patched(bytes -> bytes.put(MAGIC_POSITION, (byte) 3))),
            bad("negative length", Errors.CORRUPT_MESSAGE, patched(bytes -> bytes.putInt(LENGTH_POSITION, -1))));
    }

    static Stream<Arguments> badContents() {
        return Stream.of(
            bad("base offset not 0", Errors.INVALID_RECORD, good().baseOffset(5)),
            bad("control flag", Errors.INVALID_RECORD, good().flags(CONTROL_FLAG)),
            bad("no records", Errors.INVALID_RECORD, Batch.of()),
            bad("count against offset range", Errors.INVALID_RECORD, good().claims(3, 5)),
            bad("negative count", Errors.INVALID_RECORD, good().claims(-3, 2)),
            bad("fewer records than claimed", Errors.INVALID_RECORD, good().claims(4, 3)),
            bad("more records than claimed", Errors.INVALID_RECORD, good().claims(2, 1)),
            bad("far fewer than claimed", Errors.INVALID_RECORD,
                good().claims(Integer.MAX_VALUE, Integer.MAX_VALUE - 1)),
            bad("compressed, fewer than claimed", Errors.INVALID_RECORD, good().codec(Codec.GZIP).claims(4, 3)),
            bad("compressed, more than claimed", Errors.INVALID_RECORD, good().codec(Codec.GZIP).claims(2, 1)),
            bad("last record cut short", Errors.INVALID_RECORD, good().editPayload(resized(-1))),
            bad("bytes after the last record", Errors.INVALID_RECORD, good().editPayload(resized(1))),
            bad("record longer than its fields", Errors.INVALID_RECORD, good().editPayload(firstByte(20))),
            bad("producer without a sequence", Errors.INVALID_RECORD, good().producer(7, 0, -1)),
            bad("unknown codec", Errors.UNKNOWN_SERVER_ERROR, good().flags(5)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource({"badFraming", "badContents"})
    void refusesAndStoresNothing(String fault, Errors expected, MemoryRecords records) {
        Partition partition = newPartition();
        partition.assertRefuses(expected, records);
        assertEquals(0, partition.append(good()));
    }

    @ParameterizedTest
    @EnumSource(names = {"GZIP", "SNAPPY_RAW", "LZ4", "ZSTD"})
    void refusesBytesThatDoNotDecompress(Codec codec) {
        newPartition().assertRefuses(Errors.UNKNOWN_SERVER_ERROR,
            good().codec(codec).editPayload(bytes -> "these bytes were never compressed".getBytes(UTF_8)));
    }

    @Test
    void refusesLz4WithDependentBlocks() {
        newPartition().assertRefuses(Errors.UNKNOWN_SERVER_ERROR, good().codec(Codec.LZ4).editPayload(frame -> {
            // The frame descriptor follows a 4-byte magic number: flags, block size, and a checksum of those two.
            frame[4] &= ~0x20;
            frame[6] = (byte) (XXHashFactory.safeInstance().hash32().hash(frame, 4, 2, 0) >> 8);
            return frame;
        }));
    }

    @Test
    void compressedRecordsWithGapsInTheirOffsetsAreNeverStoredAsSent() {
        Partition partition = newPartition();
        PartitionProduceResponse result = partition.produce(good().codec(Codec.GZIP).offsetStep(2));
        assertError(either(Errors.UNKNOWN_SERVER_ERROR, Errors.NONE), result.errorCode());
        assertEquals(either(List.of(), List.of(0L, 1L, 2L)), partition.fetch(0).offsets());
    }
}
