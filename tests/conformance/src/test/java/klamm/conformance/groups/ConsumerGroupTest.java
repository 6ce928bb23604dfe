package klamm.conformance.groups;

import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test an unused group, a topic of two partitions, and two members that have not joined. */
abstract class ConsumerGroupTest extends BrokerTest {
    Group group;
    Topic topic;
    Subscriber first;
    Subscriber second;

    @BeforeEach
    final void prepareGroup() {
        group = newGroup();
        topic = newTopic(2);
        first = new Subscriber(group);
        second = new Subscriber(group);
    }

    /** Leaves a stable group of epoch 3, in which each member has one partition. */
    final void joinBoth() {
        Subscriber.settle(first.join(topic), second.join(topic));
    }
}
