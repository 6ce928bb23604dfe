package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTransaction;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData.TransactionState;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** A transactional producer that takes each step only when told. Its connection leads to its coordinator. */
public final class Transactor {
    /** Longer than any test, and within the broker's limit. */
    public static final int TIMEOUT_MS = 600_000;
    /** The bit in a batch's attributes. */
    public static final int TRANSACTIONAL = 0x10;
    /** FindCoordinator's kind of key. */
    public static final byte KEY_TYPE = 1;

    /** A client chooses its protocol by the versions that it sends. */
    public enum Protocol {
        /** The client adds each partition, and keeps its epoch from one transaction to the next. */
        OLD(11, 4, 4),
        /** With transaction.version 2, a write adds its partition and each transaction has an epoch of its own. */
        NEW(13, 5, 6);

        private final int produce;
        private final int endTxn;
        private final int offsetCommit;

        Protocol(int produce, int endTxn, int offsetCommit) {
            this.produce = produce;
            this.endTxn = endTxn;
            this.offsetCommit = offsetCommit;
        }

        public static Protocol ofProduce(int version) {
            return version <= OLD.produce ? OLD : NEW;
        }

        public static Protocol ofEndTxn(int version) {
            return version <= OLD.endTxn ? OLD : NEW;
        }

        public static Protocol ofOffsetCommit(int version) {
            return version <= OLD.offsetCommit ? OLD : NEW;
        }
    }

    private final String id;
    private final Protocol protocol;
    private final Map<String, Integer> sequences = new HashMap<>();
    private Connection wire;
    private long producerId = -1;
    private short epoch = -1;

    public Transactor(Connection wire, String id, Protocol protocol) {
        this.wire = wire;
        this.id = id;
        this.protocol = protocol;
    }

    /** The node that coordinates the transactional id, or -1. */
    public static int coordinator(Connection wire, String id) {
        FindCoordinatorResponseData reply = wire.call(
            new FindCoordinatorRequestData().setKeyType(KEY_TYPE).setCoordinatorKeys(List.of(id)));
        return only(reply.coordinators()).nodeId();
    }

    public String id() {
        return id;
    }

    public long producerId() {
        return producerId;
    }

    public short epoch() {
        return epoch;
    }

    /** Another instance under the same transactional id, which believes in this producer id and epoch. */
    public Transactor as(long otherProducerId, int otherEpoch) {
        Transactor other = new Transactor(wire, id, protocol);
        other.adopt(otherProducerId, (short) otherEpoch);
        return other;
    }

    /** An instance that stays as this one is now: the sender of requests that arrive late, or twice. */
    public Transactor copy() {
        Transactor other = as(producerId, epoch);
        other.sequences.putAll(sequences);
        return other;
    }

    /** Goes on through this connection, once the node there serves the id. */
    public Transactor reach(Connection other) {
        wire = other;
        askUntil(() -> Errors.forCode(describe().errorCode()),
            error -> error == Errors.NONE || error == Errors.TRANSACTIONAL_ID_NOT_FOUND);
        return this;
    }

    public InitProducerIdRequestData initRequest() {
        return new InitProducerIdRequestData().setTransactionalId(id).setTransactionTimeoutMs(TIMEOUT_MS);
    }

    /** Asks for the epoch after its own. */
    public InitProducerIdRequestData bumpRequest() {
        return initRequest().setProducerId(producerId).setProducerEpoch(epoch);
    }

    /** Starts a new instance, and so waits for the abort of what the last one left open. */
    public Transactor init(InitProducerIdRequestData request) {
        InitProducerIdResponseData reply = askUntil(
            () -> ProducerIds.init(wire, request, Connection.latest(ApiKeys.INIT_PRODUCER_ID)),
            answer -> answer.errorCode() != Errors.CONCURRENT_TRANSACTIONS.code());
        assertError(Errors.NONE, reply.errorCode());
        adopt(reply.producerId(), reply.producerEpoch());
        return this;
    }

    public Transactor init() {
        return init(initRequest());
    }

    public AddPartitionsToTxnTransaction addition(Partition... partitions) {
        AddPartitionsToTxnTransaction addition = new AddPartitionsToTxnTransaction().setTransactionalId(id)
            .setProducerId(producerId).setProducerEpoch(epoch);
        for (Partition partition : partitions) {
            addition.topics().add(new AddPartitionsToTxnTopic().setName(partition.topic().name()));
            addition.topics().find(partition.topic().name()).partitions().add(partition.index());
        }
        return addition;
    }

    /** Returns each partition's error, in the order given. From version 4 the request has the form of a broker's. */
    public List<Errors> add(int version, Partition... partitions) {
        AddPartitionsToTxnRequestData request = new AddPartitionsToTxnRequestData();
        if (version < 4) {
            request.setV3AndBelowTransactionalId(id).setV3AndBelowProducerId(producerId)
                .setV3AndBelowProducerEpoch(epoch).setV3AndBelowTopics(addition(partitions).topics());
        } else {
            request.transactions().add(addition(partitions));
        }
        AddPartitionsToTxnResponseData reply = wire.call(request, version);
        assertError(Errors.NONE, reply.errorCode());
        var topics = version < 4 ? reply.resultsByTopicV3AndBelow() : only(reply.resultsByTransaction()).topicResults();
        return map(List.of(partitions), partition -> Errors.forCode(
            topics.find(partition.topic().name()).resultsByPartition().find(partition.index()).partitionErrorCode()));
    }

    /** Does what its protocol asks before a write to the partition. */
    public void enlist(Partition partition) {
        if (protocol == Protocol.OLD) {
            assertEquals(List.of(Errors.NONE), add(3, partition));
        }
    }

    /** One Produce with the partition's next sequence, which it uses up only if the batch is accepted. */
    public PartitionProduceResponse produce(Partition partition, Batch batch, int version) {
        String key = partition.label();
        MemoryRecords records =
            batch.flags(TRANSACTIONAL).producer(producerId, epoch, sequences.getOrDefault(key, 0)).records();
        PartitionProduceResponse result =
            partition.produce(partition.produceRequest(records).setTransactionalId(id), version);
        if (result.errorCode() == Errors.NONE.code()) {
            sequences.put(key, records.firstBatch().lastSequence() + 1);
        }
        return result;
    }

    public PartitionProduceResponse produce(Partition partition, Batch batch) {
        return produce(partition, batch, protocol.produce);
    }

    /** Writes a batch that must be accepted, and returns its first offset. */
    public long write(Partition partition, Batch batch) {
        enlist(partition);
        PartitionProduceResponse result = produce(partition, batch);
        assertError(Errors.NONE, result.errorCode());
        return result.baseOffset();
    }

    public long write(Partition partition, String... values) {
        return write(partition, Batch.of(values));
    }

    /** Returns the error code. */
    public short addOffsets(Group group, int version) {
        AddOffsetsToTxnResponseData reply = wire.call(new AddOffsetsToTxnRequestData().setTransactionalId(id)
            .setProducerId(producerId).setProducerEpoch(epoch).setGroupId(group.id()), version);
        return reply.errorCode();
    }

    /** Does what its protocol asks before a commit of the group's offsets. */
    public void enlist(Group group) {
        if (protocol == Protocol.OLD) {
            assertError(Errors.NONE, addOffsets(group, Connection.latest(ApiKeys.ADD_OFFSETS_TO_TXN)));
        }
    }

    /** A TxnOffsetCommit that names no member. */
    public TxnOffsetCommitRequestData offsetRequest(Group group, Partition partition, long offset) {
        TxnOffsetCommitRequestPartition entry = new TxnOffsetCommitRequestPartition()
            .setPartitionIndex(partition.index()).setCommittedOffset(offset);
        return new TxnOffsetCommitRequestData().setTransactionalId(id).setProducerId(producerId).setProducerEpoch(epoch)
            .setGroupId(group.id()).setTopics(List.of(new TxnOffsetCommitRequestTopic()
                .setName(partition.topic().name()).setTopicId(partition.topic().id()).setPartitions(List.of(entry))));
    }

    /** Adds an offset that must be accepted to the transaction. */
    public void store(Group group, Partition partition, long offset) {
        enlist(group);
        assertError(Errors.NONE, group.commit(offsetRequest(group, partition, offset), protocol.offsetCommit));
    }

    /** One EndTxn and its reply, whatever that says. */
    public EndTxnResponseData end(boolean commit, int version) {
        EndTxnResponseData reply = wire.call(new EndTxnRequestData().setTransactionalId(id).setProducerId(producerId)
            .setProducerEpoch(epoch).setCommitted(commit), version);
        if (reply.errorCode() == Errors.NONE.code() && Protocol.ofEndTxn(version) == Protocol.NEW) {
            adopt(reply.producerId(), reply.producerEpoch());
        }
        return reply;
    }

    public EndTxnResponseData end(boolean commit) {
        return end(commit, protocol.endTxn);
    }

    /** Ends the transaction, and waits until its markers are written. */
    public void finish(boolean commit) {
        assertError(Errors.NONE, end(commit).errorCode());
        awaitState(commit ? "CompleteCommit" : "CompleteAbort");
    }

    public void commit() {
        finish(true);
    }

    public void abort() {
        finish(false);
    }

    public TransactionState describe() {
        DescribeTransactionsResponseData reply =
            wire.call(new DescribeTransactionsRequestData().setTransactionalIds(List.of(id)));
        return only(reply.transactionStates());
    }

    public String state() {
        return describe().transactionState();
    }

    public void awaitState(String state) {
        eventually(() -> assertEquals(state, state()));
    }

    /** The partitions of the open transaction, by their labels. */
    public Set<String> partitions() {
        return describe().topics().stream().flatMap(topic -> topic.partitions().stream()
            .map(index -> topic.topic() + "/" + index)).collect(Collectors.toSet());
    }

    private void adopt(long newProducerId, short newEpoch) {
        producerId = newProducerId;
        epoch = newEpoch;
        sequences.clear();
    }
}
