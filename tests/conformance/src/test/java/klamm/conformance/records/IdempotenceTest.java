package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Flavor.either;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.ProducerIds;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** InitProducerId, and the rules for sequences and epochs. */
class IdempotenceTest extends BrokerTest {
    private static final long PRODUCER = 7;

    /** Two records. */
    private static Batch pair(int epoch, int sequence) {
        return Batch.of("a", "b").producer(PRODUCER, epoch, sequence);
    }

    @EveryVersion(ApiKeys.INIT_PRODUCER_ID)
    void eachCallGivesANewIdAtEpochZero(int version) {
        InitProducerIdResponseData first = ProducerIds.init(wire, ProducerIds.request(), version);
        assertError(Errors.NONE, first.errorCode());
        assertTrue(first.producerId() >= 0);
        assertEquals(0, first.producerEpoch());
        InitProducerIdRequestData again = version < 3 ? ProducerIds.request()
            : ProducerIds.request().setProducerId(first.producerId()).setProducerEpoch((short) 0);
        InitProducerIdResponseData second = ProducerIds.init(wire, again, version);
        assertTrue(second.producerId() > first.producerId());
        assertEquals(0, second.producerEpoch());
    }

    @Test
    void refusesAMalformedInit() {
        for (InitProducerIdRequestData request : List.of(ProducerIds.request().setProducerId(5),
                ProducerIds.request().setProducerEpoch((short) 0), ProducerIds.request().setTransactionalId(""))) {
            InitProducerIdResponseData reply = ProducerIds.init(wire, request, 5);
            assertError(Errors.INVALID_REQUEST, reply.errorCode());
            assertEquals(-1, reply.producerId());
        }
    }

    @Test
    void aRetryOfOneOfTheLastFiveBatchesGetsItsOriginalOffset() {
        Partition partition = newPartition();
        partition.append(Batch.of("from another producer"));
        IntStream.range(0, 6).forEach(i -> partition.append(pair(0, 2 * i)));
        IntStream.range(1, 6).forEach(i -> assertEquals(1 + 2 * i, partition.append(pair(0, 2 * i))));
        assertEquals(13, partition.endOffset());
        partition.assertRefuses(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, pair(0, 0));
    }

    @Test
    void refusesAGapOrAnOverlap() {
        Partition partition = newPartition();
        partition.append(pair(0, 0));
        partition.assertRefuses(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, pair(0, 3));
        partition.assertRefuses(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, pair(0, 1));
        partition.assertRefuses(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, Batch.of("a").producer(PRODUCER, 0, 0));
        assertEquals(2, partition.append(pair(0, 2)));
    }

    @Test
    void aRefusedBatchUsesNoSequence() {
        Partition partition = newPartition();
        partition.append(pair(0, 0));
        partition.assertRefuses(Errors.INVALID_TIMESTAMP, Batch.at(Long.MAX_VALUE).producer(PRODUCER, 0, 2));
        assertEquals(2, partition.append(pair(0, 2)));
    }

    @Test
    void aNewEpochStartsAtZeroAndFencesTheOld() {
        Partition partition = newPartition();
        partition.append(pair(0, 0));
        partition.assertRefuses(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, pair(1, 2));
        assertEquals(2, partition.append(pair(1, 0)));
        partition.assertRefuses(Errors.INVALID_PRODUCER_EPOCH, pair(0, 2));
        partition.assertRefuses(Errors.INVALID_PRODUCER_EPOCH, pair(0, 0));
    }

    @Test
    void anUnknownProducerMayStartAnywhereAndSequencesWrap() {
        Partition partition = newPartition();
        partition.append(Batch.of("from another producer"));
        assertEquals(1, partition.append(pair(4, Integer.MAX_VALUE - 1)));
        assertEquals(3, partition.append(pair(4, 0)));
        Batch straddling = Batch.of("a", "b", "c").producer(PRODUCER + 1, 0, Integer.MAX_VALUE);
        assertEquals(5, partition.append(straddling));
        assertEquals(5, partition.append(straddling));
        assertEquals(8, partition.append(Batch.of("d").producer(PRODUCER + 1, 0, 2)));
    }

    @Test
    void aSecondBatchThatOvertakesTheFirstOnANewLog() {
        Partition partition = newPartition();
        assertError(either(Errors.NONE, Errors.OUT_OF_ORDER_SEQUENCE_NUMBER),
            partition.produce(pair(0, 2)).errorCode());
        assertError(either(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, Errors.NONE),
            partition.produce(pair(0, 0)).errorCode());
    }

    @Test
    void eachProducerAndPartitionHasItsOwnSequence() {
        Topic topic = newTopic(2);
        for (int round = 0; round < 2; round++) {
            for (int producer = 0; producer < 20; producer++) {
                assertEquals(producer, topic.partition(0).append(Batch.of("a").producer(producer, 0, 0)));
                assertEquals(producer, topic.partition(1).append(Batch.of("a").producer(producer, 0, 0)));
            }
        }
    }

    @Test
    void aProducerContinuesAfterItsRecordsWereDeleted() {
        Partition partition = newPartition();
        partition.append(pair(0, 0));
        partition.deleteBefore(2);
        assertEquals(2, partition.append(pair(0, 2)));
    }
}
