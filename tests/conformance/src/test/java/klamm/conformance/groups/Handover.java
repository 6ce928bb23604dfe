package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.protocol.Errors;

/** A group that loses its coordinator while one member has a partition to give up, and another waits for it. */
final class Handover {
    private final Topic topic;
    private final Subscriber owner;
    private final Subscriber waiter;

    Handover(Group group, Topic topic) {
        this.topic = topic;
        group.store(topic.partition(0), 7);
        owner = new Subscriber(group).instance("one").join(topic);
        waiter = new Subscriber(group).join(topic);
        owner.heartbeat();
    }

    /** Checks that the rebalance goes on from where it was. */
    void finish(Group group) {
        owner.reconnect(group);
        waiter.reconnect(group);
        assertEquals("Reconciling", group.describeConsumers().groupState());
        assertEquals(7, group.committed(topic.partition(0)).offset());
        assertError(Errors.NONE, waiter.heartbeat().errorCode());
        assertEquals(Set.of(), waiter.partitions(topic));

        Subscriber.settle(owner, waiter);
        int kept = only(owner.partitions(topic));
        assertEquals(Set.of(1 - kept), waiter.partitions(topic));
        assertEquals(List.of(3, 3), List.of(owner.epoch(), waiter.epoch()));
        assertError(Errors.NONE,
            group.commit(owner.commitRequest(topic.partition(kept), 8).setGenerationIdOrMemberEpoch(2)));
    }
}
