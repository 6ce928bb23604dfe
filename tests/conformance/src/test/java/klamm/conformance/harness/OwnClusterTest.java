package klamm.conformance.harness;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

/** For tests that stop nodes. They run one at a time, on three processes for their class, and leave all running. */
@Tag("cluster")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class OwnClusterTest extends BrokerTest {
    protected Cluster cluster;

    @Override
    protected final Address address() {
        return cluster.node(NODE).address();
    }

    @BeforeAll
    protected final void startCluster() throws Exception {
        // Kafka waits out the session of every killed node, which is nine seconds by default.
        int sessionMs = Flavor.current() == Flavor.KAFKA ? 4000 : 9000;
        cluster = Cluster.start(getClass().getSimpleName(), Cluster.NODES.size(),
            "broker.session.timeout.ms=" + sessionMs,
            "broker.heartbeat.interval.ms=500", "auto.leader.rebalance.enable=false",
            "group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=3",
            "group.consumer.assignment.interval.ms=0",
            "transaction.state.log.num.partitions=3",
            "transaction.abort.timed.out.transaction.cleanup.interval.ms=500");
    }

    @AfterAll
    protected final void discardCluster() {
        if (cluster != null) {
            cluster.close();
        }
    }
}
