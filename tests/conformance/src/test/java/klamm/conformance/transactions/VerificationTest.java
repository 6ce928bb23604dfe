package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.junit.jupiter.api.Test;

/** The code for a write outside the transaction, by version. Kafka keeps to it only while no one else writes. */
class VerificationTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("verification", "offsets.topic.num.partitions=1",
            "transaction.state.log.num.partitions=1");
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void aWriteToAPartitionThatWasNotAdded(int version) {
        Topic topic = newTopic(2);
        Transactor producer = newTransactor(OLD);
        producer.write(topic.partition(0), "a");
        Errors refusal = version < 11 ? Errors.INVALID_TXN_STATE : Errors.TRANSACTION_ABORTABLE;
        assertError(version < 12 ? refusal : Errors.NONE,
            producer.produce(topic.partition(1), Batch.of("b"), version).errorCode());
        assertEquals(version < 12 ? 0 : 1, topic.partition(1).endOffset());
    }

    @EveryVersion(ApiKeys.TXN_OFFSET_COMMIT)
    void offsetsOfAGroupThatWasNotAdded(int version) {
        Partition partition = newPartition();
        Group group = newGroup();
        Transactor producer = newTransactor(OLD);
        Errors refusal = version < 4 ? Errors.INVALID_TXN_STATE : Errors.TRANSACTION_ABORTABLE;
        assertError(version < 5 ? refusal : Errors.NONE,
            group.commit(producer.offsetRequest(group, partition, 1), version));
        assertEquals(version < 5 ? "Empty" : "Ongoing", producer.state());
        assertEquals(version < 5 ? Errors.NONE : Errors.UNSTABLE_OFFSET_COMMIT,
            group.stable().committed(partition).error());
    }

    /** In bulk, since a round trip for each epoch would take several times as long. */
    private void raiseEpoch(Transactor producer, int target) {
        for (int first = 1; first <= target; first += 500) {
            int last = Math.min(target, first + 499);
            ByteArrayOutputStream frames = new ByteArrayOutputStream();
            IntStream.rangeClosed(first, last).forEach(i -> frames.writeBytes(wire.prepare(producer.initRequest(), 0)));
            wire.write(frames.toByteArray());
            IntStream.rangeClosed(first, last)
                .forEach(epoch -> assertEquals(epoch, wire.<InitProducerIdResponseData>receive().producerEpoch()));
        }
    }

    /** Here because its 32,766 records would slow every test that reads the shared broker's state. */
    @Test
    void whenTheEpochRunsOutACommitBringsANewProducerId() {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        raiseEpoch(producer, Short.MAX_VALUE - 1);
        Transactor last = producer.as(producer.producerId(), Short.MAX_VALUE - 1);
        Transactor next = last.copy();
        next.write(partition, "a");
        next.commit();
        assertNotEquals(last.producerId(), next.producerId());
        assertEquals(0, next.epoch());
        RecordBatch marker = only(partition.fetch(1).batches());
        assertEquals(last.producerId(), marker.producerId());
        assertEquals(Short.MAX_VALUE, marker.producerEpoch());
        assertEquals(new EndTxnResponseData().setProducerId(next.producerId()).setProducerEpoch((short) 0),
            last.copy().end(true));
        assertError(Errors.INVALID_TXN_STATE, last.end(false).errorCode());
        next.write(partition, "b");
        assertError(Errors.INVALID_PRODUCER_ID_MAPPING, last.end(true).errorCode());
        next.commit();
        assertEquals(List.of("a", "b"), Reads.committed(partition));
    }
}
