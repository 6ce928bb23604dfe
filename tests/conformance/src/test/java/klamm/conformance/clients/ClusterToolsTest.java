package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Placement;
import klamm.conformance.harness.Topic;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Kafka's tools for operating a cluster. */
@Tag("cluster")
@Execution(ExecutionMode.SAME_THREAD)
class ClusterToolsTest extends BrokerTest {
    private String run(Tool tool, String arguments) throws Exception {
        return tool.run("", List.of(("--bootstrap-server " + address() + " " + arguments).split(" ")));
    }

    @Test
    void reassignsAPartition(@TempDir Path directory) throws Exception {
        Topic topic = Topic.create(wire, Topic.placed(1, List.of(NODE)));
        topic.partition(0).append(Batch.of("a"));
        Path plan = Files.writeString(directory.resolve("plan.json"), """
            {"version": 1, "partitions": [{"topic": "%s", "partition": 0, "replicas": [2, 3]}]}
            """.formatted(topic.name()));
        // Other tests of this cluster move partitions too.
        assertContains(run(Tool.REASSIGN_PARTITIONS, "--execute --additional --reassignment-json-file " + plan),
            "Successfully started partition reassignment for " + topic.name() + "-0");
        new Placement(topic.partition(0)).await(2, Set.of(2, 3));
        eventually(() -> assertContains(run(Tool.REASSIGN_PARTITIONS, "--verify --reassignment-json-file " + plan),
            "Reassignment of partition " + topic.name() + "-0 is completed"));
        assertFalse(run(Tool.REASSIGN_PARTITIONS, "--list").contains(topic.name()));
    }

    @Test
    void electsThePreferredLeader() throws Exception {
        Topic topic = newTopic(1);
        Placement placement = new Placement(topic.partition(0));
        placement.moveTo(List.of(2, 3, 1));
        assertContains(run(Tool.LEADER_ELECTION, "--election-type preferred --partition 0 --topic " + topic.name()),
            "Successfully completed leader election (PREFERRED) for partitions " + topic.name() + "-0");
        placement.await(2, Set.of(1, 2, 3));
    }

    @Test
    void describesTheQuorum() throws Exception {
        String status = run(Tool.METADATA_QUORUM, "describe --status");
        Cluster.NODES.forEach(node -> assertContains(status, "{\"id\": " + node + ","));
        assertContains(status, "CurrentObservers: []");
        List<String> roles = run(Tool.METADATA_QUORUM, "describe --replication").lines().skip(1)
            .map(line -> line.strip().replaceAll(".* ", "")).toList();
        assertEquals(List.of("Leader", "Follower", "Follower"), roles);
    }

    @Test
    void describesAndUpgradesFeatures() throws Exception {
        assertContains(run(Tool.FEATURES, "describe"), "FinalizedVersionLevel: 4.4-IV2");
        assertContains(run(Tool.FEATURES, "upgrade --feature eligible.leader.replicas.version=1"),
            "eligible.leader.replicas.version was upgraded to 1");
    }
}
