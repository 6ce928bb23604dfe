package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.assertError;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData.AclCreation;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData.DeleteAclsFilter;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsResponseData.DeleteAclsFilterResult;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeAclsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** With no authorizer, the ACL APIs answer SECURITY_DISABLED, the one error that MirrorMaker tolerates. */
class NoAuthorizerTest extends BrokerTest {
    private static final byte ANY = 1;

    @EveryVersion(ApiKeys.DESCRIBE_ACLS)
    void describingIsDisabled(int version) {
        DescribeAclsResponseData reply = wire.call(new DescribeAclsRequestData().setResourceTypeFilter(ANY)
            .setPatternTypeFilter(ANY).setOperation(ANY).setPermissionType(ANY), version);
        assertError(Errors.SECURITY_DISABLED, reply.errorCode());
        assertEquals(List.of(), reply.resources());
    }

    @EveryVersion(ApiKeys.CREATE_ACLS)
    void eachCreationIsDisabled(int version) {
        AclCreation creation = new AclCreation().setResourceType((byte) 2).setResourceName("topic")
            .setPrincipal("User:a").setHost("*").setOperation(AclOperation.READ.code())
            .setPermissionType(AclPermissionType.ALLOW.code());
        CreateAclsResponseData reply = wire.call(
            new CreateAclsRequestData().setCreations(List.of(creation, creation)), version);
        assertEquals(2, reply.results().size());
        reply.results().forEach(result -> assertError(Errors.SECURITY_DISABLED, result.errorCode()));
    }

    @EveryVersion(ApiKeys.DELETE_ACLS)
    void eachDeletionIsDisabled(int version) {
        DeleteAclsFilter filter = new DeleteAclsFilter().setResourceTypeFilter(ANY).setPatternTypeFilter(ANY)
            .setOperation(ANY).setPermissionType(ANY);
        DeleteAclsResponseData reply = wire.call(
            new DeleteAclsRequestData().setFilters(List.of(filter, filter)), version);
        assertEquals(2, reply.filterResults().size());
        for (DeleteAclsFilterResult result : reply.filterResults()) {
            assertError(Errors.SECURITY_DISABLED, result.errorCode());
            assertEquals(List.of(), result.matchingAcls());
        }
    }
}
