package klamm.conformance.groups;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResult;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroupMember;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** DescribeGroups, ListGroups, DeleteGroups and OffsetDelete. */
class GroupAdminTest extends GroupTest {
    /** A bit set of AclOperation codes: all that apply to a group. */
    private static final int GROUP_OPERATIONS = 0b1101_0100_1000;

    private List<ListedGroup> listed(ListGroupsRequestData request, int version) {
        ListGroupsResponseData reply = askUntil(() -> wire.call(request, version),
            answer -> answer.errorCode() != Errors.COORDINATOR_LOAD_IN_PROGRESS.code());
        assertError(Errors.NONE, reply.errorCode());
        return reply.groups().stream().filter(each -> each.groupId().equals(group.id())).toList();
    }

    private OffsetDeleteResponseData deleteOffset(Partition partition, int version) {
        OffsetDeleteRequestData request = new OffsetDeleteRequestData().setGroupId(group.id());
        request.topics().add(new OffsetDeleteRequestTopic().setName(partition.topic().name())
            .setPartitions(List.of(new OffsetDeleteRequestPartition().setPartitionIndex(partition.index()))));
        return wire.call(request, version);
    }

    private static void assertPartitionError(Errors expected, OffsetDeleteResponseData reply) {
        assertError(Errors.NONE, reply.errorCode());
        assertError(expected, only(only(reply.topics()).partitions()).errorCode());
    }

    @EveryVersion(ApiKeys.DESCRIBE_GROUPS)
    void describesAStableGroup(int version) {
        Member.stabilize(group, leader.instance("one"));
        DescribedGroupMember member = new DescribedGroupMember().setMemberId(leader.id())
            .setGroupInstanceId(version >= 4 ? "one" : null).setClientId(Connection.CLIENT_ID)
            .setClientHost("/127.0.0.1").setMemberMetadata(Member.PROTOCOL.getBytes(UTF_8))
            .setMemberAssignment(leader.id().getBytes(UTF_8));
        assertEquals(new DescribeGroupsResponseData.DescribedGroup().setGroupId(group.id()).setGroupState("Stable")
            .setProtocolType(Member.PROTOCOL_TYPE).setProtocolData(Member.PROTOCOL).setMembers(List.of(member)),
            group.describe(version));
    }

    @EveryVersion(ApiKeys.DESCRIBE_GROUPS)
    void anUnknownGroupIsDeadAndFromVersionSixAnError(int version) {
        assertEquals(new DescribeGroupsResponseData.DescribedGroup().setGroupId(group.id()).setGroupState("Dead")
                .setErrorCode((version >= 6 ? Errors.GROUP_ID_NOT_FOUND : Errors.NONE).code()),
            group.describe(version).setErrorMessage(null));
    }

    @Test
    void aRebalancingGroupShowsItsLastAssignmentButNoProtocolOrMetadata() {
        startRebalance();
        var described = group.describe();
        assertEquals("", described.protocolData());
        assertEquals(List.of("", ""), map(described.members(), member -> text(member.memberMetadata())));
        assertEquals(Set.of(leader.id(), ""),
            Set.copyOf(map(described.members(), member -> text(member.memberAssignment()))));
        leader.join();
        assertEquals("CompletingRebalance", group.describe().groupState());
    }

    @Test
    void listsAuthorizedOperationsWhenAsked() {
        leader.join();
        // Kafka answers the join before the group has been replicated, and describes it only after.
        eventually(() -> {
            DescribeGroupsResponseData reply = wire.call(group.describeRequest().setIncludeAuthorizedOperations(true));
            assertEquals(GROUP_OPERATIONS, only(reply.groups()).authorizedOperations());
        });
    }

    @EveryVersion(ApiKeys.LIST_GROUPS)
    void listsAGroupOnceItExists(int version) {
        assertEquals(List.of(), listed(new ListGroupsRequestData(), version));
        Member.stabilize(group, leader);
        assertEquals(new ListedGroup().setGroupId(group.id()).setProtocolType(Member.PROTOCOL_TYPE)
                .setGroupState(version >= 4 ? "Stable" : "").setGroupType(version >= 5 ? "classic" : ""),
            only(listed(new ListGroupsRequestData(), version)));
    }

    @ParameterizedTest
    @CsvSource({
        "Empty, classic, 1", "EMPTY, Classic, 1", "Stable, classic, 0", "Empty, consumer, 0", "nonsense, classic, 0",
        "Empty, nonsense, 0",
    })
    void filtersByStateAndTypeInAnyCase(String state, String type, int matches) {
        group.store(newPartition(), 1);
        ListGroupsRequestData request = new ListGroupsRequestData().setStatesFilter(List.of("Dead", state))
            .setTypesFilter(List.of(type));
        assertEquals(Collections.nCopies(matches, ""), map(listed(request, 5), ListedGroup::protocolType));
    }

    @EveryVersion(ApiKeys.DELETE_GROUPS)
    void deletesOnlyAnEmptyGroupAndItsOffsetsWithIt(int version) {
        Partition partition = newPartition();
        assertError(Errors.GROUP_ID_NOT_FOUND, group.delete(version).errorCode());
        Member.stabilize(group, leader);
        assertError(Errors.NONE, leader.commit(partition, 1));
        assertError(Errors.NON_EMPTY_GROUP, group.delete(version).errorCode());
        leader.leave();
        assertEquals(new DeletableGroupResult().setGroupId(group.id()), group.delete(version));
        assertEquals(Committed.NOTHING, group.committed(partition));
        assertEquals("Dead", group.describe().groupState());
        assertEquals(1, follower.join().generationId());
    }

    @EveryVersion(ApiKeys.OFFSET_DELETE)
    void deletesOneOffsetOfAnEmptyGroup(int version) {
        Topic topic = newTopic(2);
        assertError(Errors.GROUP_ID_NOT_FOUND, deleteOffset(topic.partition(0), version).errorCode());
        group.store(topic.partition(0), 1);
        group.store(topic.partition(1), 2);
        assertPartitionError(Errors.NONE, deleteOffset(topic.partition(0), version));
        assertPartitionError(Errors.NONE, deleteOffset(topic.partition(0), version));
        assertPartitionError(Errors.UNKNOWN_TOPIC_OR_PARTITION, deleteOffset(topic.partition(2), version));
        assertEquals(2, only(group.fetchOffsets(null, 8).values()).offset());
    }

    @Test
    void keepsTheOffsetsOfTopicsThatConsumersSubscribeTo() {
        Partition subscribed = newPartition();
        Partition other = newPartition();
        group.store(subscribed, 1);
        group.store(other, 2);
        leader.joinRequest().setProtocolType("consumer");
        Member.stabilize(group, leader.metadata(Utils.toArray(ConsumerProtocol.serializeSubscription(
            new ConsumerPartitionAssignor.Subscription(List.of(subscribed.topic().name()))))));
        assertPartitionError(Errors.GROUP_SUBSCRIBED_TO_TOPIC, deleteOffset(subscribed, 0));
        assertPartitionError(Errors.NONE, deleteOffset(other, 0));
        assertEquals(1, only(group.fetchOffsets(null, 8).values()).offset());
    }

    @Test
    void keepsAllOffsetsOfALiveGroupWhoseSubscriptionsItCannotRead() {
        Member.stabilize(group, leader);
        assertError(Errors.NON_EMPTY_GROUP, deleteOffset(newPartition(), 0).errorCode());
    }
}
