package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.util.List;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.ProducerIds;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Finding a transactional id's coordinator, and InitProducerId there. */
class InitTest extends BrokerTest {
    private static final int MAX_TIMEOUT_MS = 900_000;

    private void assertGrants(long producerId, int epoch, InitProducerIdRequestData request, int version) {
        InitProducerIdResponseData reply = ProducerIds.init(wire, request, version);
        assertError(Errors.NONE, reply.errorCode());
        assertEquals(producerId, reply.producerId());
        assertEquals(epoch, reply.producerEpoch());
    }

    private void assertRefuses(Errors expected, InitProducerIdRequestData request, int version) {
        InitProducerIdResponseData reply = ProducerIds.init(wire, request, version);
        assertError(expected, reply.errorCode());
        assertEquals(-1, reply.producerId());
        assertEquals(-1, reply.producerEpoch());
    }

    private static Errors fenced(int version) {
        return version < 4 ? Errors.INVALID_PRODUCER_EPOCH : Errors.PRODUCER_FENCED;
    }

    @EveryVersion(value = ApiKeys.FIND_COORDINATOR, from = 1)
    void theCoordinatorLeadsThePartitionThatTheIdHashesTo(int version) {
        String id = newTransactor(NEW).id();
        FindCoordinatorRequestData request = new FindCoordinatorRequestData().setKeyType(Transactor.KEY_TYPE);
        if (version < 4) {
            FindCoordinatorResponseData reply = wire.call(request.setKey(id), version);
            assertError(Errors.NONE, reply.errorCode());
            assertEquals(NODE, reply.nodeId());
            assertEquals(address(), new Address(reply.host(), reply.port()));
        } else {
            List<String> keys = List.of(id, "", "grüße");
            FindCoordinatorResponseData reply = wire.call(request.setCoordinatorKeys(keys), version);
            assertEquals(keys, map(reply.coordinators(), Coordinator::key));
            assertEquals(map(keys, key -> new Placement(Reads.home(wire, "__transaction_state", key)).describe()
                .leaderId()), map(reply.coordinators(), Coordinator::nodeId));
        }
    }

    @EveryVersion(ApiKeys.INIT_PRODUCER_ID)
    void aNewIdStartsAtEpochZeroAndEachCallAddsOne(int version) {
        Transactor producer = unusedTransactor(NEW);
        InitProducerIdResponseData first = ProducerIds.init(wire, producer.initRequest(), version);
        assertError(Errors.NONE, first.errorCode());
        assertEquals(0, first.producerEpoch());
        assertGrants(first.producerId(), 1, producer.initRequest(), version);
        assertGrants(first.producerId(), 2, producer.initRequest(), version);
        assertEquals("Empty", producer.state());
        assertNotEquals(first.producerId(), newTransactor(NEW).producerId());
    }

    @EveryVersion(value = ApiKeys.INIT_PRODUCER_ID, from = 3)
    void aRepeatedBumpGetsTheSameEpochUntilTheNextOne(int version) {
        Transactor producer = newTransactor(OLD);
        long id = producer.producerId();
        assertGrants(id, 1, producer.bumpRequest(), version);
        assertGrants(id, 1, producer.bumpRequest(), version);
        assertGrants(id, 2, producer.as(id, 1).bumpRequest(), version);
        assertRefuses(fenced(version), producer.bumpRequest(), version);
        assertEquals(2, producer.describe().producerEpoch());
    }

    @EveryVersion(value = ApiKeys.INIT_PRODUCER_ID, from = 3)
    void onlyTheCurrentInstanceMayBump(int version) {
        Transactor old = newTransactor(OLD);
        Transactor current = old.copy().init();
        assertRefuses(fenced(version), old.bumpRequest(), version);
        assertRefuses(fenced(version), old.as(old.producerId(), 2).bumpRequest(), version);
        assertRefuses(fenced(version), old.as(old.producerId() + 1, 1).bumpRequest(), version);
        assertGrants(current.producerId(), 2, current.bumpRequest(), version);
    }

    @Test
    void aBumpForAnUnknownIdStartsAfresh() {
        Transactor producer = unusedTransactor(NEW);
        producer.init(producer.as(Long.MAX_VALUE, 5).bumpRequest());
        assertNotEquals(Long.MAX_VALUE, producer.producerId());
        assertEquals(0, producer.epoch());
    }

    @EveryVersion(ApiKeys.INIT_PRODUCER_ID)
    void anOpenTransactionMakesTheNewInstanceAskAgain(int version) {
        Transactor old = newTransactor(OLD);
        old.write(newPartition(), "a");
        assertRefuses(Errors.CONCURRENT_TRANSACTIONS, old.initRequest(), version);
        old.awaitState("CompleteAbort");
        assertGrants(old.producerId(), 2, old.initRequest(), version);
    }

    @ParameterizedTest
    @EnumSource
    void theOldTransactionIsAbortedBeforeTheNewEpochIsGranted(Protocol protocol) {
        Partition partition = newPartition();
        Transactor old = newTransactor(protocol);
        old.write(partition, "old");
        Transactor current = old.copy().init();
        assertEquals(List.of("old", "ABORT"), Reads.log(partition));
        assertEquals(1, only(partition.fetch(1).batches()).producerEpoch());
        assertEquals(2, current.epoch());
        current.write(partition, "new");
        assertError(Errors.PRODUCER_FENCED, old.end(true).errorCode());
        current.commit();
        assertEquals(List.of("new"), Reads.committed(partition));
    }

    @ParameterizedTest
    @EnumSource
    void aProducerThatBumpsInMidTransactionAbortsItAndGoesOn(Protocol protocol) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a");
        assertRefuses(Errors.CONCURRENT_TRANSACTIONS, producer.bumpRequest(), 5);
        producer.awaitState("CompleteAbort");
        assertGrants(producer.producerId(), 1, producer.bumpRequest(), 5);
        assertEquals(List.of("a", "ABORT"), Reads.log(partition));
    }

    @Test
    void aWrongProducerIdLeavesAnOpenTransactionAlone() {
        Transactor producer = newTransactor(NEW);
        producer.write(newPartition(), "a");
        assertRefuses(Errors.PRODUCER_FENCED, producer.as(producer.producerId() + 1, 0).bumpRequest(), 5);
        producer.commit();
    }

    @EveryVersion(ApiKeys.INIT_PRODUCER_ID)
    void theTimeOutMustBePositiveAndAtMostFifteenMinutes(int version) {
        Transactor producer = unusedTransactor(NEW);
        for (int timeout : List.of(-1, 0, MAX_TIMEOUT_MS + 1)) {
            assertRefuses(Errors.INVALID_TRANSACTION_TIMEOUT, producer.initRequest().setTransactionTimeoutMs(timeout),
                version);
        }
        assertError(Errors.TRANSACTIONAL_ID_NOT_FOUND, producer.describe().errorCode());
        for (int timeout : List.of(Transactor.TIMEOUT_MS, MAX_TIMEOUT_MS)) {
            producer.init(producer.initRequest().setTransactionTimeoutMs(timeout));
            assertEquals(timeout, producer.describe().transactionTimeoutMs());
        }
    }

    @EveryVersion(ApiKeys.INIT_PRODUCER_ID)
    void refusesAnEmptyId(int version) {
        assertRefuses(Errors.INVALID_REQUEST, new Transactor(wire, "", NEW).initRequest(), version);
    }

    @Test
    void refusesAProducerIdWithoutAnEpochAndTheReverse() {
        Transactor producer = newTransactor(NEW);
        assertRefuses(Errors.INVALID_REQUEST, producer.as(producer.producerId(), -1).bumpRequest(), 5);
        assertRefuses(Errors.INVALID_REQUEST, producer.as(-1, 0).bumpRequest(), 5);
    }
}
