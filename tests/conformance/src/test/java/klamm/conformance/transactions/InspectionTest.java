package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.DescribeProducersResponseData.ProducerState;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData.TransactionState;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.coordinator.transaction.generated.TransactionLogValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** DescribeProducers, DescribeTransactions, ListTransactions, and the records in __transaction_state. */
class InspectionTest extends BrokerTest {
    private ListTransactionsResponseData ask(ListTransactionsRequestData request, int version) {
        return askUntil(() -> wire.call(request, version),
            reply -> reply.errorCode() != Errors.COORDINATOR_LOAD_IN_PROGRESS.code());
    }

    /** Those of the given producers that are listed, since other tests have their own. */
    private List<Transactor> listed(List<Transactor> among, ListTransactionsRequestData request, int version) {
        ListTransactionsResponseData reply = ask(request, version);
        assertError(Errors.NONE, reply.errorCode());
        List<String> ids = map(reply.transactionStates(), state -> state.transactionalId());
        return among.stream().filter(producer -> ids.contains(producer.id())).toList();
    }

    @EveryVersion(ApiKeys.DESCRIBE_PRODUCERS)
    void describesEachProducerOfAPartition(int version) {
        Partition partition = newPartition();
        assertEquals(new DescribeProducersResponseData.PartitionResponse(), Reads.producers(partition, version));
        partition.append(Batch.of("without a producer"));
        partition.append(Batch.of("a", "b").producer(Long.MAX_VALUE, 3, 0));
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "c");
        producer.write(partition, Batch.at(Batch.TIME + 1, Batch.TIME + 2));
        assertEquals(Set.of(
            new ProducerState().setProducerId(Long.MAX_VALUE).setProducerEpoch(3).setLastSequence(1)
                .setLastTimestamp(Batch.TIME).setCoordinatorEpoch(-1),
            new ProducerState().setProducerId(producer.producerId()).setLastSequence(2)
                .setLastTimestamp(Batch.TIME + 2).setCoordinatorEpoch(-1).setCurrentTxnStartOffset(3)),
            Set.copyOf(Reads.producers(partition)));
    }

    @ParameterizedTest
    @CsvSource({"OLD, 0, 1", "NEW, 1, -1"})
    void aMarkerShowsInItsProducersState(Protocol protocol, int epoch, int lastSequence) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a", "b");
        producer.commit();
        Record marker = only(partition.fetch(2).records());
        assertEquals(new ProducerState().setProducerId(producer.producerId()).setProducerEpoch(epoch)
            .setLastSequence(lastSequence).setLastTimestamp(marker.timestamp())
            .setCoordinatorEpoch(marker.value().getInt(2)), only(Reads.producers(partition)));
    }

    @Test
    void describesNoProducersOfWhatDoesNotExist() {
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, Reads.producers(newTopic(1).partition(1), 0).errorCode());
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION,
            Reads.producers(Topic.unknown(wire).partition(0), 0).errorCode());
        assertError(Errors.INVALID_TOPIC_EXCEPTION,
            Reads.producers(new Topic(wire, "no spaces", Uuid.ZERO_UUID).partition(0), 0).errorCode());
    }

    @Test
    void describesATransactionThroughItsLife() {
        Topic topic = newTopic(2);
        Transactor producer = newTransactor(NEW);
        TransactionState expected = new TransactionState().setTransactionalId(producer.id())
            .setProducerId(producer.producerId()).setTransactionTimeoutMs(Transactor.TIMEOUT_MS);
        assertEquals(expected.setTransactionState("Empty").setTransactionStartTimeMs(-1), producer.describe());
        long before = System.currentTimeMillis();
        producer.write(topic.partition(0), "a");
        long start = producer.describe().transactionStartTimeMs();
        assertTrue(before <= start && start <= System.currentTimeMillis());
        producer.write(topic.partition(1), "b");
        assertEquals(start, producer.describe().transactionStartTimeMs());
        producer.commit();
        assertEquals(expected.setTransactionState("CompleteCommit").setTransactionStartTimeMs(start)
            .setProducerEpoch((short) 1), producer.describe());
        assertEquals(expected.setTransactionState("Empty").setTransactionStartTimeMs(-1).setProducerEpoch((short) 2),
            producer.init().describe());
    }

    @EveryVersion(ApiKeys.DESCRIBE_TRANSACTIONS)
    void describesSeveralIdsInTheOrderAsked(int version) {
        Transactor known = newTransactor(NEW);
        String unknown = unusedTransactor(NEW).id();
        DescribeTransactionsResponseData reply = wire.call(
            new DescribeTransactionsRequestData().setTransactionalIds(List.of(unknown, known.id(), "")), version);
        assertEquals(List.of(
            new TransactionState().setTransactionalId(unknown).setErrorCode(Errors.TRANSACTIONAL_ID_NOT_FOUND.code()),
            known.describe(), new TransactionState().setErrorCode(Errors.INVALID_REQUEST.code())),
            reply.transactionStates());
    }

    @EveryVersion(ApiKeys.LIST_TRANSACTIONS)
    void listsTransactionsByStateAndProducerId(int version) {
        List<Transactor> all = List.of(newTransactor(NEW), newTransactor(NEW), newTransactor(NEW));
        Transactor open = all.get(1);
        open.write(newPartition(), "a");
        all.get(2).abort();
        assertEquals(all, listed(all, new ListTransactionsRequestData(), version));
        ListTransactionsRequestData request =
            new ListTransactionsRequestData().setStateFilters(List.of("Ongoing", "CompleteAbort", "PrepareEpochFence"));
        assertEquals(all.subList(1, 3), listed(all, request, version));
        request.setProducerIdFilters(List.of(all.get(0).producerId(), open.producerId()));
        assertEquals(new ListTransactionsResponseData().setTransactionStates(List.of(
            new ListTransactionsResponseData.TransactionState().setTransactionalId(open.id())
                .setProducerId(open.producerId()).setTransactionState("Ongoing"))), ask(request, version));
        assertEquals(new ListTransactionsResponseData().setUnknownStateFilters(List.of("ongoing")),
            ask(new ListTransactionsRequestData().setStateFilters(List.of("ongoing", "Dead")), version));
    }

    /** An id that has had no transaction counts as having started one in 1970. */
    @EveryVersion(value = ApiKeys.LIST_TRANSACTIONS, from = 1)
    void listsTransactionsThatStartedLongEnoughAgo(int version) {
        List<Transactor> all = List.of(newTransactor(NEW), newTransactor(NEW));
        all.get(1).write(newPartition(), "a");
        assertEquals(all.subList(0, 1),
            listed(all, new ListTransactionsRequestData().setDurationFilter(Transactor.TIMEOUT_MS), version));
        eventually(() -> assertEquals(all,
            listed(all, new ListTransactionsRequestData().setDurationFilter(1), version)));
    }

    @EveryVersion(value = ApiKeys.LIST_TRANSACTIONS, from = 2)
    void listsTransactionsWhoseWholeIdMatchesAPattern(int version) {
        List<Transactor> all = List.of(newTransactor(NEW), newTransactor(NEW));
        String part = all.get(0).id().substring(4, 20);
        Map.of(".*" + part + ".+", all.subList(0, 1), part, List.of(), "", all).forEach((pattern, expected) ->
            assertEquals(expected,
                listed(all, new ListTransactionsRequestData().setTransactionalIdPattern(pattern), version)));
        assertError(Errors.INVALID_REGULAR_EXPRESSION,
            ask(new ListTransactionsRequestData().setTransactionalIdPattern("("), version).errorCode());
    }

    @ParameterizedTest
    @CsvSource({"OLD, true, 0, 2, 4", "OLD, false, 0, 3, 5", "NEW, true, 1, 2, 4", "NEW, false, 1, 3, 5"})
    void theStateTopicHoldsEachStep(Protocol protocol, boolean commit, int epoch, int prepared, int complete) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a");
        producer.finish(commit);
        List<TransactionLogValue> steps = Reads.stateRecords(wire, producer.id());
        assertEquals(List.of(0, 1, prepared, complete), map(steps, step -> (int) step.transactionStatus()));
        assertEquals(List.of(0, 0, epoch, epoch), map(steps, step -> (int) step.producerEpoch()));
        assertEquals(List.of(0, 2 * epoch, 2 * epoch, 2 * epoch),
            map(steps, step -> (int) step.clientTransactionVersion()));
        long start = producer.describe().transactionStartTimeMs();
        assertEquals(List.of(-1L, start, start, start), map(steps, TransactionLogValue::transactionStartTimestampMs));
        var added = List.of(new TransactionLogValue.PartitionsSchema().setTopic(partition.topic().name())
            .setPartitionIds(List.of(0)));
        assertEquals(Arrays.asList(null, added, added, List.of()),
            map(steps, TransactionLogValue::transactionPartitions));
        for (TransactionLogValue step : steps) {
            assertEquals(producer.producerId(), step.producerId());
            assertEquals(Transactor.TIMEOUT_MS, step.transactionTimeoutMs());
        }
    }

    @Test
    void theStateTopicIsInternalAndCompacted() {
        newTransactor(NEW);
        Topic topic = Topic.find(wire, "__transaction_state");
        assertTrue(topic.metadata().isInternal());
        assertEquals(Cluster.NODES.size(), topic.metadata().partitions().get(0).replicaNodes().size());
        Map.of("cleanup.policy", "compact", "compression.type", "uncompressed", "segment.bytes", "104857600",
            "unclean.leader.election.enable", "false", "min.insync.replicas", "" + Math.min(2, Cluster.NODES.size()))
            .forEach((key, value) -> topic.settings().await(key, value, Settings.TOPIC));
        assertError(Errors.INVALID_TOPIC_EXCEPTION, topic.partition(0).produce(Batch.of("a")).errorCode());
    }
}
