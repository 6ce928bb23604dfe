package klamm.conformance.sasl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.security.GeneralSecurityException;
import java.util.List;
import klamm.conformance.harness.Connection;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData.ScramCredentialDeletion;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData.ScramCredentialUpsertion;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData.AlterUserScramCredentialsResult;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsResponseData.DescribeUserScramCredentialsResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.security.scram.internals.ScramFormatter;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;

/** Raw requests about SCRAM credentials. */
record Credentials(Connection wire) {
    static ScramCredentialUpsertion upsertion(Login login, int iterations) throws GeneralSecurityException {
        ScramMechanism mechanism = ScramMechanism.forMechanismName(login.mechanism());
        byte[] salt = "a grain of salt".getBytes(UTF_8);
        return new ScramCredentialUpsertion().setName(login.user()).setMechanism(mechanism.type())
            .setIterations(iterations).setSalt(salt)
            .setSaltedPassword(new ScramFormatter(mechanism).saltedPassword(login.password(), salt, iterations));
    }

    static ScramCredentialDeletion deletion(String user, int mechanism) {
        return new ScramCredentialDeletion().setName(user).setMechanism((byte) mechanism);
    }

    List<AlterUserScramCredentialsResult> alter(List<ScramCredentialDeletion> deletions,
            List<ScramCredentialUpsertion> upsertions) {
        AlterUserScramCredentialsResponseData reply =
            wire.call(new AlterUserScramCredentialsRequestData().setDeletions(deletions).setUpsertions(upsertions));
        return reply.results();
    }

    /** Sets one, and waits until the broker has it. */
    void set(Login login, int iterations) throws GeneralSecurityException {
        ScramCredentialUpsertion upsertion = upsertion(login, iterations);
        assertError(Errors.NONE, only(alter(List.of(), List.of(upsertion))).errorCode());
        eventually(() -> assertEquals(1, only(describe(List.of(login.user()))).credentialInfos().stream()
            .filter(info -> info.mechanism() == upsertion.mechanism() && info.iterations() == iterations).count()));
    }

    /** Deletes a user's only one, and waits until the broker has lost it. */
    void delete(String user, int mechanism) {
        assertError(Errors.NONE, only(alter(List.of(deletion(user, mechanism)), List.of())).errorCode());
        eventually(() -> assertError(Errors.RESOURCE_NOT_FOUND, only(describe(List.of(user))).errorCode()));
    }

    List<DescribeUserScramCredentialsResult> describe(List<String> users) {
        DescribeUserScramCredentialsResponseData reply = wire.call(new DescribeUserScramCredentialsRequestData()
            .setUsers(users == null ? null
                : map(users, user -> new DescribeUserScramCredentialsRequestData.UserName().setName(user))));
        assertError(Errors.NONE, reply.errorCode());
        return reply.results();
    }
}
