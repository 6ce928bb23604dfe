package klamm.conformance.cluster;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Flavor.either;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.OwnClusterTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListPartitionReassignmentsResponseData.OngoingPartitionReassignment;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.UnregisterBrokerRequestData;
import org.apache.kafka.common.message.UnregisterBrokerResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** What the other nodes say while one is down, and once it is back. */
class OutageTest extends OwnClusterTest {
    private static final int LOST = 3;

    private Partition placedOn(List<Integer> replicas, String... settings) {
        return Topic.create(wire, Topic.placed(1, replicas, settings)).partition(0);
    }

    private void whileDown(Runnable checks) throws Exception {
        cluster.node(LOST).stop();
        try {
            eventually(() -> assertEquals(Set.of(1, 2), Cluster.brokers(wire).keySet()));
            checks.run();
        } finally {
            cluster.node(LOST).start();
            cluster.awaitWhole();
        }
    }

    @Test
    void tooFewReplicasRefuseAcksAllAndHideOtherWrites() throws Exception {
        Partition partition = placedOn(List.of(NODE, LOST), "min.insync.replicas=2");
        partition.append(Batch.of("a"));
        whileDown(() -> {
            new Placement(partition).await(NODE, Set.of(NODE));
            partition.assertRefuses(Errors.NOT_ENOUGH_REPLICAS, Batch.of("refused"));
            assertError(Errors.NONE, partition.produce(partition.produceRequest(Batch.of("b").records())
                .setAcks((short) 1), Connection.latest(ApiKeys.PRODUCE)).errorCode());
            assertEquals(List.of("a"), partition.fetch(0).values());
        });
        new Placement(partition).await(NODE, Set.of(NODE, LOST));
        partition.append(Batch.of("c"));
        assertEquals(List.of("a", "b", "c"), partition.fetch(0).values());
    }

    @Test
    void aReadBehindAWriteThatWaitsForAFollower() throws Exception {
        Partition partition = placedOn(List.of(NODE, LOST));
        cluster.node(LOST).signal("STOP");
        try {
            wire.send(partition.produceRequest(Batch.of("a").records()), 9);
            wire.send(partition.listOffsetsRequest(Partition.LATEST, -1), 7);
            ProduceResponseData produced = wire.receive();
            assertError(Errors.NONE, only(only(produced.responses()).partitionResponses()).errorCode());
            ListOffsetsResponseData listed = wire.receive();
            assertEquals(either(1L, 0L), only(only(listed.topics()).partitions()).offset());
        } finally {
            cluster.node(LOST).signal("CONT");
        }
        new Placement(partition).await(NODE, Set.of(NODE, LOST));
        cluster.awaitWhole();
    }

    @Test
    void aPartitionWhoseOnlyReplicaIsDownHasNoLeader() throws Exception {
        Placement placement = new Placement(placedOn(List.of(LOST)));
        whileDown(() -> {
            MetadataResponsePartition described = placement.describe();
            assertError(Errors.LEADER_NOT_AVAILABLE, described.errorCode());
            assertEquals(-1, described.leaderId());
            assertEquals(List.of(LOST), described.replicaNodes());
            assertEquals(List.of(LOST), described.offlineReplicas());
            assertError(Errors.PREFERRED_LEADER_NOT_AVAILABLE, placement.elect(ElectionType.PREFERRED, 2));
            assertError(Errors.ELIGIBLE_LEADERS_NOT_AVAILABLE, placement.elect(ElectionType.UNCLEAN, 2));
        });
        placement.await(LOST, Set.of(LOST));
    }

    @Test
    void aMoveToANodeThatIsDownWaitsAndCanBeCancelled() throws Exception {
        Placement kept = new Placement(placedOn(List.of(NODE)));
        Placement cancelled = new Placement(placedOn(List.of(NODE)));
        whileDown(() -> {
            for (Placement placement : List.of(kept, cancelled)) {
                assertError(Errors.NONE, placement.reassign(List.of(LOST), 0));
                assertEquals(new OngoingPartitionReassignment().setReplicas(List.of(LOST, NODE))
                    .setAddingReplicas(List.of(LOST)).setRemovingReplicas(List.of(NODE)), only(placement.moves(0)));
            }
            assertError(Errors.NONE, cancelled.reassign((List<Integer>) null, 0));
            assertEquals(List.of(), cancelled.moves(0));
        });
        kept.await(LOST, Set.of(LOST));
        eventually(() -> assertEquals(List.of(NODE), cancelled.describe().replicaNodes()));
    }

    @Test
    void anUnregisteredBrokerTakesNoReplicasUntilItReturns() throws Exception {
        Placement placement = new Placement(placedOn(List.of(NODE)));
        whileDown(() -> {
            UnregisterBrokerResponseData reply = wire.call(new UnregisterBrokerRequestData().setBrokerId(LOST));
            assertError(Errors.NONE, reply.errorCode());
            assertError(Errors.INVALID_REPLICA_ASSIGNMENT, placement.reassign(List.of(LOST), 0));
        });
        placement.moveTo(List.of(LOST));
    }
}
