package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.harness.Flavor.either;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.OwnClusterTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** A node fails in the middle of transactions that it coordinates, or holds a part of. */
class TakeoverTest extends OwnClusterTest {
    private static final int LOST = 3;

    /** Puts this partition of an internal topic on every node, with LOST as its leader. */
    private void handToLost(String internalTopic, String id) {
        Placement placement = new Placement(Reads.home(wire, internalTopic, id));
        placement.moveTo(List.of(LOST, 1, 2));
        eventually(() -> {
            placement.elect(ElectionType.PREFERRED, 2);
            assertEquals(LOST, placement.describe().leaderId());
        });
        placement.await(LOST, Set.of(1, 2, 3));
    }

    private Transactor coordinatedByLost(Protocol protocol) {
        String id = unique("txn");
        askUntil(() -> Transactor.coordinator(wire, id), node -> node != -1);
        handToLost("__transaction_state", id);
        return new Transactor(wire, id, protocol).reach(connect(LOST)).init();
    }

    private Connection successor(Callable<Integer> holder) {
        return connect(askUntil(holder, node -> node != -1 && node != LOST));
    }

    private Partition atNewLeader(Partition partition) {
        Placement placement = new Placement(partition.on(wire));
        Partition led = partition.on(successor(() -> placement.describe().leaderId()));
        led.awaitLeader();
        return led;
    }

    private Partition ledBy(Integer... replicas) {
        return atLeader(Topic.create(wire, Topic.placed(1, List.of(replicas))).partition(0));
    }

    private void bringBack() throws Exception {
        cluster.node(LOST).start();
        cluster.awaitWhole();
    }

    /** Kafka takes many seconds to notice the loss, so all the checks share one. */
    @Test
    void theSuccessorsGoOnWhereAKilledNodeWas() throws Exception {
        List<Executable> checks = List.of(open(OLD), open(NEW), decided());
        cluster.node(LOST).kill();
        try {
            assertAll(checks);
        } finally {
            bringBack();
        }
    }

    private Executable open(Protocol protocol) {
        Transactor producer = coordinatedByLost(protocol);
        String groupId = findGroup(unique("group")).id();
        handToLost("__consumer_offsets", groupId);
        Partition moving = ledBy(LOST, 1, 2);
        Partition staying = ledBy(1, 2);
        producer.write(moving, "aborted");
        producer.abort();
        producer.write(moving, "a");
        producer.write(staying, "b");
        producer.store(Group.find(connect(LOST), groupId), staying, 7);
        return () -> {
            producer.reach(successor(() -> Transactor.coordinator(wire, producer.id())));
            Group group = Group.find(successor(() -> Group.coordinator(wire, groupId)), groupId).stable();
            Partition moved = atNewLeader(moving);
            assertEquals(2, moved.stableOffset());
            assertEquals(PendingOffsetsTest.UNSTABLE, group.committed(staying));
            producer.write(moved, "c");
            producer.commit();
            assertEquals(List.of("a", "c"), Reads.committed(moved));
            assertEquals(List.of("b"), Reads.committed(staying));
            assertEquals(PendingOffsetsTest.at(7), group.committed(staying));
        };
    }

    private Executable decided() {
        Transactor producer = coordinatedByLost(NEW);
        Partition partition = ledBy(LOST, 2, 1);
        producer.write(partition, "a");
        EndTxnResponseData reply = producer.copy().end(true);
        assertError(Errors.NONE, reply.errorCode());
        return () -> {
            producer.reach(successor(() -> Transactor.coordinator(wire, producer.id()))).awaitState("CompleteCommit");
            assertEquals(reply, producer.end(true));
            assertEquals(List.of("a"), Reads.committed(atNewLeader(partition)));
        };
    }

    @Test
    void aCommitWaitsForAPartitionWithTooFewReplicasAndOutlivesItsCoordinator() throws Exception {
        Transactor producer = coordinatedByLost(NEW);
        Partition weak = Topic.create(wire, Topic.placed(1, List.of(1, LOST), "min.insync.replicas=2")).partition(0);
        Partition up = ledBy(1, 2);
        producer.write(weak, "a");
        producer.write(up, "b");
        Transactor repeating = producer.copy();
        cluster.node(LOST).stop();
        try {
            new Placement(weak).await(1, Set.of(1));
            Connection coordinator = successor(() -> Transactor.coordinator(wire, producer.id()));
            assertError(Errors.NONE, producer.reach(coordinator).end(true).errorCode());
            eventually(() -> assertEquals(List.of("b"), Reads.committed(up)));
            assertEquals("PrepareCommit", producer.state());
            assertError(Errors.CONCURRENT_TRANSACTIONS, repeating.reach(coordinator).end(true).errorCode());
            assertError(Errors.CONCURRENT_TRANSACTIONS, repeating.end(false).errorCode());
            assertEquals(List.of(Errors.CONCURRENT_TRANSACTIONS), producer.add(3, up));
            assertError(Errors.CONCURRENT_TRANSACTIONS, producer.produce(up, Batch.of("c"), 12).errorCode());
            assertError(Errors.NOT_ENOUGH_REPLICAS, producer.produce(up, Batch.of("c"), 11).errorCode());
            assertError(Errors.CONCURRENT_TRANSACTIONS,
                coordinator.<InitProducerIdResponseData>call(producer.initRequest()).errorCode());
            int other = 3 - Transactor.coordinator(wire, producer.id());
            new Placement(home(producer)).moveTo(List.of(other));
            producer.reach(connect(other));
        } finally {
            bringBack();
        }
        producer.awaitState("CompleteCommit");
        assertEquals(List.of("a"), Reads.committed(weak));
        assertEquals(List.of("b"), Reads.committed(up));
        handToLost("__transaction_state", producer.id());
    }

    @Test
    void aCommitWhileOneOfItsPartitionsHasNoLeader() throws Exception {
        Transactor producer = coordinatedByLost(NEW);
        Partition down = ledBy(LOST);
        Partition up = ledBy(1, 2);
        producer.write(down, "a");
        producer.write(up, "b");
        cluster.node(LOST).stop();
        try {
            Connection coordinator = successor(() -> Transactor.coordinator(wire, producer.id()));
            eventually(() -> assertEquals(-1, new Placement(down.on(coordinator)).describe().leaderId()));
            assertError(Errors.NONE, producer.reach(coordinator).end(true).errorCode());
            eventually(() -> assertEquals(List.of("b"), Reads.committed(up)));
            producer.awaitState(either("CompleteCommit", "PrepareCommit"));
        } finally {
            bringBack();
        }
        producer.awaitState("CompleteCommit");
        Partition back = down.on(connect(LOST));
        back.awaitLeader();
        assertEquals(either(List.of(), List.of("a")), Reads.committed(back));
    }

    /** Old producers do not retry a coordinator's error codes in a reply to Produce. */
    @Test
    void aWriteThatCannotBeCheckedGetsACodeThatEveryProducerRetries() throws Exception {
        Transactor producer = coordinatedByLost(OLD);
        Partition partition = ledBy(1, 2);
        Group group = findGroup(unique("group"));
        Placement offsets = new Placement(Reads.home(wire, "__consumer_offsets", group.id()));
        offsets.moveTo(List.of(NODE));
        producer.enlist(partition);
        new Placement(home(producer)).moveTo(List.of(LOST));
        cluster.node(LOST).stop();
        try {
            for (int version : List.of(3, 11, 12)) {
                assertError(Errors.NOT_ENOUGH_REPLICAS,
                    producer.produce(partition, Batch.of("a"), version).errorCode());
            }
            eventually(() -> assertEquals(-1, Transactor.coordinator(wire, producer.id())));
            assertError(Errors.COORDINATOR_NOT_AVAILABLE,
                Group.find(wire, group.id()).commit(producer.offsetRequest(group, partition, 1), 5));
        } finally {
            bringBack();
        }
        producer.reach(connect(LOST));
        eventually(() -> assertError(Errors.NONE, producer.produce(partition, Batch.of("a")).errorCode()));
        producer.commit();
        assertEquals(List.of("a", "COMMIT"), Reads.log(partition));
        handToLost("__transaction_state", producer.id());
    }

    private Partition home(Transactor producer) {
        return Reads.home(wire, "__transaction_state", producer.id());
    }
}
