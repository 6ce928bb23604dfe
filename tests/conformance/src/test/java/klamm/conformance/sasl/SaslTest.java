package klamm.conformance.sasl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.sasl.Login.MECHANISMS;
import static klamm.conformance.sasl.Login.PLAIN;
import static klamm.conformance.sasl.Login.handshake;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import klamm.conformance.clients.Clients;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Logging in by each mechanism, at the wire and with real clients. Here the wording of refusals is compared too. */
class SaslTest extends OwnBrokerTest {
    /** SCRAM escapes two of its characters. */
    private static final String USER = "a=b,c";
    private static final String SECRET = "pa ss:w0rd";
    private static final Login ALICE = new Login(PLAIN, "alice", SECRET);
    private static final long HOUR_MS = 3_600_000;

    private Address secured;
    /** Its sessions last an hour under PLAIN, and a second under SCRAM-SHA-256. */
    private Address renewing;

    @Override
    protected BrokerProcess launch() throws Exception {
        List<Address> free = Cluster.freeAddresses(2);
        secured = free.get(0);
        renewing = free.get(1);
        List<String> settings = new ArrayList<>(List.of("listeners+=SECURED://" + secured + ",RENEWING://" + renewing,
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURED:SASL_PLAINTEXT,"
                + "RENEWING:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms=" + String.join(",", MECHANISMS), "connection.failed.authentication.delay.ms=10",
            "listener.name.renewing.connections.max.reauth.ms=" + HOUR_MS,
            "listener.name.renewing.scram-sha-256.connections.max.reauth.ms=1000"));
        for (String listener : List.of("secured", "renewing")) {
            String line = "listener.name." + listener + ".%s.sasl.jaas.config=org.apache.kafka.common.security.%s;";
            settings.add(line.formatted("plain", "plain.PlainLoginModule required user_alice=\"%s\" \"user_%s\"=\"%s\""
                .formatted(SECRET, USER, SECRET)));
            settings.add(line.formatted("scram-sha-256", "scram.ScramLoginModule required"));
            settings.add(line.formatted("scram-sha-512", "scram.ScramLoginModule required"));
        }
        BrokerProcess started = Cluster.start("sasl", 1, settings.toArray(String[]::new)).node(NODE);
        Credentials credentials = new Credentials(connect(started.address()));
        credentials.set(new Login("SCRAM-SHA-256", USER, SECRET), 4096);
        credentials.set(new Login("SCRAM-SHA-512", USER, SECRET), 4096);
        return started;
    }

    private static void assertServed(Connection connection) {
        assertEquals(Set.of(NODE), Cluster.brokers(connection).keySet());
    }

    private static void assertRefused(String message, SaslAuthenticateResponseData reply, Connection connection) {
        assertError(Errors.SASL_AUTHENTICATION_FAILED, reply.errorCode());
        assertEquals(message, reply.errorMessage());
        connection.assertClosed();
    }

    private static String refusal(String mechanism) {
        return mechanism.equals(PLAIN) ? "Authentication failed: Invalid username or password"
            : "Authentication failed during authentication due to invalid credentials with SASL mechanism " + mechanism;
    }

    private Connection shaken(String mechanism) {
        Connection connection = connect(secured);
        assertError(Errors.NONE, handshake(connection, mechanism, 1).errorCode());
        return connection;
    }

    @EveryVersion(ApiKeys.SASL_AUTHENTICATE)
    void eachMechanismLetsItsUserInAndNoOneElse(int version) throws Exception {
        for (String mechanism : MECHANISMS) {
            Connection connection = connect(secured);
            SaslAuthenticateResponseData reply = new Login(mechanism, USER, SECRET).attempt(connection, version);
            assertError(Errors.NONE, reply.errorCode());
            assertEquals(0, reply.sessionLifetimeMs());
            assertServed(connection);
            for (Login wrong : List.of(new Login(mechanism, USER, "guess"), new Login(mechanism, "nobody", SECRET))) {
                connection = connect(secured);
                assertRefused(refusal(mechanism), wrong.attempt(connection, version), connection);
            }
        }
    }

    @EveryVersion(ApiKeys.SASL_HANDSHAKE)
    void anUnknownMechanismIsToldTheChoices(int version) {
        for (String mechanism : List.of("GSSAPI", "plain")) {
            Connection connection = connect(secured);
            SaslHandshakeResponseData reply = handshake(connection, mechanism, version);
            assertError(Errors.UNSUPPORTED_SASL_MECHANISM, reply.errorCode());
            assertEquals(Set.copyOf(MECHANISMS), Set.copyOf(reply.mechanisms()));
            connection.assertClosed();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {PLAIN, "SCRAM-SHA-256", "SCRAM-SHA-512"})
    void afterTheOldHandshakeMessagesTravelBare(String mechanism) throws Exception {
        Connection good = connect(secured);
        assertError(Errors.NONE, handshake(good, mechanism, 0).errorCode());
        new Login(mechanism, USER, SECRET).exchange(good::callBare);
        assertServed(good);
        Connection bad = connect(secured);
        handshake(bad, mechanism, 0);
        assertThrows(UncheckedIOException.class, () -> new Login(mechanism, USER, "guess").exchange(bad::callBare));
        bad.assertClosed();
    }

    @Test
    void oneApiVersionsMayComeFirstAndNothingElse() throws Exception {
        Connection connection = connect(secured);
        connection.write(Connection.frame(connection.header(ApiKeys.API_VERSIONS, 99, 0)));
        assertError(Errors.UNSUPPORTED_VERSION, connection.<ApiVersionsResponseData>receive().errorCode());
        ApiVersionsResponseData versions = connection.call(new ApiVersionsRequestData(), 0);
        assertNotNull(versions.apiKeys().find(ApiKeys.SASL_AUTHENTICATE.id));
        assertError(Errors.NONE, ALICE.attempt(connection).errorCode());

        for (var request : List.of(Topic.metadataRequest(), new SaslAuthenticateRequestData(),
                new ApiVersionsRequestData())) {
            connection = connect(secured);
            connection.call(new ApiVersionsRequestData(), 0);
            connection.send(request, Math.min(4, request.highestSupportedVersion()));
            connection.assertClosed();
        }
    }

    @Test
    void saslOutOfOrderIsAnIllegalState() throws Exception {
        Connection midway = shaken(PLAIN);
        assertError(Errors.ILLEGAL_SASL_STATE, handshake(midway, PLAIN, 1).errorCode());
        midway.assertClosed();
        Connection done = connect(secured);
        ALICE.attempt(done);
        assertError(Errors.ILLEGAL_SASL_STATE, handshake(done, PLAIN, 1).errorCode());
        assertError(Errors.ILLEGAL_SASL_STATE, Login.send(done, new byte[0], 2).errorCode());
        assertServed(done);
    }

    @Test
    void aLargeFrameBeforeAuthenticationClosesTheConnection() {
        Connection connection = connect(secured);
        connection.write(ByteBuffer.allocate(Integer.BYTES).putInt(524_289).array());
        connection.assertClosed();
    }

    @Test
    void malformedMessagesAndOtherAuthorizationIdsAreRefused() {
        String other = "Authentication failed: Client requested an authorization id that is different from username";
        for (List<String> bad : List.of(
                List.of(PLAIN, "alice", "Invalid SASL/PLAIN response: expected 3 tokens, got 1"),
                List.of(PLAIN, "\0a\0b\0c\0d\0e", "Invalid SASL/PLAIN response: expected 3 tokens, got 4"),
                List.of(PLAIN, "\0\0x", "Authentication failed: username not specified"),
                List.of(PLAIN, "\0alice\0", "Authentication failed: password not specified"),
                List.of(PLAIN, "root\0alice\0" + SECRET, other),
                List.of("SCRAM-SHA-256", "n,a=root,n=a=3Db=2Cc,r=x", other),
                List.of("SCRAM-SHA-256", "n,,n=a=b,r=x", refusal("SCRAM-SHA-256")),
                List.of("SCRAM-SHA-256", "n,,n=a=3Db=2Cc,r=x,tokenauth=true", refusal("SCRAM-SHA-256")))) {
            Connection connection = shaken(bad.get(0));
            assertRefused(bad.get(2), Login.send(connection, bad.get(1).getBytes(UTF_8), 2), connection);
        }
        assertError(Errors.NONE, Login.send(shaken(PLAIN), ("alice\0alice\0" + SECRET).getBytes(UTF_8), 2).errorCode());
    }

    @Test
    void aChangedOrDeletedCredentialCountsFromTheNextLogin() throws Exception {
        Credentials credentials = new Credentials(wire);
        Login first = new Login("SCRAM-SHA-256", unique("user"), "first");
        Login second = new Login(first.mechanism(), first.user(), "second");
        Connection early = connect(secured);
        credentials.set(first, 4096);
        assertError(Errors.NONE, first.attempt(early).errorCode());
        credentials.set(second, 4097);
        assertError(Errors.SASL_AUTHENTICATION_FAILED, first.attempt(connect(secured)).errorCode());
        assertError(Errors.NONE, second.attempt(connect(secured)).errorCode());
        credentials.delete(first.user(), 1);
        assertError(Errors.SASL_AUTHENTICATION_FAILED, second.attempt(connect(secured)).errorCode());
        assertServed(early);
    }

    @Test
    void aSessionIsRenewedOnlyByItsUserAndMechanism() throws Exception {
        List<Connection> connections = List.of(connect(renewing), connect(renewing), connect(renewing));
        for (Connection connection : connections) {
            assertEquals(HOUR_MS, ALICE.attempt(connection).sessionLifetimeMs());
        }
        assertEquals(HOUR_MS, ALICE.attempt(connections.get(0)).sessionLifetimeMs());
        assertServed(connections.get(0));
        assertRefused("Cannot change principals during re-authentication from User.alice: User." + USER,
            new Login(PLAIN, USER, SECRET).attempt(connections.get(1)), connections.get(1));
        assertError(Errors.NONE, handshake(connections.get(2), "SCRAM-SHA-512", 1).errorCode());
        connections.get(2).send(new SaslAuthenticateRequestData(), 2);
        connections.get(2).assertClosed();
    }

    @Test
    void aSessionRunsOutUnlessTheClientRenewsIt() throws Exception {
        Login login = new Login("SCRAM-SHA-256", USER, SECRET);
        String topic = newTopic(1).name();
        try (var producer = Clients.producer(renewing, login.settings())) {
            producer.send(new ProducerRecord<>(topic, "before")).get();
            Connection connection = connect(renewing);
            assertEquals(1000, login.attempt(connection).sessionLifetimeMs());
            askUntil(() -> {
                try {
                    return Cluster.brokers(connection).isEmpty();
                } catch (UncheckedIOException closed) {
                    return true;
                }
            }, isClosed -> isClosed);
            assertEquals(1, producer.send(new ProducerRecord<>(topic, "after")).get().offset());
            assertTrue(producer.metrics().entrySet().stream().anyMatch(metric ->
                metric.getKey().name().equals("successful-reauthentication-total")
                    && (double) metric.getValue().metricValue() > 0));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {PLAIN, "SCRAM-SHA-256", "SCRAM-SHA-512"})
    void theJavaClientsWorkWithTheRightPasswordOnly(String mechanism) throws Exception {
        Partition partition = newPartition();
        var record = new ProducerRecord<String, String>(partition.topic().name(), "hello");
        String[] settings = new Login(mechanism, USER, SECRET).settings();
        try (var producer = Clients.producer(secured, settings); var consumer = Clients.consumer(secured, settings)) {
            producer.send(record).get();
            consumer.assign(List.of(Clients.name(partition)));
            assertEquals(List.of("hello"), Clients.readValues(consumer, 1));
        }
        try (var producer = Clients.producer(secured, new Login(mechanism, USER, "guess").settings())) {
            Throwable cause = assertThrows(ExecutionException.class, () -> producer.send(record).get()).getCause();
            assertContains(assertInstanceOf(SaslAuthenticationException.class, cause).getMessage(), refusal(mechanism));
        }
    }
}
