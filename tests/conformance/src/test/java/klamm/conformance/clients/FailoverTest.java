package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.OwnClusterTest;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.DescribeQuorumResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.junit.jupiter.api.Test;

/** Kafka's VerifiableProducer and VerifiableConsumer, while each node in turn is killed, paused and restarted. */
class FailoverTest extends OwnClusterTest {
    private static final int PARTITIONS = 6;
    private static final String ACKNOWLEDGED = "producer_send_success";

    private record Position(int partition, long offset) {
    }

    private String topic;

    @Test
    void nothingAcknowledgedIsLost() throws Exception {
        topic = Topic.create(wire, Topic.spec(unique("topic"), PARTITIONS, "min.insync.replicas=2")
            .setReplicationFactor((short) 3)).name();
        String common = "--bootstrap-server " + cluster.bootstrap() + " --topic " + topic;
        try (var producer = new Verifiable("VerifiableProducer",
                    common + " --acks -1 --throughput 500 --repeating-keys 100");
                var consumer = new Verifiable("VerifiableConsumer",
                    common + " --group-id readers --reset-policy earliest --verbose")) {
            eventually(() -> assertFalse(consumer.events("record_data").isEmpty(), "nothing was read"));
            disturb(producer);
            producer.finish();
            Map<Position, String> acknowledged = values(producer.events(ACKNOWLEDGED));
            eventually(() -> assertEquals(List.of(), missing(acknowledged, values(consumer.events("record_data")))));
            // The consumer may have read a record that a later fault took away.
            assertEquals(List.of(), missing(acknowledged, stored()));
        }
    }

    private void disturb(Verifiable producer) throws Exception {
        for (int id : Cluster.NODES) {
            cluster.node(id).kill();
            awaitFailover(id, producer);
            cluster.node(id).start();
            awaitIsrs();
        }
        int controller = controller();
        cluster.node(controller).signal("STOP");
        awaitFailover(controller, producer);
        cluster.node(controller).signal("CONT");
        awaitIsrs();
        for (int id : Cluster.NODES) {
            cluster.node(id).restart();
            awaitIsrs();
            awaitWrites(producer);
        }
    }

    private int controller() {
        DescribeQuorumResponseData reply = connect().call(Cluster.quorumRequest("__cluster_metadata"));
        return only(only(reply.topics()).partitions()).leaderId();
    }

    private void awaitFailover(int lost, Verifiable producer) {
        awaitPartitions(lost % Cluster.NODES.size() + 1,
            partition -> partition.leaderId() != -1 && !partition.isrNodes().contains(lost));
        awaitWrites(producer);
    }

    private void awaitIsrs() {
        for (int id : Cluster.NODES) {
            awaitPartitions(id, partition -> partition.isrNodes().size() == Cluster.NODES.size());
        }
    }

    private void awaitPartitions(int witness, Predicate<MetadataResponsePartition> condition) {
        Connection connection = connect(cluster.node(witness).address());
        eventually(() -> {
            List<MetadataResponsePartition> partitions = Topic.metadata(connection, topic).partitions();
            assertEquals(PARTITIONS, partitions.stream().filter(condition).count(), partitions::toString);
        });
    }

    /** Waits for a further acknowledgement from every partition. */
    private static void awaitWrites(Verifiable producer) {
        int before = producer.events(ACKNOWLEDGED).size();
        eventually(() -> assertEquals(PARTITIONS, producer.events(ACKNOWLEDGED).stream().skip(before)
            .map(event -> event.get("partition")).distinct().count(), "partitions that take writes"));
    }

    private Map<Position, String> stored() {
        Map<Position, String> values = new HashMap<>();
        try (var consumer = Clients.consumer(address())) {
            List<TopicPartition> all = IntStream.range(0, PARTITIONS).mapToObj(at -> new TopicPartition(topic, at))
                .toList();
            consumer.assign(all);
            long count = consumer.endOffsets(all).values().stream().mapToLong(Long::longValue).sum();
            Clients.read(consumer, (int) count)
                .forEach(record -> values.put(new Position(record.partition(), record.offset()), record.value()));
        }
        return values;
    }

    private static Map<Position, String> values(List<JsonNode> events) {
        Map<Position, String> values = new HashMap<>();
        for (JsonNode event : events) {
            Position position = new Position(event.get("partition").asInt(), event.get("offset").asLong());
            String value = event.get("value").asText();
            assertEquals(value, values.computeIfAbsent(position, free -> value), () -> "two records at " + position);
        }
        return values;
    }

    private static List<Position> missing(Map<Position, String> expected, Map<Position, String> found) {
        return expected.keySet().stream().filter(at -> !expected.get(at).equals(found.get(at))).toList();
    }
}
