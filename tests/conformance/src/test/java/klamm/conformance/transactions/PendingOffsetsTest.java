package klamm.conformance.transactions;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Transactor.Protocol.NEW;
import static klamm.conformance.harness.Transactor.Protocol.OLD;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import klamm.conformance.harness.Transactor;
import klamm.conformance.harness.Transactor.Protocol;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** TxnOffsetCommit, and what OffsetFetch says before and after the transaction ends. */
class PendingOffsetsTest extends BrokerTest {
    static final Committed UNSTABLE = new Committed(-1, -1, "", Errors.UNSTABLE_OFFSET_COMMIT);

    private Group group;
    private Partition partition;

    static Committed at(long offset) {
        return new Committed(offset, -1, "", Errors.NONE);
    }

    @BeforeEach
    void createGroupAndPartition() {
        group = newGroup();
        partition = newTopic(2).partition(0);
    }

    private Transactor enlisted(int version) {
        Transactor producer = newTransactor(Protocol.ofOffsetCommit(version));
        producer.enlist(group);
        return producer;
    }

    @EveryVersion(ApiKeys.TXN_OFFSET_COMMIT)
    void anOffsetCountsOnceTheTransactionCommits(int version) {
        Transactor producer = enlisted(version);
        TxnOffsetCommitRequestData request = producer.offsetRequest(group, partition, 42);
        only(only(request.topics()).partitions()).setCommittedLeaderEpoch(7).setCommittedMetadata("note");
        TxnOffsetCommitResponseData reply = wire.call(request, version);
        assertEquals(version < 6 ? partition.topic().name() : "", only(reply.topics()).name());
        assertEquals(version < 6 ? Uuid.ZERO_UUID : partition.topic().id(), only(reply.topics()).topicId());
        assertError(Errors.NONE, only(only(reply.topics()).partitions()).errorCode());
        assertEquals(Committed.NOTHING, group.committed(partition));
        assertEquals(UNSTABLE, group.stable().committed(partition));
        assertError(Errors.NONE, producer.end(true).errorCode());
        assertEquals(new Committed(42, version < 2 ? -1 : 7, "note", Errors.NONE),
            askUntil(() -> group.stable().committed(partition), offset -> !offset.equals(UNSTABLE)));
    }

    @EveryVersion(value = ApiKeys.OFFSET_FETCH, from = 7)
    void onlyThePartitionsWithPendingOffsetsAreUnstable(int version) {
        Partition other = partition.topic().partition(1);
        group.store(partition, 1);
        group.store(other, 2);
        Transactor producer = newTransactor(NEW);
        producer.store(group, partition, 3);
        for (List<Partition> asked : Arrays.asList(List.of(partition, other), null)) {
            assertEquals(List.of(UNSTABLE, at(2)), List.copyOf(group.stable().fetchOffsets(asked, version).values()));
            assertEquals(List.of(at(1), at(2)), List.copyOf(group.fetchOffsets(asked, version).values()));
        }
        assertEquals(Committed.NOTHING, newGroup().stable().committed(partition, version));
    }

    @Test
    void aFetchOfAllOffsetsLeavesOutOneThatIsOnlyPending() {
        newTransactor(NEW).store(group, partition, 3);
        assertEquals(Map.of(), group.stable().fetchOffsets(null, 9));
    }

    @ParameterizedTest
    @EnumSource
    void anAbortOrANewInstanceDropsThePendingOffset(Protocol protocol) {
        group.store(partition, 1);
        Transactor producer = newTransactor(protocol);
        producer.store(group, partition, 2);
        producer.abort();
        assertEquals(at(1), group.stable().committed(partition));
        producer.store(group, partition, 3);
        producer.init();
        assertEquals(at(1), group.stable().committed(partition));
        producer.store(group, partition.topic().partition(1), 4);
        producer.commit();
        assertEquals(at(1), group.stable().committed(partition));
    }

    @Test
    void aPlainCommitInBetweenOutlivesTheTransactionsEarlierOne() {
        Partition other = partition.topic().partition(1);
        Transactor producer = newTransactor(NEW);
        producer.store(group, partition, 1);
        group.store(partition, 2);
        group.store(other, 3);
        producer.store(group, other, 4);
        assertEquals(UNSTABLE, group.stable().committed(partition));
        assertEquals(at(2), group.committed(partition));
        producer.commit();
        assertEquals(at(2), group.stable().committed(partition));
        assertEquals(at(4), group.stable().committed(other));
    }

    @Test
    void ofTwoTransactionsTheLaterWriteWinsWhicheverCommitsLast() {
        Transactor first = newTransactor(NEW);
        Transactor second = newTransactor(OLD);
        first.store(group, partition, 1);
        second.store(group, partition, 2);
        second.store(group, partition, 3);
        second.commit();
        assertEquals(UNSTABLE, group.stable().committed(partition));
        first.commit();
        assertEquals(at(3), group.stable().committed(partition));
    }

    @EveryVersion(ApiKeys.TXN_OFFSET_COMMIT)
    void onlyTheCurrentInstanceCommitsOffsets(int version) {
        Transactor old = enlisted(version);
        Transactor current = old.copy().init();
        current.enlist(group);
        assertError(Errors.INVALID_PRODUCER_EPOCH, group.commit(old.offsetRequest(group, partition, 1), version));
        assertError(Errors.INVALID_PRODUCER_ID_MAPPING,
            group.commit(current.offsetRequest(group, partition, 1).setProducerId(Long.MAX_VALUE), version));
        assertEquals(Committed.NOTHING, group.stable().committed(partition));
    }

    @EveryVersion(ApiKeys.TXN_OFFSET_COMMIT)
    void refusesUnknownPartitionsAndLongMetadata(int version) {
        Transactor producer = enlisted(version);
        assertError(version < 6 ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.UNKNOWN_TOPIC_ID,
            group.commit(producer.offsetRequest(group, Topic.unknown(wire).partition(0), 1), version));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION,
            group.commit(producer.offsetRequest(group, partition.topic().partition(2), 1), version));
        TxnOffsetCommitRequestData request = producer.offsetRequest(group, partition, 1);
        only(only(request.topics()).partitions()).setCommittedMetadata("x".repeat(4097));
        assertError(Errors.OFFSET_METADATA_TOO_LARGE, group.commit(request, version));
        assertEquals(Committed.NOTHING, group.stable().committed(partition));
    }

    @EveryVersion(value = ApiKeys.TXN_OFFSET_COMMIT, from = 3)
    void aMemberThatIsNamedMustBeInTheCurrentGeneration(int version) {
        Transactor producer = enlisted(version);
        Member member = newMember(group).instance("one");
        Supplier<TxnOffsetCommitRequestData> request = () -> producer.offsetRequest(group, partition, 1)
            .setMemberId(member.id()).setGenerationIdOrMemberEpoch(1);
        assertError(version < 6 ? Errors.ILLEGAL_GENERATION : Errors.GROUP_ID_NOT_FOUND,
            group.commit(request.get().setMemberId("stranger"), version));
        Member.stabilize(group, member);
        assertError(Errors.UNKNOWN_MEMBER_ID, group.commit(request.get().setMemberId("stranger"), version));
        assertError(Errors.UNKNOWN_MEMBER_ID, group.commit(request.get().setGroupInstanceId("two"), version));
        assertError(Errors.FENCED_INSTANCE_ID,
            group.commit(request.get().setMemberId("stranger").setGroupInstanceId("one"), version));
        for (int generation : List.of(-1, 0, 2)) {
            assertError(Errors.ILLEGAL_GENERATION,
                group.commit(request.get().setGenerationIdOrMemberEpoch(generation), version));
        }
        assertEquals(Committed.NOTHING, group.stable().committed(partition));
        assertError(Errors.NONE, group.commit(request.get().setGroupInstanceId("one"), version));
    }

    /** A plain commit would be refused in both cases. */
    @Test
    void aLiveGroupTakesOffsetsFromNoMemberAndWhileItAwaitsItsAssignment() {
        Member member = newMember(group);
        member.join();
        Transactor producer = newTransactor(NEW);
        producer.store(group, partition, 1);
        assertError(Errors.NONE, group.commit(producer.offsetRequest(group, partition, 2).setMemberId(member.id())
            .setGenerationIdOrMemberEpoch(member.generation()), 5));
        producer.commit();
        assertEquals(at(2), group.stable().committed(partition));
    }

    @Test
    void deletingTheGroupDropsItsPendingOffsets() {
        Transactor producer = newTransactor(NEW);
        producer.store(group, partition, 1);
        assertError(Errors.NONE, group.delete(2).errorCode());
        producer.commit();
        assertEquals(Committed.NOTHING, group.stable().committed(partition));
    }

    @Test
    void theOffsetsTopicHoldsThemAsTheProducersTransaction() {
        Transactor producer = newTransactor(NEW);
        Partition home = Reads.home(wire, "__consumer_offsets", group.id());
        long start = home.endOffset();
        producer.store(group, partition, 1);
        assertTrue(home.stableOffset() < home.endOffset());
        producer.commit();
        List<MutableRecordBatch> own = home.fetch(start).batches().stream()
            .filter(batch -> batch.producerId() == producer.producerId()).toList();
        assertEquals(List.of(true, true), map(own, RecordBatch::isTransactional));
        assertEquals(List.of(false, true), map(own, RecordBatch::isControlBatch));
    }
}
