package klamm.conformance.configs;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsSynonym;
import org.apache.kafka.common.message.ListConfigResourcesRequestData;
import org.apache.kafka.common.message.ListConfigResourcesResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DescribeConfigsResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.CsvSource;

/** DescribeConfigs and ListConfigResources. */
class DescribeConfigsTest extends BrokerTest {
    private static final int TOPIC_SETTINGS = 37;

    private static DescribeConfigsSynonym synonym(String name, String value, byte source) {
        return new DescribeConfigsSynonym().setName(name).setValue(value).setSource(source);
    }

    private Settings broker(String name) {
        return new Settings(wire, ConfigResource.Type.BROKER, name);
    }

    private List<String> resources(ConfigResource.Type... types) {
        ListConfigResourcesResponseData reply = wire.call(
            new ListConfigResourcesRequestData().setResourceTypes(map(List.of(types), ConfigResource.Type::id)));
        assertError(Errors.NONE, reply.errorCode());
        return map(reply.configResources(),
            resource -> ConfigResource.Type.forId(resource.resourceType()) + " " + resource.resourceName());
    }

    @EveryVersion(ApiKeys.DESCRIBE_CONFIGS)
    void givesATopicsValueWithItsSourceAndSynonyms(int version) {
        Topic topic = newTopic(1, "max.message.bytes=5000");
        DescribeConfigsRequestData request = topic.settings().describeRequest("max.message.bytes", "no.such.key");
        var result = only(wire.<DescribeConfigsResponseData>call(request, version).results());
        assertError(Errors.NONE, result.errorCode());
        assertEquals(topic.name(), result.resourceName());
        assertEquals(ConfigResource.Type.TOPIC.id(), result.resourceType());
        DescribeConfigsResourceResult entry = only(result.configs());
        assertEquals(new DescribeConfigsResourceResult().setName("max.message.bytes").setValue("5000")
            .setConfigSource(Settings.TOPIC).setDocumentation(version >= 3 ? null : "")
            .setConfigType(version >= 3 ? DescribeConfigsResponse.ConfigType.INT.id() : 0)
            .setSynonyms(List.of(synonym("max.message.bytes", "5000", Settings.TOPIC),
                synonym("message.max.bytes", "1048588", Settings.DEFAULT))), entry);
        DescribeConfigsResponseData plain = wire.call(request.setIncludeSynonyms(false), version);
        assertEquals(entry.setSynonyms(List.of()), only(only(plain.results()).configs()));
    }

    @ParameterizedTest(name = "{0}")
    @CsvFileSource(resources = "/topic-settings.csv")
    void hasAndAcceptsEachOfKafkasTopicSettings(String key, DescribeConfigsResponse.ConfigType type, String value,
            String synonym) {
        DescribeConfigsResourceResult entry = newTopic(1).settings().get(key);
        assertEquals(value, entry.value());
        assertEquals(type.id(), entry.configType());
        assertFalse(entry.readOnly() || entry.isSensitive());
        // A new cluster stores its min.insync.replicas as a cluster-wide setting.
        assertEquals(key.equals("min.insync.replicas") ? Settings.CLUSTER : Settings.DEFAULT, entry.configSource());
        assertEquals(Stream.ofNullable(synonym).toList(),
            entry.synonyms().stream().map(DescribeConfigsSynonym::name).distinct().toList());
        assertEquals(Settings.TOPIC, newTopic(1, key + "=" + value).settings().get(key).configSource());
    }

    @Test
    void nullOrNoKeysMeanAll() {
        Settings settings = newTopic(1).settings();
        assertEquals(TOPIC_SETTINGS, settings.describe().configs().size());
        DescribeConfigsRequestData request = settings.describeRequest();
        only(request.resources()).setConfigurationKeys(List.of());
        assertEquals(settings.describe(), only(wire.<DescribeConfigsResponseData>call(request).results()));
    }

    @Test
    void includesDocumentationWhenAsked() {
        DescribeConfigsResponseData reply = wire.call(
            newTopic(1).settings().describeRequest("retention.ms").setIncludeDocumentation(true));
        assertFalse(only(only(reply.results()).configs()).documentation().isBlank());
    }

    @ParameterizedTest
    @CsvSource({
        "num.partitions, 1, 5", "default.replication.factor, 1, 5", "auto.create.topics.enable, true, 5",
        "log.retention.hours, 168, 5", "log.retention.ms, , 5", "message.max.bytes, 1048588, 5",
        "delete.topic.enable, true, 5", "group.max.session.timeout.ms, 1800000, 5",
        "offsets.retention.minutes, 10080, 5", "group.min.session.timeout.ms, 100, 4",
    })
    void givesABrokersSettingsWithTheirSources(String key, String value, byte source) {
        DescribeConfigsResourceResult entry = broker(String.valueOf(NODE)).get(key);
        assertEquals(value, entry.value());
        assertEquals(source, entry.configSource());
    }

    @Test
    void aStaticSettingIsReadOnlyAndListsTheDefaultThatItHides() {
        String key = "group.min.session.timeout.ms";
        DescribeConfigsResourceResult entry = broker(String.valueOf(NODE)).get(key);
        assertTrue(entry.readOnly());
        assertEquals(List.of(synonym(key, "100", Settings.STATIC), synonym(key, "6000", Settings.DEFAULT)),
            entry.synonyms());
    }

    @Test
    void theClusterHasOnlyWhatWasSetOnIt() {
        assertEquals(List.of("min.insync.replicas"), map(broker("").describe().configs(), entry -> entry.name()));
    }

    @ParameterizedTest
    @CsvSource({
        "TOPIC, never-created, UNKNOWN_TOPIC_OR_PARTITION", "TOPIC, bad name, INVALID_TOPIC_EXCEPTION",
        "BROKER, 99, INVALID_REQUEST", "BROKER, one, INVALID_REQUEST", "UNKNOWN, any, INVALID_REQUEST",
    })
    void reportsAResourceThatItCannotDescribe(ConfigResource.Type type, String name, Errors expected) {
        var result = new Settings(wire, type, name).describe();
        assertError(expected, result.errorCode());
        assertEquals(List.of(), result.configs());
    }

    @EveryVersion(ApiKeys.LIST_CONFIG_RESOURCES)
    void listsTopicsOnlyFromVersionOne(int version) {
        Topic topic = newTopic(1);
        ListConfigResourcesResponseData reply = wire.call(new ListConfigResourcesRequestData(), version);
        assertError(Errors.NONE, reply.errorCode());
        assertEquals(version >= 1, map(reply.configResources(), each -> each.resourceName()).contains(topic.name()));
    }

    @Test
    void listsResourcesOfTheTypesAskedFor() {
        Topic topic = newTopic(1);
        assertEquals(map(Cluster.NODES, node -> "BROKER " + node),
            resources(ConfigResource.Type.BROKER).stream().sorted().toList());
        assertEquals(List.of(), resources(ConfigResource.Type.CLIENT_METRICS, ConfigResource.Type.GROUP));
        assertTrue(resources(ConfigResource.Type.TOPIC).contains("TOPIC " + topic.name()));
        ListConfigResourcesResponseData reply = wire.call(
            new ListConfigResourcesRequestData().setResourceTypes(List.of((byte) 99)));
        assertError(Errors.UNSUPPORTED_VERSION, reply.errorCode());
    }
}
