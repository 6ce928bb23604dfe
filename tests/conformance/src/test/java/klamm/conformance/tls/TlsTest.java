package klamm.conformance.tls;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.tls.Certificates.inline;
import static klamm.conformance.tls.Certificates.pkcs12;
import static klamm.conformance.tls.Certificates.trusting;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import klamm.conformance.clients.Clients;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The Java clients on listeners with each kind of store, and each way of knowing who a client is. */
class TlsTest extends OwnBrokerTest {
    private static final String ALICE =
        "1.2.840.113549.1.9.1=#160d61406578616d706c652e6f7267,CN=alice,OU=ops+UID=a\\=1,O=Müller\\, Inc.,C=DE";

    @TempDir
    private static Path scratch;

    private final Map<Listener, Address> addresses = new EnumMap<>(Listener.class);

    /** The first asks for no certificate. The last has SASL. */
    enum Listener { OPEN, REQUESTED, REQUIRED, MAPPED, SECURED }

    @Override
    protected BrokerProcess launch() throws Exception {
        List<Address> free = Cluster.freeAddresses(Listener.values().length);
        List<String> settings = new ArrayList<>(List.of("allow.everyone.if.no.acl.found=true",
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"));
        List<String> protocols = new ArrayList<>(List.of("PLAINTEXT:PLAINTEXT", "CONTROLLER:PLAINTEXT"));
        for (Listener listener : Listener.values()) {
            addresses.put(listener, free.get(listener.ordinal()));
            protocols.add(listener + (listener == Listener.SECURED ? ":SASL_SSL" : ":SSL"));
            String prefix = "listener.name." + listener.name().toLowerCase(Locale.ROOT) + ".";
            settingsOf(listener).forEach(line -> settings.add(prefix + line.replace("\n", "\\n")));
        }
        settings.add("listeners+=" + String.join(",", map(addresses.keySet(), it -> it + "://" + addresses.get(it))));
        settings.add("listener.security.protocol.map=" + String.join(",", protocols));
        return Cluster.start("tls", 1, settings.toArray(String[]::new)).node(NODE);
    }

    private static List<String> settingsOf(Listener listener) throws Exception {
        List<String> keystore = pkcs12("keystore", "server.p12");
        return switch (listener) {
            case OPEN -> keystore;
            case REQUESTED -> joined(Certificates.encryptedPem(scratch.resolve("keystore.pem")), trusting("ca.pem"),
                "ssl.client.auth=requested");
            case REQUIRED -> joined(inline("node"), pkcs12("truststore", "truststore.jks"), "ssl.client.auth=required");
            case MAPPED -> joined(keystore, trusting("ca.pem"), "ssl.client.auth=required",
                "ssl.principal.mapping.rules=RULE:^.*CN=(.*?),OU=ops.*$/$1@ops/U,RULE:^CN=(n.*)$/$1/");
            case SECURED -> joined(keystore, trusting("ca.pem"), "ssl.client.auth=requested",
                "sasl.enabled.mechanisms=PLAIN", "plain.sasl.jaas.config=" + jaas("user_bob=\"secret\""));
        };
    }

    private static String jaas(String options) {
        return "org.apache.kafka.common.security.plain.PlainLoginModule required " + options + ";";
    }

    private static List<String> joined(List<String> first, List<String> second, String... more) {
        return Stream.of(first, second, List.of(more)).flatMap(List::stream).toList();
    }

    /** Of a client that trusts the brokers' CA. */
    private static String[] client(List<String> keystore, String... more) {
        return joined(joined(trusting("ca.pem"), keystore, "security.protocol=SSL"), List.of(more))
            .toArray(String[]::new);
    }

    private static String[] bob(List<String> keystore, String password) {
        return client(keystore, "security.protocol=SASL_SSL", "sasl.mechanism=PLAIN",
            "sasl.jaas.config=" + jaas("username=\"bob\" password=\"" + password + "\""));
    }

    private void describe(Listener listener, String topic, String... settings) {
        try (var producer = Clients.producer(addresses.get(listener), settings)) {
            assertEquals(1, producer.partitionsFor(topic).size());
        }
    }

    /** By a topic that only this user may see. */
    private void assertUser(String user, Listener listener, String... settings) throws Exception {
        String topic = newTopic(1).name();
        try (var admin = Clients.admin(address())) {
            admin.createAcls(List.of(new AclBinding(new ResourcePattern(ResourceType.TOPIC, topic, PatternType.LITERAL),
                new AccessControlEntry("User:" + user, "*", AclOperation.DESCRIBE, AclPermissionType.ALLOW))))
                .all().get();
        }
        eventually(() -> assertThrows(TopicAuthorizationException.class,
            () -> describe(Listener.REQUIRED, topic, client(inline("server")))));
        describe(listener, topic, settings);
    }

    private void assertRefused(Listener listener, String... settings) {
        String topic = newTopic(1).name();
        assertThrows(SslAuthenticationException.class, () -> describe(listener, topic, settings));
    }

    private void assertCarriesLargeRecords(Listener listener, String... settings) throws Exception {
        Partition partition = newPartition();
        Random random = new Random(1);
        List<String> values = map(List.of(1, 16_384, 1_000_000, 1_000_000, 1_000_000, 2), length -> random
            .ints(length, 'a', 'z').collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
            .toString());
        Address address = addresses.get(listener);
        try (var producer = Clients.producer(address, settings); var consumer = Clients.consumer(address, settings)) {
            for (var sent : map(values, it -> producer.send(new ProducerRecord<>(partition.topic().name(), it)))) {
                sent.get();
            }
            consumer.assign(List.of(Clients.name(partition)));
            assertTrue(values.equals(Clients.readValues(consumer, values.size())), "the values have changed");
        }
    }

    @ParameterizedTest
    @CsvSource({"OPEN, TLSv1.3", "REQUESTED, TLSv1.2", "REQUIRED, TLSv1.3", "REQUIRED, TLSv1.2"})
    void largeRecordsTravelBothWays(Listener listener, String version) throws Exception {
        assertCarriesLargeRecords(listener, client(inline("alice"), "ssl.enabled.protocols=" + version));
    }

    @Test
    void aClientIsTheSubjectOfItsCertificate() throws Exception {
        assertUser(ALICE, Listener.REQUIRED, client(inline("alice")));
        assertUser("CN=localhost", Listener.REQUIRED, client(pkcs12("keystore", "keytool.jks")));
        assertUser("CN=localhost", Listener.REQUESTED, client(inline("version1")));
    }

    @Test
    void aClientThatShowsNoCertificateIsAnonymous() throws Exception {
        assertUser("ANONYMOUS", Listener.REQUESTED, client(List.of()));
        assertUser("ANONYMOUS", Listener.OPEN, client(inline("alice")));
    }

    @Test
    void theFirstMappingRuleThatFitsNamesTheUserAndOneMustFit() throws Exception {
        assertUser("ALICE@OPS", Listener.MAPPED, client(inline("alice")));
        assertUser("node", Listener.MAPPED, client(inline("node")));
        String topic = newTopic(1).name();
        // The handshake succeeds, so the client sees only closed connections.
        assertThrows(TimeoutException.class,
            () -> describe(Listener.MAPPED, topic, client(inline("server"), "max.block.ms=500")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
    void aMissingOrUntrustedCertificateIsRefused(String version) {
        String only = "ssl.enabled.protocols=" + version;
        assertRefused(Listener.REQUIRED, client(List.of(), only));
        for (String name : List.of("stranger", "expired", "forged1")) {
            assertRefused(Listener.REQUIRED, client(inline(name), only));
        }
        // Java shows this one, since its issuer has the name of the trusted CA.
        assertRefused(Listener.REQUESTED, client(inline("forged1"), only));
    }

    @Test
    void aClientRefusesABrokerThatItDoesNotTrust() {
        assertRefused(Listener.OPEN, client(trusting("keytool.pem")));
    }

    @Test
    void saslNamesTheUserWhateverTheCertificateSays() throws Exception {
        assertUser("bob", Listener.SECURED, bob(inline("alice"), "secret"));
        assertCarriesLargeRecords(Listener.SECURED, bob(List.of(), "secret"));
        String topic = newTopic(1).name();
        assertThrows(SaslAuthenticationException.class,
            () -> describe(Listener.SECURED, topic, bob(inline("alice"), "guess")));
    }
}
