package klamm.conformance.harness;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.GZIPOutputStream;
import net.jpountz.lz4.LZ4FrameOutputStream;
import org.apache.kafka.common.record.internal.CompressionType;
import org.xerial.snappy.Snappy;
import org.xerial.snappy.SnappyOutputStream;

/** Every way in which some client compresses a batch. */
public enum Codec {
    NONE(CompressionType.NONE, bytes -> bytes),
    GZIP(CompressionType.GZIP, streamed(GZIPOutputStream::new)),
    SNAPPY_FRAMED(CompressionType.SNAPPY, streamed(SnappyOutputStream::new)),
    SNAPPY_RAW(CompressionType.SNAPPY, Snappy::compress),
    LZ4(CompressionType.LZ4, streamed(out -> new LZ4FrameOutputStream(out, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB))),
    LZ4_WITH_CHECKSUMS(CompressionType.LZ4, streamed(out -> new LZ4FrameOutputStream(out,
        LZ4FrameOutputStream.BLOCKSIZE.SIZE_256KB, LZ4FrameOutputStream.FLG.Bits.BLOCK_INDEPENDENCE,
        LZ4FrameOutputStream.FLG.Bits.BLOCK_CHECKSUM, LZ4FrameOutputStream.FLG.Bits.CONTENT_CHECKSUM))),
    ZSTD(CompressionType.ZSTD, Zstd::compress),
    ZSTD_WITHOUT_CONTENT_SIZE(CompressionType.ZSTD, streamed(ZstdOutputStream::new));

    private interface Step<T> {
        T apply(T input) throws IOException;
    }

    private final CompressionType type;
    private final Step<byte[]> compressor;

    Codec(CompressionType type, Step<byte[]> compressor) {
        this.type = type;
        this.compressor = compressor;
    }

    public CompressionType type() {
        return type;
    }

    byte[] compress(byte[] bytes) throws IOException {
        return compressor.apply(bytes);
    }

    private static Step<byte[]> streamed(Step<OutputStream> wrap) {
        return bytes -> {
            ByteArrayOutputStream compressed = new ByteArrayOutputStream();
            try (OutputStream out = wrap.apply(compressed)) {
                out.write(bytes);
            }
            return compressed.toByteArray();
        };
    }
}
