package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Member;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroupMember;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupResponseData.MemberResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Members with a group instance id, which keep their place through a restart. */
class StaticMemberTest extends GroupTest {
    private Member successor(String instanceId) {
        return newMember(group).instance(instanceId);
    }

    @BeforeEach
    void stabilize() {
        Member.stabilize(group, leader.instance("one"), follower.instance("two"));
    }

    @EveryVersion(value = ApiKeys.JOIN_GROUP, from = 5)
    void aReturningFollowerGetsANewIdAndItsOldAssignment(int version) {
        Member returned = successor("two");
        JoinGroupResponseData reply = returned.joinOnce(version);
        assertError(Errors.NONE, reply.errorCode());
        assertEquals(follower.generation(), reply.generationId());
        assertEquals(leader.id(), reply.leader());
        assertTrue(returned.id().startsWith("two-"), returned.id());
        assertNotEquals(follower.id(), returned.id());
        assertEquals(follower.id(), text(returned.sync().assignment()));
        assertError(Errors.NONE, leader.heartbeat());
    }

    @EveryVersion(value = ApiKeys.JOIN_GROUP, from = 5)
    void aReturningLeaderIsKeptFromAssigning(int version) {
        Member returned = successor("one");
        JoinGroupResponseData reply = returned.joinOnce(version);
        assertEquals(version >= 9, reply.skipAssignment());
        assertEquals(version >= 9 ? returned.id() : leader.id(), reply.leader());
        assertEquals(version >= 9 ? Set.of("one", "two") : Set.of(),
            Set.copyOf(map(reply.members(), JoinGroupResponseMember::groupInstanceId)));
        assertEquals(leader.id(), text(returned.sync().assignment()));
        assertError(Errors.NONE, follower.heartbeat());
    }

    @Test
    void theReplacedMemberIsFenced() {
        successor("two").join();
        assertError(Errors.FENCED_INSTANCE_ID, follower.heartbeat());
        assertError(Errors.FENCED_INSTANCE_ID, follower.sync().errorCode());
        assertError(Errors.FENCED_INSTANCE_ID, follower.commit(newPartition(), 1));
        assertError(Errors.FENCED_INSTANCE_ID, only(follower.leave().members()).errorCode());
        assertError(Errors.FENCED_INSTANCE_ID, follower.joinOnce(9).errorCode());
    }

    @Test
    void aJoinThatWaitsIsFencedByItsSuccessor() {
        leader.startJoin();
        group.awaitState("PreparingRebalance", 2);
        Member returned = successor("one");
        returned.startJoin();
        assertError(Errors.FENCED_INSTANCE_ID, leader.finishJoin().errorCode());
        follower.join();
        assertEquals(2, returned.finishJoin().members().size());
    }

    @Test
    void aReturningMemberBringsItsSessionTimeoutButNotItsClientId() {
        Member renamed = successor("two");
        renamed.wire().clientId("renamed");
        renamed.join();
        assertEquals(List.of(Connection.CLIENT_ID, Connection.CLIENT_ID),
            map(group.describe().members(), DescribedGroupMember::clientId));
        Member hasty = successor("two");
        hasty.joinRequest().setSessionTimeoutMs(500);
        hasty.join();
        hasty.heartbeat();
        group.awaitState("PreparingRebalance", 1);
    }

    @Test
    void anAdministratorRemovesMembersByInstanceId() {
        LeaveGroupResponseData reply = wire.call(new LeaveGroupRequestData().setGroupId(group.id()).setMembers(
            map(List.of("two", "absent"), instance -> new MemberIdentity().setGroupInstanceId(instance))));
        assertEquals(List.of("two", "absent"), map(reply.members(), MemberResponse::groupInstanceId));
        assertError(Errors.NONE, reply.members().get(0).errorCode());
        assertError(Errors.UNKNOWN_MEMBER_ID, reply.members().get(1).errorCode());
        assertError(Errors.UNKNOWN_MEMBER_ID, follower.heartbeat());
        assertEquals("one", only(leader.join().members()).groupInstanceId());
    }
}
