package klamm.conformance.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Flavor.either;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.ApiVersionsResponseData.FinalizedFeatureKey;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.platform.commons.support.ReflectionSupport;

/** What the broker advertises, and how it answers clients that are newer or lost. */
class ApiVersionsTest extends BrokerTest {
    private static ApiVersionsRequestData request() {
        return new ApiVersionsRequestData().setClientSoftwareName("conformance").setClientSoftwareVersion("1.0");
    }

    private static List<Integer> range(ApiVersion api) {
        return List.of((int) api.minVersion(), (int) api.maxVersion());
    }

    /** The versions of each API that some test of this suite runs through. */
    private static Map<ApiKeys, Set<Integer>> exercised() {
        Map<ApiKeys, Set<Integer>> versions = new TreeMap<>();
        ReflectionSupport.streamAllClassesInPackage("klamm.conformance", type -> true, name -> true)
            .flatMap(type -> Stream.of(type.getDeclaredMethods()))
            .flatMap(method -> Stream.ofNullable(method.getAnnotation(EveryVersion.class)))
            .forEach(test -> EveryVersion.Versions.of(test)
                .forEach(versions.computeIfAbsent(test.value(), api -> new TreeSet<>())::add));
        return versions;
    }

    @EveryVersion(ApiKeys.API_VERSIONS)
    void advertisesKafkasRangeForEachApi(int version) {
        ApiVersionsResponseData reply = wire.call(request(), version);
        assertError(Errors.NONE, reply.errorCode());
        assertEquals(0, reply.throttleTimeMs());
        assertNotNull(reply.apiKeys().find(ApiKeys.PRODUCE.id));
        for (ApiVersion advertised : reply.apiKeys()) {
            ApiKeys api = ApiKeys.forId(advertised.apiKey());
            // Older librdkafka compresses only if Produce 0 is in range.
            int lowest = api == ApiKeys.PRODUCE ? 0 : api.oldestVersion();
            assertEquals(List.of(lowest, Connection.latest(api)), range(advertised), api.name);
        }
    }

    @Test
    void advertisesOnlyWhatThisSuiteExercises() {
        ApiVersionsResponseData reply = wire.call(request());
        Map<ApiKeys, Set<Integer>> served = new TreeMap<>();
        for (ApiVersion advertised : reply.apiKeys()) {
            ApiKeys api = ApiKeys.forId(advertised.apiKey());
            served.put(api, IntStream.rangeClosed(advertised.minVersion(), advertised.maxVersion())
                .filter(version -> api != ApiKeys.PRODUCE || version >= 3).boxed().collect(Collectors.toSet()));
        }
        Map<ApiKeys, Set<Integer>> exercised = exercised();
        exercised.forEach((api, versions) -> assertEquals(versions, served.remove(api), api.name));
        assertEquals(either(true, false), !served.isEmpty(), "advertised but not exercised: " + served.keySet());
    }

    @EveryVersion(value = ApiKeys.API_VERSIONS, from = 3)
    void finalizesTheMetadataVersion(int version) {
        ApiVersionsResponseData reply = wire.call(request(), version);
        FinalizedFeatureKey finalized = reply.finalizedFeatures().find("metadata.version");
        assertEquals(reply.supportedFeatures().find("metadata.version").maxVersion(), finalized.maxVersionLevel());
        assertEquals(finalized.maxVersionLevel(), finalized.minVersionLevel());
        assertTrue(reply.finalizedFeaturesEpoch() >= 0);
        Set<String> onKafka = Set.of("metadata.version", "eligible.leader.replicas.version", "group.version",
            "share.version", "streams.version", "transaction.version");
        Set<String> onKlamm =
            Set.of("metadata.version", "eligible.leader.replicas.version", "group.version", "transaction.version");
        assertEquals(2, reply.finalizedFeatures().find("transaction.version").maxVersionLevel());
        assertEquals(either(onKafka, onKlamm), Set.copyOf(map(reply.finalizedFeatures(), FinalizedFeatureKey::name)));
    }

    @Test
    void aNewerClientLearnsTheRangeInVersionZeroAndMayAskAgain() {
        int latest = Connection.latest(ApiKeys.API_VERSIONS);
        byte[] header = wire.header(ApiKeys.API_VERSIONS, latest + 1, 0);
        wire.write(Connection.frame(header, "a layout from the future".getBytes(UTF_8)));
        ApiVersionsResponseData refusal = wire.receive();
        assertError(Errors.UNSUPPORTED_VERSION, refusal.errorCode());
        assertEquals(List.of(0, latest), range(refusal.apiKeys().find(ApiKeys.API_VERSIONS.id)));
        ApiVersionsResponseData retry = wire.call(request());
        assertError(Errors.NONE, retry.errorCode());
    }

    @ParameterizedTest
    @CsvSource({"'', 1.0", "has space, 1.0", "-leading, 1.0", "name, ''", "name, 1.0."})
    void refusesAMalformedSoftwareNameOrVersion(String name, String softwareVersion) {
        assertError(Errors.INVALID_REQUEST,
            errorOf(request().setClientSoftwareName(name).setClientSoftwareVersion(softwareVersion)));
    }

    @Test
    void tellsAClientThatReachedAnotherNodeOrClusterToBootstrapAgain() {
        String cluster = wire.<MetadataResponseData>call(Topic.metadataRequest()).clusterId();
        assertError(Errors.NONE, errorOf(request().setClusterId(cluster).setNodeId(NODE)));
        assertError(Errors.REBOOTSTRAP_REQUIRED, errorOf(request().setClusterId(cluster).setNodeId(NODE + 1)));
        assertError(Errors.REBOOTSTRAP_REQUIRED, errorOf(request().setClusterId("other").setNodeId(NODE)));
        assertError(Errors.INVALID_REQUEST, errorOf(request().setClusterId(cluster)));
        assertError(Errors.INVALID_REQUEST, errorOf(request().setNodeId(NODE)));
    }

    private short errorOf(ApiVersionsRequestData request) {
        return connect().<ApiVersionsResponseData>call(request).errorCode();
    }
}
