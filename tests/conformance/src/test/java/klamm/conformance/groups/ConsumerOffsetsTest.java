package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Transactor;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Who may commit, fetch and delete offsets under the consumer protocol, and what a change of protocol keeps. */
class ConsumerOffsetsTest extends ConsumerGroupTest {
    private short commitAt(int epoch, Partition partition) {
        return group.commit(first.commitRequest(partition, epoch).setGenerationIdOrMemberEpoch(epoch));
    }

    private short fetchAs(String member, int epoch, int version) {
        OffsetFetchResponseData reply = wire.call(new OffsetFetchRequestData().setGroups(List.of(
            new OffsetFetchRequestGroup().setGroupId(group.id()).setMemberId(member).setMemberEpoch(epoch))), version);
        return only(reply.groups()).errorCode();
    }

    private short deleteOffset(Partition partition) {
        OffsetDeleteRequestTopic asked = new OffsetDeleteRequestTopic().setName(partition.topic().name())
            .setPartitions(List.of(new OffsetDeleteRequestPartition().setPartitionIndex(partition.index())));
        OffsetDeleteRequestData request = new OffsetDeleteRequestData().setGroupId(group.id());
        request.topics().add(asked);
        return only(only(wire.<OffsetDeleteResponseData>call(request).topics()).partitions()).errorCode();
    }

    @EveryVersion(ApiKeys.OFFSET_COMMIT)
    void membersCommitFromVersionNineAndOthersOnlyToAnEmptyGroup(int version) {
        Partition partition = topic.partition(0);
        first.join(topic);
        assertError(version < 9 ? Errors.UNSUPPORTED_VERSION : Errors.NONE,
            group.commit(first.commitRequest(partition, 1), version));
        assertError(Errors.UNKNOWN_MEMBER_ID, group.commit(group.commitRequest(partition, 2, -1, ""), version));
        first.leave();
        assertError(Errors.NONE, group.commit(group.commitRequest(partition, 3, -1, ""), version));
        assertEquals(3, group.committed(partition).offset());
    }

    @Test
    void anOlderEpochCountsForThePartitionsHeldSince() {
        first.join(topic);
        second.join(topic);
        first.heartbeat();
        Partition kept = topic.partition(only(first.partitions(topic)));
        Partition moved = topic.partition(1 - kept.index());
        Subscriber.settle(first, second);
        assertError(Errors.NONE, commitAt(2, kept));
        assertError(Errors.STALE_MEMBER_EPOCH, commitAt(1, kept));
        assertError(Errors.STALE_MEMBER_EPOCH, commitAt(4, kept));
        assertError(Errors.STALE_MEMBER_EPOCH, commitAt(2, moved));
        assertError(Errors.NONE, commitAt(3, moved));

        second.leave();
        assertEquals(4, first.heartbeat().memberEpoch());
        assertError(Errors.STALE_MEMBER_EPOCH, commitAt(3, moved));
        OffsetCommitRequestData both = first.commitRequest(kept, 9).setGenerationIdOrMemberEpoch(3);
        both.setTopics(List.of(only(both.topics()), only(first.commitRequest(moved, 9).topics())));
        wire.<OffsetCommitResponseData>call(both).topics().forEach(each -> each.partitions()
            .forEach(partition -> assertError(Errors.STALE_MEMBER_EPOCH, partition.errorCode())));
        assertEquals(2, group.committed(kept).offset());
    }

    @EveryVersion(value = ApiKeys.TXN_OFFSET_COMMIT, from = 3)
    void aTransactionCommitsForAMemberByTheSameRuleOrForNoMember(int version) {
        first.join(topic);
        second.join(topic);
        first.heartbeat();
        Partition kept = topic.partition(only(first.partitions(topic)));
        Partition moved = topic.partition(1 - kept.index());
        Subscriber.settle(first, second);
        Transactor producer = newTransactor(Transactor.Protocol.ofOffsetCommit(version));
        producer.enlist(group);
        BiFunction<Integer, Partition, Short> commit = (epoch, partition) -> group.commit(producer
            .offsetRequest(group, partition, 1).setMemberId(first.id()).setGenerationIdOrMemberEpoch(epoch), version);
        Errors stale = version < 6 ? Errors.ILLEGAL_GENERATION : Errors.STALE_MEMBER_EPOCH;
        assertError(Errors.NONE, commit.apply(2, kept));
        assertError(stale, commit.apply(2, moved));
        assertError(stale, commit.apply(4, kept));
        assertError(Errors.NONE, commit.apply(3, moved));
        TxnOffsetCommitRequestData anonymous = producer.offsetRequest(group, kept, 2);
        assertError(Errors.NONE, group.commit(anonymous, version));
        assertError(Errors.UNKNOWN_MEMBER_ID, group.commit(anonymous.setMemberId("stranger"), version));
    }

    @EveryVersion(value = ApiKeys.OFFSET_FETCH, from = 9)
    void aMemberFetchesAtItsOwnEpoch(int version) {
        joinBoth();
        assertError(Errors.NONE, fetchAs(null, -1, version));
        assertError(Errors.NONE, fetchAs(first.id(), 3, version));
        assertError(Errors.STALE_MEMBER_EPOCH, fetchAs(first.id(), 2, version));
        assertError(Errors.UNKNOWN_MEMBER_ID, fetchAs("stranger", 3, version));
        assertError(Errors.UNKNOWN_MEMBER_ID, fetchAs("", -1, version));
    }

    @Test
    void whatIsInUseCannotBeDeleted() {
        Partition other = newPartition();
        group.store(topic.partition(0), 1);
        group.store(other, 1);
        first.join(topic);
        assertError(Errors.GROUP_SUBSCRIBED_TO_TOPIC, deleteOffset(topic.partition(0)));
        assertError(Errors.NONE, deleteOffset(other));
        assertError(Errors.NON_EMPTY_GROUP, group.delete(2).errorCode());
        assertEquals(1, group.fetchOffsets(null, 8).size());
        first.leave();
        assertError(Errors.NONE, group.delete(2).errorCode());
        assertEquals(Map.of(), group.fetchOffsets(null, 8));
        assertError(Errors.GROUP_ID_NOT_FOUND, group.describeConsumers().errorCode());
    }

    @Test
    void onlyAnEmptyGroupChangesProtocolAndItKeepsItsOffsets() {
        Member classic = newMember(group);
        Member.stabilize(group, classic);
        assertError(Errors.NONE, classic.commit(topic.partition(0), 7));
        assertError(Errors.GROUP_ID_NOT_FOUND, first.send(first.joinRequest(topic)).errorCode());
        classic.leave();
        assertEquals(2, first.join(topic).epoch());
        assertEquals(7, group.committed(topic.partition(0)).offset());

        Member next = newMember(group);
        assertError(Errors.INCONSISTENT_GROUP_PROTOCOL, next.joinOnce(9).errorCode());
        assertError(Errors.UNKNOWN_MEMBER_ID, classic.heartbeat());
        assertError(Errors.UNKNOWN_MEMBER_ID, classic.sync().errorCode());
        first.leave();
        assertEquals(1, next.join().generationId());
        assertEquals(7, group.committed(topic.partition(0)).offset());
        eventually(() -> assertError(Errors.GROUP_ID_NOT_FOUND, group.describeConsumers().errorCode()));
    }
}
