package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.Uuid;

/** One combined node of either broker, from a properties file that is the same for both. */
final class NodeProcess extends BrokerProcess {
    private static final int JVM_STATUS_AFTER_SIGTERM = 143;

    private final int id;
    private final Address address;
    private final String properties;
    private Process process;

    NodeProcess(String name, int id, Address address, Address controller, List<String> settings) throws IOException {
        super(name + "-" + id);
        this.id = id;
        this.address = address;
        String listeners = "listeners=PLAINTEXT://" + address + ",CONTROLLER://" + controller;
        List<String> lines = new ArrayList<>(List.of(
            "node.id=" + id,
            "process.roles=broker,controller",
            "controller.listener.names=CONTROLLER",
            listeners,
            "log.dirs=" + dataDir()));
        if (Flavor.current() == Flavor.KAFKA) {
            // Kafka would otherwise put off its first retention check for 30 seconds.
            lines.add("log.initial.task.delay.ms=0");
        }
        // A setting may add to the listeners that the harness itself needs.
        settings.forEach(line -> lines.add(line.replace("listeners+=", listeners + ",")));
        properties = Files.write(home().resolve("server.properties"), lines).toString();
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void start() throws Exception {
        launch();
        awaitListing(id);
    }

    @Override
    int cleanExitStatus() {
        return Flavor.current() == Flavor.KAFKA ? JVM_STATUS_AFTER_SIGTERM : 0;
    }

    /** Only Kafka needs this. */
    void format(Uuid cluster) throws Exception {
        run(Jvm.command(home().resolve("kafka.log"), "kafka.tools.StorageTool", "format", "-t", cluster.toString(),
            "-c", properties));
        assertEquals(0, process.waitFor(), "formatting failed; see " + log());
    }

    /** Does not wait, since no node is ready before a majority runs. */
    void launch() throws IOException {
        run(switch (Flavor.current()) {
            case KAFKA -> Jvm.command(home().resolve("kafka.log"), "kafka.Kafka", properties);
            case KLAMM -> new ProcessBuilder(System.getProperty("klamm.binary"), "--strict", "--watch-stdin",
                "--http-port", "0", properties);
        });
    }

    /** Waits until this node's Metadata lists that broker. */
    void awaitListing(int broker) {
        eventually(() -> assertTrue(!process.isAlive() || lists(broker), "the node is not ready; see " + home()));
        assertTrue(process.isAlive(), "the node stopped; see " + home());
    }

    private boolean lists(int broker) {
        try (Connection wire = new Connection(address)) {
            return Cluster.brokers(wire).containsKey(broker);
        } catch (UncheckedIOException notListening) {
            return false;
        }
    }

    private void run(ProcessBuilder command) throws IOException {
        process = spawn(command.redirectOutput(ProcessBuilder.Redirect.appendTo(log().toFile())));
    }
}
