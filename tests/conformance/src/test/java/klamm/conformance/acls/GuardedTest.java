package klamm.conformance.acls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DescribeAclsResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.requests.DescribeAclsRequest;
import org.apache.kafka.common.requests.DescribeAclsResponse;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** Gives each test a user of its own, with no rights. What goes through the inherited connection is a super user's. */
@Tag("one-node")
abstract class GuardedTest extends BrokerTest {
    static final ResourcePattern CLUSTER = literal(ResourceType.CLUSTER, "kafka-cluster");

    private static final Pattern ERROR = Pattern.compile("[eE]rrorCode=(-?\\d+)");

    final String name = GuardedBroker.newUser();
    final String principal = "User:" + name;
    Connection user;

    static ResourcePattern literal(ResourceType type, String name) {
        return new ResourcePattern(type, name, PatternType.LITERAL);
    }

    static ResourcePattern on(Topic topic) {
        return literal(ResourceType.TOPIC, topic.name());
    }

    static ResourcePattern on(Group group) {
        return literal(ResourceType.GROUP, group.id());
    }

    static AclBinding acl(ResourcePattern pattern, String who, String host, AclOperation operation, boolean allows) {
        return new AclBinding(pattern,
            new AccessControlEntry(who, host, operation, allows ? AclPermissionType.ALLOW : AclPermissionType.DENY));
    }

    /** Asserts all of a reply's error codes but NONE, wherever they are in it, in any order. */
    static void assertErrors(ApiMessage reply, Errors... expected) {
        Stream<Errors> found = ERROR.matcher(reply.toString()).results()
            .map(match -> Errors.forCode(Short.parseShort(match.group(1)))).filter(error -> error != NONE);
        assertEquals(Stream.of(expected).sorted().toList(), found.sorted().toList(), reply::toString);
    }

    static Set<AclOperation> operations(int bits) {
        return Set.copyOf(map(Utils.from32BitField(bits), AclOperation::fromCode));
    }

    @Override
    protected final Address address() {
        return GuardedBroker.OPEN;
    }

    @BeforeEach
    final void logInUser() {
        user = logIn(name);
    }

    final Connection logIn(String who) {
        Connection connection = connect(GuardedBroker.SECURED);
        assertErrors(connection.call(new SaslHandshakeRequestData().setMechanism("PLAIN")));
        assertErrors(connection.call(new SaslAuthenticateRequestData()
            .setAuthBytes(("\0" + who + "\0" + GuardedBroker.PASSWORD).getBytes(UTF_8))));
        return connection;
    }

    /** The same partition, as the user reaches it. */
    final Partition asUser(Partition partition) {
        return partition.on(user);
    }

    final AclBinding allow(AclOperation operation, ResourcePattern pattern) {
        return create(acl(pattern, principal, "*", operation, true));
    }

    final AclBinding deny(AclOperation operation, ResourcePattern pattern) {
        return create(acl(pattern, principal, "*", operation, false));
    }

    /** Waits until the broker has it, which on Kafka is after the controller's reply. */
    final AclBinding create(AclBinding acl) {
        assertErrors(wire.call(new CreateAclsRequestData().setCreations(List.of(CreateAclsRequest.aclCreation(acl)))));
        eventually(() -> assertEquals(Set.of(acl), find(acl.toFilter())));
        return acl;
    }

    final void revoke(AclBinding acl) {
        assertErrors(wire.call(
            new DeleteAclsRequestData().setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(acl.toFilter())))));
        eventually(() -> assertEquals(Set.of(), find(acl.toFilter())));
    }

    final Set<AclBinding> find(AclBindingFilter filter) {
        return find(filter, Connection.latest(ApiKeys.DESCRIBE_ACLS));
    }

    final Set<AclBinding> find(AclBindingFilter filter, int version) {
        DescribeAclsResponseData reply =
            wire.call(new DescribeAclsRequest.Builder(filter).build((short) version).data(), version);
        assertErrors(reply);
        return Set.copyOf(DescribeAclsResponse.aclBindings(reply.resources()));
    }
}
