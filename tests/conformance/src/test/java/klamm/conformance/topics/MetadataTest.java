package klamm.conformance.topics;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Comparator;
import java.util.List;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeClusterResponseData.DescribeClusterBroker;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Metadata and DescribeCluster. */
class MetadataTest extends BrokerTest {
    /** Bit sets of AclOperation codes: all that apply, since there is no authorizer. */
    static final int TOPIC_OPERATIONS = 0b1101_1111_1000;
    private static final int CLUSTER_OPERATIONS = 0b1_1111_1010_0000;

    private MetadataResponseTopic ask(MetadataRequestData request, int version) {
        return only(wire.<MetadataResponseData>call(request, version).topics());
    }

    private static MetadataRequestData byId(Uuid id) {
        return new MetadataRequestData().setTopics(List.of(new MetadataRequestTopic().setName(null).setTopicId(id)));
    }

    @EveryVersion(ApiKeys.METADATA)
    void describesTheBrokerAndATopic(int version) {
        Topic topic = newTopic(3);
        MetadataResponseData reply = wire.call(
            Topic.metadataRequest(topic.name()).setAllowAutoTopicCreation(true), version);
        assertEquals(new MetadataResponseBroker().setNodeId(NODE).setHost(address().host()).setPort(address().port()),
            reply.brokers().find(NODE).duplicate());
        assertEquals(Cluster.NODES, reply.brokers().stream().map(MetadataResponseBroker::nodeId).sorted().toList());
        assertTrue((version >= 1 ? Cluster.NODES : List.of(-1)).contains(reply.controllerId()));
        assertEquals(version >= 2, reply.clusterId() != null);
        assertEquals(Integer.MIN_VALUE, reply.clusterAuthorizedOperations());
        assertError(Errors.NONE, reply.errorCode());
        MetadataResponseTopic described = only(reply.topics());
        described.partitions().sort(Comparator.comparing(MetadataResponsePartition::partitionIndex));
        assertEquals(new MetadataResponseTopic().setName(topic.name())
            .setTopicId(version >= 10 ? topic.id() : Uuid.ZERO_UUID)
            .setPartitions(map(List.of(0, 1, 2), index -> new MetadataResponsePartition().setPartitionIndex(index)
                .setLeaderId(NODE).setLeaderEpoch(version >= 7 ? 0 : -1)
                .setReplicaNodes(Cluster.NODES).setIsrNodes(Cluster.NODES))), described);
    }

    @EveryVersion(ApiKeys.METADATA)
    void anEmptyListMeansAllTopicsOnlyInVersionZero(int version) {
        Topic topic = newTopic(1);
        MetadataResponseData reply = wire.call(new MetadataRequestData(), version);
        assertEquals(version == 0, reply.topics().find(topic.name()) != null);
        assertEquals(version != 0, reply.topics().isEmpty());
    }

    @EveryVersion(value = ApiKeys.METADATA, from = 1)
    void aNullListMeansAllTopicsWithInternalOnesMarked(int version) {
        newGroup();
        Topic topic = newTopic(1);
        MetadataResponseData reply = wire.call(new MetadataRequestData().setTopics(null), version);
        assertFalse(reply.topics().find(topic.name()).isInternal());
        assertTrue(reply.topics().find("__consumer_offsets").isInternal());
        assertNull(reply.topics().find("__cluster_metadata"));
    }

    @EveryVersion(ApiKeys.METADATA)
    void autoCreationSaysUnknownAtFirst(int version) {
        String name = unique("auto");
        MetadataResponseTopic first = ask(Topic.metadataRequest(name).setAllowAutoTopicCreation(true), version);
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, first.errorCode());
        assertEquals(List.of(), first.partitions());
        assertEquals(1, Topic.find(wire, name).metadata().partitions().size());
    }

    @EveryVersion(value = ApiKeys.METADATA, from = 4)
    void createsNothingWhenTheRequestForbidsIt(int version) {
        String name = unique("absent");
        assertEquals(new MetadataResponseTopic().setName(name).setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code()),
            ask(Topic.metadataRequest(name), version));
        assertEquals(2, Topic.create(wire, Topic.spec(name, 2)).metadata().partitions().size());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void refusesABadName(boolean autoCreate) {
        for (String name : List.of("has space", ".", "..", "a/b", "x".repeat(250))) {
            MetadataResponseTopic topic = ask(Topic.metadataRequest(name).setAllowAutoTopicCreation(autoCreate), 12);
            assertEquals(name, topic.name());
            assertError(Errors.INVALID_TOPIC_EXCEPTION, topic.errorCode());
        }
    }

    @Test
    void answersOnceForATopicNamedTwiceAndSeparatelyForAnUnknownOne() {
        String known = newTopic(1).name();
        String unknown = unique("absent");
        MetadataResponseData reply = wire.call(Topic.metadataRequest(known, unknown, known));
        assertEquals(2, reply.topics().size());
        assertError(Errors.NONE, reply.topics().find(known).errorCode());
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, reply.topics().find(unknown).errorCode());
    }

    @EveryVersion(value = ApiKeys.METADATA, from = 12)
    void findsATopicById(int version) {
        Topic topic = newTopic(1);
        assertEquals(topic.metadata(), ask(byId(topic.id()), version));
        Uuid unknown = Uuid.randomUuid();
        assertEquals(new MetadataResponseTopic().setName(null).setTopicId(unknown)
            .setErrorCode(Errors.UNKNOWN_TOPIC_ID.code()), ask(byId(unknown), version));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 11})
    void refusesTopicIdsBeforeVersionTwelve(int version) {
        assertError(Errors.INVALID_REQUEST, ask(byId(newTopic(1).id()), version).errorCode());
    }

    @EveryVersion(value = ApiKeys.METADATA, from = 8)
    void listsAuthorizedOperationsWhenAsked(int version) {
        MetadataResponseData reply = wire.call(Topic.metadataRequest(newTopic(1).name())
            .setIncludeTopicAuthorizedOperations(true).setIncludeClusterAuthorizedOperations(version <= 10), version);
        assertEquals(TOPIC_OPERATIONS, only(reply.topics()).topicAuthorizedOperations());
        assertEquals(version <= 10 ? CLUSTER_OPERATIONS : Integer.MIN_VALUE, reply.clusterAuthorizedOperations());
    }

    /** The brokers come in any order, and any of them may be named as the controller. */
    private static void assertDescribes(DescribeClusterResponseData expected, DescribeClusterResponseData reply) {
        assertTrue(Cluster.NODES.contains(reply.controllerId()), reply::toString);
        reply.brokers().sort(Comparator.comparing(DescribeClusterBroker::brokerId));
        assertEquals(expected.setControllerId(reply.controllerId()), reply);
    }

    @EveryVersion(ApiKeys.DESCRIBE_CLUSTER)
    void describeClusterAgreesWithMetadata(int version) {
        String clusterId = wire.<MetadataResponseData>call(Topic.metadataRequest()).clusterId();
        assertEquals(clusterId, Uuid.fromString(clusterId).toString());
        DescribeClusterResponseData expected = new DescribeClusterResponseData().setClusterId(clusterId);
        Cluster.brokers(wire).forEach((node, address) -> expected.brokers().add(
            new DescribeClusterBroker().setBrokerId(node).setHost(address.host()).setPort(address.port())));
        DescribeClusterRequestData request = new DescribeClusterRequestData().setIncludeFencedBrokers(version >= 2);
        assertDescribes(expected, wire.call(request, version));
        assertDescribes(expected.setClusterAuthorizedOperations(CLUSTER_OPERATIONS),
            wire.call(request.setIncludeClusterAuthorizedOperations(true), version));
    }

    @ParameterizedTest
    @CsvSource({"2, MISMATCHED_ENDPOINT_TYPE", "0, UNSUPPORTED_ENDPOINT_TYPE", "9, UNSUPPORTED_ENDPOINT_TYPE"})
    void describeClusterServesOnlyBrokerEndpoints(byte endpointType, Errors expected) {
        DescribeClusterResponseData reply = wire.call(new DescribeClusterRequestData().setEndpointType(endpointType));
        assertError(expected, reply.errorCode());
    }
}
