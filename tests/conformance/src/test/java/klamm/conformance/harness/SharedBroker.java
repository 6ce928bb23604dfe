package klamm.conformance.harness;

/** The first node of those that serve most tests: started on first use, or named by the property broker.address. */
final class SharedBroker {
    static final Address ADDRESS = find();

    private SharedBroker() {
    }

    private static Address find() {
        String given = System.getProperty("broker.address");
        if (given != null) {
            return Address.parse(given);
        }
        try {
            return Cluster.start("shared", Cluster.NODES.size(),
                "auto.leader.rebalance.enable=false",
                // No node is ever stopped, and an election on a busy machine would fail the changes in flight.
                "controller.quorum.fetch.timeout.ms=20000",
                "group.consumer.assignment.interval.ms=0",
                "group.consumer.heartbeat.interval.ms=100",
                "group.consumer.migration.policy=disabled",
                "group.consumer.min.heartbeat.interval.ms=100",
                "group.initial.rebalance.delay.ms=0",
                "group.min.session.timeout.ms=100",
                "log.cleaner.backoff.ms=100",
                "log.cleaner.dedupe.buffer.size=4194304",
                "log.retention.check.interval.ms=200",
                "transaction.abort.timed.out.transaction.cleanup.interval.ms=100",
                "transaction.state.log.num.partitions=3",
                "offsets.topic.num.partitions=3").node(BrokerProcess.NODE_ID).address();
        } catch (Exception e) {
            throw new IllegalStateException("the shared broker did not start", e);
        }
    }
}
