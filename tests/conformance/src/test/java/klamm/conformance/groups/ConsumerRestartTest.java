package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;

import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Subscriber;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** A group under the consumer protocol through a crash of its only broker, and the broker's limit on its size. */
class ConsumerRestartTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("consumer-restart", "offsets.topic.num.partitions=1",
            "group.consumer.assignment.interval.ms=0", "group.consumer.max.size=2");
    }

    @Test
    void aRebalanceGoesOnAfterACrashAndTheGroupIsStillFull() throws Exception {
        String id = newGroup().id();
        Handover handover = new Handover(new Group(wire, id), newTopic(2));
        broker.crashAndRestart();
        Group group = Group.find(connect(), id);
        handover.finish(group);
        Subscriber third = new Subscriber(group);
        assertError(Errors.GROUP_MAX_SIZE_REACHED, third.send(third.joinRequest()).errorCode());
    }
}
