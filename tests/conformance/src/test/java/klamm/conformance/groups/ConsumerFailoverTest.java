package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.unique;

import klamm.conformance.harness.Group;
import klamm.conformance.harness.OwnClusterTest;
import klamm.conformance.harness.Topic;
import org.junit.jupiter.api.Test;

/** A group under the consumer protocol whose coordinator is killed. */
class ConsumerFailoverTest extends OwnClusterTest {
    private static final int LOST = 3;

    @Test
    void aRebalanceGoesOnUnderTheNextCoordinator() throws Exception {
        String id = askUntil(() -> unique("group"), each -> Group.coordinator(wire, each) == LOST);
        Topic topic = newTopic(2);
        Topic.find(connect(LOST), topic.name());
        Handover handover = new Handover(findGroup(id), topic);
        cluster.node(LOST).kill();
        askUntil(() -> Group.coordinator(wire, id), node -> node != LOST && node != -1);
        handover.finish(findGroup(id));
        cluster.node(LOST).start();
    }
}
