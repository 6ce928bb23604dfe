package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.ALTER_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.apache.kafka.common.protocol.Errors.TOPIC_AUTHORIZATION_FAILED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which ACLs bear on a request, and which of them wins. */
class RulingTest extends GuardedTest {
    private Partition partition;
    private ResourcePattern topic;

    private static ResourcePattern prefix(String text) {
        return new ResourcePattern(ResourceType.TOPIC, text, PatternType.PREFIXED);
    }

    private static Set<AclOperation> named(String names) {
        return Set.copyOf(map(List.of(names.split(" ")), AclOperation::valueOf));
    }

    @BeforeEach
    void createTopic() {
        partition = newPartition();
        topic = on(partition.topic());
    }

    private void assertMayWrite(boolean expected, Connection who) {
        assertError(expected ? NONE : TOPIC_AUTHORIZATION_FAILED, partition.on(who).produce(Batch.of("a")).errorCode());
    }

    private Set<AclOperation> authorized() {
        MetadataResponseData reply =
            user.call(Topic.metadataRequest(topic.name()).setIncludeTopicAuthorizedOperations(true));
        assertErrors(reply);
        return operations(only(reply.topics()).topicAuthorizedOperations());
    }

    @Test
    void aLiteralNameIsForOneResourceOfOneTypeAndOneUser() {
        allow(WRITE, literal(ResourceType.TOPIC, topic.name().substring(0, 20)));
        allow(WRITE, literal(ResourceType.TOPIC, topic.name().substring(0, 20) + "*"));
        allow(WRITE, literal(ResourceType.TRANSACTIONAL_ID, topic.name()));
        allow(ALL, CLUSTER);
        create(acl(topic, "Group:" + name, "*", WRITE, true));
        assertMayWrite(false, user);
        AclBinding right = allow(WRITE, topic);
        assertMayWrite(true, user);
        assertMayWrite(false, logIn(GuardedBroker.newUser()));
        revoke(right);
        assertMayWrite(false, user);
        assertEquals(1, partition.endOffset());
    }

    @Test
    void aPrefixIsForEachNameThatStartsWithIt() {
        allow(WRITE, prefix(topic.name() + "x"));
        allow(WRITE, prefix("*"));
        assertMayWrite(false, user);
        for (String text : List.of("t", topic.name())) {
            AclBinding right = allow(WRITE, prefix(text));
            assertMayWrite(true, user);
            revoke(right);
        }
    }

    @Test
    void wildcardsStandForAllTopicsAndAllUsers() {
        Connection other = logIn(GuardedBroker.newUser());
        allow(WRITE, literal(ResourceType.TOPIC, "*"));
        assertMayWrite(true, user);
        assertMayWrite(false, other);
        // Unlike most rights, this one does not show the topic to the users of other tests.
        create(acl(topic, "User:*", "*", DESCRIBE_CONFIGS, true));
        assertError(NONE, partition.topic().on(other).settings().describe().errorCode());
    }

    @Test
    void anyDenialBeatsAnAllowance() {
        allow(WRITE, topic);
        for (AclBinding denial : List.of(acl(topic, principal, "*", WRITE, false),
                acl(topic, "User:*", "*", ALL, false), acl(prefix("top"), principal, "*", WRITE, false),
                acl(literal(ResourceType.TOPIC, "*"), principal, "127.0.0.1", WRITE, false))) {
            create(denial);
            assertMayWrite(false, user);
            revoke(denial);
            assertMayWrite(true, user);
        }
    }

    @ParameterizedTest
    @CsvSource({"127.0.0.1, true", "127.0.0.2, false", "localhost, false", "127.0.0.0/8, true", "127.0.0.2/31, false",
        "0.0.0.0/0, true", "::/0, false"})
    void aHostIsAnAddressOrARange(String host, boolean fits) {
        create(acl(topic, principal, host, WRITE, true));
        assertMayWrite(fits, user);
        allow(WRITE, topic);
        create(acl(topic, principal, host, WRITE, false));
        assertMayWrite(!fits, user);
    }

    @Test
    void noAclBindsASuperUser() {
        create(acl(topic, "User:" + GuardedBroker.SUPER_USER, "*", ALL, false));
        assertMayWrite(true, logIn(GuardedBroker.SUPER_USER));
    }

    @ParameterizedTest
    @CsvSource({"READ, READ DESCRIBE", "WRITE, WRITE DESCRIBE", "DELETE, DELETE DESCRIBE", "ALTER, ALTER DESCRIBE",
        "DESCRIBE, DESCRIBE", "ALL, READ WRITE CREATE DELETE ALTER DESCRIBE DESCRIBE_CONFIGS ALTER_CONFIGS"})
    void theseImplyDescribe(AclOperation operation, String expected) {
        allow(operation, topic);
        assertEquals(named(expected), authorized());
    }

    @ParameterizedTest
    @CsvSource({"CREATE, CREATE DESCRIBE", "DESCRIBE_CONFIGS, DESCRIBE_CONFIGS DESCRIBE",
        "ALTER_CONFIGS, ALTER_CONFIGS DESCRIBE_CONFIGS DESCRIBE"})
    void theseDoNotImplyDescribe(AclOperation operation, String expected) {
        allow(operation, topic);
        assertError(TOPIC_AUTHORIZATION_FAILED, partition.topic().on(user).metadata().errorCode());
        allow(DESCRIBE, topic);
        assertEquals(named(expected), authorized());
    }

    @Test
    void aDenialImpliesNothing() {
        allow(ALL, topic);
        deny(READ, topic);
        deny(ALTER_CONFIGS, topic);
        assertEquals(named("WRITE CREATE DELETE ALTER DESCRIBE DESCRIBE_CONFIGS"), authorized());
        deny(DESCRIBE, topic);
        assertMayWrite(true, user);
    }
}
