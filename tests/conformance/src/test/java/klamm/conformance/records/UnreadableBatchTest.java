package klamm.conformance.records;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What a lenient decoder would read, and a Java consumer would stop at for good. */
class UnreadableBatchTest extends BrokerTest {
    /** The magic, flags, block size and header checksum. */
    private static final int LZ4_HEADER_BYTES = 7;
    private static final int LZ4_END_MARK_BYTES = 4;

    static Stream<Named<Batch>> batches() {
        return Stream.of(
            Named.of("lz4 without its end mark", Batch.of("a").codec(Codec.LZ4)
                .editPayload(frame -> Arrays.copyOf(frame, frame.length - LZ4_END_MARK_BYTES))),
            Named.of("lz4 with its records in a second frame", Batch.of("a").codec(Codec.LZ4)
                .editPayload(frame -> join(Arrays.copyOf(frame, LZ4_HEADER_BYTES), new byte[4], frame))),
            Named.of("a record's size in six bytes", withSizePaddedTo(6)));
    }

    @ParameterizedTest
    @MethodSource("batches")
    void isRefused(Batch batch) {
        Partition partition = newPartition();
        assertNotEquals(Errors.NONE.code(), partition.produce(batch, ApiKeys.PRODUCE.latestVersion()).errorCode());
        assertEquals(0, partition.append(Batch.of("b")));
    }

    @Test
    void whatJavaReadsIsTaken() {
        Partition partition = newPartition();
        partition.append(withSizePaddedTo(5));
        partition.append(Batch.of("b").codec(Codec.LZ4).editPayload(frame -> join(frame, new byte[] {1, 2, 3})));
        assertEquals(List.of("a", "b"), partition.fetch(0).values());
    }

    private static Batch withSizePaddedTo(int bytes) {
        return Batch.of("a").editPayload(record -> {
            byte[] size = new byte[bytes];
            Arrays.fill(size, 0, bytes - 1, (byte) 0x80);
            size[0] |= record[0];
            return join(size, Arrays.copyOfRange(record, 1, record.length));
        });
    }

    private static byte[] join(byte[]... parts) {
        ByteBuffer joined = ByteBuffer.allocate(Stream.of(parts).mapToInt(part -> part.length).sum());
        Stream.of(parts).forEach(joined::put);
        return joined.array();
    }
}
