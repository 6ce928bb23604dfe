package klamm.conformance.topics;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableReplicaAssignment;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** CreateTopics. */
class CreateTopicsTest extends BrokerTest {
    private final String name = unique("topic");

    private CreatableTopicResult create(CreatableTopic topic) {
        return only(wire.<CreateTopicsResponseData>call(Topic.createRequest(topic)).topics());
    }

    /** Asserts the error, and that the name is still free. */
    private CreatableTopicResult assertRefused(Errors expected, CreatableTopic topic) {
        CreatableTopicResult result = create(topic);
        assertError(expected, result.errorCode());
        assertNotNull(result.errorMessage());
        assertError(Errors.NONE, create(Topic.spec(name, 1)).errorCode());
        return result;
    }

    private CreatableTopic assigned(Map<Integer, List<Integer>> replicas) {
        CreatableTopic topic = Topic.spec(name, -1).setReplicationFactor((short) -1);
        new TreeMap<>(replicas).forEach((index, brokers) ->
            topic.assignments().add(new CreatableReplicaAssignment().setPartitionIndex(index).setBrokerIds(brokers)));
        return topic;
    }

    @EveryVersion(ApiKeys.CREATE_TOPICS)
    void createsATopicOnce(int version) {
        CreateTopicsRequestData request = Topic.createRequest(Topic.spec(name, 2, "retention.ms=-1"));
        CreatableTopicResult result = only(wire.<CreateTopicsResponseData>call(request, version).topics());
        assertError(Errors.NONE, result.errorCode());
        assertNull(result.errorMessage());
        assertEquals(name, result.name());
        assertEquals(version >= 5 ? 2 : -1, result.numPartitions());
        assertEquals(version >= 5 ? 1 : -1, result.replicationFactor());
        Topic topic = Topic.find(wire, name);
        assertEquals(version >= 7 ? topic.id() : Uuid.ZERO_UUID, result.topicId());
        assertEquals(2, topic.metadata().partitions().size());
        assertEquals("-1", topic.settings().get("retention.ms").value());
        CreateTopicsResponseData again = wire.call(request, version);
        assertError(Errors.TOPIC_ALREADY_EXISTS, only(again.topics()).errorCode());
    }

    @EveryVersion(value = ApiKeys.CREATE_TOPICS, from = 5)
    void repliesWithTheResolvedCountsAndEverySetting(int version) {
        CreatableTopic spec = Topic.spec(name, -1, "cleanup.policy=compact").setReplicationFactor((short) -1);
        CreateTopicsResponseData reply = wire.call(Topic.createRequest(spec), version);
        CreatableTopicResult result = only(reply.topics());
        assertEquals(1, result.numPartitions());
        assertEquals(1, result.replicationFactor());
        List<DescribeConfigsResourceResult> described = Topic.find(wire, name).settings().describe().configs();
        assertEquals(
            new TreeSet<>(map(described, entry -> entry.name() + "=" + entry.value() + " " + entry.configSource())),
            new TreeSet<>(map(result.configs(),
                entry -> entry.name() + "=" + entry.value() + " " + entry.configSource())));
    }

    @Test
    void validateOnlyChecksAndCreatesNothing() {
        String existing = newTopic(1).name();
        CreateTopicsResponseData reply = wire.call(
            Topic.createRequest(Topic.spec(name, 4), Topic.spec(existing, 1)).setValidateOnly(true));
        assertError(Errors.NONE, reply.topics().find(name).errorCode());
        assertEquals(4, reply.topics().find(name).numPartitions());
        assertError(Errors.TOPIC_ALREADY_EXISTS, reply.topics().find(existing).errorCode());
        assertError(Errors.NONE, create(Topic.spec(name, 1)).errorCode());
    }

    @Test
    void ofRacingCreationsExactlyOneWins() {
        List<Connection> racers = Stream.generate(this::connect).limit(4).toList();
        racers.forEach(racer -> racer.send(Topic.createRequest(Topic.spec(name, 1)), 7));
        List<Errors> errors = map(racers,
            racer -> Errors.forCode(only(racer.<CreateTopicsResponseData>receive().topics()).errorCode()));
        assertEquals(1, Collections.frequency(errors, Errors.NONE));
        assertEquals(3, Collections.frequency(errors, Errors.TOPIC_ALREADY_EXISTS));
    }

    @ParameterizedTest
    @CsvSource({
        "0, 1, INVALID_PARTITIONS", "-2, 1, INVALID_PARTITIONS", "10001, 1, POLICY_VIOLATION",
        "2147483647, 1, POLICY_VIOLATION", "1, 0, INVALID_REPLICATION_FACTOR", "1, -2, INVALID_REPLICATION_FACTOR",
        "1, 4, INVALID_REPLICATION_FACTOR",
    })
    void refusesImpossibleCounts(int partitions, short replicas, Errors expected) {
        assertRefused(expected, Topic.spec(name, partitions).setReplicationFactor(replicas));
    }

    @Test
    void overTenThousandPartitionsInTotalFailEveryTopic() {
        CreateTopicsResponseData reply = wire.call(
            Topic.createRequest(Topic.spec(name, 1), Topic.spec(unique("big"), 10_000)));
        assertEquals(2, reply.topics().size());
        reply.topics().forEach(result -> assertError(Errors.POLICY_VIOLATION, result.errorCode()));
    }

    @Test
    void refusesBadNamesAndCreatesTheRest() {
        List<String> bad = List.of("", ".", "..", "a b", "a/b", "ü", "x".repeat(250));
        String longest = name + "x".repeat(249 - name.length());
        CreateTopicsRequestData request = Topic.createRequest(Topic.spec(longest, 1));
        bad.forEach(each -> request.topics().add(Topic.spec(each, 1)));
        CreateTopicsResponseData reply = wire.call(request);
        bad.forEach(each -> assertError(Errors.INVALID_TOPIC_EXCEPTION, reply.topics().find(each).errorCode()));
        assertEquals(0, atLeader(Topic.find(wire, longest).partition(0)).append(Batch.of("a")));
    }

    @Test
    void refusesANameThatDiffersOnlyInDotsAndUnderscores() {
        Topic.create(wire, Topic.spec(name + ".a", 1));
        assertRefused(Errors.INVALID_TOPIC_EXCEPTION, Topic.spec(name + "_a", 1));
    }

    @Test
    void refusesTheMetadataTopic() {
        assertRefused(Errors.INVALID_REQUEST, Topic.spec("__cluster_metadata", 1));
    }

    @Test
    void refusesANameGivenTwice() {
        CreateTopicsResponseData reply = wire.call(Topic.createRequest(Topic.spec(name, 1), Topic.spec(name, 2)));
        assertError(Errors.INVALID_REQUEST, only(reply.topics()).errorCode());
    }

    @Test
    void followsAManualAssignment() {
        assertEquals(2, create(assigned(Map.of(0, List.of(NODE), 1, List.of(NODE)))).numPartitions());
        assertEquals(2, Topic.find(wire, name).metadata().partitions().size());
    }

    @Test
    void refusesAnImpossibleAssignment() {
        for (Map<Integer, List<Integer>> replicas : List.of(Map.of(0, List.of(99)), Map.of(0, List.of(NODE, NODE)),
                Map.of(0, List.<Integer>of()), Map.of(1, List.of(NODE)))) {
            assertError(Errors.INVALID_REPLICA_ASSIGNMENT, create(assigned(replicas)).errorCode());
        }
    }

    @Test
    void refusesCountsBesideAnAssignment() {
        Map<Integer, List<Integer>> replicas = Map.of(0, List.of(NODE));
        assertError(Errors.INVALID_REQUEST, create(assigned(replicas).setNumPartitions(1)).errorCode());
        assertError(Errors.INVALID_REQUEST, create(assigned(replicas).setReplicationFactor((short) 1)).errorCode());
    }

    @Test
    void acceptsWhatStreamsAsksForItsInternalTopics() {
        CreatableTopic spec = Topic.spec(name, 2, "cleanup.policy=compact,delete", "retention.ms=-1",
            "segment.bytes=52428800", "message.timestamp.type=CreateTime", "min.compaction.lag.ms=86400000");
        Settings settings = Topic.create(wire, spec.setReplicationFactor((short) -1)).settings();
        spec.configs().forEach(given -> assertEquals(given.value(), settings.get(given.name()).value()));
    }

    @ParameterizedTest
    @CsvSource({
        "no.such.key, 1", "log.retention.ms, 1", "retention.ms, soon", "retention.ms, -2", "cleanup.policy, keep",
        "segment.bytes, 1048575", "segment.bytes, 4294967296", "segment.ms, 0", "compression.type, brotli",
        "min.insync.replicas, 0", "message.timestamp.type, createtime", "min.cleanable.dirty.ratio, 1.5",
        "preallocate, yes", "max.message.bytes, -1", "flush.messages, 0", "compression.gzip.level, 0",
    })
    void refusesABadSettingByName(String key, String value) {
        CreatableTopicResult result = assertRefused(Errors.INVALID_CONFIG, Topic.spec(name, 1, key + "=" + value));
        assertContains(result.errorMessage(), key);
    }

    @Test
    void refusesASettingWithoutAValue() {
        CreatableTopic spec = Topic.spec(name, 1);
        spec.configs().add(new CreatableTopicConfig().setName("retention.ms").setValue(null));
        assertRefused(Errors.INVALID_CONFIG, spec);
    }
}
