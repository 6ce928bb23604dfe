package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.only;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.ALTER;
import static org.apache.kafka.common.acl.AclOperation.ALTER_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.CLUSTER_ACTION;
import static org.apache.kafka.common.acl.AclOperation.CREATE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.protocol.Errors.CLUSTER_AUTHORIZATION_FAILED;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Transactor;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ListConfigResourcesRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.UnregisterBrokerRequestData;
import org.apache.kafka.common.message.UpdateFeaturesRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.requests.DescribeAclsRequest;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Requests about the cluster. None of them changes anything once it is allowed. */
class ClusterRightsTest extends GuardedTest {
    private static final String ABSENT = "absent";
    private static final byte BROKER = ConfigResource.Type.BROKER.id();

    /** With the right that a request needs, and the number of error codes in its refusal. */
    private static Arguments row(ApiMessage request, AclOperation operation, int codes) {
        return Arguments.argumentSet(ApiKeys.forId(request.apiKey()) + " " + operation, request, operation, codes);
    }

    static Stream<Arguments> descriptions() {
        return Stream.of(
            row(new DescribeAclsRequest.Builder(AclBindingFilter.ANY).build().data(), DESCRIBE, 1),
            row(new DescribeUserScramCredentialsRequestData(), DESCRIBE, 1),
            row(Cluster.quorumRequest("__cluster_metadata"), DESCRIBE, 1),
            row(new ListPartitionReassignmentsRequestData(), DESCRIBE, 1),
            row(new DescribeClientQuotasRequestData(), DESCRIBE_CONFIGS, 1),
            row(new ListConfigResourcesRequestData(), DESCRIBE_CONFIGS, 1),
            row(new DescribeConfigsRequestData().setResources(List.of(
                new DescribeConfigsRequestData.DescribeConfigsResource().setResourceType(BROKER).setResourceName("1")
                    .setConfigurationKeys(List.of("node.id")))), DESCRIBE_CONFIGS, 1));
    }

    static Stream<Arguments> changes() {
        ElectLeadersRequestData election = new ElectLeadersRequestData();
        election.topicPartitions().add(
            new ElectLeadersRequestData.TopicPartitions().setTopic(ABSENT).setPartitions(List.of(0)));
        AlterReplicaLogDirsRequestData move = new AlterReplicaLogDirsRequestData();
        move.dirs().add(new AlterReplicaLogDirsRequestData.AlterReplicaLogDir().setPath("/" + ABSENT));
        only(move.dirs()).topics().add(
            new AlterReplicaLogDirsRequestData.AlterReplicaLogDirTopic().setName(ABSENT).setPartitions(List.of(0)));
        AclBinding acl = acl(literal(ResourceType.USER, ABSENT), "User:" + ABSENT, "*", READ, true);
        return Stream.of(
            row(election, ALTER, 2),
            row(move, ALTER, 1),
            row(new AlterPartitionReassignmentsRequestData().setTopics(List.of(
                new AlterPartitionReassignmentsRequestData.ReassignableTopic().setName(ABSENT).setPartitions(
                    List.of(new AlterPartitionReassignmentsRequestData.ReassignablePartition())))), ALTER, 2),
            row(new UnregisterBrokerRequestData().setBrokerId(99), ALTER, 1),
            row(new UpdateFeaturesRequestData(), ALTER, 1),
            row(new AlterUserScramCredentialsRequestData().setDeletions(List.of(
                new AlterUserScramCredentialsRequestData.ScramCredentialDeletion().setName(ABSENT)
                    .setMechanism((byte) 1))), ALTER, 1),
            row(new CreateAclsRequestData().setCreations(List.of(CreateAclsRequest.aclCreation(acl)
                .setPrincipal(ABSENT))), ALTER, 1),
            row(new DeleteAclsRequestData().setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(acl.toFilter()))),
                ALTER, 1),
            row(new AlterClientQuotasRequestData().setValidateOnly(true).setEntries(List.of(
                new AlterClientQuotasRequestData.EntryData().setEntity(List.of(
                    new AlterClientQuotasRequestData.EntityData().setEntityType("user").setEntityName(ABSENT))))),
                ALTER_CONFIGS, 1));
    }

    static Stream<Arguments> settingsAndMarkers() {
        WriteTxnMarkersRequestData markers = new WriteTxnMarkersRequestData().setMarkers(List.of(
            new WriteTxnMarkersRequestData.WritableTxnMarker().setTopics(List.of(
                new WriteTxnMarkersRequestData.WritableTxnMarkerTopic().setName(ABSENT)
                    .setPartitionIndexes(List.of(0))))));
        Stream<Arguments> settings = Stream.of(ConfigResource.Type.BROKER, ConfigResource.Type.CLIENT_METRICS)
            .map(type -> new Settings(null, type, "1").alterRequest(OpType.DELETE, ABSENT, null).setValidateOnly(true))
            .map(request -> row(request, ALTER_CONFIGS, 1));
        return Stream.concat(settings, Stream.of(row(markers, ALTER, 1), row(markers, CLUSTER_ACTION, 1)));
    }

    @ParameterizedTest
    @MethodSource({"descriptions", "changes", "settingsAndMarkers"})
    void eachNeedsItsRightOnTheCluster(ApiMessage request, AclOperation operation, int codes) {
        allow(ALL, literal(ResourceType.TOPIC, "*"));
        assertErrors(user.call(request),
            Stream.generate(() -> CLUSTER_AUTHORIZATION_FAILED).limit(codes).toArray(Errors[]::new));
        allow(operation, CLUSTER);
        String reply = user.call(request).toString();
        assertFalse(reply.contains("rrorCode=" + CLUSTER_AUTHORIZATION_FAILED.code()), reply);
    }

    @EveryVersion(ApiKeys.DESCRIBE_LOG_DIRS)
    void logDirectoriesNeedDescribe(int version) {
        DescribeLogDirsResponseData reply = user.call(new DescribeLogDirsRequestData(), version);
        assertError(version < 3 ? NONE : CLUSTER_AUTHORIZATION_FAILED, reply.errorCode());
        assertEquals(List.of(), reply.results());
        allow(DESCRIBE, CLUSTER);
        reply = user.call(new DescribeLogDirsRequestData(), version);
        assertError(NONE, only(reply.results()).errorCode());
    }

    @Test
    void onlyANodeMayAddPartitionsAsALeader() {
        Transactor producer = newTransactor(Transactor.Protocol.OLD);
        AddPartitionsToTxnRequestData request = new AddPartitionsToTxnRequestData();
        request.transactions().add(producer.addition(newPartition()));
        allow(ALTER, CLUSTER);
        assertErrors(user.call(request), CLUSTER_AUTHORIZATION_FAILED);
        allow(CLUSTER_ACTION, CLUSTER);
        assertErrors(user.call(request));
    }

    @Test
    void everyoneMayDescribeTheClusterButItsOperationsNeedDescribe() {
        allow(CREATE, CLUSTER);
        assertEquals(Set.of(), authorized());
        allow(ALTER, CLUSTER);
        assertEquals(Set.of(CREATE, ALTER, DESCRIBE), authorized());
    }

    private Set<AclOperation> authorized() {
        DescribeClusterResponseData reply =
            user.call(new DescribeClusterRequestData().setIncludeClusterAuthorizedOperations(true));
        assertEquals(NODE, only(reply.brokers()).brokerId());
        return operations(reply.clusterAuthorizedOperations());
    }
}
