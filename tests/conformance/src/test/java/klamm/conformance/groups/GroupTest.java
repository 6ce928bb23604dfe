package klamm.conformance.groups;

import static java.nio.charset.StandardCharsets.UTF_8;

import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Member;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test an unused group, and two members that have not joined it. */
abstract class GroupTest extends BrokerTest {
    Group group;
    Member leader;
    Member follower;

    static String text(byte[] bytes) {
        return new String(bytes, UTF_8);
    }

    @BeforeEach
    final void prepareGroup() {
        group = newGroup();
        leader = newMember(group);
        follower = newMember(group);
    }

    /** Leaves a stable group of the leader alone waiting for it to join again beside the follower. */
    final void startRebalance() {
        Member.stabilize(group, leader);
        follower.startJoin();
        group.awaitState("PreparingRebalance", 2);
    }
}
