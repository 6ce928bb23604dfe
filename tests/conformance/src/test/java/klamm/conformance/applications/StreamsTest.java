package klamm.conformance.applications;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import klamm.conformance.harness.Checks;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.OwnClusterTest;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.message.MetadataResponseData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Kafka Streams under exactly_once_v2, while input keeps coming and each node and the application are killed. */
class StreamsTest extends OwnClusterTest {
    private static final int MS_BETWEEN_SALES = 25;

    /** Kafka can take minutes over this. */
    @Test
    @Timeout(600)
    void everyPaidOrderIsCountedExactlyOnce(@TempDir Path state) throws Exception {
        for (String name : List.of(PaidOrders.ORDERS, PaidOrders.PAYMENTS, PaidOrders.COUNTS)) {
            Topic.create(wire, Topic.spec(name, 3, "min.insync.replicas=2").setReplicationFactor((short) 3));
        }
        ScheduledExecutorService sales = Executors.newSingleThreadScheduledExecutor();
        try (Shop shop = new Shop(address());
                Committed counts = new Committed(address(), PaidOrders.COUNTS);
                Program application =
                    new Program("streams", PaidOrders.class.getName(), cluster.bootstrap(), state.toString())) {
            Runnable awaitCounts = () -> awaitCounts(shop.paid(), counts, application);
            sales.scheduleWithFixedDelay(shop::sell, 0, MS_BETWEEN_SALES, TimeUnit.MILLISECONDS);
            disturb(application, awaitCounts);
            sales.shutdown();
            assertTrue(sales.awaitTermination(Checks.PATIENCE.toSeconds(), TimeUnit.SECONDS));
            var expected = shop.expectedCounts();
            awaitCounts.run();
            assertEquals(expected, counts.toTheEnd().stream()
                .collect(groupingBy(ConsumerRecord::key, TreeMap::new, mapping(ConsumerRecord::value, toList()))));
        } finally {
            sales.shutdownNow();
        }
    }

    private void disturb(Program application, Runnable awaitCounts) throws Exception {
        for (int id : Cluster.NODES) {
            awaitCounts.run();
            cluster.node(id).kill();
            if (id == 2) {
                application.kill();
                application.start();
            }
            awaitCounts.run();
            cluster.node(id).start();
            awaitWholeIsrs(id);
        }
    }

    private static void awaitCounts(int paid, Committed counts, Program application) {
        eventually(() -> {
            application.checkAlive();
            int counted = counts.soFar().size();
            assertTrue(counted >= Math.max(paid, 1), counted + " of " + paid + " orders were counted");
        });
    }

    /** Of all topics, the coordinators' and the application's own included. */
    private void awaitWholeIsrs(int restarted) {
        cluster.awaitWhole();
        Connection witness = connect(cluster.node(restarted).address());
        eventually(() -> witness.<MetadataResponseData>call(Topic.metadataRequest().setTopics(null)).topics()
            .forEach(topic -> topic.partitions().forEach(partition ->
                assertEquals(Cluster.NODES.size(), partition.isrNodes().size(), topic.name()))));
    }
}
