package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.unique;

import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a connection to the shared broker, and closes whatever the test opened. */
public abstract class BrokerTest {
    protected static final int NODE = BrokerProcess.NODE_ID;

    protected Connection wire;

    private final List<Connection> connections = new ArrayList<>();

    protected Address address() {
        return SharedBroker.ADDRESS;
    }

    protected final Connection connect() {
        Connection connection = new Connection(address());
        connections.add(connection);
        return connection;
    }

    /** A topic with the given KEY=VALUE settings, ready for use. */
    protected final Topic newTopic(int partitions, String... settings) {
        return Topic.create(wire, partitions, settings);
    }

    /** The only partition of a new topic. */
    protected final Partition newPartition(String... settings) {
        return newTopic(1, settings).partition(0);
    }

    /** An unused group id whose coordinator is ready. */
    protected final Group newGroup() {
        return Group.find(wire, unique("group"));
    }

    /** A member that has not joined yet, on a connection of its own. */
    protected final Member newMember(Group group) {
        return new Member(connect(), group.id());
    }

    @BeforeEach
    protected final void openWire() {
        wire = connect();
    }

    @AfterEach
    protected final void closeConnections() {
        connections.forEach(Connection::close);
        connections.clear();
    }

    final boolean wasAnswered(ApiKeys api, short version) {
        return connections.stream().anyMatch(connection -> connection.wasAnswered(api, version));
    }
}
