package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import klamm.conformance.harness.Address;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Group;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** FindCoordinator. */
class FindCoordinatorTest extends BrokerTest {
    @EveryVersion(ApiKeys.FIND_COORDINATOR)
    void namesTheCoordinatorOfEveryGroup(int version) {
        String id = newGroup().id();
        if (version < 4) {
            FindCoordinatorResponseData reply = wire.call(new FindCoordinatorRequestData().setKey(id), version);
            assertError(Errors.NONE, reply.errorCode());
            assertEquals(NODE, reply.nodeId());
            assertEquals(address(), new Address(reply.host(), reply.port()));
        } else {
            List<String> keys = List.of(id, "", "grüße");
            FindCoordinatorResponseData reply = wire.call(
                new FindCoordinatorRequestData().setCoordinatorKeys(keys), version);
            assertEquals(map(keys, this::coordinator), map(reply.coordinators(), found -> found.setErrorMessage("")));
        }
    }

    /** The node that does serve the group. */
    private Coordinator coordinator(String key) {
        int node = Group.coordinator(findGroup(key).wire(), key);
        Address address = Cluster.brokers(wire).get(node);
        return new Coordinator().setKey(key).setNodeId(node).setHost(address.host()).setPort(address.port());
    }

    @Test
    void refusesAnUnknownKindOfKey() {
        FindCoordinatorResponseData reply = wire.call(
            new FindCoordinatorRequestData().setKeyType((byte) 9).setCoordinatorKeys(List.of("key")));
        assertError(Errors.INVALID_REQUEST, only(reply.coordinators()).errorCode());
        assertEquals(-1, only(reply.coordinators()).nodeId());
    }
}
