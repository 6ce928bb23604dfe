package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteGroupsResponseData;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResult;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Raw requests about a group, from outside it. Where no version is given, they use the highest. */
public record Group(Connection wire, String id, boolean requireStable) {
    /** What OffsetFetch says of one partition, in any version. */
    public record Committed(long offset, int leaderEpoch, String metadata, Errors error) {
        public static final Committed NOTHING = new Committed(-1, -1, "", Errors.NONE);
    }

    public Group(Connection wire, String id) {
        this(wire, id, false);
    }

    /** The node that coordinates the group, or -1. */
    public static int coordinator(Connection wire, String id) {
        FindCoordinatorResponseData reply = wire.call(new FindCoordinatorRequestData().setCoordinatorKeys(List.of(id)));
        return only(reply.coordinators()).nodeId();
    }

    /** Waits until the group's coordinator, which the connection must reach, has loaded. */
    public static Group find(Connection wire, String id) {
        Group group = new Group(wire, id);
        eventually(() -> {
            assertNotEquals(-1, coordinator(wire, id));
            DescribeGroupsResponseData described = wire.call(group.describeRequest(), 0);
            assertError(Errors.NONE, only(described.groups()).errorCode());
        });
        return group;
    }

    public DescribeGroupsRequestData describeRequest() {
        return new DescribeGroupsRequestData().setGroups(List.of(id));
    }

    public DescribeGroupsResponseData.DescribedGroup describe(int version) {
        DescribeGroupsResponseData reply = wire.call(describeRequest(), version);
        return only(reply.groups());
    }

    public DescribeGroupsResponseData.DescribedGroup describe() {
        return describe(Connection.latest(ApiKeys.DESCRIBE_GROUPS));
    }

    /** As a group under the consumer protocol. */
    public ConsumerGroupDescribeResponseData.DescribedGroup describeConsumers() {
        ConsumerGroupDescribeResponseData reply =
            wire.call(new ConsumerGroupDescribeRequestData().setGroupIds(List.of(id)));
        return only(reply.groups());
    }

    public void awaitState(String state, int members) {
        eventually(() -> {
            DescribeGroupsResponseData.DescribedGroup group = describe();
            assertEquals(state, group.groupState());
            assertEquals(members, group.members().size());
        });
    }

    /** A commit with no generation, as from a consumer that assigns its own partitions. */
    public OffsetCommitRequestData commitRequest(Partition partition, long offset, int leaderEpoch, String metadata) {
        OffsetCommitRequestPartition entry = new OffsetCommitRequestPartition().setPartitionIndex(partition.index())
            .setCommittedOffset(offset).setCommittedLeaderEpoch(leaderEpoch).setCommittedMetadata(metadata);
        return new OffsetCommitRequestData().setGroupId(id).setTopics(List.of(new OffsetCommitRequestTopic()
            .setName(partition.topic().name()).setTopicId(partition.topic().id()).setPartitions(List.of(entry))));
    }

    /** A commit of over 1 MiB: 300 entries, spread over the topic's partitions, with the longest metadata. */
    public OffsetCommitRequestData hugeCommitRequest(Topic topic) {
        int partitions = topic.metadata().partitions().size();
        OffsetCommitRequestData request = commitRequest(topic.partition(0), 1, -1, "x".repeat(4096));
        OffsetCommitRequestPartition entry = only(only(request.topics()).partitions());
        only(request.topics()).setPartitions(
            IntStream.range(0, 300).mapToObj(i -> entry.duplicate().setPartitionIndex(i % partitions)).toList());
        return request;
    }

    /** Returns the error code of the request's only partition. */
    public short commit(OffsetCommitRequestData request, int version) {
        OffsetCommitResponseData reply = wire.call(request, version);
        return only(only(reply.topics()).partitions()).errorCode();
    }

    public short commit(OffsetCommitRequestData request) {
        return commit(request, Connection.latest(ApiKeys.OFFSET_COMMIT));
    }

    public short commit(TxnOffsetCommitRequestData request, int version) {
        TxnOffsetCommitResponseData reply = wire.call(request, version);
        return only(only(reply.topics()).partitions()).errorCode();
    }

    /** Commits an offset that must be accepted. */
    public void store(Partition partition, long offset) {
        assertError(Errors.NONE, commit(commitRequest(partition, offset, -1, "")));
    }

    /** The same group, asked for offsets that no open transaction may yet replace. That needs OffsetFetch 7. */
    public Group stable() {
        return new Group(wire, id, true);
    }

    public Committed committed(Partition partition) {
        return committed(partition, Connection.latest(ApiKeys.OFFSET_FETCH));
    }

    public Committed committed(Partition partition, int version) {
        return only(fetchOffsets(List.of(partition), version).values());
    }

    /** The offsets of these partitions, or all for null. A key is "topic/index", with the topic's id from v10. */
    public Map<String, Committed> fetchOffsets(List<Partition> partitions, int version) {
        return version < 8 ? fetchAlone(partitions, version) : fetchInBatch(partitions, version);
    }

    public DeletableGroupResult delete(int version) {
        DeleteGroupsResponseData reply = wire.call(new DeleteGroupsRequestData().setGroupsNames(List.of(id)), version);
        return only(reply.results());
    }

    private Map<String, Committed> fetchAlone(List<Partition> partitions, int version) {
        OffsetFetchResponseData reply = wire.call(new OffsetFetchRequestData().setGroupId(id)
            .setRequireStable(requireStable)
            .setTopics(partitions == null ? null : map(partitions, partition -> new OffsetFetchRequestTopic()
                .setName(partition.topic().name()).setPartitionIndexes(List.of(partition.index())))), version);
        assertError(Errors.NONE, reply.errorCode());
        Map<String, Committed> offsets = new TreeMap<>();
        reply.topics().forEach(topic -> topic.partitions().forEach(entry -> offsets.put(
            topic.name() + "/" + entry.partitionIndex(), new Committed(entry.committedOffset(),
                entry.committedLeaderEpoch(), entry.metadata(), Errors.forCode(entry.errorCode())))));
        return offsets;
    }

    private Map<String, Committed> fetchInBatch(List<Partition> partitions, int version) {
        OffsetFetchRequestGroup asked = new OffsetFetchRequestGroup().setGroupId(id)
            .setTopics(partitions == null ? null : map(partitions, partition -> new OffsetFetchRequestTopics()
                .setName(partition.topic().name()).setTopicId(partition.topic().id())
                .setPartitionIndexes(List.of(partition.index()))));
        OffsetFetchResponseData reply = wire.call(
            new OffsetFetchRequestData().setGroups(List.of(asked)).setRequireStable(requireStable), version);
        OffsetFetchResponseGroup group = only(reply.groups());
        assertEquals(id, group.groupId());
        assertError(Errors.NONE, group.errorCode());
        Map<String, Committed> offsets = new TreeMap<>();
        group.topics().forEach(topic -> topic.partitions().forEach(entry -> offsets.put(
            (version < 10 ? topic.name() : topic.topicId()) + "/" + entry.partitionIndex(),
            new Committed(entry.committedOffset(), entry.committedLeaderEpoch(), entry.metadata(),
                Errors.forCode(entry.errorCode())))));
        return offsets;
    }
}
