package klamm.conformance.configs;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsSynonym;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Settings of the broker: given at start, changed while it runs, and inherited by topics. */
class BrokerSettingsTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("settings", "auto.create.topics.enable=false", "delete.topic.enable=false",
            "num.partitions=3", "log.retention.hours=48", "socket.request.max.bytes=100000", "group.max.size=1",
            "max.request.partition.size.limit=2", "broker.rack=east", "offsets.retention.check.interval.ms=200",
            "producer.id.expiration.ms=1000", "producer.id.expiration.check.interval.ms=200");
    }

    private Settings cluster() {
        return new Settings(wire, ConfigResource.Type.BROKER, "");
    }

    private Settings node() {
        return new Settings(wire, ConfigResource.Type.BROKER, String.valueOf(NODE));
    }

    @Test
    void topicsInheritStaticSettings() {
        Topic topic = newTopic(-1);
        assertEquals(3, topic.metadata().partitions().size());
        DescribeConfigsResourceResult retention = topic.settings().get("retention.ms");
        assertEquals(String.valueOf(Duration.ofHours(48).toMillis()), retention.value());
    }

    @Test
    void aTopicOverridesTheNodeAndTheNodeTheCluster() {
        Partition partition = newPartition();
        Settings topic = partition.topic().settings();
        cluster().set("message.max.bytes", "3000");
        topic.await("max.message.bytes", "3000", Settings.CLUSTER);
        node().set("message.max.bytes", "2000");
        topic.await("max.message.bytes", "2000", Settings.BROKER);
        eventually(() -> assertError(Errors.MESSAGE_TOO_LARGE, partition.produce(Batch.sized(2500)).errorCode()));
        topic.set("max.message.bytes", "4000");
        eventually(() -> assertError(Errors.NONE, partition.produce(Batch.sized(2500)).errorCode()));
        assertEquals(List.of(Settings.TOPIC, Settings.BROKER, Settings.CLUSTER, Settings.DEFAULT),
            map(topic.get("max.message.bytes").synonyms(), DescribeConfigsSynonym::source));
        assertError(Errors.NONE, node().alter(OpType.DELETE, "message.max.bytes", null));
        node().await("message.max.bytes", "3000", Settings.CLUSTER);
        assertError(Errors.NONE, cluster().alter(OpType.DELETE, "message.max.bytes", null));
        node().await("message.max.bytes", "1048588", Settings.DEFAULT);
    }

    @ParameterizedTest
    @CsvSource({"node.id, 5", "log.dirs, elsewhere", "message.max.bytes, huge"})
    void refusesAChangeThatItCannotMakeWhileRunning(String key, String value) {
        assertError(Errors.INVALID_REQUEST, node().alter(OpType.SET, key, value));
        assertError(Errors.INVALID_REQUEST, cluster().alter(OpType.SET, key, value));
    }

    @Test
    void autoCreationCanBeTurnedOff() {
        String name = unique("absent");
        MetadataResponseData reply = wire.call(Topic.metadataRequest(name).setAllowAutoTopicCreation(true));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, only(reply.topics()).errorCode());
        newTopic(1);
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, Topic.metadata(wire, name).errorCode());
    }

    @ParameterizedTest
    @CsvSource({"2, INVALID_REQUEST", "3, TOPIC_DELETION_DISABLED"})
    void deletionCanBeTurnedOff(int version, Errors expected) {
        DeleteTopicsResponseData reply = wire.call(new DeleteTopicsRequestData().setTimeoutMs(Topic.TIMEOUT_MS)
            .setTopicNames(List.of(newTopic(1).name())), version);
        assertError(expected, only(reply.responses()).errorCode());
    }

    @Test
    void metadataShowsTheRack() {
        assertEquals("east", only(wire.<MetadataResponseData>call(Topic.metadataRequest()).brokers()).rack());
    }

    @Test
    void theBrokerCapsAPageOfPartitions() {
        DescribeTopicPartitionsResponseData reply = wire.call(new DescribeTopicPartitionsRequestData().setTopics(
            List.of(new DescribeTopicPartitionsRequestData.TopicRequest().setName(newTopic(3).name()))));
        assertEquals(2, only(reply.topics()).partitions().size());
        assertEquals(2, reply.nextCursor().partitionIndex());
    }

    @Test
    void aFrameOverTheLimitClosesTheConnection() {
        wire.write(ByteBuffer.allocate(Integer.BYTES).putInt(100_001).array());
        wire.assertClosed();
    }

    @Test
    void groupsKeepKafkasDefaultsAndTheGivenSize() {
        Group group = newGroup();
        Topic offsets = Topic.find(wire, "__consumer_offsets");
        assertEquals(50, offsets.metadata().partitions().size());
        assertEquals("compact", offsets.settings().get("cleanup.policy").value());
        Member hasty = newMember(group);
        hasty.joinRequest().setSessionTimeoutMs(5999);
        assertError(Errors.INVALID_SESSION_TIMEOUT, hasty.joinOnce(9).errorCode());
        long start = System.nanoTime();
        Member.stabilize(group, newMember(group));
        assertTrue(Duration.ofNanos(System.nanoTime() - start).toMillis() > 2900, "no initial delay of 3 s");
        assertError(Errors.GROUP_MAX_SIZE_REACHED, newMember(group).joinOnce(3).errorCode());
    }

    @Test
    void aCommitThatNamesItsRetentionExpiresAndMinusOneMeansTheDefault() {
        Topic topic = newTopic(2);
        Group group = newGroup();
        assertError(Errors.NONE, group.commit(group.commitRequest(topic.partition(0), 1, -1, ""), 4));
        assertError(Errors.NONE,
            group.commit(group.commitRequest(topic.partition(1), 2, -1, "").setRetentionTimeMs(1), 4));
        eventually(() -> assertEquals(Committed.NOTHING, group.committed(topic.partition(1))));
        assertEquals(1, group.committed(topic.partition(0)).offset());
    }

    @Test
    void anIdleProducerIsForgotten() {
        Partition partition = newPartition();
        partition.append(Batch.of("a").producer(7, 0, 0));
        eventually(() -> assertError(Errors.NONE, partition.produce(Batch.of("b").producer(7, 0, 50)).errorCode()));
    }
}
