package klamm.conformance.sasl;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.sasl.Credentials.deletion;
import static klamm.conformance.sasl.Credentials.upsertion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** SCRAM's admin APIs, and SASL's own on a listener that has no SASL. */
class CredentialsTest extends BrokerTest {
    private static Login sha256(String user) {
        return new Login("SCRAM-SHA-256", user, "secret");
    }

    @EveryVersion(ApiKeys.DESCRIBE_USER_SCRAM_CREDENTIALS)
    void describesEachMechanismOfOneUserOrOfAll(int version) throws Exception {
        Credentials credentials = new Credentials(wire);
        String user = unique("user");
        credentials.set(sha256(user), 4096);
        credentials.set(new Login("SCRAM-SHA-512", user, "other"), 4100);
        var infos = only(credentials.describe(List.of(user))).credentialInfos();
        assertEquals(Set.of("1 4096", "2 4100"), Set.copyOf(map(infos, it -> it.mechanism() + " " + it.iterations())));
        for (List<String> all : Arrays.asList(null, List.<String>of())) {
            assertTrue(map(credentials.describe(all), result -> result.user()).contains(user));
        }
        assertError(Errors.DUPLICATE_RESOURCE, only(credentials.describe(List.of(user, user))).errorCode());
        assertError(Errors.RESOURCE_NOT_FOUND, only(credentials.describe(List.of(unique("none")))).errorCode());
    }

    @EveryVersion(ApiKeys.ALTER_USER_SCRAM_CREDENTIALS)
    void eachUserOfARequestSucceedsOrFailsAlone(int version) throws Exception {
        Credentials credentials = new Credentials(wire);
        String good = unique("user");
        var results = credentials.alter(List.of(deletion("absent", 1), deletion("odd", 3)),
            List.of(upsertion(sha256(good), 4096), upsertion(sha256(""), 4096), upsertion(sha256("few"), 4095),
                upsertion(sha256("many"), 4096).setIterations(16_385), upsertion(sha256("twice"), 4096),
                upsertion(new Login("SCRAM-SHA-512", "twice", "secret"), 4096)));
        assertEquals(Map.of(good, Errors.NONE, "absent", Errors.RESOURCE_NOT_FOUND,
                "odd", Errors.UNSUPPORTED_SASL_MECHANISM, "", Errors.UNACCEPTABLE_CREDENTIAL,
                "few", Errors.UNACCEPTABLE_CREDENTIAL, "many", Errors.UNACCEPTABLE_CREDENTIAL,
                "twice", Errors.DUPLICATE_RESOURCE),
            results.stream().collect(Collectors.toMap(it -> it.user(), it -> Errors.forCode(it.errorCode()))));
        credentials.delete(good, 1);
        assertError(Errors.RESOURCE_NOT_FOUND, only(credentials.describe(List.of("twice"))).errorCode());
    }

    @Test
    void aListenerWithoutSaslRefusesItAndServesOn() {
        assertError(Errors.ILLEGAL_SASL_STATE, Login.handshake(wire, Login.PLAIN, 1).errorCode());
        assertError(Errors.ILLEGAL_SASL_STATE, Login.send(wire, new byte[0], 2).errorCode());
        assertTrue(wire.<MetadataResponseData>call(Topic.metadataRequest()).brokers().size() > 0);
    }
}
