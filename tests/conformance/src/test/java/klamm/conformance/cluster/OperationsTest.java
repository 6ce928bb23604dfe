package klamm.conformance.cluster;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.message.DescribeQuorumResponseData;
import org.apache.kafka.common.message.UnregisterBrokerRequestData;
import org.apache.kafka.common.message.UnregisterBrokerResponseData;
import org.apache.kafka.common.message.UpdateFeaturesRequestData;
import org.apache.kafka.common.message.UpdateFeaturesRequestData.FeatureUpdateKey;
import org.apache.kafka.common.message.UpdateFeaturesResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** The APIs that operate a cluster, as far as they answer alike on any number of nodes. */
class OperationsTest extends BrokerTest {
    private static final int ABSENT_NODE = 99;

    @EveryVersion(ApiKeys.ELECT_LEADERS)
    void electsNobodyWhereThePreferredReplicaLeads(int version) {
        Topic topic = newTopic(1);
        ElectionType type = ElectionType.PREFERRED;
        assertError(Errors.ELECTION_NOT_NEEDED, new Placement(topic.partition(0)).elect(type, version));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, new Placement(topic.partition(1)).elect(type, version));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION,
            new Placement(Topic.unknown(wire).partition(0)).elect(type, version));
    }

    @EveryVersion(value = ApiKeys.ELECT_LEADERS, from = 1)
    void holdsNoUncleanElectionWhereThereIsALeader(int version) {
        assertError(Errors.ELECTION_NOT_NEEDED, new Placement(newPartition()).elect(ElectionType.UNCLEAN, version));
    }

    @EveryVersion(ApiKeys.ALTER_PARTITION_REASSIGNMENTS)
    void refusesAnImpossibleMove(int version) {
        Placement placement = new Placement(newPartition());
        for (List<Integer> replicas : List.of(List.of(ABSENT_NODE), List.of(NODE, NODE), List.<Integer>of())) {
            assertError(Errors.INVALID_REPLICA_ASSIGNMENT, placement.reassign(replicas, version));
        }
        assertError(Errors.NO_REASSIGNMENT_IN_PROGRESS, placement.reassign((List<Integer>) null, version));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION,
            new Placement(Topic.unknown(wire).partition(0)).reassign(List.of(NODE), version));
        assertEquals(Cluster.NODES, placement.describe().replicaNodes());
    }

    @EveryVersion(ApiKeys.LIST_PARTITION_REASSIGNMENTS)
    void aMoveToTheSameReplicasIsOverAtOnce(int version) {
        Placement placement = new Placement(newPartition());
        assertError(Errors.NONE, placement.reassign(Cluster.NODES, 0));
        assertEquals(List.of(), placement.moves(version));
        assertEquals(List.of(), new Placement(Topic.unknown(wire).partition(0)).moves(version));
    }

    @EveryVersion(ApiKeys.DESCRIBE_QUORUM)
    void everyNodeDescribesTheQuorum(int version) {
        for (int node : Cluster.NODES) {
            DescribeQuorumResponseData reply = connect(node).call(Cluster.quorumRequest("__cluster_metadata"), version);
            assertError(Errors.NONE, reply.errorCode());
            DescribeQuorumResponseData.PartitionData quorum = only(only(reply.topics()).partitions());
            assertError(Errors.NONE, quorum.errorCode());
            assertTrue(Cluster.NODES.contains(quorum.leaderId()), quorum::toString);
            assertTrue(quorum.leaderEpoch() > 0 && quorum.highWatermark() > 0, quorum::toString);
            assertEquals(Set.copyOf(Cluster.NODES), Set.copyOf(map(quorum.currentVoters(), each -> each.replicaId())));
            assertEquals(List.of(), quorum.observers());
            assertEquals(version >= 2 ? Set.copyOf(Cluster.NODES) : Set.of(),
                Set.copyOf(map(reply.nodes(), each -> each.nodeId())));
        }
    }

    @EveryVersion(ApiKeys.DESCRIBE_QUORUM)
    void onlyTheMetadataLogHasAQuorum(int version) {
        DescribeQuorumResponseData reply = wire.call(Cluster.quorumRequest("other"), version);
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, only(only(reply.topics()).partitions()).errorCode());
    }

    @EveryVersion(ApiKeys.UNREGISTER_BROKER)
    void cannotUnregisterABrokerThatNeverRegistered(int version) {
        UnregisterBrokerResponseData reply = wire.call(
            new UnregisterBrokerRequestData().setBrokerId(ABSENT_NODE), version);
        assertError(Errors.BROKER_ID_NOT_REGISTERED, reply.errorCode());
    }

    @EveryVersion(ApiKeys.UPDATE_FEATURES)
    void acceptsAFeaturesPresentLevelAndNoneBeyond(int version) {
        String feature = "eligible.leader.replicas.version";
        UpdateFeaturesResponseData same = update(feature, 1, version);
        assertError(Errors.NONE, same.errorCode());
        assertEquals(version < 2 ? List.of(feature) : List.of(), map(same.results(), each -> each.feature()));
        assertError(Errors.INVALID_UPDATE_VERSION, update(feature, 99, version).errorCode());
        assertError(Errors.INVALID_UPDATE_VERSION, update("no.such.feature", 1, version).errorCode());
    }

    private UpdateFeaturesResponseData update(String feature, int level, int version) {
        UpdateFeaturesRequestData request = new UpdateFeaturesRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
        request.featureUpdates().add(new FeatureUpdateKey().setFeature(feature).setMaxVersionLevel((short) level));
        return wire.call(request, version);
    }
}
