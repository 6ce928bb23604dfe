package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.DELETE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.protocol.Errors.GROUP_AUTHORIZATION_FAILED;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.apache.kafka.common.protocol.Errors.TOPIC_AUTHORIZATION_FAILED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Requests about groups and their offsets. */
class GroupRightsTest extends GuardedTest {
    private Group group;
    /** The same, as the user reaches it. */
    private Group asked;

    @BeforeEach
    void findGroup() {
        group = newGroup();
        asked = new Group(user, group.id());
    }

    @Test
    void findingNeedsDescribeAndMembershipNeedsRead() {
        FindCoordinatorRequestData search = new FindCoordinatorRequestData().setCoordinatorKeys(List.of(group.id()));
        assertErrors(user.call(search), GROUP_AUTHORIZATION_FAILED);
        allow(DESCRIBE, on(group));
        assertErrors(user.call(search));
        List<ApiMessage> requests = List.of(
            new JoinGroupRequestData().setGroupId(group.id()).setMemberId("m").setSessionTimeoutMs(10_000),
            new SyncGroupRequestData().setGroupId(group.id()).setMemberId("m").setProtocolType("consumer")
                .setProtocolName("range"),
            new HeartbeatRequestData().setGroupId(group.id()).setMemberId("m"),
            new LeaveGroupRequestData().setGroupId(group.id())
                .setMembers(List.of(new LeaveGroupRequestData.MemberIdentity().setMemberId("m"))));
        requests.forEach(request -> assertErrors(user.call(request), GROUP_AUTHORIZATION_FAILED));
        allow(READ, on(group));
        requests.forEach(request -> assertErrors(user.call(request), Errors.UNKNOWN_MEMBER_ID));
    }

    @EveryVersion(ApiKeys.OFFSET_COMMIT)
    void aCommitNeedsReadOnTheGroupAndTheTopic(int version) {
        Partition partition = newPartition();
        OffsetCommitRequestData request = group.commitRequest(partition, 7, -1, "");
        assertError(GROUP_AUTHORIZATION_FAILED, asked.commit(request, version));
        allow(READ, on(group));
        allow(DESCRIBE, on(partition.topic()));
        assertError(TOPIC_AUTHORIZATION_FAILED, asked.commit(request, version));
        assertEquals(Group.Committed.NOTHING, group.committed(partition));
        allow(READ, on(partition.topic()));
        assertError(NONE, asked.commit(request, version));
    }

    @EveryVersion(ApiKeys.OFFSET_FETCH)
    void offsetsShowOnlyOnTopicsThatMayBeDescribed(int version) {
        Partition open = newPartition();
        Partition hidden = newPartition();
        group.store(open, 1);
        group.store(hidden, 2);
        allow(DESCRIBE, on(open.topic()));
        OffsetFetchRequestData request = version < 8
            ? new OffsetFetchRequestData().setGroupId(group.id()).setTopics(List.of(
                new OffsetFetchRequestData.OffsetFetchRequestTopic().setName(open.topic().name())
                    .setPartitionIndexes(List.of(0))))
            : new OffsetFetchRequestData().setGroups(List.of(
                new OffsetFetchRequestData.OffsetFetchRequestGroup().setGroupId(group.id()).setTopics(null)));
        assertErrors(user.call(request, version), GROUP_AUTHORIZATION_FAILED);
        allow(DESCRIBE, on(group));
        assertEquals(1, asked.committed(open, version).offset());
        assertEquals(new Group.Committed(-1, -1, "", TOPIC_AUTHORIZATION_FAILED), asked.committed(hidden, version));
        if (version >= 2) {
            assertEquals(1, only(asked.fetchOffsets(null, version).values()).offset());
        }
    }

    @Test
    void deletingNeedsDelete() {
        Partition partition = newPartition();
        group.store(partition, 1);
        OffsetDeleteRequestData request = new OffsetDeleteRequestData().setGroupId(group.id());
        request.topics().add(new OffsetDeleteRequestData.OffsetDeleteRequestTopic().setName(partition.topic().name())
            .setPartitions(List.of(new OffsetDeleteRequestData.OffsetDeleteRequestPartition())));
        allow(READ, on(group));
        assertErrors(user.call(request), GROUP_AUTHORIZATION_FAILED);
        assertError(GROUP_AUTHORIZATION_FAILED, asked.delete(2).errorCode());
        allow(DELETE, on(group));
        assertErrors(user.call(request), TOPIC_AUTHORIZATION_FAILED);
        assertEquals(1, group.committed(partition).offset());
        allow(READ, on(partition.topic()));
        assertErrors(user.call(request));
        assertError(NONE, asked.delete(2).errorCode());
    }

    @Test
    void groupsAreListedAndDescribedForThoseWhoMayDescribeThemOrTheCluster() {
        group.store(newPartition(), 1);
        assertEquals(List.of(), listed());
        AclBinding onCluster = allow(DESCRIBE, CLUSTER);
        assertTrue(listed().contains(group.id()));
        assertError(GROUP_AUTHORIZATION_FAILED, asked.describe().errorCode());
        revoke(onCluster);
        allow(READ, on(group));
        assertEquals(List.of(group.id()), listed());
        DescribeGroupsResponseData reply = user.call(group.describeRequest().setIncludeAuthorizedOperations(true));
        assertEquals(Set.of(READ, DESCRIBE), operations(only(reply.groups()).authorizedOperations()));
    }

    private List<String> listed() {
        ListGroupsResponseData reply = user.call(new ListGroupsRequestData());
        assertErrors(reply);
        return map(reply.groups(), ListGroupsResponseData.ListedGroup::groupId);
    }

    @Test
    void aSubscriberAndWhoeverDescribesItsGroupMustBeAbleToDescribeItsTopics() {
        Topic topic = newTopic(1);
        Subscriber member = new Subscriber(asked);
        assertErrors(member.send(member.joinRequest(topic)), GROUP_AUTHORIZATION_FAILED);
        assertError(GROUP_AUTHORIZATION_FAILED, asked.describeConsumers().errorCode());
        allow(READ, on(group));
        assertErrors(member.send(member.joinRequest(topic)), TOPIC_AUTHORIZATION_FAILED);
        AclBinding right = allow(DESCRIBE, on(topic));
        Subscriber.settle(member.join(topic));
        assertEquals(Set.of(0), member.partitions(topic));
        revoke(right);
        assertError(TOPIC_AUTHORIZATION_FAILED, asked.describeConsumers().errorCode());
        assertEquals(List.of(), asked.describeConsumers().members());
    }

    @Test
    void aPatternSelectsOnlyTopicsThatMayBeDescribed() {
        Topic open = newTopic(1);
        Topic hidden = newTopic(1);
        allow(READ, on(group));
        allow(DESCRIBE, on(open));
        Subscriber member = new Subscriber(asked);
        assertErrors(member.send(member.joinRequest().setSubscribedTopicRegex(open.name() + "|" + hidden.name())));
        eventually(() -> {
            assertErrors(member.acknowledge());
            assertEquals(Set.of(0), member.partitions(open));
        });
        assertEquals(Set.of(), member.partitions(hidden));
    }

    @Test
    void itsSettingsAreTheGroupsOwnResource() {
        Settings settings = new Settings(user, ConfigResource.Type.GROUP, group.id());
        allow(ALL, CLUSTER);
        assertError(GROUP_AUTHORIZATION_FAILED, settings.describe().errorCode());
        assertError(GROUP_AUTHORIZATION_FAILED, settings.alter(OpType.SET, "consumer.session.timeout.ms", "50000"));
    }
}
