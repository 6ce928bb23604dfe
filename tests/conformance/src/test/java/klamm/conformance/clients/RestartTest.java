package klamm.conformance.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Flavor.either;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.ProducerIds;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a broker remembers after SIGTERM and after SIGKILL. */
class RestartTest extends OwnBrokerTest {
    /** Sets up some state, and returns the check of it after the restart. */
    private interface Memory {
        Executable prepare() throws Exception;
    }

    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("restart", "group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=1",
            // Keeps Kafka from saving start offsets at a moment that would depend on timing.
            "log.flush.start.offset.checkpoint.interval.ms=3600000");
    }

    /** Kafka takes many seconds to start, so all the checks share one restart. */
    @ParameterizedTest(name = "killed: {0}")
    @ValueSource(booleans = {false, true})
    void remembersEverything(boolean killed) throws Exception {
        List<Executable> checks = new ArrayList<>();
        for (Memory memory : List.<Memory>of(this::clusterId, this::topics, this::settings, this::records,
                this::epochs, this::producerState, this::producerIds, this::commits, this::members,
                        this::liveClients)) {
            checks.add(memory.prepare());
        }
        checks.add(startOffset(killed));
        if (killed) {
            broker.crashAndRestart();
        } else {
            broker.restart();
        }
        wire = connect();
        assertAll(checks);
    }

    private Partition reopened(Partition partition) {
        return Topic.find(wire, partition.topic().name()).partition(partition.index());
    }

    private Executable clusterId() {
        Supplier<String> id = () -> wire.<MetadataResponseData>call(Topic.metadataRequest()).clusterId();
        String before = id.get();
        return () -> assertEquals(before, id.get());
    }

    private Executable topics() {
        Topic kept = newTopic(3);
        Topic deleted = newTopic(1);
        deleted.partition(0).append(Batch.of("gone"));
        deleted.delete();
        return () -> {
            Topic found = Topic.find(wire, kept.name());
            assertEquals(kept.id(), found.id());
            assertEquals(3, found.metadata().partitions().size());
            assertEquals(0, Topic.create(wire, Topic.spec(deleted.name(), 1)).partition(0).endOffset());
        };
    }

    private Executable settings() {
        Topic topic = newTopic(1, "retention.bytes=5000000");
        topic.settings().set("max.message.bytes", "1000");
        new Settings(wire, ConfigResource.Type.BROKER, "").set("log.index.interval.bytes", "2048");
        return () -> {
            Topic found = Topic.find(wire, topic.name());
            found.settings().await("retention.bytes", "5000000", Settings.TOPIC);
            found.settings().await("index.interval.bytes", "2048", Settings.CLUSTER);
            found.partition(0).assertRefuses(Errors.MESSAGE_TOO_LARGE, Batch.sized(2000));
        };
    }

    private Executable records() {
        Topic topic = newTopic(2, "segment.bytes=1048576");
        Partition small = topic.partition(0);
        small.append(Batch.of("a", "b", "c"));
        Partition large = topic.partition(1);
        IntStream.range(0, 30).forEach(i -> large.append(
            Batch.ofRecords(new SimpleRecord(Batch.TIME + i, String.valueOf(i % 10).repeat(100_000).getBytes(UTF_8)))));
        return () -> {
            assertEquals(List.of("a", "b", "c"), reopened(small).fetch(1).values());
            assertEquals(3, reopened(small).append(Batch.of("d")));
            Partition found = reopened(large);
            for (int i = 0; i < 30; i++) {
                assertEquals(i, found.offsetAt(Batch.TIME + i));
                assertTrue(String.valueOf(i % 10).repeat(100_000).equals(found.fetch(i).values().get(0)),
                    "record " + i);
            }
            assertEquals(30, found.append(Batch.of("next")));
        };
    }

    private Executable startOffset(boolean killed) {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        assertEquals(1, partition.deleteBefore(1).lowWatermark());
        long expected = either(killed ? 0 : 1, 1);
        return () -> assertEquals(expected, reopened(partition).startOffset());
    }

    private Executable epochs() {
        Partition before = newPartition();
        before.append(Batch.at(Batch.TIME, Batch.TIME));
        return () -> {
            Partition partition = reopened(before);
            int epoch = only(partition.topic().metadata().partitions()).leaderEpoch();
            assertTrue(epoch > 0, "the leader epoch did not grow");
            assertEquals(2, partition.endOfEpoch(epoch, epoch, 4).endOffset());
            partition.append(Batch.at(Batch.TIME + 1));
            assertEquals(List.of(0, epoch), map(partition.fetch(0).batches(), RecordBatch::partitionLeaderEpoch));
            assertEquals(new OffsetForLeaderEpochResponseData.EpochEndOffset().setLeaderEpoch(0).setEndOffset(2),
                partition.endOfEpoch(epoch - 1, epoch, 4));
            assertEquals(3, partition.endOfEpoch(epoch, -1, 4).endOffset());
            assertEquals(List.of(0, 0, epoch, epoch),
                map(List.of(Partition.EARLIEST, Batch.TIME, Batch.TIME + 1, Partition.LATEST),
                    time -> partition.listOffsets(time).leaderEpoch()));
            assertError(Errors.FENCED_LEADER_EPOCH, partition.endOfEpoch(0, 0, 4).errorCode());
            assertError(Errors.FENCED_LEADER_EPOCH,
                partition.listOffsets(partition.listOffsetsRequest(Partition.LATEST, 0), 4).errorCode());
            Fetched fenced = only(new Fetch().from(partition, 0).epochs(0, -1).call(wire));
            assertError(Errors.FENCED_LEADER_EPOCH, fenced.errorCode());
            assertEquals(epoch, fenced.data().currentLeader().leaderEpoch());
        };
    }

    private Executable producerState() {
        Partition before = newPartition();
        IntStream.range(0, 5).forEach(i -> before.append(Batch.of("a").producer(7, 1, i)));
        return () -> {
            Partition partition = reopened(before);
            assertEquals(4, partition.append(Batch.of("a").producer(7, 1, 4)));
            partition.assertRefuses(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, Batch.of("a").producer(7, 1, 6));
            partition.assertRefuses(Errors.INVALID_PRODUCER_EPOCH, Batch.of("a").producer(7, 0, 5));
            assertEquals(5, partition.append(Batch.of("a").producer(7, 1, 5)));
        };
    }

    private Executable producerIds() {
        long before = ProducerIds.next(wire);
        return () -> assertTrue(ProducerIds.next(wire) > before, "a producer id was given out again");
    }

    private Executable commits() {
        Partition partition = newPartition();
        Group kept = newGroup();
        kept.store(partition, 1);
        assertError(Errors.NONE, kept.commit(kept.commitRequest(partition, 42, 7, "grüße")));
        Group deleted = newGroup();
        deleted.store(partition, 1);
        assertError(Errors.NONE, deleted.delete(2).errorCode());
        return () -> {
            assertEquals(new Committed(42, 7, "grüße", Errors.NONE), Group.find(wire, kept.id()).committed(partition));
            assertEquals("Dead", Group.find(wire, deleted.id()).describe().groupState());
        };
    }

    private Executable members() {
        Group group = newGroup();
        Member leader = newMember(group);
        Member follower = newMember(group).instance("one");
        Member.stabilize(group, leader, follower);
        return () -> {
            Group.find(wire, group.id()).awaitState("Stable", 2);
            for (Member member : List.of(leader, follower)) {
                member.reconnect(connect());
                assertError(Errors.NONE, member.heartbeat());
                assertArrayEquals(member.id().getBytes(UTF_8), member.sync().assignment());
            }
        };
    }

    private Executable liveClients() throws Exception {
        String topic = newTopic(1).name();
        var producer = Clients.producer(address());
        var consumer = Clients.consumer(address(), "group.id=" + newGroup().id());
        consumer.subscribe(List.of(topic));
        producer.send(new ProducerRecord<>(topic, "before")).get();
        assertEquals(List.of("before"), Clients.readValues(consumer, 1));
        consumer.commitSync();
        return () -> {
            try (producer; consumer) {
                assertEquals(1, producer.send(new ProducerRecord<>(topic, "after")).get().offset());
                assertEquals(List.of("after"), Clients.readValues(consumer, 1));
            }
        };
    }
}
