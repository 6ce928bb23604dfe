package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.map;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.DescribeQuorumRequestData;
import org.apache.kafka.common.message.MetadataResponseData;

/** A process for each node of the broker under test, with ids from 1. */
public final class Cluster implements AutoCloseable {
    /** The nodes of this run, by the property broker.nodes. */
    public static final List<Integer> NODES = ids(Integer.getInteger("broker.nodes"));

    private static final String HOST = "127.0.0.1";
    /** Below the ports that the kernel hands out, so that no connection takes one before its node listens. */
    private static final AtomicInteger NEXT_PORT =
        new AtomicInteger(ThreadLocalRandom.current().nextInt(20_000, 30_000));

    private final List<NodeProcess> nodes = new ArrayList<>();

    private Cluster(String name, int size, String... settings) throws IOException {
        List<Address> addresses = freeAddresses(2 * size);
        List<String> common = new ArrayList<>(List.of("offsets.topic.replication.factor=" + size,
            "transaction.state.log.replication.factor=" + size, "transaction.state.log.min.isr=" + Math.min(2, size),
            "controller.quorum.voters=" + String.join(",", map(ids(size), id -> id + "@" + addresses.get(id - 1)))));
        common.addAll(List.of(settings));
        for (int id : ids(size)) {
            nodes.add(new NodeProcess(name, id, addresses.get(size + id - 1), addresses.get(id - 1), common));
        }
    }

    /** Starts nodes with Kafka's defaults, but for the given KEY=VALUE settings, and waits until all know all. */
    public static Cluster start(String name, int size, String... settings) throws Exception {
        Cluster cluster = new Cluster(name, size, settings);
        Runtime.getRuntime().addShutdownHook(new Thread(cluster::close));
        Uuid id = Uuid.randomUuid();
        for (NodeProcess node : cluster.nodes) {
            if (Flavor.current() == Flavor.KAFKA) {
                node.format(id);
            }
            node.launch();
        }
        cluster.awaitWhole();
        return cluster;
    }

    /** The live brokers by id, as the node at the other end lists them. */
    public static Map<Integer, Address> brokers(Connection wire) {
        MetadataResponseData reply = wire.call(Topic.metadataRequest());
        Map<Integer, Address> brokers = new TreeMap<>();
        reply.brokers().forEach(broker -> brokers.put(broker.nodeId(), new Address(broker.host(), broker.port())));
        return brokers;
    }

    public static DescribeQuorumRequestData quorumRequest(String topic) {
        return new DescribeQuorumRequestData().setTopics(List.of(new DescribeQuorumRequestData.TopicData()
            .setTopicName(topic).setPartitions(List.of(new DescribeQuorumRequestData.PartitionData()))));
    }

    public BrokerProcess node(int id) {
        return nodes.get(id - 1);
    }

    public String bootstrap() {
        return String.join(",", map(nodes, node -> node.address().toString()));
    }

    /** Waits until every node lists every node. */
    public void awaitWhole() {
        nodes.forEach(node -> ids(nodes.size()).forEach(node::awaitListing));
    }

    @Override
    public void close() {
        nodes.forEach(BrokerProcess::discard);
    }

    private static List<Integer> ids(int size) {
        return IntStream.rangeClosed(1, size).boxed().toList();
    }

    public static List<Address> freeAddresses(int count) throws IOException {
        List<Address> addresses = new ArrayList<>();
        while (addresses.size() < count) {
            try (ServerSocket socket = new ServerSocket(NEXT_PORT.getAndIncrement(), 1, InetAddress.getByName(HOST))) {
                addresses.add(new Address(HOST, socket.getLocalPort()));
            } catch (BindException taken) {
                continue;
            }
        }
        return addresses;
    }
}
