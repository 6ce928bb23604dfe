package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData.DescribedGroup;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** What tools see of a group under the consumer protocol. */
class ConsumerGroupAdminTest extends ConsumerGroupTest {
    private List<ListedGroup> listed(String state, String type) {
        ListGroupsResponseData reply = wire.call(
            new ListGroupsRequestData().setStatesFilter(List.of(state)).setTypesFilter(List.of(type)));
        return reply.groups().stream().filter(each -> each.groupId().equals(group.id())).toList();
    }

    @EveryVersion(ApiKeys.CONSUMER_GROUP_DESCRIBE)
    void describesEpochsMembersAndAssignments(int version) {
        Topic single = newTopic(1);
        first.instance("one").send(first.joinRequest(single).setRackId("north"));
        var assignment = new ConsumerGroupDescribeResponseData.Assignment().setTopicPartitions(List.of(
            new ConsumerGroupDescribeResponseData.TopicPartitions().setTopicId(single.id()).setTopicName(single.name())
                .setPartitions(List.of(0))));
        var member = new ConsumerGroupDescribeResponseData.Member().setMemberId(first.id()).setInstanceId("one")
            .setRackId("north").setMemberEpoch(2).setClientId(Connection.CLIENT_ID).setClientHost("/127.0.0.1")
            .setSubscribedTopicNames(List.of(single.name())).setSubscribedTopicRegex("").setAssignment(assignment)
            .setTargetAssignment(assignment).setMemberType((byte) (version == 0 ? -1 : 1));
        DescribedGroup expected = new DescribedGroup().setGroupId(group.id()).setGroupState("Stable").setGroupEpoch(2)
            .setAssignmentEpoch(2).setAssignorName("uniform").setMembers(List.of(member));
        ConsumerGroupDescribeRequestData request = new ConsumerGroupDescribeRequestData()
            .setGroupIds(List.of(group.id()));
        assertEquals(expected, only(wire.<ConsumerGroupDescribeResponseData>call(request, version).groups()));

        first.leave();
        expected.setGroupState("Empty").setGroupEpoch(3).setAssignmentEpoch(3).setMembers(List.of())
            .setAuthorizedOperations(0b1101_0100_1000);
        request.setIncludeAuthorizedOperations(true);
        assertEquals(expected, only(wire.<ConsumerGroupDescribeResponseData>call(request, version).groups()));
    }

    @Test
    void eachDescribeApiKnowsOnlyItsOwnGroups() {
        assertError(Errors.INVALID_GROUP_ID, new Group(wire, "").describeConsumers().errorCode());
        group.store(topic.partition(0), 1);
        assertEquals(new DescribedGroup().setGroupId(group.id()).setErrorCode(Errors.GROUP_ID_NOT_FOUND.code()),
            group.describeConsumers().setErrorMessage(null));
        first.join(topic);
        assertError(Errors.GROUP_ID_NOT_FOUND, group.describe(6).errorCode());
        assertEquals("Dead", group.describe(5).groupState());
    }

    @Test
    void listsByStateAndType() {
        first.join(topic);
        second.join(topic);
        assertEquals(List.of(new ListedGroup().setGroupId(group.id()).setProtocolType("consumer")
            .setGroupState("Reconciling").setGroupType("consumer")), listed("reconciling", "Consumer"));
        assertEquals(List.of(), listed("Stable", "consumer"));
        assertEquals(List.of(), listed("Reconciling", "classic"));
    }

    @Test
    void leaveGroupRemovesMembersInOneRebalance() {
        first.instance("one");
        joinBoth();
        LeaveGroupResponseData reply = wire.call(new LeaveGroupRequestData().setGroupId(group.id()).setMembers(List.of(
            new MemberIdentity().setGroupInstanceId("one").setMemberId("stranger"),
            new MemberIdentity().setGroupInstanceId("one"), new MemberIdentity().setMemberId(second.id()),
            new MemberIdentity().setGroupInstanceId("two"))));
        assertEquals(List.of(Errors.FENCED_INSTANCE_ID, Errors.NONE, Errors.NONE, Errors.UNKNOWN_MEMBER_ID),
            map(reply.members(), member -> Errors.forCode(member.errorCode())));
        DescribedGroup described = group.describeConsumers();
        assertEquals(List.of("Empty", 4), List.of(described.groupState(), described.groupEpoch()));
    }
}
