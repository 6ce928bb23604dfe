package klamm.conformance.groups;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Member;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocolCollection;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupResponseData.MemberResponse;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** JoinGroup, SyncGroup, Heartbeat and LeaveGroup, one request at a time. */
class MembershipTest extends GroupTest {
    @EveryVersion(ApiKeys.JOIN_GROUP)
    void theFirstMemberLeadsAndFromVersionFourAsksForItsIdFirst(int version) {
        JoinGroupResponseData reply = leader.joinOnce(version);
        if (version >= 4) {
            assertEquals(new JoinGroupResponseData().setErrorCode(Errors.MEMBER_ID_REQUIRED.code())
                .setMemberId(leader.id()).setProtocolName(version >= 7 ? null : ""), reply);
            reply = leader.joinOnce(version);
        }
        assertTrue(leader.id().startsWith(Connection.CLIENT_ID + "-"), leader.id());
        assertEquals(new JoinGroupResponseData().setGenerationId(1).setLeader(leader.id()).setMemberId(leader.id())
            .setProtocolType(version >= 7 ? Member.PROTOCOL_TYPE : null).setProtocolName(Member.PROTOCOL)
            .setMembers(List.of(new JoinGroupResponseMember().setMemberId(leader.id())
                .setMetadata(Member.PROTOCOL.getBytes(UTF_8)))), reply);
    }

    static Stream<Arguments> badJoins() {
        return Stream.of(
            bad(Errors.INVALID_GROUP_ID, join -> join.setGroupId("")),
            bad(Errors.INVALID_SESSION_TIMEOUT, join -> join.setSessionTimeoutMs(99)),
            bad(Errors.INVALID_SESSION_TIMEOUT, join -> join.setSessionTimeoutMs(1_800_001)),
            bad(Errors.UNKNOWN_MEMBER_ID, join -> join.setMemberId("invented")),
            bad(Errors.INCONSISTENT_GROUP_PROTOCOL, join -> join.setProtocolType("")),
            bad(Errors.INCONSISTENT_GROUP_PROTOCOL,
                join -> join.setProtocols(new JoinGroupRequestProtocolCollection())));
    }

    private static Arguments bad(Errors expected, UnaryOperator<JoinGroupRequestData> change) {
        return Arguments.of(expected, change);
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource("badJoins")
    void refusesABadJoin(Errors expected, UnaryOperator<JoinGroupRequestData> change) {
        JoinGroupResponseData reply = wire.call(change.apply(leader.joinRequest()));
        assertError(expected, reply.errorCode());
        assertEquals(-1, reply.generationId());
    }

    @Test
    void aMemberThatDoesNotFitDisturbsNoOne() {
        Member.stabilize(group, leader);
        assertError(Errors.INCONSISTENT_GROUP_PROTOCOL, follower.protocols("other").joinOnce(3).errorCode());
        follower.protocols(Member.PROTOCOL).joinRequest().setProtocolType("consumer");
        assertError(Errors.INCONSISTENT_GROUP_PROTOCOL, follower.joinOnce(3).errorCode());
        follower.joinRequest().setProtocolType(Member.PROTOCOL_TYPE).setMemberId("invented");
        assertError(Errors.UNKNOWN_MEMBER_ID, follower.joinOnce(3).errorCode());
        assertError(Errors.NONE, leader.heartbeat());
    }

    @EveryVersion(ApiKeys.SYNC_GROUP)
    void eachMemberGetsTheBytesThatTheLeaderAssigned(int version) {
        Member omitted = newMember(group);
        Member.joinAll(group, leader, follower, omitted);
        follower.wire().send(follower.syncRequest(), version);
        Function<String, SyncGroupResponseData> assigned = assignment -> new SyncGroupResponseData()
            .setProtocolType(version >= 5 ? Member.PROTOCOL_TYPE : null)
            .setProtocolName(version >= 5 ? Member.PROTOCOL : null).setAssignment(assignment.getBytes(UTF_8));
        assertEquals(assigned.apply(leader.id()), leader.wire().call(leader.syncRequest(leader, follower), version));
        assertEquals(assigned.apply(follower.id()), follower.wire().receive());
        assertEquals(assigned.apply(""), omitted.wire().call(omitted.syncRequest(omitted), version));
    }

    @Test
    void refusesABadSync() {
        Function<SyncGroupRequestData, Short> errorOf = sync -> wire.<SyncGroupResponseData>call(sync).errorCode();
        leader.join();
        assertError(Errors.ILLEGAL_GENERATION, errorOf.apply(leader.syncRequest().setGenerationId(2)));
        assertError(Errors.UNKNOWN_MEMBER_ID, errorOf.apply(leader.syncRequest().setMemberId("invented")));
        assertError(Errors.UNKNOWN_MEMBER_ID, errorOf.apply(leader.syncRequest().setGroupId(newGroup().id())));
        assertError(Errors.INVALID_GROUP_ID, errorOf.apply(leader.syncRequest().setGroupId("")));
        assertError(Errors.INCONSISTENT_GROUP_PROTOCOL, errorOf.apply(leader.syncRequest().setProtocolName("other")));
        assertError(Errors.INCONSISTENT_GROUP_PROTOCOL, errorOf.apply(leader.syncRequest().setProtocolType("other")));
        assertError(Errors.NONE, errorOf.apply(leader.syncRequest()));
    }

    @EveryVersion(ApiKeys.HEARTBEAT)
    void aHeartbeatNeedsACurrentMemberAndGeneration(int version) {
        Function<HeartbeatRequestData, Short> errorOf =
            heartbeat -> wire.<HeartbeatResponseData>call(heartbeat, version).errorCode();
        leader.join();
        assertError(Errors.NONE, errorOf.apply(leader.heartbeatRequest()));
        leader.sync(leader);
        assertError(Errors.NONE, errorOf.apply(leader.heartbeatRequest()));
        assertError(Errors.ILLEGAL_GENERATION, errorOf.apply(leader.heartbeatRequest().setGenerationId(0)));
        assertError(Errors.UNKNOWN_MEMBER_ID, errorOf.apply(leader.heartbeatRequest().setMemberId("invented")));
        assertError(Errors.UNKNOWN_MEMBER_ID, errorOf.apply(leader.heartbeatRequest().setGroupId(newGroup().id())));
        assertError(Errors.INVALID_GROUP_ID, errorOf.apply(leader.heartbeatRequest().setGroupId("")));
    }

    @EveryVersion(ApiKeys.LEAVE_GROUP)
    void leavingStartsARebalanceAndWorksOnce(int version) {
        Member.stabilize(group, leader, follower);
        MemberResponse left = new MemberResponse().setMemberId(follower.id()).setGroupInstanceId(null);
        assertEquals(new LeaveGroupResponseData().setMembers(version >= 3 ? List.of(left) : List.of()),
            follower.leave(version));
        assertError(Errors.REBALANCE_IN_PROGRESS, leader.heartbeat());
        LeaveGroupResponseData again = follower.leave(version);
        assertError(version >= 3 ? Errors.NONE : Errors.UNKNOWN_MEMBER_ID, again.errorCode());
        assertEquals(version >= 3 ? List.of(left.setErrorCode(Errors.UNKNOWN_MEMBER_ID.code())) : List.of(),
            again.members());
    }

    @Test
    void leavingAGroupThatDoesNotExistFailsPerMember() {
        leader.joinRequest().setMemberId("invented");
        assertError(Errors.UNKNOWN_MEMBER_ID, leader.leave(2).errorCode());
        assertError(Errors.UNKNOWN_MEMBER_ID, only(leader.leave().members()).errorCode());
    }

    @Test
    void anEmptiedGroupCountsAGenerationAndMayChangeItsProtocol() {
        Member.stabilize(group, leader);
        leader.leave();
        group.awaitState("Empty", 0);
        follower.protocols("other").joinRequest().setProtocolType("sr");
        JoinGroupResponseData reply = follower.join();
        assertEquals(3, reply.generationId());
        assertEquals("sr", reply.protocolType());
    }
}
