package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** OffsetCommit and OffsetFetch. */
class OffsetsTest extends GroupTest {
    private Partition partition;

    @BeforeEach
    void createPartition() {
        partition = newPartition();
    }

    private short commit(String metadata) {
        return group.commit(group.commitRequest(partition, 1, -1, metadata));
    }

    @EveryVersion(ApiKeys.OFFSET_COMMIT)
    void aCommitWithoutAGenerationCreatesTheGroup(int version) {
        OffsetCommitResponseData reply = wire.call(group.commitRequest(partition, 42, 0, "grüße"), version);
        assertEquals(new OffsetCommitResponseTopic().setName(version < 10 ? partition.topic().name() : "")
            .setTopicId(version < 10 ? Uuid.ZERO_UUID : partition.topic().id())
            .setPartitions(List.of(new OffsetCommitResponsePartition())), only(reply.topics()));
        assertEquals(new Committed(42, version >= 6 ? 0 : -1, "grüße", Errors.NONE), group.committed(partition));
        assertEquals("Empty", group.describe().groupState());
    }

    @EveryVersion(ApiKeys.OFFSET_COMMIT)
    void unknownPartitionsFailOneByOne(int version) {
        OffsetCommitRequestData request = group.commitRequest(partition, 1, -1, "");
        Topic unknown = Topic.unknown(wire);
        only(request.topics()).setPartitions(map(List.of(0, 1),
            index -> new OffsetCommitRequestPartition().setPartitionIndex(index).setCommittedOffset(5)));
        OffsetCommitResponseData reply = wire.call(request, version);
        assertEquals(Map.of(0, Errors.NONE, 1, Errors.UNKNOWN_TOPIC_OR_PARTITION),
            only(reply.topics()).partitions().stream()
                .collect(Collectors.toMap(each -> each.partitionIndex(), each -> Errors.forCode(each.errorCode()))));
        assertEquals(5, group.committed(partition).offset());
        assertError(version < 10 ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.UNKNOWN_TOPIC_ID,
            group.commit(group.commitRequest(unknown.partition(0), 1, -1, ""), version));
    }

    @EveryVersion(ApiKeys.OFFSET_FETCH)
    void returnsWhatWasCommittedOrMinusOne(int version) {
        assertEquals(Committed.NOTHING, group.committed(partition, version));
        assertError(Errors.NONE, group.commit(group.commitRequest(partition, 42, 7, "note")));
        assertEquals(new Committed(42, version >= 5 ? 7 : -1, "note", Errors.NONE),
            group.committed(partition, version));
        assertEquals(Committed.NOTHING, group.committed(partition.topic().partition(1), version));
        assertEquals(new Committed(-1, -1, "", version < 10 ? Errors.NONE : Errors.UNKNOWN_TOPIC_ID),
            group.committed(Topic.unknown(wire).partition(0), version));
    }

    @EveryVersion(value = ApiKeys.OFFSET_FETCH, from = 2)
    void nullMeansEveryCommittedOffsetAndEmptyNone(int version) {
        assertEquals(Map.of(), group.fetchOffsets(null, version));
        Partition other = newTopic(2).partition(1);
        group.store(partition, 1);
        group.store(other, 2);
        Map<String, Committed> all = group.fetchOffsets(null, version);
        assertEquals(Set.of(1L, 2L), Set.copyOf(map(all.values(), Committed::offset)));
        assertEquals(group.fetchOffsets(List.of(partition, other), version), all);
        assertEquals(Map.of(), group.fetchOffsets(List.of(), version));
    }

    @Test
    void oneRequestFetchesSeveralGroups() {
        group.store(partition, 1);
        List<String> ids = List.of(group.id(), newGroup().id());
        OffsetFetchResponseData reply = wire.call(new OffsetFetchRequestData()
            .setGroups(map(ids, id -> new OffsetFetchRequestGroup().setGroupId(id).setTopics(null))));
        assertEquals(ids, map(reply.groups(), OffsetFetchResponseGroup::groupId));
        assertEquals(List.of(1, 0), map(reply.groups(), each -> each.topics().size()));
    }

    @Test
    void theLastCommitWinsWhateverItsOffset() {
        for (long offset : List.of(100L, 3L, Long.MAX_VALUE, -5L)) {
            group.store(partition, offset);
            assertEquals(offset, group.committed(partition).offset());
        }
    }

    @Test
    void metadataMayBeNullOrUpTo4096Characters() {
        assertError(Errors.NONE, commit(null));
        assertEquals("", group.committed(partition).metadata());
        assertError(Errors.NONE, commit("ü".repeat(4096)));
        assertError(Errors.OFFSET_METADATA_TOO_LARGE, commit("x".repeat(4097)));
        assertEquals("ü".repeat(4096), group.committed(partition).metadata());
    }

    @Test
    void aCommitThatDoesNotFitInOneBatchIsRefused() {
        OffsetCommitResponseData reply = wire.call(group.hugeCommitRequest(newTopic(3)));
        assertEquals(Set.of(Errors.UNKNOWN_SERVER_ERROR),
            Set.copyOf(map(only(reply.topics()).partitions(), each -> Errors.forCode(each.errorCode()))));
        assertEquals(Map.of(), group.fetchOffsets(null, 8));
    }

    @Test
    void theEmptyGroupIdCanHoldOffsets() {
        Group nameless = findGroup("");
        nameless.store(partition, 4);
        assertEquals(4, nameless.committed(partition).offset());
    }

    @ParameterizedTest
    @CsvSource({"8, ILLEGAL_GENERATION", "9, GROUP_ID_NOT_FOUND"})
    void aGenerationInAGroupThatDoesNotExistIsRefused(int version, Errors expected) {
        assertError(expected, group.commit(
            group.commitRequest(partition, 1, -1, "").setGenerationIdOrMemberEpoch(1).setMemberId("gone"), version));
    }

    @Test
    void whileAGroupHasMembersOnlyTheyCommit() {
        Member.stabilize(group, leader);
        OffsetCommitRequestData request = group.commitRequest(partition, 9, -1, "");
        assertError(Errors.UNKNOWN_MEMBER_ID, group.commit(request));
        assertError(Errors.UNKNOWN_MEMBER_ID, group.commit(request.setGenerationIdOrMemberEpoch(1).setMemberId("x")));
        assertError(Errors.ILLEGAL_GENERATION,
            group.commit(request.setGenerationIdOrMemberEpoch(2).setMemberId(leader.id())));
        assertError(Errors.NONE, leader.commit(partition, 1));
        leader.leave();
        assertError(Errors.UNKNOWN_MEMBER_ID, leader.commit(partition, 2));
        assertEquals(1, group.committed(partition).offset());
        group.store(partition, 3);
    }

    @Test
    void aRebalanceRefusesCommitsOnlyWhileItAwaitsTheAssignment() {
        startRebalance();
        assertError(Errors.NONE, leader.commit(partition, 1));
        leader.join();
        assertError(Errors.REBALANCE_IN_PROGRESS, leader.commit(partition, 2));
        assertEquals(1, group.committed(partition).offset());
        leader.sync(leader);
        assertError(Errors.NONE, leader.commit(partition, 3));
    }
}
