package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;

import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Subscriber;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** The broker, and not the member, sets the session under the consumer protocol. */
class ConsumerSessionTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("consumer-session", "offsets.topic.num.partitions=1",
            "group.consumer.min.heartbeat.interval.ms=100", "group.consumer.heartbeat.interval.ms=100",
            "group.consumer.min.session.timeout.ms=300", "group.consumer.session.timeout.ms=300");
    }

    @Test
    void aSilentMemberIsRemoved() {
        Group group = newGroup();
        Subscriber member = new Subscriber(group).join(newTopic(1));
        eventually(() -> assertEquals("Empty", group.describeConsumers().groupState()));
        assertError(Errors.UNKNOWN_MEMBER_ID, member.heartbeat().errorCode());
    }
}
