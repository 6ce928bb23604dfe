package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTransaction;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** AddPartitionsToTxn, from clients and from brokers, and AddOffsetsToTxn. */
class AddTest extends BrokerTest {
    private static Errors fenced(int version) {
        return version < 2 ? Errors.INVALID_PRODUCER_EPOCH : Errors.PRODUCER_FENCED;
    }

    /** Each with the error that it earns. The id of the last is empty, and that of the one before was never used. */
    private Map<Transactor, Errors> impostors(Transactor producer, int version) {
        long id = producer.producerId();
        return Map.of(producer.as(id, producer.epoch() - 1), fenced(version),
            producer.as(id, producer.epoch() + 1), fenced(version),
            producer.as(id + 1, producer.epoch()), Errors.INVALID_PRODUCER_ID_MAPPING,
            unusedTransactor(OLD).as(id, producer.epoch()), Errors.INVALID_PRODUCER_ID_MAPPING,
            new Transactor(wire, "", OLD).as(id, producer.epoch()), Errors.INVALID_REQUEST);
    }

    /** The errors of each transaction's partitions, by transactional id and then by index. */
    private Map<String, List<Errors>> ask(int version, AddPartitionsToTxnTransaction... transactions) {
        AddPartitionsToTxnRequestData request = new AddPartitionsToTxnRequestData();
        request.transactions().addAll(List.of(transactions));
        AddPartitionsToTxnResponseData reply = wire.call(request, version);
        assertError(Errors.NONE, reply.errorCode());
        Map<String, List<Errors>> errors = new HashMap<>();
        for (var result : reply.resultsByTransaction()) {
            var partitions = only(result.topicResults()).resultsByPartition();
            errors.put(result.transactionalId(), IntStream.range(0, partitions.size())
                .mapToObj(index -> Errors.forCode(partitions.find(index).partitionErrorCode())).toList());
        }
        return errors;
    }

    @EveryVersion(ApiKeys.ADD_PARTITIONS_TO_TXN)
    void partitionsAddUpAndEachGetsOneMarker(int version) {
        Topic topic = newTopic(3);
        List<Partition> added = List.of(topic.partition(0), topic.partition(1), newPartition());
        Transactor producer = newTransactor(OLD);
        assertEquals(List.of(Errors.NONE, Errors.NONE), producer.add(version, added.get(0), added.get(2)));
        assertEquals("Ongoing", producer.state());
        assertEquals(List.of(Errors.NONE, Errors.NONE), producer.add(version, added.get(0), added.get(1)));
        assertEquals(List.of(Errors.NONE), producer.add(version, added.get(1)));
        assertEquals(Set.copyOf(map(added, Partition::label)), producer.partitions());
        producer.commit();
        added.forEach(partition -> assertEquals(List.of("COMMIT"), Reads.log(partition)));
        assertEquals(0, topic.partition(2).endOffset());
    }

    @EveryVersion(ApiKeys.ADD_PARTITIONS_TO_TXN)
    void oneUnknownPartitionStopsThemAll(int version) {
        Topic topic = newTopic(1);
        Transactor producer = newTransactor(OLD);
        Errors unknown = Errors.UNKNOWN_TOPIC_OR_PARTITION;
        assertEquals(List.of(Errors.OPERATION_NOT_ATTEMPTED, unknown, unknown),
            producer.add(version, topic.partition(0), topic.partition(1), Topic.unknown(wire).partition(0)));
        assertEquals("Empty", producer.state());
    }

    @EveryVersion(ApiKeys.ADD_PARTITIONS_TO_TXN)
    void onlyTheCurrentInstanceAddsPartitions(int version) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD).init();
        impostors(producer, version).forEach((other, error) ->
            assertEquals(List.of(error), other.add(version, partition)));
        assertEquals("Empty", producer.state());
    }

    @EveryVersion(value = ApiKeys.ADD_PARTITIONS_TO_TXN, from = 4)
    void aBrokerAsksAboutSeveralTransactionsAndMayOnlyVerify(int version) {
        Topic topic = newTopic(2);
        Partition first = topic.partition(0);
        Transactor open = newTransactor(OLD);
        open.enlist(first);
        Transactor idle = newTransactor(OLD);
        Transactor adding = newTransactor(NEW);
        Transactor stale = newTransactor(OLD);
        stale.copy().init().enlist(first);
        assertEquals(Map.of(open.id(), List.of(Errors.NONE, Errors.TRANSACTION_ABORTABLE),
                idle.id(), List.of(Errors.TRANSACTION_ABORTABLE), adding.id(), List.of(Errors.NONE),
                stale.id(), List.of(Errors.PRODUCER_FENCED)),
            ask(version, open.addition(first, topic.partition(1)).setVerifyOnly(true),
                idle.addition(first).setVerifyOnly(true), adding.addition(first),
                stale.addition(first).setVerifyOnly(true)));
        assertEquals(Set.of(first.label()), open.partitions());
        assertEquals("Empty", idle.state());
        assertEquals(Set.of(first.label()), adding.partitions());
        open.commit();
        assertEquals(Map.of(open.id(), List.of(Errors.TRANSACTION_ABORTABLE)),
            ask(version, open.addition(first).setVerifyOnly(true)));
    }

    @EveryVersion(ApiKeys.ADD_OFFSETS_TO_TXN)
    void addingOffsetsAddsTheGroupsPartition(int version) {
        Group group = newGroup();
        Transactor producer = newTransactor(OLD);
        assertError(Errors.NONE, producer.addOffsets(group, version));
        assertError(Errors.NONE, producer.addOffsets(group, version));
        assertEquals(Set.of(Reads.home(wire, "__consumer_offsets", group.id()).label()), producer.partitions());
        producer.commit();
    }

    @EveryVersion(ApiKeys.ADD_OFFSETS_TO_TXN)
    void onlyTheCurrentInstanceAddsOffsets(int version) {
        Group group = newGroup();
        Transactor producer = newTransactor(OLD).init();
        impostors(producer, version).forEach((other, error) -> assertError(error, other.addOffsets(group, version)));
        assertEquals("Empty", producer.state());
    }
}
