package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;

/** Apache Kafka as one combined node, in a JVM of its own, from the jars on the class path. */
final class KafkaProcess extends BrokerProcess {
    private static final String HOST = "127.0.0.1";
    private static final int JVM_STATUS_AFTER_SIGTERM = 143;

    private final Address address;
    private final String properties;

    KafkaProcess(String name, List<String> settings) throws Exception {
        super(name);
        Address controller;
        try (ServerSocket first = freePort(); ServerSocket second = freePort()) {
            address = new Address(HOST, first.getLocalPort());
            controller = new Address(HOST, second.getLocalPort());
        }
        List<String> lines = new ArrayList<>(List.of(
            "node.id=" + NODE_ID,
            "process.roles=broker,controller",
            "controller.quorum.voters=" + NODE_ID + "@" + controller,
            "controller.listener.names=CONTROLLER",
            "listeners=PLAINTEXT://" + address + ",CONTROLLER://" + controller,
            "log.dirs=" + dataDir(),
            "offsets.topic.replication.factor=1",
            // Kafka would otherwise put off its first retention check for 30 seconds.
            "log.initial.task.delay.ms=0"));
        lines.addAll(settings);
        properties = Files.write(home().resolve("server.properties"), lines).toString();
        Process format = java("kafka.tools.StorageTool", "format", "-t", Uuid.randomUuid().toString(),
            "-c", properties);
        assertEquals(0, format.waitFor(), "formatting failed; see " + log());
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    void start() throws Exception {
        Process process = java("kafka.Kafka", properties);
        eventually(() -> assertTrue(!process.isAlive() || listsItself(), "Kafka is not ready; see " + log()));
        assertTrue(process.isAlive(), "Kafka stopped; see " + home());
    }

    @Override
    int cleanExitStatus() {
        return JVM_STATUS_AFTER_SIGTERM;
    }

    private boolean listsItself() {
        try (Connection wire = new Connection(address)) {
            MetadataResponseData reply = wire.call(new MetadataRequestData());
            return !reply.brokers().isEmpty();
        } catch (UncheckedIOException notListening) {
            return false;
        }
    }

    private Process java(String... mainAndArguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx1G", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
            "-Dlog.file=" + home().resolve("kafka.log"),
            "-cp", System.getProperty("java.class.path")));
        command.addAll(List.of(mainAndArguments));
        return spawn(new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.appendTo(log().toFile())));
    }

    private static ServerSocket freePort() throws IOException {
        return new ServerSocket(0, 1, InetAddress.getByName(HOST));
    }
}
