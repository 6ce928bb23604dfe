package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.AlterPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersResponseData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData.ListPartitionReassignmentsTopics;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingPartitionReassignment;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Raw requests about where a partition lives and who leads it. Where no version is given, they use the highest. */
public record Placement(Partition partition) {
    public MetadataResponsePartition describe() {
        return only(partition.topic().metadata().partitions().stream()
            .filter(each -> each.partitionIndex() == partition.index()).toList());
    }

    public void await(int leader, Set<Integer> isr) {
        eventually(() -> {
            MetadataResponsePartition described = describe();
            assertEquals(leader, described.leaderId());
            assertEquals(isr, Set.copyOf(described.isrNodes()));
        });
    }

    /** Returns the partition's error code. Null in place of the replicas cancels a move. */
    public short reassign(List<Integer> replicas, int version) {
        return reassign(reassignRequest(replicas), version);
    }

    public short reassign(AlterPartitionReassignmentsRequestData request, int version) {
        AlterPartitionReassignmentsResponseData reply = partition.wire().call(request, version);
        assertError(Errors.NONE, reply.errorCode());
        assertEquals(partition.topic().name(), only(reply.responses()).name());
        assertEquals(partition.index(), only(only(reply.responses()).partitions()).partitionIndex());
        return only(only(reply.responses()).partitions()).errorCode();
    }

    public AlterPartitionReassignmentsRequestData reassignRequest(List<Integer> replicas) {
        return new AlterPartitionReassignmentsRequestData().setTimeoutMs(Topic.TIMEOUT_MS).setTopics(List.of(
            new ReassignableTopic().setName(partition.topic().name()).setPartitions(List.of(
                new ReassignablePartition().setPartitionIndex(partition.index()).setReplicas(replicas)))));
    }

    /** Moves the partition, and waits until the move is over. */
    public void moveTo(List<Integer> replicas) {
        assertError(Errors.NONE, reassign(replicas, Connection.latest(ApiKeys.ALTER_PARTITION_REASSIGNMENTS)));
        eventually(() -> {
            assertEquals(List.of(), moves(0));
            assertEquals(replicas, describe().replicaNodes());
        });
    }

    public List<OngoingPartitionReassignment> moves(int version) {
        ListPartitionReassignmentsResponseData reply = partition.wire().call(new ListPartitionReassignmentsRequestData()
            .setTimeoutMs(Topic.TIMEOUT_MS).setTopics(List.of(new ListPartitionReassignmentsTopics()
                .setName(partition.topic().name()).setPartitionIndexes(List.of(partition.index())))), version);
        assertError(Errors.NONE, reply.errorCode());
        return reply.topics().stream().flatMap(topic -> topic.partitions().stream()).toList();
    }

    /** Returns the partition's error code. */
    public short elect(ElectionType type, int version) {
        ElectLeadersRequestData request = new ElectLeadersRequestData().setElectionType(type.value)
            .setTimeoutMs(Topic.TIMEOUT_MS);
        request.topicPartitions().add(new ElectLeadersRequestData.TopicPartitions().setTopic(partition.topic().name())
            .setPartitions(List.of(partition.index())));
        ElectLeadersResponseData reply = partition.wire().call(request, version);
        assertError(Errors.NONE, reply.errorCode());
        assertEquals(partition.topic().name(), only(reply.replicaElectionResults()).topic());
        return only(only(reply.replicaElectionResults()).partitionResult()).errorCode();
    }
}
