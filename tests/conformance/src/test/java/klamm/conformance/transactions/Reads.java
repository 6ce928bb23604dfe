package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.DescribeProducersResponseData.ProducerState;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.coordinator.transaction.generated.TransactionLogKey;
import org.apache.kafka.coordinator.transaction.generated.TransactionLogValue;

/** What a partition shows of transactions. */
final class Reads {
    private Reads() {
    }

    static Fetched fetchCommitted(Partition partition, long offset) {
        return only(new Fetch().readCommitted().from(partition, offset).call(partition.wire()));
    }

    /** Every record below the high watermark: its value, or COMMIT or ABORT for a marker. */
    static List<String> log(Partition partition) {
        return contents(partition.fetch(0));
    }

    static List<String> contents(Fetched fetched) {
        return fetched.batches().stream().flatMap(batch -> map(batch, record -> batch.isControlBatch()
            ? ControlRecordType.parse(record.key()).name() : Utils.utf8(record.value())).stream()).toList();
    }

    /** The values that a read_committed consumer delivers: it skips an aborted transaction up to its marker. */
    static List<String> committed(Partition partition) {
        Fetched fetched = fetchCommitted(partition, 0);
        Map<Long, Long> abortedFrom = new HashMap<>();
        fetched.data().abortedTransactions().forEach(txn -> abortedFrom.put(txn.firstOffset(), txn.producerId()));
        Set<Long> skipped = new TreeSet<>();
        List<String> values = new ArrayList<>();
        for (RecordBatch batch : fetched.batches()) {
            if (abortedFrom.containsKey(batch.baseOffset())) {
                skipped.add(abortedFrom.get(batch.baseOffset()));
            }
            if (batch.isControlBatch()) {
                skipped.remove(batch.producerId());
            } else if (!skipped.contains(batch.producerId())) {
                batch.forEach(record -> values.add(Utils.utf8(record.value())));
            }
        }
        return values;
    }

    static DescribeProducersResponseData.PartitionResponse producers(Partition partition, int version) {
        DescribeProducersRequestData request = new DescribeProducersRequestData();
        request.topics().add(new DescribeProducersRequestData.TopicRequest().setName(partition.topic().name())
            .setPartitionIndexes(List.of(partition.index())));
        DescribeProducersResponseData reply = partition.wire().call(request, version);
        assertEquals(partition.topic().name(), only(reply.topics()).name());
        assertEquals(partition.index(), only(only(reply.topics()).partitions()).partitionIndex());
        return only(only(reply.topics()).partitions());
    }

    static List<ProducerState> producers(Partition partition) {
        DescribeProducersResponseData.PartitionResponse result = producers(partition, 0);
        assertError(Errors.NONE, result.errorCode());
        return result.activeProducers();
    }

    /** The partition of an internal topic that Kafka's hash of a group id or a transactional id picks. */
    static Partition home(Connection wire, String internalTopic, String id) {
        Topic topic = Topic.find(wire, internalTopic);
        return topic.partition(Utils.abs(id.hashCode()) % topic.metadata().partitions().size());
    }

    /** The values in __transaction_state about this id, oldest first, with null for a tombstone. */
    static List<TransactionLogValue> stateRecords(Connection wire, String id) {
        Partition partition = home(wire, "__transaction_state", id);
        List<TransactionLogValue> values = new ArrayList<>();
        long end = partition.endOffset();
        for (long next = 0; next < end;) {
            for (Record record : partition.fetch(next).records()) {
                next = record.offset() + 1;
                ByteBufferAccessor key = new ByteBufferAccessor(record.key());
                assertEquals(0, key.readShort());
                if (new TransactionLogKey(key, (short) 0).transactionalId().equals(id)) {
                    values.add(record.hasValue() ? stateValue(record.value()) : null);
                }
            }
        }
        return values;
    }

    private static TransactionLogValue stateValue(ByteBuffer bytes) {
        assertEquals(1, bytes.getShort());
        TransactionLogValue value = new TransactionLogValue(new ByteBufferAccessor(bytes), (short) 1);
        assertEquals(0, bytes.remaining());
        return value;
    }
}
