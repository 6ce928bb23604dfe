package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.unique;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import klamm.conformance.clients.Clients;
import klamm.conformance.clients.Tool;
import klamm.conformance.harness.EveryVersion;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsResponse;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;

/** Creating, finding and deleting ACLs, at the wire and with kafka-acls. */
class AclAdminTest extends GuardedTest {
    private final String topic = unique("topic");
    private final AclBinding exact = acl(literal(ResourceType.TOPIC, topic), principal, "*", READ, true);
    private final AclBinding prefixed = acl(new ResourcePattern(ResourceType.TOPIC, topic.substring(0, 20),
        PatternType.PREFIXED), principal, "10.0.0.1", WRITE, true);
    private final AclBinding wildcard = acl(literal(ResourceType.TOPIC, "*"), principal, "*", ALL, false);
    private final AclBinding onGroup = acl(literal(ResourceType.GROUP, topic), principal, "*", READ, true);

    private AclBindingFilter patterns(ResourceType type, String resource, PatternType pattern) {
        return new AclBindingFilter(new ResourcePatternFilter(type, resource, pattern),
            new AccessControlEntryFilter(principal, null, AclOperation.ANY, AclPermissionType.ANY));
    }

    private AclBindingFilter entries(String host, AclOperation operation, AclPermissionType permission) {
        return new AclBindingFilter(ResourcePatternFilter.ANY,
            new AccessControlEntryFilter(principal, host, operation, permission));
    }

    private AclBindingFilter own() {
        return entries(null, AclOperation.ANY, AclPermissionType.ANY);
    }

    private CreateAclsRequestData.AclCreation creation() {
        return CreateAclsRequest.aclCreation(exact);
    }

    @EveryVersion(ApiKeys.DESCRIBE_ACLS)
    void filtersFindByPatternAndByEntry(int version) {
        Stream.of(exact, prefixed, wildcard, onGroup).forEach(this::create);
        Map.of(
            own(), Set.of(exact, prefixed, wildcard, onGroup),
            patterns(ResourceType.TOPIC, topic, PatternType.LITERAL), Set.of(exact),
            patterns(ResourceType.ANY, topic, PatternType.ANY), Set.of(exact, onGroup),
            patterns(ResourceType.TOPIC, topic, PatternType.MATCH), Set.of(exact, prefixed, wildcard),
            patterns(ResourceType.TOPIC, topic, PatternType.PREFIXED), Set.of(),
            patterns(ResourceType.TOPIC, null, PatternType.PREFIXED), Set.of(prefixed),
            patterns(ResourceType.TOPIC, "*", PatternType.MATCH), Set.of(wildcard),
            entries("10.0.0.1", AclOperation.ANY, AclPermissionType.ANY), Set.of(prefixed),
            entries(null, READ, AclPermissionType.ANY), Set.of(exact, onGroup),
            entries("*", AclOperation.ANY, AclPermissionType.DENY), Set.of(wildcard))
            .forEach((filter, expected) -> assertEquals(expected, find(filter, version), filter::toString));
    }

    @EveryVersion(ApiKeys.CREATE_ACLS)
    void eachBadCreationFailsByItselfAndARepeatIsNoError(int version) {
        List<CreateAclsRequestData.AclCreation> bad = List.of(creation().setResourceName(""),
            creation().setPrincipal(name), creation().setResourceType(ResourceType.CLUSTER.code()),
            creation().setHost("10.0.0.0/33"), creation().setHost("localhost/8"));
        List<CreateAclsRequestData.AclCreation> all = new ArrayList<>(bad);
        all.addAll(List.of(creation(), creation()));
        CreateAclsResponseData reply = wire.call(new CreateAclsRequestData().setCreations(all), version);
        assertEquals(map(all, each -> bad.contains(each) ? Errors.INVALID_REQUEST : NONE),
            map(reply.results(), result -> Errors.forCode(result.errorCode())), reply::toString);
        eventually(() -> assertEquals(Set.of(exact), find(own())));
        create(exact);
    }

    @EveryVersion(ApiKeys.DELETE_ACLS)
    void eachFilterIsToldWhatItDeleted(int version) {
        Stream.of(exact, prefixed, wildcard, onGroup).forEach(this::create);
        List<AclBindingFilter> filters = List.of(patterns(ResourceType.TOPIC, topic, PatternType.MATCH),
            patterns(ResourceType.CLUSTER, null, PatternType.ANY), exact.toFilter());
        DeleteAclsResponseData reply = wire.call(
            new DeleteAclsRequestData().setFilters(map(filters, DeleteAclsRequest::deleteAclsFilter)), version);
        assertErrors(reply);
        assertEquals(List.of(Set.of(exact, prefixed, wildcard), Set.of(), Set.of(exact)),
            map(reply.filterResults(), each -> Set.copyOf(map(each.matchingAcls(), DeleteAclsResponse::aclBinding))));
        eventually(() -> assertEquals(Set.of(onGroup), find(own())));
    }

    @Test
    void aclsOnTokensAndUsersAreKept() {
        assertEquals(Set.of(allow(DESCRIBE, literal(ResourceType.DELEGATION_TOKEN, "token")),
            allow(AclOperation.CREATE_TOKENS, literal(ResourceType.USER, "User:other")),
            allow(AclOperation.DESCRIBE_TOKENS, literal(ResourceType.USER, "*")),
            allow(AclOperation.TWO_PHASE_COMMIT, literal(ResourceType.TRANSACTIONAL_ID, topic))), find(own()));
    }

    private String tool(String arguments) throws Exception {
        return Tool.ACLS.run("", List.of(("--bootstrap-server " + address() + " " + arguments).split(" ")));
    }

    private String[] client(String setting) {
        return new String[] {setting, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN",
            "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"
                + " username=\"%s\" password=\"%s\";".formatted(name, GuardedBroker.PASSWORD)};
    }

    @Test
    void whatKafkaAclsGivesAProducerAndAConsumerIsEnoughForTheJavaClients() throws Exception {
        String rights = "--allow-principal %s --topic %s ".formatted(principal, topic);
        tool("--add " + rights + "--producer --transactional-id " + topic);
        eventually(() -> assertEquals(5, find(own()).size()));
        try (var producer = Clients.producer(GuardedBroker.SECURED, client("transactional.id=" + topic));
                var consumer = Clients.consumer(GuardedBroker.SECURED, client("group.id=" + topic))) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(topic, "a"));
            producer.commitTransaction();
            consumer.subscribe(List.of(topic));
            assertThrows(GroupAuthorizationException.class, () -> Clients.read(consumer, 1));

            tool("--add " + rights + "--consumer --group " + topic);
            eventually(() -> assertEquals(7, find(own()).size()));
            assertEquals(List.of("a"), Clients.readValues(consumer, 1));
            consumer.commitSync();
            assertContains(tool("--list --topic " + topic),
                "(principal=%s, host=*, operation=READ, permissionType=ALLOW)".formatted(principal));

            tool("--remove --force " + rights + "--operation Read");
            assertThrows(TopicAuthorizationException.class, () -> Clients.read(consumer, 1));
        }
    }
}
