package klamm.conformance.topics;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponsePartition;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponseTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** DescribeTopicPartitions and its paging. */
class DescribeTopicPartitionsTest extends BrokerTest {
    private static DescribeTopicPartitionsRequestData request(String... names) {
        return new DescribeTopicPartitionsRequestData().setTopics(
            map(List.of(names), name -> new DescribeTopicPartitionsRequestData.TopicRequest().setName(name)));
    }

    private static DescribeTopicPartitionsRequestData.Cursor cursor(String topic, int partition) {
        return new DescribeTopicPartitionsRequestData.Cursor().setTopicName(topic).setPartitionIndex(partition);
    }

    @EveryVersion(ApiKeys.DESCRIBE_TOPIC_PARTITIONS)
    void describesATopic(int version) {
        Topic topic = newTopic(2);
        DescribeTopicPartitionsResponseData reply = wire.call(request(topic.name()), version);
        assertNull(reply.nextCursor());
        assertEquals(new DescribeTopicPartitionsResponseTopic().setName(topic.name()).setTopicId(topic.id())
            .setTopicAuthorizedOperations(MetadataTest.TOPIC_OPERATIONS)
            .setPartitions(map(List.of(0, 1), index -> new DescribeTopicPartitionsResponsePartition()
                .setPartitionIndex(index).setLeaderId(NODE).setLeaderEpoch(0)
                .setReplicaNodes(Cluster.NODES).setIsrNodes(Cluster.NODES)
                .setEligibleLeaderReplicas(List.of()).setLastKnownElr(List.of()))), only(reply.topics()));
    }

    @ParameterizedTest
    @CsvSource({"2, a0 a1|a2 b0|b1", "3, a0 a1 a2|b0 b1", "4, a0 a1 a2 b0|b1", "5, a0 a1 a2 b0 b1"})
    void pagesThroughTopicsInNameOrder(int limit, String expected) {
        String prefix = unique("paged");
        Topic.create(wire, Topic.spec(prefix + "b", 2));
        Topic.create(wire, Topic.spec(prefix + "a", 3));
        DescribeTopicPartitionsRequestData request = request(prefix + "b", prefix + "a")
            .setResponsePartitionLimit(limit);
        List<String> pages = new ArrayList<>();
        do {
            DescribeTopicPartitionsResponseData reply = wire.call(request);
            pages.add(reply.topics().stream().flatMap(topic -> topic.partitions().stream()
                    .map(partition -> topic.name().substring(prefix.length()) + partition.partitionIndex()))
                .collect(Collectors.joining(" ")));
            var next = reply.nextCursor();
            request.setCursor(next == null ? null : cursor(next.topicName(), next.partitionIndex()));
        } while (request.cursor() != null && pages.size() < 10);
        assertEquals(expected, String.join("|", pages));
    }

    @Test
    void noNamesMeansAllTopicsFromTheCursorOn() {
        Topic topic = newTopic(3);
        DescribeTopicPartitionsResponseData reply = wire.call(
            request().setCursor(cursor(topic.name(), 1)).setResponsePartitionLimit(1));
        assertEquals(topic.name(), only(reply.topics()).name());
        assertEquals(1, only(only(reply.topics()).partitions()).partitionIndex());
        assertEquals(2, reply.nextCursor().partitionIndex());
    }

    @ParameterizedTest
    @CsvSource({"never-created, UNKNOWN_TOPIC_OR_PARTITION", "bad name, INVALID_TOPIC_EXCEPTION"})
    void reportsATopicThatItCannotDescribe(String name, Errors expected) {
        DescribeTopicPartitionsResponseData reply = wire.call(request(name));
        assertEquals(name, only(reply.topics()).name());
        assertError(expected, only(reply.topics()).errorCode());
    }

    @Test
    void refusesACursorOutsideTheRequest() {
        String name = newTopic(1).name();
        for (var cursor : List.of(cursor("another", 0), cursor(name, -1))) {
            DescribeTopicPartitionsResponseData reply = wire.call(request(name).setCursor(cursor));
            assertError(Errors.INVALID_REQUEST, only(reply.topics()).errorCode());
        }
    }
}
