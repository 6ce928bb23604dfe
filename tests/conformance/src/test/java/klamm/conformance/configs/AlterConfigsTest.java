package klamm.conformance.configs;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** AlterConfigs and IncrementalAlterConfigs on topics. */
class AlterConfigsTest extends BrokerTest {
    private static AlterConfigsRequestData replaceRequest(Topic topic, String key, String value) {
        var resource = new AlterConfigsRequestData.AlterConfigsResource()
            .setResourceType(ConfigResource.Type.TOPIC.id()).setResourceName(topic.name());
        resource.configs().add(new AlterConfigsRequestData.AlterableConfig().setName(key).setValue(value));
        AlterConfigsRequestData request = new AlterConfigsRequestData();
        request.resources().add(resource);
        return request;
    }

    private short errorOf(AlterConfigsRequestData request) {
        return only(wire.<AlterConfigsResponseData>call(request).responses()).errorCode();
    }

    /** Changes arrive in order, so once a later one shows, an earlier one would have too. */
    private static void assertUnchanged(Settings settings, String key) {
        settings.set("segment.jitter.ms", "1");
        assertEquals(Settings.DEFAULT, settings.get(key).configSource());
    }

    @EveryVersion(ApiKeys.ALTER_CONFIGS)
    void alterConfigsReplacesAllOfATopicsSettings(int version) {
        Topic topic = newTopic(1, "retention.bytes=5000");
        AlterConfigsResponseData reply = wire.call(replaceRequest(topic, "segment.ms", "1000"), version);
        assertEquals(new AlterConfigsResponseData.AlterConfigsResourceResponse().setErrorMessage(null)
            .setResourceType(ConfigResource.Type.TOPIC.id()).setResourceName(topic.name()), only(reply.responses()));
        topic.settings().await("segment.ms", "1000", Settings.TOPIC);
        topic.settings().await("retention.bytes", "-1", Settings.DEFAULT);
    }

    @Test
    void alterConfigsChecksBeforeItChanges() {
        Topic topic = newTopic(1);
        assertError(Errors.INVALID_CONFIG, errorOf(replaceRequest(topic, "no.such.key", "1")));
        assertError(Errors.INVALID_CONFIG, errorOf(replaceRequest(topic, "segment.ms", "soon")));
        assertError(Errors.INVALID_REQUEST, errorOf(replaceRequest(topic, "segment.ms", null)));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, errorOf(replaceRequest(Topic.unknown(wire), "segment.ms", "1")));
        assertError(Errors.NONE, errorOf(replaceRequest(topic, "segment.ms", "1").setValidateOnly(true)));
        assertUnchanged(topic.settings(), "segment.ms");
    }

    @EveryVersion(ApiKeys.INCREMENTAL_ALTER_CONFIGS)
    void setAndDeleteTouchOneKey(int version) {
        Settings settings = newTopic(1, "retention.bytes=5000").settings();
        assertError(Errors.NONE, settings.alter(settings.alterRequest(OpType.SET, "segment.ms", "1000"), version));
        settings.await("segment.ms", "1000", Settings.TOPIC);
        assertError(Errors.NONE, settings.alter(settings.alterRequest(OpType.DELETE, "segment.ms", null), version));
        settings.await("segment.ms", "604800000", Settings.DEFAULT);
        assertEquals("5000", settings.get("retention.bytes").value());
    }

    @Test
    void appendAndSubtractEditAListStartingFromItsDefault() {
        Settings settings = newTopic(1).settings();
        assertError(Errors.NONE, settings.alter(OpType.APPEND, "cleanup.policy", "compact"));
        assertError(Errors.NONE, settings.alter(OpType.APPEND, "cleanup.policy", "compact"));
        settings.await("cleanup.policy", "delete,compact", Settings.TOPIC);
        assertError(Errors.NONE, settings.alter(OpType.SUBTRACT, "cleanup.policy", "delete"));
        settings.await("cleanup.policy", "compact", Settings.TOPIC);
    }

    @ParameterizedTest
    @CsvSource({
        "SET, no.such.key, 1, INVALID_CONFIG", "SET, segment.ms, soon, INVALID_CONFIG",
        "SET, segment.ms, 0, INVALID_CONFIG", "SET, segment.ms, , INVALID_REQUEST",
        "APPEND, segment.ms, 1, INVALID_CONFIG", "SUBTRACT, segment.ms, 1, INVALID_CONFIG",
        "APPEND, cleanup.policy, keep, INVALID_CONFIG", "DELETE, segment.ms, , NONE",
    })
    void checksEachOperation(OpType operation, String key, String value, Errors expected) {
        Settings settings = newTopic(1).settings();
        assertError(expected, settings.alter(operation, key, value));
        assertUnchanged(settings, "segment.ms");
    }

    @ParameterizedTest
    @CsvSource({"retention.ms, INVALID_CONFIG", "segment.ms, INVALID_REQUEST"})
    void aBadOrRepeatedKeyFailsItsWholeResource(String secondKey, Errors expected) {
        Settings settings = newTopic(1).settings();
        IncrementalAlterConfigsRequestData request = settings.alterRequest(OpType.SET, "segment.ms", "1000");
        only(request.resources()).configs()
            .add(new IncrementalAlterConfigsRequestData.AlterableConfig().setName(secondKey).setValue("-5"));
        assertError(expected, settings.alter(request, 1));
        assertUnchanged(settings, "segment.ms");
    }

    @Test
    void validateOnlyChangesNothing() {
        Settings settings = newTopic(1).settings();
        assertError(Errors.NONE,
            settings.alter(settings.alterRequest(OpType.SET, "segment.ms", "1000").setValidateOnly(true), 1));
        assertUnchanged(settings, "segment.ms");
    }

    @Test
    void refusesAnUnknownTopic() {
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION,
            Topic.unknown(wire).settings().alter(OpType.SET, "segment.ms", "1000"));
    }

    @Test
    void aChangeReachesALogThatIsInUse() {
        Partition partition = newPartition();
        partition.append(Batch.sized(2000));
        partition.topic().settings().set("max.message.bytes", "1000");
        eventually(() -> assertError(Errors.MESSAGE_TOO_LARGE, partition.produce(Batch.sized(2000)).errorCode()));
    }
}
