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
import java.time.Instant;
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
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

    @ParameterizedTest
    @CsvSource({"classic, range", "consumer, uniform"})
    void consumerGroupsShowsALiveMember(String protocol, String assignor) throws Exception {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        String id = newGroup().id();
        try (var consumer = Clients.consumer(address(), "group.id=" + id, "client.id=reader",
                "group.protocol=" + protocol)) {
            consumer.subscribe(List.of(partition.topic().name()));
            Clients.read(consumer, 1);
            consumer.commitSync();
            assertContains(run(Tool.CONSUMER_GROUPS, "--describe --group " + id),
                " 0 1 1 0 " + consumer.groupMetadata().memberId() + " /127.0.0.1 reader");
            assertContains(run(Tool.CONSUMER_GROUPS, "--describe --state --group " + id), assignor + " Stable 1");
            assertContains(run(Tool.CONSUMER_GROUPS, "--describe --members --verbose --group " + id),
                partition.topic().name() + ":0");
            assertContains(run(Tool.CONSUMER_GROUPS, "--list --type " + protocol), id);
        }
    }

    @Test
    void aGroupIsResetToADate() throws Exception {
        Partition partition = newPartition("retention.ms=-1");
        long noon = Instant.parse("2020-06-01T12:00:00Z").toEpochMilli();
        partition.append(Batch.at(noon - 2, noon - 1, noon + 1, noon + 2));
        Group group = newGroup();
        group.store(partition, 4);
        String topic = partition.topic().name();
        assertContains(run(Tool.CONSUMER_GROUPS, "--reset-offsets --to-datetime 2020-06-01T12:00:00.000Z --execute"
            + " --group " + group.id() + " --topic " + topic), topic + " 0 2");
        assertEquals(2, group.committed(partition).offset());
        assertEquals(topic + ":0:2", run(Tool.GET_OFFSETS, "--time " + noon + " --topic " + topic).strip());
    }

    @Test
    void aPartitionIsMeasuredAndTrimmed(@TempDir Path directory) throws Exception {
        Partition partition = newPartition();
        Batch batch = Batch.of("a", "b", "c");
        partition.append(batch);
        String topic = partition.topic().name();
        assertContains(run(Tool.LOG_DIRS, "--describe --topic-list " + topic),
            "\"partition\":\"" + topic + "-0\",\"size\":" + batch.bytes().length + ",");
        Path plan = Files.writeString(directory.resolve("plan.json"), """
            {"version": 1, "partitions": [{"topic": "%s", "partition": 0, "offset": 2}]}
            """.formatted(topic));
        assertContains(run(Tool.DELETE_RECORDS, "--offset-json-file " + plan), topic + "-0 low_watermark: 2");
        assertEquals(topic + ":0:2", run(Tool.GET_OFFSETS, "--time earliest --topic " + topic).strip());
    }

    @Test
    void anOpenTransactionIsFoundAndEndedByHand() throws Exception {
        Partition partition = newPartition();
        String topic = partition.topic().name();
        String selected = " --topic " + topic + " --partition 0";
        String id = unique("transaction");
        try (var producer = Clients.producer(address(), "transactional.id=" + id)) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(topic, "open")).get();
            assertContains(row(run(Tool.TRANSACTIONS, "list"), id), "Ongoing");
            String described = row(run(Tool.TRANSACTIONS, "describe --transactional-id " + id), id);
            assertContains(described, "Ongoing 60000");
            assertContains(described, topic + "-0");
            assertEquals("0", transactionStart(selected));
            assertEquals(1, run(Tool.TRANSACTIONS, "find-hanging --max-transaction-timeout 0" + selected).lines()
                .count(), "the coordinator knows the transaction, so only the heading is due");
            run(Tool.TRANSACTIONS, "abort --start-offset 0" + selected);
            assertEquals("None", transactionStart(selected));
            run(Tool.TRANSACTIONS, "forceTerminateTransaction --transactionalId " + id);
            assertFalse(row(run(Tool.TRANSACTIONS, "list"), id).contains("Ongoing"));
        }
    }

    private static String row(String table, String key) {
        return only(table.lines().filter(line -> line.contains(key)).toList());
    }

    /** The last column of the partition's only producer. */
    private String transactionStart(String partition) throws Exception {
        return only(run(Tool.TRANSACTIONS, "describe-producers" + partition).lines().skip(1).toList()).strip()
            .replaceAll(".* ", "");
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

    @Test
    void aScramCredentialIsSetFoundAndDeleted() throws Exception {
        String selected = " --entity-type users --entity-name carol";
        run(Tool.CONFIGS, "--alter --add-config SCRAM-SHA-512=[iterations=8192,password=secret]" + selected);
        eventually(() -> assertContains(run(Tool.CONFIGS, "--describe" + selected), "SCRAM-SHA-512=iterations=8192"));
        run(Tool.CONFIGS, "--alter --delete-config SCRAM-SHA-512" + selected);
        eventually(() -> assertFalse(run(Tool.CONFIGS, "--describe --entity-type users").contains("carol")));
    }

    @Test
    void aQuotaIsSetAndFound() throws Exception {
        String selected = " --entity-type clients --entity-name importer";
        run(Tool.CONFIGS, "--alter --add-config producer_byte_rate=1024" + selected);
        eventually(() -> assertContains(run(Tool.CONFIGS, "--describe" + selected), "producer_byte_rate=1024"));
    }

    /** Runs first, while nothing is being deleted from the directory that it searches. */
    @Test
    @Order(1)
    void dumpLogReadsASegmentFile() throws Exception {
        Partition partition = newPartition();
        Batch first = Batch.of(unique("marker"), "x".repeat(200_000));
        partition.append(first);
        partition.append(Batch.of("second batch").codec(Codec.ZSTD).producer(7, 0, 0));
        try (var producer = Clients.producer(address(), "transactional.id=" + unique("transaction"))) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(partition.topic().name(), "third batch"));
            producer.commitTransaction();
        }
        eventually(() -> assertEquals(5, partition.endOffset()));
        String dump = Tool.DUMP_LOG.run("",
            List.of("--print-data-log", "--files", segmentStartingWith(first.leaderEpoch(0).bytes()).toString()));
        assertEquals(4, dump.lines().filter(line -> line.endsWith("isvalid: true")).count());
        assertContains(dump, "baseOffset: 2 lastOffset: 2 count: 1 baseSequence: 0 lastSequence: 0 producerId: 7");
        assertContains(dump, "payload: second batch");
        assertContains(dump, "endTxnMarker: COMMIT");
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
