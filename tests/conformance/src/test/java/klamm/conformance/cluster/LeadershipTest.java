package klamm.conformance.cluster;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Requests that reach the wrong node, and partitions that move, while all nodes are up. */
@Tag("cluster")
class LeadershipTest extends BrokerTest {
    private static final int FOLLOWER = 2;

    /** A new partition, through a follower that knows of it. */
    private Partition atFollower() {
        return Topic.find(connect(FOLLOWER), newTopic(1).name()).partition(0);
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void aFollowerSendsAProducerToTheLeader(int version) {
        Partition partition = atFollower();
        ProduceResponseData reply = partition.wire().call(partition.produceRequest(Batch.of("a").records()), version);
        PartitionProduceResponse result = only(only(reply.responses()).partitionResponses());
        assertError(Errors.NOT_LEADER_OR_FOLLOWER, result.errorCode());
        assertEquals(version >= 10 ? NODE : -1, result.currentLeader().leaderId());
        assertEquals(version >= 10 ? 0 : -1, result.currentLeader().leaderEpoch());
        assertEquals(version >= 10 ? List.of(address()) : List.of(),
            map(reply.nodeEndpoints(), node -> new Address(node.host(), node.port())));
        assertEquals(0, partition.on(wire).endOffset());
    }

    @EveryVersion(value = ApiKeys.FETCH, from = 16)
    void aNodeWithoutAReplicaSendsAConsumerToTheLeader(int version) {
        Topic topic = Topic.find(connect(FOLLOWER), Topic.create(wire, Topic.placed(1, List.of(NODE))).name());
        FetchResponseData reply = new Fetch().from(topic.partition(0), 0).version(version).reply(topic.wire());
        Fetched fetched = only(Fetched.in(reply));
        assertError(Errors.NOT_LEADER_OR_FOLLOWER, fetched.errorCode());
        assertEquals(NODE, fetched.data().currentLeader().leaderId());
        assertEquals(List.of(address()), map(reply.nodeEndpoints(), node -> new Address(node.host(), node.port())));
    }

    @Test
    void onlyTheLeaderListsOffsetsAndDeletesRecords() {
        Partition partition = atFollower();
        assertError(Errors.NOT_LEADER_OR_FOLLOWER, partition.listOffsets(Partition.LATEST).errorCode());
        assertError(Errors.NOT_LEADER_OR_FOLLOWER, partition.deleteBefore(0).errorCode());
    }

    @Test
    void onlyTheCoordinatorServesAGroup() {
        Group group = new Group(connect(FOLLOWER), newGroup().id());
        Partition partition = atFollower();
        eventually(() -> assertError(Errors.NOT_COORDINATOR, group.describe().errorCode()));
        OffsetCommitResponseData reply = group.wire().call(group.commitRequest(partition, 1, -1, ""));
        assertError(Errors.NOT_COORDINATOR, only(only(reply.topics()).partitions()).errorCode());
    }

    @Test
    void aMovedPartitionKeepsItsRecords() {
        Partition partition = Topic.create(wire, Topic.placed(1, List.of(NODE))).partition(0);
        partition.append(Batch.of("a", "b"));
        Placement placement = new Placement(partition);
        placement.moveTo(List.of(2, 3));
        placement.await(2, Set.of(2, 3));
        Partition moved = partition.on(connect(2));
        moved.awaitLeader();
        assertEquals(2, moved.append(Batch.of("c")));
        assertEquals(List.of("a", "b", "c"), moved.fetch(0).values());
        eventually(() -> assertError(Errors.NOT_LEADER_OR_FOLLOWER, partition.fetch(0).errorCode()));
    }

    @EveryVersion(value = ApiKeys.ALTER_PARTITION_REASSIGNMENTS, from = 1)
    void aMoveCanBeForbiddenToChangeTheNumberOfReplicas(int version) {
        Placement placement = new Placement(newPartition());
        assertError(Errors.INVALID_REPLICATION_FACTOR, placement.reassign(
            placement.reassignRequest(List.of(NODE)).setAllowReplicationFactorChange(false), version));
    }

    @EveryVersion(ApiKeys.ELECT_LEADERS)
    void aPreferredElectionHandsOverToTheFirstReplica(int version) {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        Placement placement = new Placement(partition);
        placement.moveTo(List.of(3, 2, 1));
        assertEquals(NODE, placement.describe().leaderId());
        assertError(Errors.NONE, placement.elect(ElectionType.PREFERRED, version));
        placement.await(3, Set.of(1, 2, 3));
        Partition elected = partition.on(connect(3));
        elected.awaitLeader();
        assertEquals(List.of("a"), elected.fetch(0).values());
        assertError(Errors.FENCED_LEADER_EPOCH,
            only(new Fetch().from(elected, 0).epochs(0, -1).call(elected.wire())).errorCode());
    }
}
