package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.askUntil;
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
        return connect(address());
    }

    protected final Connection connect(int node) {
        return connect(Cluster.brokers(wire).get(node));
    }

    protected final Connection connect(Address node) {
        Connection connection = new Connection(node);
        connections.add(connection);
        return connection;
    }

    /** A topic with the given KEY=VALUE settings and a replica on every node, led by NODE and ready for use. */
    protected final Topic newTopic(int partitions, String... settings) {
        return Topic.create(wire, partitions, settings);
    }

    /** The only partition of a new topic. */
    protected final Partition newPartition(String... settings) {
        return newTopic(1, settings).partition(0);
    }

    /** A partition that the cluster placed, through a connection to its leader and ready for use. */
    protected final Partition atLeader(Partition partition) {
        Partition led = partition.on(connect(new Placement(partition).describe().leaderId()));
        led.awaitLeader();
        return led;
    }

    /** An unused group id whose coordinator is NODE, and ready. */
    protected final Group newGroup() {
        return Group.find(wire, askUntil(() -> unique("group"), id -> Group.coordinator(wire, id) == NODE));
    }

    /** A group with this id, through a connection to its coordinator. */
    protected final Group findGroup(String id) {
        return Group.find(connect(askUntil(() -> Group.coordinator(wire, id), node -> node != -1)), id);
    }

    /** A member that has not joined yet, on a connection of its own. */
    protected final Member newMember(Group group) {
        return new Member(connect(), group.id());
    }

    /** A producer with an unused transactional id whose coordinator is NODE, before its first InitProducerId. */
    protected final Transactor unusedTransactor(Transactor.Protocol protocol) {
        String id = askUntil(() -> unique("txn"), name -> Transactor.coordinator(wire, name) == NODE);
        return new Transactor(wire, id, protocol).reach(wire);
    }

    /** Such a producer at epoch 0. */
    protected final Transactor newTransactor(Transactor.Protocol protocol) {
        return unusedTransactor(protocol).init();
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
