package klamm.conformance.topics;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsAssignment;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** CreatePartitions. */
class CreatePartitionsTest extends BrokerTest {
    private static CreatePartitionsRequestData request(Topic topic, int count, List<List<Integer>> replicas) {
        CreatePartitionsRequestData request = new CreatePartitionsRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
        request.topics().add(new CreatePartitionsTopic().setName(topic.name()).setCount(count).setAssignments(
            replicas == null ? null : map(replicas, ids -> new CreatePartitionsAssignment().setBrokerIds(ids))));
        return request;
    }

    private short errorOf(CreatePartitionsRequestData request) {
        return only(wire.<CreatePartitionsResponseData>call(request).results()).errorCode();
    }

    @EveryVersion(ApiKeys.CREATE_PARTITIONS)
    void addsPartitionsAndKeepsTheOldOnes(int version) {
        Topic topic = newTopic(1);
        topic.partition(0).append(Batch.of("old"));
        CreatePartitionsResponseData reply = wire.call(request(topic, 3, null), version);
        assertEquals(new CreatePartitionsTopicResult().setName(topic.name()), only(reply.results()));
        eventually(() -> assertEquals(3, topic.metadata().partitions().size()));
        assertEquals(0, atLeader(topic.partition(2)).append(Batch.of("new")));
        assertEquals(List.of("old"), topic.partition(0).fetch(0).values());
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 1, 0, -1})
    void refusesACountThatDoesNotGrow(int count) {
        assertError(Errors.INVALID_PARTITIONS, errorOf(request(newTopic(2), count, null)));
    }

    @Test
    void refusesAnUnknownTopic() {
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, errorOf(request(Topic.unknown(wire), 2, null)));
    }

    @Test
    void refusesATopicNamedTwice() {
        Topic topic = newTopic(1);
        CreatePartitionsRequestData request = request(topic, 2, null);
        request.topics().add(new CreatePartitionsTopic().setName(topic.name()).setCount(3).setAssignments(null));
        assertError(Errors.INVALID_REQUEST, errorOf(request));
    }

    @Test
    void validateOnlyAddsNothing() {
        Topic topic = newTopic(1);
        assertError(Errors.NONE, errorOf(request(topic, 5, null).setValidateOnly(true)));
        assertError(Errors.NONE, errorOf(request(topic, 2, null)));
    }

    @Test
    void checksAManualAssignment() {
        Topic topic = newTopic(1);
        assertError(Errors.INVALID_REPLICA_ASSIGNMENT, errorOf(request(topic, 3, List.of(Cluster.NODES))));
        assertError(Errors.INVALID_REPLICA_ASSIGNMENT, errorOf(request(topic, 2, List.of(List.of(99)))));
        assertError(Errors.INVALID_REPLICA_ASSIGNMENT, errorOf(request(topic, 2, List.of(List.of(NODE, NODE)))));
        assertError(Errors.NONE, errorOf(request(topic, 2, List.of(Cluster.NODES))));
    }
}
