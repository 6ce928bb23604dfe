package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Produce: offsets, acknowledgements and limits. */
class ProduceTest extends BrokerTest {
    @EveryVersion(ApiKeys.PRODUCE)
    void appendsAndReportsTheFirstOffset(int version) {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        partition.deleteBefore(1);
        ProduceResponseData expected = new ProduceResponseData();
        expected.responses().add(new TopicProduceResponse()
            .setName(version < 13 ? partition.topic().name() : "")
            .setTopicId(version < 13 ? Uuid.ZERO_UUID : partition.topic().id())
            .setPartitionResponses(List.of(
                new PartitionProduceResponse().setBaseOffset(2).setLogStartOffset(version >= 5 ? 1 : -1))));
        assertEquals(expected, wire.call(partition.produceRequest(Batch.of("c", "d").records()), version));
        assertEquals(List.of("c", "d"), partition.fetch(2).values());
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void refusesAnUnknownTopicOrPartition(int version) {
        PartitionProduceResponse noTopic = Topic.unknown(wire).partition(0).produce(Batch.of("a"), version);
        assertError(version < 13 ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.UNKNOWN_TOPIC_ID, noTopic.errorCode());
        assertEquals(-1, noTopic.baseOffset());
        Topic topic = newTopic(1);
        for (int index : List.of(1, -1, Integer.MAX_VALUE)) {
            assertEquals(new PartitionProduceResponse().setIndex(index).setBaseOffset(-1)
                    .setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code()),
                topic.partition(index).produce(Batch.of("a"), version).setErrorMessage(null));
        }
    }

    @Test
    void storesTheBatchAsSentButForItsOffsetAndLeaderEpoch() {
        Partition partition = newPartition();
        partition.append(Batch.of("first"));
        Header[] headers = {new RecordHeader("twice", null), new RecordHeader("twice", new byte[] {1})};
        Batch batch = Batch.ofRecords(new SimpleRecord(Batch.TIME, new byte[0], null, headers),
            new SimpleRecord(Batch.TIME - 5, null, new byte[0]));
        partition.append(batch.leaderEpoch(42));
        assertEquals(batch.baseOffset(1).leaderEpoch(0).records(), partition.fetch(1).data().records());
    }

    @Test
    void partitionsOfOneRequestSucceedAndFailSeparately() {
        Topic topic = newTopic(3, "max.message.bytes=200");
        ProduceRequestData request = topic.partition(0).produceRequest(null);
        List<Batch> batches = List.of(Batch.of("a"), Batch.sized(300), Batch.of("c"), Batch.of("d"));
        only(request.topicData()).setPartitionData(map(List.of(0, 1, 2, 3),
            index -> new PartitionProduceData().setIndex(index).setRecords(batches.get(index).records())));
        ProduceResponseData reply = wire.call(request);
        assertEquals(
            Map.of(0, Errors.NONE, 1, Errors.MESSAGE_TOO_LARGE, 2, Errors.NONE, 3, Errors.UNKNOWN_TOPIC_OR_PARTITION),
            only(reply.responses()).partitionResponses().stream()
                .collect(Collectors.toMap(result -> result.index(), result -> Errors.forCode(result.errorCode()))));
        assertEquals(List.of(1L, 0L, 1L), map(List.of(0, 1, 2), index -> topic.partition(index).endOffset()));
    }

    @ParameterizedTest
    @CsvSource({"1, NONE, 0", "-1, NONE, 0", "2, INVALID_REQUIRED_ACKS, -1", "-2, INVALID_REQUIRED_ACKS, -1"})
    void checksAcks(short acks, Errors expected, long offset) {
        Partition partition = newPartition();
        PartitionProduceResponse result = partition.produce(
            partition.produceRequest(Batch.of("a").records()).setAcks(acks), 9);
        assertError(expected, result.errorCode());
        assertEquals(offset, result.baseOffset());
        assertEquals(offset + 1, partition.append(Batch.of("b")));
    }

    @Test
    void acksZeroGetsNoReplyAndHoldsUpNone() {
        Partition partition = newPartition();
        wire.sendOneWay(partition.produceRequest(Batch.of("a").records()).setAcks((short) 0), 9);
        assertEquals(1, partition.append(Batch.of("b")));
    }

    @Test
    void anErrorUnderAcksZeroClosesTheConnection() {
        Partition missing = newTopic(1).partition(1);
        wire.sendOneWay(missing.produceRequest(Batch.of("a").records()).setAcks((short) 0), 9);
        wire.assertClosed();
    }

    @Test
    void theDefaultLimitOnABatchIsExact() {
        Partition partition = newPartition();
        int overhead = Batch.sized(1_000_000).bytes().length - 1_000_000;
        Batch largest = Batch.sized(1_048_588 - overhead);
        assertEquals(1_048_588, largest.bytes().length);
        partition.assertRefuses(Errors.MESSAGE_TOO_LARGE, Batch.sized(1_048_589 - overhead));
        assertEquals(0, partition.append(largest));
    }

    @Test
    void theLimitAppliesToTheCompressedSize() {
        Partition partition = newPartition("max.message.bytes=1000");
        partition.assertRefuses(Errors.MESSAGE_TOO_LARGE, Batch.sized(50_000));
        assertEquals(0, partition.append(Batch.sized(50_000).codec(Codec.GZIP)));
    }

    @Test
    void refusesABatchLargerThanASegment() {
        newPartition("max.message.bytes=3000000", "segment.bytes=1048576")
            .assertRefuses(Errors.RECORD_LIST_TOO_LARGE, Batch.sized(1_100_000));
    }

    @Test
    void minInSyncReplicasIsCappedAtTheReplicaCount() {
        Partition partition = newPartition("min.insync.replicas=3");
        assertEquals(0, partition.append(Batch.of("a")));
        assertEquals(List.of("a"), partition.fetch(0).values());
    }

    @ParameterizedTest
    @ValueSource(strings = {"flush.messages=1", "flush.messages=3", "flush.ms=0"})
    void recordsAreReadableOnceAcknowledgedUnderAFlushPolicy(String policy) {
        Partition partition = newPartition(policy);
        assertEquals(0, partition.append(Batch.of("a")));
        assertEquals(List.of("a"), partition.fetch(0).values());
    }

    @Test
    void refusesAWriteToAnInternalTopic() {
        newGroup();
        Partition offsets = atLeader(Topic.find(wire, "__consumer_offsets").partition(0));
        PartitionProduceResponse result = offsets.produce(
            Batch.ofRecords(new SimpleRecord(Batch.TIME, new byte[1], new byte[1])));
        assertError(Errors.INVALID_TOPIC_EXCEPTION, result.errorCode());
        assertEquals(-1, result.baseOffset());
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void namesTheRecordsThatLackAKeyOnACompactedTopic(int version) {
        Partition partition = newPartition("cleanup.policy=compact");
        SimpleRecord keyed = new SimpleRecord(Batch.TIME, new byte[0], new byte[1]);
        SimpleRecord keyless = new SimpleRecord(Batch.TIME, new byte[1]);
        PartitionProduceResponse result = partition.produce(Batch.ofRecords(keyed, keyless, keyed, keyless), version);
        assertError(Errors.INVALID_RECORD, result.errorCode());
        assertEquals(version >= 8 ? List.of(1, 3) : List.of(),
            map(result.recordErrors(), BatchIndexAndErrorMessage::batchIndex));
        assertEquals(version >= 8, result.errorMessage() != null);
        assertEquals(0, partition.append(Batch.ofRecords(keyed)));
    }
}
