package klamm.conformance.records;

import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The timestamps of stored batches, and the bounds on them. */
class TimestampTest extends BrokerTest {
    private static final long HOUR_MS = Duration.ofHours(1).toMillis();
    private static final long TIME = Batch.TIME;

    @ParameterizedTest
    @EnumSource
    void recomputesAMaxTimestampThatIsUnsetOrWrong(Codec codec) {
        Partition partition = newPartition();
        for (long claimed : List.of(-1L, TIME, TIME + 1000)) {
            long offset = partition.append(Batch.at(TIME, TIME + 9, TIME + 4).codec(codec).maxTimestamp(claimed));
            Fetched fetched = partition.fetch(offset);
            assertEquals(TIME + 9, only(fetched.batches()).maxTimestamp());
            assertEquals(List.of(TIME, TIME + 9, TIME + 4), fetched.timestamps());
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"NONE", "ZSTD"})
    void deltasAreSigned64BitNumbers(Codec codec) {
        Partition partition = newPartition("retention.ms=-1");
        partition.append(Batch.at(TIME / 2, TIME, 1).codec(codec));
        assertEquals(List.of(TIME / 2, TIME, 1L), partition.fetch(0).timestamps());
        assertEquals(1, partition.offsetAt(TIME));
    }

    @Test
    void aRecordWithoutATimestampIsWithinAnyBound() {
        Partition partition = newPartition("message.timestamp.before.max.ms=1000");
        partition.append(Batch.at(-1));
        assertEquals(List.of(-1L), partition.fetch(0).timestamps());
    }

    @ParameterizedTest
    @EnumSource(names = {"NONE", "LZ4"})
    void refusesATimestampOverAnHourAhead(Codec codec) {
        Partition partition = newPartition();
        long now = System.currentTimeMillis();
        PartitionProduceResponse result = partition.assertRefuses(Errors.INVALID_TIMESTAMP,
            Batch.at(now, now + 2 * HOUR_MS).codec(codec));
        assertEquals(1, only(result.recordErrors()).batchIndex());
        assertEquals(0, partition.append(Batch.at(now + HOUR_MS / 2).codec(codec)));
    }

    @Test
    void aTopicSetsItsOwnBounds() {
        Partition partition = newPartition("message.timestamp.before.max.ms=" + HOUR_MS,
            "message.timestamp.after.max.ms=" + 5 * HOUR_MS);
        long now = System.currentTimeMillis();
        partition.assertRefuses(Errors.INVALID_TIMESTAMP, Batch.at(now - 2 * HOUR_MS));
        partition.assertRefuses(Errors.INVALID_TIMESTAMP, Batch.at(now + 6 * HOUR_MS));
        assertEquals(0, partition.append(Batch.at(now - HOUR_MS / 2, now + 4 * HOUR_MS)));
    }

    @ParameterizedTest
    @EnumSource(names = {"NONE", "SNAPPY_FRAMED"})
    void logAppendTimeReplacesWhateverWasSent(Codec codec) {
        Partition partition = newPartition("message.timestamp.type=LogAppendTime");
        long before = System.currentTimeMillis();
        Batch batch = Batch.at(5, before + 9 * HOUR_MS).codec(codec).producer(7, 0, 0);
        long stamped = partition.produce(batch).logAppendTimeMs();
        assertTrue(before <= stamped && stamped <= System.currentTimeMillis(), "stamped " + stamped);
        Fetched fetched = partition.fetch(0);
        assertEquals(TimestampType.LOG_APPEND_TIME, only(fetched.batches()).timestampType());
        assertEquals(List.of(stamped, stamped), fetched.timestamps());
        assertEquals(stamped, partition.listOffsets(before).timestamp());
        assertEquals(stamped, partition.produce(batch).logAppendTimeMs(), "a retry gets the original time");
    }

    @Test
    void aProducerCannotClaimLogAppendTime() {
        int logAppendTimeFlag = 0x08;
        Partition partition = newPartition();
        assertEquals(-1, partition.produce(Batch.of("a").flags(logAppendTimeFlag)).logAppendTimeMs());
        assertEquals(TimestampType.CREATE_TIME, only(partition.fetch(0).batches()).timestampType());
    }
}
