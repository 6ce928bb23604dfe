package klamm.conformance.sasl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.UnaryOperator;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.sasl.SaslClient;
import klamm.conformance.harness.Connection;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramSaslClient;

/** A user's way in, step by step. SCRAM's messages come from Kafka's own client, which also checks the broker's. */
record Login(String mechanism, String user, String password) {
    static final String PLAIN = "PLAIN";
    static final List<String> MECHANISMS = List.of(PLAIN, "SCRAM-SHA-256", "SCRAM-SHA-512");

    static SaslHandshakeResponseData handshake(Connection wire, String mechanism, int version) {
        return wire.call(new SaslHandshakeRequestData().setMechanism(mechanism), version);
    }

    static SaslAuthenticateResponseData send(Connection wire, byte[] message, int version) {
        return wire.call(new SaslAuthenticateRequestData().setAuthBytes(message), version);
    }

    /** The broker's last reply. */
    SaslAuthenticateResponseData attempt(Connection wire, int version) throws Exception {
        assertError(Errors.NONE, handshake(wire, mechanism, 1).errorCode());
        SaslAuthenticateResponseData[] last = new SaslAuthenticateResponseData[1];
        exchange(message -> {
            last[0] = send(wire, message, version);
            return last[0].errorCode() == 0 ? last[0].authBytes() : null;
        });
        return last[0];
    }

    SaslAuthenticateResponseData attempt(Connection wire) throws Exception {
        return attempt(wire, 2);
    }

    /** Stops where the broker answers null. */
    void exchange(UnaryOperator<byte[]> broker) throws Exception {
        if (mechanism.equals(PLAIN)) {
            broker.apply(("\0" + user + "\0" + password).getBytes(UTF_8));
            return;
        }
        SaslClient client = new ScramSaslClient(ScramMechanism.forMechanismName(mechanism), this::answer);
        byte[] challenge = broker.apply(client.evaluateChallenge(new byte[0]));
        byte[] verdict = challenge == null ? null : broker.apply(client.evaluateChallenge(challenge));
        if (verdict != null) {
            client.evaluateChallenge(verdict);
            assertTrue(client.isComplete());
        }
    }

    /** For a real client. */
    String[] settings() {
        String module = mechanism.equals(PLAIN) ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
        return new String[] {"security.protocol=SASL_PLAINTEXT", "sasl.mechanism=" + mechanism,
            "sasl.jaas.config=org.apache.kafka.common.security.%s required username=\"%s\" password=\"%s\";"
                .formatted(module, user, password)};
    }

    private void answer(Callback[] callbacks) {
        for (Callback callback : callbacks) {
            if (callback instanceof NameCallback name) {
                name.setName(user);
            } else if (callback instanceof PasswordCallback secret) {
                secret.setPassword(password.toCharArray());
            }
        }
    }
}
