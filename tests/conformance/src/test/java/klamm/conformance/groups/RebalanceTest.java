package klamm.conformance.groups;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.throughout;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** What starts a rebalance, what ends it, and who is left out. */
class RebalanceTest extends GroupTest {
    private static final int SHORT_MS = 1000;

    @Test
    void aNewMemberMakesEveryoneJoinAgainAndOnlyTheLeaderSeesThemAll() {
        startRebalance();
        assertError(Errors.REBALANCE_IN_PROGRESS, leader.heartbeat());
        assertError(Errors.REBALANCE_IN_PROGRESS, leader.sync().errorCode());
        JoinGroupResponseData toLeader = leader.join();
        JoinGroupResponseData toFollower = follower.finishJoin();
        assertEquals(Set.of(leader.id(), follower.id()),
            Set.copyOf(map(toLeader.members(), JoinGroupResponseMember::memberId)));
        assertEquals(2, toLeader.generationId());
        assertEquals(leader.id(), toLeader.leader());
        assertEquals(toLeader.setMemberId(follower.id()).setMembers(List.of()), toFollower);
    }

    @Test
    void theProtocolIsCommonToAllAndChosenByVote() {
        Member third = newMember(group).protocols("b", "a");
        Member.joinAll(group, leader.protocols("c", "a", "b"), follower.protocols("c", "b", "a"), third);
        JoinGroupResponseData reply = leader.join();
        assertEquals("b", reply.protocolName());
        assertEquals(List.of("b", "b", "b"), map(reply.members(), member -> text(member.metadata())));
    }

    @Test
    void aFollowerThatRejoinsUnchangedStartsNoRebalance() {
        Member.stabilize(group, leader, follower);
        assertEquals(2, follower.join().generationId());
        assertEquals(follower.id(), text(follower.sync().assignment()));
        assertError(Errors.NONE, leader.heartbeat());
    }

    @Test
    void aFollowerThatRejoinsWithNewMetadataStartsOne() {
        Member.stabilize(group, leader, follower);
        follower.metadata("revoked".getBytes(UTF_8)).startJoin();
        group.awaitState("PreparingRebalance", 2);
        assertTrue(map(leader.join().members(), member -> text(member.metadata())).contains("revoked"));
        assertEquals(3, follower.finishJoin().generationId());
    }

    @Test
    void aLeaderThatRejoinsAlwaysStartsOne() {
        Member.stabilize(group, leader);
        assertEquals(2, leader.join().generationId());
    }

    @Test
    void aRebalanceEndsTheWaitForAnAssignment() {
        Member.joinAll(group, leader, follower);
        follower.wire().send(follower.syncRequest(), 5);
        leader.leave();
        assertError(Errors.REBALANCE_IN_PROGRESS, follower.wire().<SyncGroupResponseData>receive().errorCode());
        assertEquals(follower.id(), follower.join().leader());
    }

    @Test
    void theLastMemberAwaitedEndsTheRebalanceByLeaving() {
        startRebalance();
        leader.leave();
        assertEquals(follower.id(), only(follower.finishJoin().members()).memberId());
    }

    @Test
    void aMemberThatOnlyAskedForAnIdStartsNoRebalanceAndMayLeave() {
        Member.stabilize(group, leader);
        assertError(Errors.MEMBER_ID_REQUIRED, follower.joinOnce(9).errorCode());
        assertError(Errors.NONE, leader.heartbeat());
        assertError(Errors.NONE, only(follower.leave().members()).errorCode());
        assertError(Errors.UNKNOWN_MEMBER_ID, follower.joinOnce(9).errorCode());
    }

    @Test
    void aSilentMemberIsRemovedAfterItsSession() {
        leader.joinRequest().setSessionTimeoutMs(SHORT_MS);
        assertError(Errors.NONE, leader.joinOnce(3).errorCode());
        leader.sync(leader);
        group.awaitState("Empty", 0);
        assertError(Errors.UNKNOWN_MEMBER_ID, leader.heartbeat());
    }

    @Test
    void aMemberThatDoesNotRejoinIsRemovedAfterTheRebalanceTimeout() {
        leader.joinRequest().setRebalanceTimeoutMs(SHORT_MS);
        follower.joinRequest().setRebalanceTimeoutMs(SHORT_MS);
        leader.join();
        leader.sync(leader);
        JoinGroupResponseData reply = follower.join();
        assertEquals(follower.id(), only(reply.members()).memberId());
        assertError(Errors.UNKNOWN_MEMBER_ID, leader.heartbeat());
    }

    @Test
    void aMemberThatNeverSyncsIsRemovedDespiteItsHeartbeats() {
        leader.joinRequest().setRebalanceTimeoutMs(SHORT_MS);
        leader.join();
        eventually(() -> assertError(Errors.UNKNOWN_MEMBER_ID, leader.heartbeat()));
    }

    @Test
    void aMemberThatWaitsForARebalanceOutlivesItsSession() {
        Member.stabilize(group, leader);
        follower.joinRequest().setSessionTimeoutMs(SHORT_MS);
        follower.wire().send(follower.joinRequest(), 3);
        group.awaitState("PreparingRebalance", 2);
        throughout(Duration.ofMillis(2 * SHORT_MS), () -> assertEquals(2, group.describe().members().size()));
        assertEquals(2, leader.join().members().size());
    }

    @Test
    void heartbeatsAndCommitsEachKeepAMemberAlive() {
        int sessionMs = 10_000;
        Partition partition = newPartition();
        Group other = newGroup();
        Member committer = newMember(other);
        leader.joinRequest().setSessionTimeoutMs(sessionMs);
        committer.joinRequest().setSessionTimeoutMs(sessionMs);
        Member.stabilize(group, leader);
        Member.stabilize(other, committer);
        throughout(Duration.ofMillis(sessionMs + SHORT_MS), () -> {
            assertError(Errors.NONE, leader.heartbeat());
            assertError(Errors.NONE, committer.commit(partition, 1));
        });
    }

    @Test
    void aRebalanceWaitsForAMemberWhoseConnectionClosed() {
        startRebalance();
        leader.reconnect(connect());
        throughout(Duration.ofSeconds(2), () -> assertEquals("PreparingRebalance", group.describe().groupState()));
        assertEquals(2, leader.join().members().size());
    }
}
