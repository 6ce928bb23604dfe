package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarker;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarkerTopic;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A marker's bytes, and WriteTxnMarkers as a coordinator or an operator sends it. */
class MarkerTest extends BrokerTest {
    /** Above that of any coordinator in these tests. */
    private static final int COORDINATOR_EPOCH = 1000;

    private static WritableTxnMarker marker(Transactor producer, int epoch, boolean commit, Partition partition) {
        return new WritableTxnMarker().setProducerId(producer.producerId()).setProducerEpoch((short) epoch)
            .setTransactionResult(commit).setCoordinatorEpoch(COORDINATOR_EPOCH).setTopics(List.of(
                new WritableTxnMarkerTopic().setName(partition.topic().name())
                    .setPartitionIndexes(List.of(partition.index()))));
    }

    /** Returns the error code of the only partition. */
    private static short write(Connection to, WritableTxnMarker marker, int version) {
        WriteTxnMarkersResponseData reply =
            to.call(new WriteTxnMarkersRequestData().setMarkers(List.of(marker)), version);
        assertEquals(marker.producerId(), only(reply.markers()).producerId());
        assertEquals(only(marker.topics()).name(), only(only(reply.markers()).topics()).name());
        return only(only(only(reply.markers()).topics()).partitions()).errorCode();
    }

    private static String hex(ByteBuffer bytes) {
        return HexFormat.of().formatHex(Utils.toArray(bytes));
    }

    @ParameterizedTest
    @CsvSource({"OLD, true, 0, 00000001", "OLD, false, 0, 00000000",
        "NEW, true, 1, 00000001", "NEW, false, 1, 00000000"})
    void aMarkerIsOneControlRecordWithTheOutcomeAndTheCoordinatorsEpoch(Protocol protocol, boolean commit, int epoch,
            String key) {
        Partition partition = newPartition("compression.type=gzip");
        Transactor producer = newTransactor(protocol);
        producer.write(partition, "a", "b");
        long before = System.currentTimeMillis();
        producer.finish(commit);
        RecordBatch data = partition.fetch(0).batches().get(0);
        assertTrue(data.isTransactional() && !data.isControlBatch());
        RecordBatch batch = only(partition.fetch(2).batches());
        assertTrue(batch.isTransactional() && batch.isControlBatch());
        assertEquals(List.of(2L, 2L, producer.producerId()),
            List.of(batch.baseOffset(), batch.lastOffset(), batch.producerId()));
        assertEquals(List.of(epoch, -1, 0),
            List.of((int) batch.producerEpoch(), batch.baseSequence(), batch.partitionLeaderEpoch()));
        assertEquals(CompressionType.NONE, batch.compressionType());
        assertTrue(before <= batch.maxTimestamp() && batch.maxTimestamp() <= System.currentTimeMillis());
        Record record = only(partition.fetch(2).records());
        assertEquals(key, hex(record.key()));
        int coordinatorEpoch =
            new Placement(Reads.home(wire, "__transaction_state", producer.id())).describe().leaderEpoch();
        assertEquals("0000%08x".formatted(coordinatorEpoch), hex(record.value()));
        assertEquals(3, partition.append(Batch.of("c")));
    }

    @EveryVersion(ApiKeys.WRITE_TXN_MARKERS)
    void anOperatorEndsATransactionOnOnePartition(int version) {
        Topic topic = newTopic(3);
        Transactor producer = newTransactor(OLD);
        IntStream.range(0, 3).forEach(index -> producer.write(topic.partition(index), "a"));
        assertError(Errors.NONE, write(wire, marker(producer, 0, false, topic.partition(0)), version));
        assertError(Errors.NONE, write(wire, marker(producer, 0, true, topic.partition(1)), version));
        assertEquals(List.of(2L, 2L, 0L), map(List.of(0, 1, 2), index -> topic.partition(index).stableOffset()));
        assertEquals(List.of(), Reads.committed(topic.partition(0)));
        assertEquals(List.of("a"), Reads.committed(topic.partition(1)));
        assertEquals(COORDINATOR_EPOCH, only(Reads.producers(topic.partition(0))).coordinatorEpoch());
        assertEquals("Ongoing", producer.state());
    }

    @EveryVersion(ApiKeys.WRITE_TXN_MARKERS)
    void refusesAMarkerFromAnEarlierCoordinatorOrForAnEarlierEpoch(int version) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(OLD).init();
        assertError(Errors.NONE, write(wire, marker(producer, 1, false, partition), version));
        producer.write(partition, "a");
        assertError(Errors.TRANSACTION_COORDINATOR_FENCED,
            write(wire, marker(producer, 1, true, partition).setCoordinatorEpoch(COORDINATOR_EPOCH - 1), version));
        assertError(Errors.INVALID_PRODUCER_EPOCH, write(wire, marker(producer, 0, true, partition), version));
        assertEquals(List.of("ABORT", "a"), Reads.log(partition));
        assertEquals(1, partition.stableOffset());
    }

    @EveryVersion(value = ApiKeys.WRITE_TXN_MARKERS, from = 2)
    void aResentMarkerIsAcceptedUntilTheNextTransactionOpens(int version) {
        Partition partition = newPartition();
        Transactor producer = newTransactor(NEW);
        producer.write(partition, "a");
        producer.commit();
        WritableTxnMarker resent = marker(producer, 1, true, partition).setTransactionVersion((byte) 2)
            .setCoordinatorEpoch(only(Reads.producers(partition)).coordinatorEpoch());
        assertError(Errors.NONE, write(wire, resent, version));
        assertEquals(3, producer.write(partition, "b"));
        assertError(Errors.INVALID_PRODUCER_EPOCH, write(wire, resent, version));
        assertEquals(3, partition.stableOffset());
        producer.abort();
        assertEquals(List.of("a"), Reads.committed(partition));
    }

    @EveryVersion(ApiKeys.WRITE_TXN_MARKERS)
    void answersForEachProducerAndPartition(int version) {
        Topic topic = newTopic(1);
        Transactor first = newTransactor(OLD);
        Transactor second = newTransactor(OLD);
        WritableTxnMarker partly = marker(first, 0, true, topic.partition(0));
        only(partly.topics()).setPartitionIndexes(List.of(0, 1));
        // In the other order Kafka never replies.
        WriteTxnMarkersResponseData reply = wire.call(new WriteTxnMarkersRequestData().setMarkers(
            List.of(marker(second, 0, true, Topic.unknown(wire).partition(0)), partly)), version);
        Map<Long, Map<Integer, Errors>> errors = new HashMap<>();
        reply.markers().forEach(result -> errors.put(result.producerId(), only(result.topics()).partitions().stream()
            .collect(Collectors.toMap(entry -> entry.partitionIndex(), entry -> Errors.forCode(entry.errorCode())))));
        assertEquals(Map.of(first.producerId(), Map.of(0, Errors.NONE, 1, Errors.UNKNOWN_TOPIC_OR_PARTITION),
            second.producerId(), Map.of(0, Errors.UNKNOWN_TOPIC_OR_PARTITION)), errors);
    }

    @ParameterizedTest
    @CsvSource({"true, 5", "false, -1"})
    void aMarkerInTheOffsetsTopicSettlesPendingOffsets(boolean commit, long expected) {
        Partition partition = newPartition();
        Group group = newGroup();
        Transactor producer = newTransactor(OLD);
        producer.store(group, partition, 5);
        assertError(Errors.NONE,
            write(wire, marker(producer, 0, commit, Reads.home(wire, "__consumer_offsets", group.id())), 2));
        assertEquals(new Committed(expected, -1, "", Errors.NONE), group.stable().committed(partition));
    }

    @Test
    @Tag("cluster")
    void onlyTheLeaderWritesAMarker() {
        Partition partition = newPartition();
        eventually(() -> assertError(Errors.NOT_LEADER_OR_FOLLOWER,
            write(connect(2), marker(newTransactor(OLD), 0, true, partition), 2)));
        assertEquals(0, partition.endOffset());
    }
}
