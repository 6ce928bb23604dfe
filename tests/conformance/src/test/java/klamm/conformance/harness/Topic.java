package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableReplicaAssignment;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.Errors;

/** A topic, as seen through one connection. */
public record Topic(Connection wire, String name, Uuid id) {
    public static final int TIMEOUT_MS = (int) Checks.PATIENCE.toMillis();

    public static CreatableTopic spec(String name, int partitions, String... settings) {
        CreatableTopic topic = new CreatableTopic().setName(name).setNumPartitions(partitions)
            .setReplicationFactor((short) 1);
        for (String setting : settings) {
            String[] parts = setting.split("=", 2);
            topic.configs().add(new CreatableTopicConfig().setName(parts[0]).setValue(parts[1]));
        }
        return topic;
    }

    /** A topic with an unused name, each of whose partitions has these replicas. */
    public static CreatableTopic placed(int partitions, List<Integer> replicas, String... settings) {
        CreatableTopic topic = spec(unique("topic"), -1, settings).setReplicationFactor((short) -1);
        IntStream.range(0, partitions).forEach(index -> topic.assignments()
            .add(new CreatableReplicaAssignment().setPartitionIndex(index).setBrokerIds(replicas)));
        return topic;
    }

    public static CreateTopicsRequestData createRequest(CreatableTopic... topics) {
        CreateTopicsRequestData request = new CreateTopicsRequestData().setTimeoutMs(TIMEOUT_MS);
        request.topics().addAll(List.of(topics));
        return request;
    }

    /** Asks for these topics, without creating them. */
    public static MetadataRequestData metadataRequest(String... names) {
        return new MetadataRequestData().setAllowAutoTopicCreation(false)
            .setTopics(map(List.of(names), name -> new MetadataRequestTopic().setName(name)));
    }

    /** A name and an id that no topic has. */
    public static Topic unknown(Connection wire) {
        return new Topic(wire, unique("unknown"), Uuid.randomUuid());
    }

    public static Topic create(Connection wire, int partitions, String... settings) {
        return create(wire, placed(partitions, Cluster.NODES, settings));
    }

    public static Topic create(Connection wire, CreatableTopic spec) {
        CreateTopicsResponseData reply = wire.call(createRequest(spec));
        assertError(Errors.NONE, only(reply.topics()).errorCode());
        return find(wire, spec.name());
    }

    /** Waits until every node knows the topic and all its partitions are served. */
    public static Topic find(Connection wire, String name) {
        eventually(() -> assertError(Errors.NONE, metadata(wire, name).errorCode()));
        MetadataResponseTopic found = metadata(wire, name);
        Topic topic = new Topic(wire, name, found.topicId());
        Cluster.brokers(wire).forEach((node, address) -> {
            try (Connection there = new Connection(address)) {
                eventually(() -> assertEquals(topic.id(), metadata(there, name).topicId()));
                found.partitions().stream().filter(partition -> partition.leaderId() == node)
                    .forEach(partition -> topic.on(there).partition(partition.partitionIndex()).awaitLeader());
            }
        });
        return topic;
    }

    public static MetadataResponseTopic metadata(Connection wire, String name) {
        MetadataResponseData reply = wire.call(metadataRequest(name));
        return only(reply.topics());
    }

    public MetadataResponseTopic metadata() {
        return metadata(wire, name);
    }

    public Partition partition(int index) {
        return new Partition(this, index);
    }

    public Topic on(Connection other) {
        return new Topic(other, name, id);
    }

    public Settings settings() {
        return new Settings(wire, ConfigResource.Type.TOPIC, name);
    }

    public void delete() {
        DeleteTopicsResponseData reply = wire.call(new DeleteTopicsRequestData().setTimeoutMs(TIMEOUT_MS)
            .setTopics(List.of(new DeleteTopicState().setName(name))));
        assertError(Errors.NONE, only(reply.responses()).errorCode());
        eventually(() -> assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, metadata().errorCode()));
    }
}
