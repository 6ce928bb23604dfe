package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Flavor;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.message.DescribeProducersResponseData.ProducerState;
import org.apache.kafka.common.message.DescribeTransactionsResponseData.TransactionState;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Transactions in every state, across SIGTERM and SIGKILL. */
class RecoveryTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("recovery", "offsets.topic.num.partitions=1",
            "transaction.state.log.num.partitions=1",
            "transaction.abort.timed.out.transaction.cleanup.interval.ms=100");
    }

    /** Kafka takes many seconds to start, so all the checks share one restart. */
    @ParameterizedTest(name = "killed: {0}")
    @ValueSource(booleans = {false, true})
    void transactionsGoOnWhereTheyWere(boolean killed) throws Exception {
        List<Executable> checks = new ArrayList<>(List.of(epochs(), ended(1), ended(50_000)));
        for (Protocol protocol : Protocol.values()) {
            checks.addAll(List.of(open(protocol, true), open(protocol, false), offsets(protocol)));
        }
        if (Flavor.current() == Flavor.KLAMM) {
            // Kafka skips the marker of a partition that has no leader, as these may for a moment after its start.
            checks.addAll(List.of(abandoned(), justCommitted()));
        }
        if (killed) {
            broker.crashAndRestart();
        } else {
            broker.restart();
        }
        wire = connect();
        assertAll(checks);
    }

    private Partition reopened(Partition partition) {
        return Topic.find(wire, partition.topic().name()).partition(partition.index());
    }

    private Executable epochs() {
        Transactor old = newTransactor(OLD);
        Transactor current = old.copy().init();
        return () -> {
            assertError(Errors.PRODUCER_FENCED, old.reach(wire).end(false).errorCode());
            assertEquals(2, current.reach(wire).init().epoch());
            assertEquals(old.producerId(), current.producerId());
        };
    }

    /** klamm stores small logs and large ones in different ways. */
    private Executable ended(int valueBytes) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        for (boolean commit : List.of(false, true, false)) {
            producer.write(partition, Batch.sized(valueBytes));
            producer.finish(commit);
        }
        FetchResponseData.PartitionData fetched = Reads.fetchCommitted(partition, 0).data();
        List<ProducerState> producers = Reads.producers(partition);
        TransactionState state = producer.describe();
        return () -> {
            Partition found = reopened(partition);
            assertEquals(fetched, Reads.fetchCommitted(found, 0).data());
            assertEquals(producers, Reads.producers(found));
            assertEquals(state, producer.reach(wire).describe());
            assertEquals(3, producer.as(producer.producerId(), 2).end(false).producerEpoch());
        };
    }

    private Executable open(Protocol protocol, boolean commit) {
        Topic topic = newTopic(2);
        Transactor producer = newTransactor(protocol);
        topic.partition(0).append(Batch.of("plain"));
        Transactor retrying = producer.copy();
        producer.write(topic.partition(0), "a");
        return () -> {
            Partition first = reopened(topic.partition(0));
            Partition second = first.topic().partition(1);
            assertEquals(1, first.stableOffset());
            assertEquals(Set.of(first.label()), producer.reach(wire).partitions());
            assertEquals(1, retrying.produce(first, Batch.of("a")).baseOffset());
            producer.write(second, "b");
            producer.finish(commit);
            assertEquals(commit ? List.of("plain", "a") : List.of("plain"), Reads.committed(first));
            assertEquals(commit ? List.of("b") : List.of(), Reads.committed(second));
            assertEquals(3, first.stableOffset());
        };
    }

    private Executable offsets(Protocol protocol) {
        Topic topic = newTopic(3);
        Group group = newGroup();
        Transactor producer = newTransactor(protocol);
        producer.store(group, topic.partition(0), 10);
        producer.commit();
        producer.store(group, topic.partition(1), 11);
        producer.abort();
        producer.store(group, topic.partition(2), 12);
        return () -> {
            Group found = Group.find(wire, group.id()).stable();
            assertEquals(List.of(PendingOffsetsTest.at(10), Committed.NOTHING, PendingOffsetsTest.UNSTABLE),
                map(List.of(0, 1, 2), index -> found.committed(topic.partition(index))));
            producer.reach(wire).commit();
            assertEquals(PendingOffsetsTest.at(12), found.committed(topic.partition(2)));
        };
    }

    private Executable abandoned() {
        Partition partition = newPartition();
        Transactor producer = unusedTransactor(NEW);
        // On a busy machine the abort can overtake the write.
        eventually(() -> producer.init(producer.initRequest().setTransactionTimeoutMs(2000)).write(partition, "a"));
        return () -> {
            producer.reach(wire).awaitState("CompleteAbort");
            assertEquals(List.of(), Reads.committed(reopened(partition)));
            assertEquals(reopened(partition).endOffset(), reopened(partition).stableOffset());
        };
    }

    /** The broker may stop with none, some or all of the markers written. */
    private Executable justCommitted() {
        Topic topic = newTopic(5);
        Transactor producer = newTransactor(NEW);
        IntStream.range(0, 5).forEach(index -> producer.write(topic.partition(index), "a"));
        assertError(Errors.NONE, producer.end(true).errorCode());
        return () -> {
            producer.reach(wire).awaitState("CompleteCommit");
            Topic found = Topic.find(wire, topic.name());
            IntStream.range(0, 5).forEach(index -> assertEquals(List.of("a"), Reads.committed(found.partition(index))));
        };
    }
}
