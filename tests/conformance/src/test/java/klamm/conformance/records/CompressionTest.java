package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every codec and framing, and topics that choose their own. */
class CompressionTest extends BrokerTest {
    /** Enough to span several blocks in each framing. */
    private static final List<String> VALUES = IntStream.range(0, 300).mapToObj(i -> (i + " ").repeat(300)).toList();

    private static Batch batch(Codec codec) {
        return Batch.of(VALUES.toArray(String[]::new)).codec(codec);
    }

    @ParameterizedTest
    @EnumSource
    void keepsTheProducersBytes(Codec codec) {
        Partition partition = newPartition();
        partition.append(batch(codec));
        Fetched fetched = partition.fetch(0);
        assertEquals(VALUES, fetched.values());
        assertEquals(batch(codec).leaderEpoch(0).records(), fetched.data().records());
    }

    @ParameterizedTest
    @CsvSource({"uncompressed, NONE", "gzip, GZIP", "snappy, SNAPPY", "lz4, LZ4", "zstd, ZSTD"})
    void aTopicsCodecReplacesTheProducers(String setting, CompressionType expected) {
        Partition partition = newPartition("compression.type=" + setting, "max.message.bytes=2000000");
        for (Codec codec : Codec.values()) {
            int sequence = codec.ordinal() * VALUES.size();
            Fetched fetched = partition.fetch(partition.append(batch(codec).producer(7, 1, sequence)));
            assertEquals(VALUES, fetched.values());
            RecordBatch stored = only(fetched.batches());
            assertEquals(expected, stored.compressionType());
            assertEquals(7, stored.producerId());
            assertEquals(1, stored.producerEpoch());
            assertEquals(sequence, stored.baseSequence());
            assertEquals(Batch.TIME, stored.maxTimestamp());
        }
    }

    @Test
    void aNewCodecAppliesToTheNextBatch() {
        Partition partition = newPartition();
        for (String setting : List.of("zstd", "uncompressed", "producer")) {
            partition.topic().settings().set("compression.type", setting);
            CompressionType expected = Map.of("zstd", CompressionType.ZSTD, "uncompressed", CompressionType.NONE)
                .getOrDefault(setting, CompressionType.LZ4);
            eventually(() -> assertEquals(expected,
                only(partition.fetch(partition.append(Batch.of("a").codec(Codec.LZ4))).batches()).compressionType()));
        }
    }

    @ParameterizedTest
    @CsvSource({"gzip, 1, 9", "lz4, 1, 17", "zstd, -5, 9"})
    void aHigherLevelMakesTheNextBatchSmaller(String codec, int low, int high) {
        String level = "compression." + codec + ".level";
        Partition partition = newPartition("compression.type=" + codec, level + "=" + low);
        String text = new Random(1).ints(5_000, 0, 200).mapToObj(word -> "word" + word).collect(Collectors.joining());
        int before = partition.fetch(partition.append(Batch.of(text))).sizeInBytes();
        partition.topic().settings().set(level, String.valueOf(high));
        eventually(() -> {
            Fetched fetched = partition.fetch(partition.append(Batch.of(text)));
            assertEquals(List.of(text), fetched.values());
            assertTrue(fetched.sizeInBytes() < before, fetched.sizeInBytes() + " bytes, from " + before);
        });
    }

    @ParameterizedTest
    @CsvSource({"gzip, 0", "gzip, 10", "gzip, -2", "lz4, 0", "lz4, 18", "zstd, 23", "zstd, -131073"})
    void refusesALevelThatTheCodecLacks(String codec, String level) {
        assertError(Errors.INVALID_CONFIG,
            newTopic(1).settings().alter(OpType.SET, "compression." + codec + ".level", level));
    }

    @Test
    void refusesABatchThatOutgrowsTheLimitWhenRecompressed() {
        newPartition("compression.type=uncompressed", "max.message.bytes=1000")
            .assertRefuses(Errors.MESSAGE_TOO_LARGE, Batch.sized(50_000).codec(Codec.GZIP));
    }

    @Test
    void refusesARecordThatDecompressesPastTheTopicsLimit() {
        Partition partition = newPartition("max.decompressed.message.bytes=10000");
        partition.assertRefuses(Errors.INVALID_RECORD, Batch.sized(50_000).codec(Codec.GZIP));
        assertEquals(0, partition.append(Batch.sized(5_000).codec(Codec.GZIP)));
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void producingZstdNeedsVersionSeven(int version) {
        assertError(version < 7 ? Errors.UNSUPPORTED_COMPRESSION_TYPE : Errors.NONE,
            newPartition().produce(Batch.of("a").codec(Codec.ZSTD), version).errorCode());
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 9, 10})
    void anyFetchVersionReadsAZstdTopic(int version) {
        Partition partition = newPartition("compression.type=zstd");
        partition.append(Batch.of("a"));
        assertEquals(List.of("a"), only(new Fetch().version(version).from(partition, 0).call(wire)).values());
    }
}
