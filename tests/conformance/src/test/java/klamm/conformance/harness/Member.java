package klamm.conformance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;

import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/**
 * A member of a classic group that takes each step only when told. Its protocol type is not "consumer", so that its
 * metadata is opaque, and its timeouts outlast any test.
 */
public final class Member {
    public static final String PROTOCOL_TYPE = "connect";
    public static final String PROTOCOL = "first";

    private static final int LONG_TIMEOUT_MS = 600_000;

    private final JoinGroupRequestData join;
    private Connection wire;
    private int generation = -1;

    Member(Connection wire, String groupId) {
        this.wire = wire;
        join = new JoinGroupRequestData().setGroupId(groupId).setProtocolType(PROTOCOL_TYPE)
            .setSessionTimeoutMs(LONG_TIMEOUT_MS).setRebalanceTimeoutMs(LONG_TIMEOUT_MS);
        protocols(PROTOCOL);
    }

    /** Brings new members into one generation, led by the first, which awaits its assignment. */
    public static void joinAll(Group group, Member... members) {
        members[0].join();
        for (int count = 2; count <= members.length; count++) {
            members[count - 1].startJoin();
            group.awaitState("PreparingRebalance", count);
            List<Member> joined = List.of(members).subList(0, count);
            joined.subList(0, count - 1).forEach(Member::startJoin);
            joined.forEach(member -> assertError(Errors.NONE, member.finishJoin().errorCode()));
        }
    }

    /** Forms a stable group, in which each member's assignment is its first member id. */
    public static void stabilize(Group group, Member... members) {
        joinAll(group, members);
        assertError(Errors.NONE, members[0].sync(members).errorCode());
        Stream.of(members).skip(1).forEach(member -> assertError(Errors.NONE, member.sync().errorCode()));
    }

    public String id() {
        return join.memberId();
    }

    public int generation() {
        return generation;
    }

    public Connection wire() {
        return wire;
    }

    /** The JoinGroup that this member sends; changes to it last. */
    public JoinGroupRequestData joinRequest() {
        return join;
    }

    public Member instance(String instanceId) {
        join.setGroupInstanceId(instanceId);
        return this;
    }

    /** In order of preference. Each protocol's metadata is its name. */
    public Member protocols(String... names) {
        join.protocols().clear();
        Stream.of(names).forEach(name -> join.protocols()
            .add(new JoinGroupRequestProtocol().setName(name).setMetadata(name.getBytes(UTF_8))));
        return this;
    }

    public Member metadata(byte[] metadata) {
        join.protocols().forEach(protocol -> protocol.setMetadata(metadata));
        return this;
    }

    public void reconnect(Connection other) {
        wire.close();
        wire = other;
    }

    /** Sends JoinGroup, having first asked for a member id if one is needed. */
    public void startJoin() {
        if (id().isEmpty() && join.groupInstanceId() == null) {
            assertError(Errors.MEMBER_ID_REQUIRED, joinOnce(Connection.latest(ApiKeys.JOIN_GROUP)).errorCode());
        }
        wire.send(join, Connection.latest(ApiKeys.JOIN_GROUP));
    }

    public JoinGroupResponseData finishJoin() {
        JoinGroupResponseData reply = wire.receive();
        join.setMemberId(reply.memberId());
        generation = reply.generationId();
        return reply;
    }

    /** One JoinGroup and its reply, whatever that says. */
    public JoinGroupResponseData joinOnce(int version) {
        wire.send(join, version);
        return finishJoin();
    }

    /** A join that must succeed. */
    public JoinGroupResponseData join() {
        startJoin();
        JoinGroupResponseData reply = finishJoin();
        assertError(Errors.NONE, reply.errorCode());
        return reply;
    }

    /** Gives each of the assignees its member id as its assignment. */
    public SyncGroupRequestData syncRequest(Member... assignees) {
        return new SyncGroupRequestData().setGroupId(join.groupId()).setGenerationId(generation).setMemberId(id())
            .setGroupInstanceId(join.groupInstanceId()).setProtocolType(join.protocolType()).setProtocolName(PROTOCOL)
            .setAssignments(map(List.of(assignees), member -> new SyncGroupRequestAssignment()
                .setMemberId(member.id()).setAssignment(member.id().getBytes(UTF_8))));
    }

    public SyncGroupResponseData sync(Member... assignees) {
        return wire.call(syncRequest(assignees));
    }

    public HeartbeatRequestData heartbeatRequest() {
        return new HeartbeatRequestData().setGroupId(join.groupId()).setGenerationId(generation).setMemberId(id())
            .setGroupInstanceId(join.groupInstanceId());
    }

    /** Returns the error code. */
    public short heartbeat() {
        HeartbeatResponseData reply = wire.call(heartbeatRequest());
        return reply.errorCode();
    }

    /** Returns the error code. */
    public short commit(Partition partition, long offset) {
        Group group = new Group(wire, join.groupId());
        return group.commit(group.commitRequest(partition, offset, -1, "").setMemberId(id())
            .setGenerationIdOrMemberEpoch(generation).setGroupInstanceId(join.groupInstanceId()));
    }

    public LeaveGroupResponseData leave(int version) {
        LeaveGroupRequestData request = new LeaveGroupRequestData().setGroupId(join.groupId());
        MemberIdentity identity = new MemberIdentity().setMemberId(id()).setGroupInstanceId(join.groupInstanceId());
        return wire.call(version < 3 ? request.setMemberId(id()) : request.setMembers(List.of(identity)), version);
    }

    public LeaveGroupResponseData leave() {
        return leave(Connection.latest(ApiKeys.LEAVE_GROUP));
    }
}
