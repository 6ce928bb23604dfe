package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.DescribeClusterResult;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.LogDirDescription;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.SecurityDisabledException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The Java admin client. */
class AdminTest extends BrokerTest {
    private Admin admin;

    @BeforeEach
    void openAdmin() {
        admin = Clients.admin(address());
    }

    @AfterEach
    void closeAdmin() {
        admin.close();
    }

    @Test
    void describesTheCluster() throws Exception {
        DescribeClusterResult cluster = admin.describeCluster();
        assertEquals(Cluster.NODES, cluster.nodes().get().stream().map(Node::id).sorted().toList());
        assertTrue(cluster.nodes().get().contains(new Node(NODE, address().host(), address().port())));
        assertTrue(Cluster.NODES.contains(cluster.controller().get().id()));
        assertTrue(admin.describeFeatures().featureMetadata().get().finalizedFeatures()
            .containsKey("metadata.version"));
        assertInstanceOf(SecurityDisabledException.class,
            assertThrows(ExecutionException.class, admin.describeAcls(AclBindingFilter.ANY).values()::get).getCause());
    }

    @Test
    void managesATopicFromCreationToDeletion() throws Exception {
        String name = unique("admin");
        Uuid id = admin.createTopics(List.of(new NewTopic(name, Optional.empty(), Optional.empty()))).topicId(name)
            .get();
        admin.createPartitions(Map.of(name, NewPartitions.increaseTo(5))).all().get();
        for (int node : Cluster.NODES) {
            Topic topic = new Topic(connect(node), name, id);
            eventually(() -> assertEquals(5, topic.metadata().partitions().size()));
        }
        assertTrue(admin.listTopics().names().get().contains(name));
        var paged = new DescribeTopicsOptions().partitionSizeLimitPerResponse(2);
        TopicDescription described = admin.describeTopics(List.of(name), paged).allTopicNames().get().get(name);
        assertEquals(List.of(0, 1, 2, 3, 4), map(described.partitions(), TopicPartitionInfo::partition));
        assertEquals(name,
            admin.describeTopics(TopicCollection.ofTopicIds(List.of(id))).allTopicIds().get().get(id).name());
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, name);
        var change = new AlterConfigOp(new ConfigEntry("retention.ms", "-1"), OpType.SET);
        admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
        eventually(() -> assertEquals(ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG,
            admin.describeConfigs(List.of(resource)).all().get().get(resource).get("retention.ms").source()));
        admin.deleteTopics(TopicCollection.ofTopicIds(List.of(id))).all().get();
        eventually(() -> assertFalse(admin.listTopics().names().get().contains(name)));
    }

    @Test
    void readsEveryBrokerSetting() throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.BROKER, String.valueOf(NODE));
        Config config = admin.describeConfigs(List.of(resource), new DescribeConfigsOptions().includeSynonyms(true))
            .all().get().get(resource);
        assertEquals("1", config.get("num.partitions").value());
        assertEquals(String.valueOf(NODE), config.get("node.id").value());
        config.entries().forEach(entry -> assertNotEquals(ConfigEntry.ConfigSource.UNKNOWN, entry.source()));
    }

    @Test
    void measuresAndTrimsAPartition() throws Exception {
        Partition partition = newPartition();
        Batch batch = Batch.at(Batch.TIME, Batch.TIME + 9, Batch.TIME + 1);
        partition.append(batch);
        TopicPartition name = Clients.name(partition);
        LogDirDescription dir = only(admin.describeLogDirs(List.of(NODE)).allDescriptions().get().get(NODE).values());
        assertEquals(batch.bytes().length, dir.replicaInfos().get(name).size());
        assertEquals(1,
            admin.listOffsets(Map.of(name, OffsetSpec.maxTimestamp())).partitionResult(name).get().offset());
        admin.deleteRecords(Map.of(name, RecordsToDelete.beforeOffset(2))).all().get();
        assertEquals(2, admin.listOffsets(Map.of(name, OffsetSpec.earliest())).partitionResult(name).get().offset());
    }

    @Test
    void managesAGroupFromItsMembersToItsDeletion() throws Exception {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        TopicPartition name = Clients.name(partition);
        String id = newGroup().id();
        try (var consumer = Clients.consumer(address(), "group.id=" + id, "group.instance.id=one")) {
            consumer.subscribe(List.of(name.topic()));
            Clients.read(consumer, 1);
        }
        ConsumerGroupDescription described = admin.describeConsumerGroups(List.of(id)).all().get().get(id);
        assertEquals(GroupState.STABLE, described.groupState());
        assertEquals(Set.of(name), only(described.members()).assignment().topicPartitions());
        assertTrue(map(admin.listGroups().all().get(), GroupListing::groupId).contains(id));
        admin.removeMembersFromConsumerGroup(id, new RemoveMembersFromConsumerGroupOptions()).all().get();
        var offsets = Map.of(name, new OffsetAndMetadata(1, "reset"));
        admin.alterConsumerGroupOffsets(id, offsets).all().get();
        assertEquals(offsets, admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get());
        admin.deleteConsumerGroupOffsets(id, Set.of(name)).all().get();
        assertEquals(Map.of(), admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get());
        admin.deleteConsumerGroups(List.of(id)).all().get();
        assertFalse(map(admin.listGroups().all().get(), GroupListing::groupId).contains(id));
    }
}
