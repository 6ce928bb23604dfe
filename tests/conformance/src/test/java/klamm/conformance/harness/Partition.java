package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsPartitionResult;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Raw requests about one partition. Where no version is given, they use the highest. */
public record Partition(Topic topic, int index) {
    public static final long LATEST = -1;
    public static final long EARLIEST = -2;
    public static final long MAX_TIMESTAMP = -3;

    public Connection wire() {
        return topic.wire();
    }

    public Partition on(Connection other) {
        return topic.on(other).partition(index);
    }

    public String label() {
        return topic.name() + "/" + index;
    }

    public ProduceRequestData produceRequest(MemoryRecords records) {
        ProduceRequestData request = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(Topic.TIMEOUT_MS);
        request.topicData().add(new TopicProduceData().setName(topic.name()).setTopicId(topic.id())
            .setPartitionData(List.of(new PartitionProduceData().setIndex(index).setRecords(records))));
        return request;
    }

    public PartitionProduceResponse produce(ProduceRequestData request, int version) {
        ProduceResponseData reply = wire().call(request, version);
        PartitionProduceResponse result = only(only(reply.responses()).partitionResponses());
        assertEquals(index, result.index());
        return result;
    }

    public PartitionProduceResponse produce(MemoryRecords records) {
        return produce(produceRequest(records), Connection.latest(ApiKeys.PRODUCE));
    }

    public PartitionProduceResponse produce(Batch batch, int version) {
        return produce(produceRequest(batch.records()), version);
    }

    public PartitionProduceResponse produce(Batch batch) {
        return produce(batch.records());
    }

    /** Produces a batch that must be accepted, and returns its first offset. */
    public long append(Batch batch) {
        PartitionProduceResponse result = produce(batch);
        assertError(Errors.NONE, result.errorCode());
        return result.baseOffset();
    }

    /** Asserts that the batch is refused with this error, and that nothing is stored. */
    public PartitionProduceResponse assertRefuses(Errors expected, MemoryRecords records) {
        long end = endOffset();
        PartitionProduceResponse result = produce(records);
        assertError(expected, result.errorCode());
        assertEquals(-1, result.baseOffset());
        assertEquals(end, endOffset());
        return result;
    }

    public PartitionProduceResponse assertRefuses(Errors expected, Batch batch) {
        return assertRefuses(expected, batch.records());
    }

    public Fetched fetch(long offset) {
        return only(new Fetch().from(this, offset).call(wire()));
    }

    public ListOffsetsRequestData listOffsetsRequest(long timestamp, int currentLeaderEpoch) {
        ListOffsetsPartition partition = new ListOffsetsPartition().setPartitionIndex(index).setTimestamp(timestamp)
            .setCurrentLeaderEpoch(currentLeaderEpoch);
        return new ListOffsetsRequestData().setReplicaId(-1).setTimeoutMs(Topic.TIMEOUT_MS)
            .setTopics(List.of(new ListOffsetsTopic().setName(topic.name()).setPartitions(List.of(partition))));
    }

    public ListOffsetsPartitionResponse listOffsets(ListOffsetsRequestData request, int version) {
        ListOffsetsResponseData reply = wire().call(request, version);
        assertEquals(topic.name(), only(reply.topics()).name());
        return only(only(reply.topics()).partitions());
    }

    public ListOffsetsPartitionResponse listOffsets(long timestamp) {
        return listOffsets(listOffsetsRequest(timestamp, -1), Connection.latest(ApiKeys.LIST_OFFSETS));
    }

    public long offsetAt(long timestamp) {
        ListOffsetsPartitionResponse result = listOffsets(timestamp);
        assertError(Errors.NONE, result.errorCode());
        return result.offset();
    }

    public long startOffset() {
        return offsetAt(EARLIEST);
    }

    public long endOffset() {
        return offsetAt(LATEST);
    }

    /** The end of the log for a reader of committed records. */
    public long stableOffset() {
        ListOffsetsPartitionResponse result = listOffsets(listOffsetsRequest(LATEST, -1)
            .setIsolationLevel(IsolationLevel.READ_COMMITTED.id()), Connection.latest(ApiKeys.LIST_OFFSETS));
        assertError(Errors.NONE, result.errorCode());
        return result.offset();
    }

    public OffsetForLeaderEpochResponseData.EpochEndOffset endOfEpoch(int epoch, int currentEpoch, int version) {
        OffsetForLeaderEpochRequestData request = new OffsetForLeaderEpochRequestData().setReplicaId(-1);
        request.topics().add(new OffsetForLeaderTopic().setTopic(topic.name()).setPartitions(List.of(
            new OffsetForLeaderPartition().setPartition(index).setLeaderEpoch(epoch)
                .setCurrentLeaderEpoch(currentEpoch))));
        OffsetForLeaderEpochResponseData reply = wire().call(request, version);
        assertEquals(topic.name(), only(reply.topics()).topic());
        return only(only(reply.topics()).partitions());
    }

    public DeleteRecordsPartitionResult deleteBefore(long offset, int version) {
        DeleteRecordsResponseData reply = wire().call(new DeleteRecordsRequestData().setTimeoutMs(Topic.TIMEOUT_MS)
            .setTopics(List.of(new DeleteRecordsTopic().setName(topic.name()).setPartitions(List.of(
                new DeleteRecordsPartition().setPartitionIndex(index).setOffset(offset))))), version);
        assertEquals(topic.name(), only(reply.topics()).name());
        return only(only(reply.topics()).partitions());
    }

    public DeleteRecordsPartitionResult deleteBefore(long offset) {
        return deleteBefore(offset, Connection.latest(ApiKeys.DELETE_RECORDS));
    }

    public void awaitLeader() {
        eventually(() -> assertError(Errors.NONE, listOffsets(LATEST).errorCode()));
    }
}
