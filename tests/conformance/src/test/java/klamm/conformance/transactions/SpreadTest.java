package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Transactions whose coordinator, partitions and group are on different nodes, while all are up. */
@Tag("cluster")
class SpreadTest extends BrokerTest {
    @Test
    void onlyTheCoordinatorServesATransactionalId() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD);
        Connection other = connect(2);
        Transactor lost = new Transactor(other, producer.id(), OLD).as(producer.producerId(), 0);
        assertError(Errors.NOT_COORDINATOR, other.<InitProducerIdResponseData>call(lost.initRequest()).errorCode());
        assertEquals(List.of(Errors.NOT_COORDINATOR), lost.add(3, partition));
        assertError(Errors.NOT_COORDINATOR, lost.addOffsets(newGroup(), 4));
        assertError(Errors.NOT_COORDINATOR, lost.end(false, 4).errorCode());
        assertError(Errors.NOT_COORDINATOR, lost.end(false, 5).errorCode());
        assertError(Errors.NOT_COORDINATOR, lost.describe().errorCode());
        eventually(() -> assertEquals(new ListTransactionsResponseData(),
            other.call(new ListTransactionsRequestData().setProducerIdFilters(List.of(producer.producerId())))));
    }

    @Test
    void onlyTheLeaderAndTheGroupsCoordinatorTakeWrites() {
        Partition partition = newPartition().on(connect(2));
        Transactor producer = newTransactor(NEW);
        eventually(() -> assertError(Errors.NOT_LEADER_OR_FOLLOWER,
            producer.produce(partition, Batch.of("a")).errorCode()));
        Group group = new Group(partition.wire(), newGroup().id());
        assertError(Errors.NOT_COORDINATOR, group.commit(producer.offsetRequest(group, partition, 1), 6));
        assertEquals("Empty", producer.state());
    }

    @Test
    void aFollowerDescribesItsProducers() {
        Partition partition = newPartition();
        newTransactor(NEW).write(partition, "a");
        assertEquals(Reads.producers(partition), Reads.producers(partition.on(connect(2))));
    }

    @ParameterizedTest
    @EnumSource
    void aTransactionSpansAllNodes(Protocol protocol) {
        List<Partition> partitions = map(List.of(List.of(1, 2), List.of(2, 3), List.of(3)),
            replicas -> atLeader(Topic.create(wire, Topic.placed(1, replicas)).partition(0)));
        Group group = findGroup(askUntil(() -> unique("group"), id -> Group.coordinator(wire, id) == 2));
        Transactor producer = newTransactor(protocol);
        for (boolean commit : List.of(true, false)) {
            partitions.forEach(partition -> producer.write(partition, "commit: " + commit));
            producer.store(group, partitions.get(0), commit ? 1 : 2);
            producer.finish(commit);
        }
        for (Partition partition : partitions) {
            assertEquals(List.of("commit: true"), Reads.committed(partition));
            assertEquals(4, partition.stableOffset());
        }
        assertEquals(1, group.stable().committed(partitions.get(0)).offset());
    }

    @ParameterizedTest
    @EnumSource
    void aPartitionTakesItsTransactionsAlongWhenItMoves(Protocol protocol) {
        Partition partition = Topic.create(wire, Topic.placed(1, List.of(NODE))).partition(0);
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "aborted");
        producer.abort();
        producer.write(partition, "a");
        new Placement(partition).moveTo(List.of(2, 3));
        Partition moved = atLeader(partition);
        assertEquals(2, moved.stableOffset());
        producer.write(moved, "b");
        producer.commit();
        assertEquals(List.of("a", "b"), Reads.committed(moved));
    }
}
