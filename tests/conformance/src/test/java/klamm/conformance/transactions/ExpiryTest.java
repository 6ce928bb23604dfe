package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.List;
import java.util.Objects;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Transactor;
import org.apache.kafka.common.message.DescribeProducersResponseData.ProducerState;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.coordinator.transaction.generated.TransactionLogValue;
import org.junit.jupiter.api.Test;

/** Transactional ids and producers that have been idle for too long. */
class ExpiryTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("expiry", "transaction.state.log.num.partitions=1",
            "transactional.id.expiration.ms=2000", "transaction.remove.expired.transaction.cleanup.interval.ms=100",
            "producer.id.expiration.ms=1000", "producer.id.expiration.check.interval.ms=100");
    }

    /** On a busy machine an id can expire before its first write, which then stores nothing. */
    private Transactor writing(Partition partition, String value) {
        return askUntil(() -> {
            Transactor producer = newTransactor(NEW);
            short code = producer.produce(partition, Batch.of(value)).errorCode();
            if (code == Errors.INVALID_PRODUCER_ID_MAPPING.code()) {
                return null;
            }
            assertError(Errors.NONE, code);
            return producer;
        }, Objects::nonNull);
    }

    @Test
    void whatIsIdleIsForgottenUnlessItsTransactionIsOpen() {
        Partition partition = newPartition();
        Transactor open = writing(partition, "open");
        Transactor ended = writing(partition, "ended");
        assertError(Errors.NONE, ended.end(true).errorCode());
        Transactor unused = newTransactor(NEW);
        partition.append(Batch.of("idempotent").producer(Long.MAX_VALUE, 0, 0));
        for (Transactor idle : List.of(ended, unused)) {
            eventually(() -> assertError(Errors.TRANSACTIONAL_ID_NOT_FOUND, idle.describe().errorCode()));
            List<TransactionLogValue> steps = Reads.stateRecords(wire, idle.id());
            assertNull(steps.get(steps.size() - 1));
        }
        eventually(() -> assertEquals(List.of(open.producerId()),
            map(Reads.producers(partition), ProducerState::producerId)));
        assertError(Errors.INVALID_PRODUCER_ID_MAPPING, ended.produce(partition, Batch.of("refused")).errorCode());
        assertError(Errors.INVALID_PRODUCER_ID_MAPPING, ended.end(false).errorCode());
        Transactor reborn = ended.copy().init(ended.bumpRequest());
        assertNotEquals(ended.producerId(), reborn.producerId());
        assertEquals(0, reborn.epoch());
        assertEquals(0, partition.stableOffset());
        assertError(Errors.NONE, open.end(true).errorCode());
        eventually(() -> assertEquals(List.of("open", "ended", "idempotent"), Reads.committed(partition)));
    }
}
