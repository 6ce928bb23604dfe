package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Codec;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Kafka's own tools, before and after a restart. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ToolsTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("tools", "group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=1");
    }

    private String run(Tool tool, String arguments, String input) throws Exception {
        return tool.run(input, List.of(("--bootstrap-server " + address() + " " + arguments).split(" ")));
    }

    private String run(Tool tool, String arguments) throws Exception {
        return run(tool, arguments, "");
    }

    private List<String> consume(int count) throws Exception {
        return run(Tool.CONSOLE_CONSUMER, "--topic orders --group readers --from-beginning --timeout-ms "
            + Topic.TIMEOUT_MS + " --max-messages " + count).lines().toList();
    }

    private void assertDescribes(String offsetsAndLag) throws Exception {
        assertContains(run(Tool.TOPICS, "--list"), "orders");
        String topic = run(Tool.TOPICS, "--describe --topic orders");
        assertContains(topic, "PartitionCount: 1 ReplicationFactor: 1");
        assertContains(topic, "retention.ms=-1");
        assertContains(topic, "Partition: 0 Leader: 1 Replicas: 1 Isr: 1");
        assertContains(run(Tool.CONSUMER_GROUPS, "--list"), "readers");
        assertContains(run(Tool.CONSUMER_GROUPS, "--describe --group readers"), "readers orders 0 " + offsetsAndLag);
    }

    @Test
    void aGroupReadsWhatTheConsoleWroteAcrossARestart() throws Exception {
        assertContains(run(Tool.TOPICS, "--create --topic orders --config retention.ms=-1"), "Created topic orders");
        run(Tool.CONSOLE_PRODUCER, "--topic orders", "one\ntwo\nthree\n");
        assertEquals(List.of("one", "two"), consume(2));
        assertDescribes("2 3 1");
        broker.restart();
        Topic.find(connect(), "orders");
        Group.find(connect(), "readers");
        assertDescribes("2 3 1");
        run(Tool.CONSOLE_PRODUCER, "--topic orders", "four\n");
        assertEquals(List.of("three", "four"), consume(2));
        assertDescribes("4 4 0");
        run(Tool.CONSUMER_GROUPS, "--reset-offsets --group readers --topic orders --to-earliest --execute");
        assertEquals(List.of("one"), consume(1));
    }

    @Test
    void consumerGroupsShowsALiveMember() throws Exception {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        String id = newGroup().id();
        try (var consumer = Clients.consumer(address(), "group.id=" + id, "client.id=reader")) {
            consumer.subscribe(List.of(partition.topic().name()));
            Clients.read(consumer, 1);
            consumer.commitSync();
            assertContains(run(Tool.CONSUMER_GROUPS, "--describe --group " + id),
                " 0 1 1 0 " + consumer.groupMetadata().memberId() + " /127.0.0.1 reader");
            assertContains(run(Tool.CONSUMER_GROUPS, "--describe --state --group " + id), "range Stable 1");
        }
    }

    @Test
    void aTopicIsGrownReconfiguredAndDeleted() throws Exception {
        Topic topic = newTopic(1);
        String selected = " --topic " + topic.name();
        run(Tool.TOPICS, "--alter --partitions 2" + selected);
        topic.partition(1).awaitLeader();
        topic.partition(1).append(Batch.of("a"));
        assertEquals(List.of(topic.name() + ":0:0", topic.name() + ":1:1"),
            run(Tool.GET_OFFSETS, "--time latest" + selected).lines().toList());
        run(Tool.CONFIGS, "--alter --add-config segment.ms=60000" + selected);
        eventually(() -> assertContains(run(Tool.CONFIGS, "--describe" + selected), "segment.ms=60000"));
        run(Tool.TOPICS, "--delete" + selected);
        eventually(() -> assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, topic.metadata().errorCode()));
    }

    /** Runs first, while nothing is being deleted from the directory that it searches. */
    @Test
    @Order(1)
    void dumpLogReadsASegmentFile() throws Exception {
        Partition partition = newPartition();
        Batch first = Batch.of(unique("marker"), "x".repeat(200_000));
        partition.append(first);
        partition.append(Batch.of("second batch").codec(Codec.ZSTD).producer(7, 0, 0));
        String dump = Tool.DUMP_LOG.run("",
            List.of("--print-data-log", "--files", segmentStartingWith(first.leaderEpoch(0).bytes()).toString()));
        assertEquals(2, dump.lines().filter(line -> line.endsWith("isvalid: true")).count());
        assertContains(dump, "baseOffset: 2 lastOffset: 2 count: 1 baseSequence: 0 lastSequence: 0 producerId: 7");
        assertContains(dump, "payload: second batch");
        assertFalse(dump.contains("invalid bytes"));
    }

    /** The two brokers lay their directories out differently. */
    private Path segmentStartingWith(byte[] batch) throws IOException {
        List<Path> segments = new ArrayList<>();
        try (Stream<Path> files = Files.walk(broker.dataDir())) {
            for (Path file : files.filter(path -> path.toString().endsWith(".log")).toList()) {
                try (InputStream bytes = Files.newInputStream(file)) {
                    if (Arrays.equals(batch, bytes.readNBytes(batch.length))) {
                        segments.add(file);
                    }
                }
            }
        }
        return only(segments);
    }
}
