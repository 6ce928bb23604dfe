package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.ALTER;
import static org.apache.kafka.common.acl.AclOperation.ALTER_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.CLUSTER_ACTION;
import static org.apache.kafka.common.acl.AclOperation.CREATE;
import static org.apache.kafka.common.acl.AclOperation.DELETE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.apache.kafka.common.protocol.Errors.TOPIC_AUTHORIZATION_FAILED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Requests about topics and their records. */
class TopicRightsTest extends GuardedTest {
    private static final int FIRST_BY_ID = 13;

    private static DeleteTopicsRequestData deletion(String name, Uuid id) {
        return new DeleteTopicsRequestData().setTimeoutMs(Topic.TIMEOUT_MS)
            .setTopics(List.of(new DeleteTopicsRequestData.DeleteTopicState().setName(name).setTopicId(id)));
    }

    @EveryVersion(ApiKeys.PRODUCE)
    void aWriteReachesOnlyTheTopicsThatItMay(int version) {
        Partition open = newPartition();
        Partition closed = newPartition();
        allow(WRITE, on(open.topic()));
        allow(READ, on(closed.topic()));
        ProduceRequestData request = open.produceRequest(Batch.of("a").records());
        request.topicData().add(only(closed.produceRequest(Batch.of("b").records()).topicData()).duplicate());
        assertErrors(user.call(request, version), TOPIC_AUTHORIZATION_FAILED);
        assertEquals(List.of(1L, 0L), List.of(open.endOffset(), closed.endOffset()));
        assertError(version < FIRST_BY_ID ? TOPIC_AUTHORIZATION_FAILED : Errors.UNKNOWN_TOPIC_ID,
            Topic.unknown(user).partition(0).produce(Batch.of("a"), version).errorCode());
    }

    @Test
    void aRefusedWriteWithoutAcksClosesTheConnection() {
        Partition partition = newPartition();
        user.sendOneWay(partition.produceRequest(Batch.of("a").records()).setAcks((short) 0), 12);
        user.assertClosed();
        assertEquals(0, partition.endOffset());
    }

    @EveryVersion(ApiKeys.FETCH)
    void aFetchGivesOnlyTheTopicsThatItMay(int version) {
        Partition open = newPartition();
        Partition closed = newPartition();
        open.append(Batch.of("a"));
        closed.append(Batch.of("b"));
        allow(READ, on(open.topic()));
        allow(WRITE, on(closed.topic()));
        FetchResponseData reply = new Fetch().version(version).from(closed, 0).from(open, 0).reply(user);
        assertErrors(reply, TOPIC_AUTHORIZATION_FAILED);
        for (Fetched fetched : Fetched.in(reply)) {
            if (fetched.errorCode() == NONE.code()) {
                assertEquals(List.of("a"), fetched.values());
            } else {
                assertEquals(List.of(0L, -1L), List.of((long) fetched.sizeInBytes(), fetched.data().highWatermark()));
            }
        }
    }

    @Test
    void aSessionLosesATopicWithTheRight() {
        Partition partition = newPartition();
        AclBinding right = allow(READ, on(partition.topic()));
        int session = new Fetch().session(0, 0).from(partition, 0).reply(user).sessionId();
        revoke(right);
        partition.append(Batch.of("a"));
        assertErrors(new Fetch().session(session, 1).reply(user), TOPIC_AUTHORIZATION_FAILED);
        create(right);
        assertEquals(List.of("a"), only(new Fetch().session(session, 2).call(user)).values());
    }

    @Test
    void aReaderCannotFetchAsAFollower() {
        Topic topic = newTopic(1);
        allow(READ, on(topic));
        FetchRequestData request = new FetchRequestData()
            .setReplicaState(new FetchRequestData.ReplicaState().setReplicaId(2).setReplicaEpoch(1));
        request.topics().add(new FetchRequestData.FetchTopic().setTopicId(topic.id())
            .setPartitions(List.of(new FetchRequestData.FetchPartition())));
        assertErrors(user.call(request), TOPIC_AUTHORIZATION_FAILED);
    }

    @Test
    void offsetsNeedDescribeAndDeletingRecordsNeedsDelete() {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        Partition asked = asUser(partition);
        assertError(TOPIC_AUTHORIZATION_FAILED, asked.listOffsets(Partition.LATEST).errorCode());
        assertError(TOPIC_AUTHORIZATION_FAILED, asked.endOfEpoch(0, -1, 4).errorCode());
        AclBinding nodes = allow(CLUSTER_ACTION, CLUSTER);
        assertError(NONE, asked.endOfEpoch(0, -1, 4).errorCode());
        revoke(nodes);
        allow(WRITE, on(partition.topic()));
        assertEquals(List.of(1L, 1L), List.of(asked.endOffset(), asked.endOfEpoch(0, -1, 4).endOffset()));
        assertError(TOPIC_AUTHORIZATION_FAILED, asked.deleteBefore(1).errorCode());
        assertEquals(0, partition.startOffset());
        allow(DELETE, on(partition.topic()));
        assertEquals(1, asked.deleteBefore(1).lowWatermark());
    }

    @EveryVersion(ApiKeys.METADATA)
    void metadataTellsNothingOfAHiddenTopic(int version) {
        Topic open = newTopic(1);
        Topic hidden = newTopic(1);
        allow(DESCRIBE, on(open));
        MetadataResponseData all = user.call(new MetadataRequestData().setTopics(version == 0 ? List.of() : null),
            version);
        assertEquals(open.name(), only(all.topics()).name());
        for (String asked : List.of(hidden.name(), unique("unknown"), "bad name")) {
            MetadataResponseData reply =
                user.call(Topic.metadataRequest(asked).setAllowAutoTopicCreation(true), version);
            assertEquals(new MetadataResponseData.MetadataResponseTopic().setName(asked)
                .setErrorCode(TOPIC_AUTHORIZATION_FAILED.code()), only(reply.topics()));
        }
        if (version >= 12) {
            MetadataResponseData reply = user.call(new MetadataRequestData().setTopics(List.of(
                new MetadataRequestData.MetadataRequestTopic().setName(null).setTopicId(hidden.id()))), version);
            assertErrors(reply, TOPIC_AUTHORIZATION_FAILED);
            assertNull(only(reply.topics()).name());
        }
    }

    @Test
    void norDoesDescribeTopicPartitions() {
        Topic open = newTopic(1);
        Topic hidden = newTopic(1);
        allow(READ, on(open));
        DescribeTopicPartitionsResponseData all = user.call(new DescribeTopicPartitionsRequestData());
        assertEquals(open.name(), only(all.topics()).name());
        assertEquals(Set.of(READ, DESCRIBE), operations(only(all.topics()).topicAuthorizedOperations()));
        DescribeTopicPartitionsResponseData reply = user.call(new DescribeTopicPartitionsRequestData()
            .setTopics(List.of(new DescribeTopicPartitionsRequestData.TopicRequest().setName(hidden.name()))));
        assertEquals(new DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponseTopic()
            .setName(hidden.name()).setErrorCode(TOPIC_AUTHORIZATION_FAILED.code()), only(reply.topics()));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void creatingByMetadataNeedsCreateOnTheTopicOrTheCluster(boolean onCluster) {
        Topic topic = Topic.unknown(wire);
        MetadataRequestData request = Topic.metadataRequest(topic.name()).setAllowAutoTopicCreation(true);
        allow(DESCRIBE, on(topic));
        assertErrors(user.call(request), TOPIC_AUTHORIZATION_FAILED);
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, topic.on(user).metadata().errorCode());
        allow(CREATE, onCluster ? CLUSTER : on(topic));
        eventually(() -> assertErrors(user.call(request)));
    }

    @EveryVersion(ApiKeys.CREATE_TOPICS)
    void aCreatorSeesTheSettingsOnlyWithDescribeConfigs(int version) {
        String family = unique("family");
        allow(CREATE, new ResourcePattern(ResourceType.TOPIC, family, PatternType.PREFIXED));
        allow(DESCRIBE_CONFIGS, literal(ResourceType.TOPIC, family + "-seen"));
        CreateTopicsResponseData reply = user.call(Topic.createRequest(Topic.spec(family + "-seen", 1),
            Topic.spec(family + "-blind", 1), Topic.spec("other-" + family, 1)), version);
        assertError(TOPIC_AUTHORIZATION_FAILED, reply.topics().find("other-" + family).errorCode());
        var seen = reply.topics().find(family + "-seen");
        var blind = reply.topics().find(family + "-blind");
        assertError(NONE, seen.errorCode());
        assertError(NONE, blind.errorCode());
        if (version >= 5) {
            assertError(TOPIC_AUTHORIZATION_FAILED, blind.topicConfigErrorCode());
            assertEquals(List.of(1, -1), List.of(seen.numPartitions(), blind.numPartitions()));
            assertEquals(List.of(false, true), List.of(seen.configs().isEmpty(), blind.configs().isEmpty()));
        }
    }

    @Test
    void growingNeedsAlter() {
        Topic topic = newTopic(1);
        CreatePartitionsRequestData request = new CreatePartitionsRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
        request.topics().add(new CreatePartitionsRequestData.CreatePartitionsTopic().setName(topic.name()).setCount(2)
            .setAssignments(null));
        allow(ALTER, CLUSTER);
        assertErrors(user.call(request), TOPIC_AUTHORIZATION_FAILED);
        allow(ALTER, on(topic));
        assertErrors(user.call(request));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void onlyThoseWhoMayDescribeLearnFromARefusedDeletion(boolean onCluster) {
        Topic topic = newTopic(1);
        Topic unknown = Topic.unknown(wire);
        assertErrors(user.call(deletion(unknown.name(), Uuid.ZERO_UUID)), TOPIC_AUTHORIZATION_FAILED);
        assertErrors(user.call(deletion(null, unknown.id())), Errors.UNKNOWN_TOPIC_ID);
        DeleteTopicsResponseData byName = user.call(deletion(topic.name(), Uuid.ZERO_UUID));
        DeleteTopicsResponseData byId = user.call(deletion(null, topic.id()));
        assertErrors(byName, TOPIC_AUTHORIZATION_FAILED);
        assertErrors(byId, TOPIC_AUTHORIZATION_FAILED);
        assertEquals(Uuid.ZERO_UUID, only(byName.responses()).topicId());
        assertNull(only(byId.responses()).name());

        allow(DESCRIBE, literal(ResourceType.TOPIC, "*"));
        assertErrors(user.call(deletion(unknown.name(), Uuid.ZERO_UUID)), Errors.UNKNOWN_TOPIC_OR_PARTITION);
        byId = user.call(deletion(null, topic.id()));
        assertErrors(byId, TOPIC_AUTHORIZATION_FAILED);
        assertEquals(topic.name(), only(byId.responses()).name());
        allow(DELETE, onCluster ? CLUSTER : on(topic));
        assertErrors(user.call(deletion(null, topic.id())));
    }

    @Test
    void settingsNeedTheirOwnRights() {
        Topic topic = newTopic(1);
        Settings settings = topic.on(user).settings();
        allow(ALTER, on(topic));
        allow(ALL, CLUSTER);
        assertError(TOPIC_AUTHORIZATION_FAILED, settings.describe().errorCode());
        allow(DESCRIBE_CONFIGS, on(topic));
        assertError(NONE, settings.describe().errorCode());
        assertError(TOPIC_AUTHORIZATION_FAILED, settings.alter(OpType.SET, "retention.ms", "-1"));
        allow(ALTER_CONFIGS, on(topic));
        settings.set("retention.ms", "-1");
    }
}
