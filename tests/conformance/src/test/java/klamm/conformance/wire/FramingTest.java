package klamm.conformance.wire;

import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Headers, pipelining, and frames that cannot be served. */
class FramingTest extends BrokerTest {
    private static final MetadataRequestData PROBE = Topic.metadataRequest();

    private void assertServes(Connection connection) {
        MetadataResponseData reply = connection.call(PROBE);
        assertNotNull(reply.brokers().find(NODE));
    }

    private void assertClosesOnlyItsConnection(Function<Connection, byte[]> bytes) {
        Connection doomed = connect();
        doomed.write(bytes.apply(doomed));
        doomed.assertClosed();
        assertServes(wire);
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 13})
    void acceptsAnyClientId(int metadataVersion) {
        for (String clientId : Arrays.asList(null, "", "grüße\n\"quoted\"", "x".repeat(1000))) {
            MetadataResponseData reply = wire.clientId(clientId).call(PROBE, metadataVersion);
            assertNotNull(reply.brokers().find(NODE));
        }
    }

    @Test
    void echoesCorrelationIdsUnchecked() {
        for (int id : new int[] {7, 7, -1, Integer.MIN_VALUE, Integer.MAX_VALUE, 0}) {
            assertServes(wire.nextCorrelationId(id));
        }
    }

    @Test
    void skipsTaggedFieldsThatItDoesNotKnow() {
        Topic topic = newTopic(1);
        MetadataRequestData request = Topic.metadataRequest(topic.name());
        request.unknownTaggedFields().add(new RawTaggedField(900, new byte[200]));
        request.topics().get(0).unknownTaggedFields().add(new RawTaggedField(77, new byte[3]));
        MetadataResponseData reply = wire.call(request);
        assertEquals(topic.id(), only(reply.topics()).topicId());
    }

    @Test
    void readsAFrameThatArrivesByteByByte() {
        for (byte next : wire.prepare(PROBE, 12)) {
            wire.write(new byte[] {next});
        }
        assertNotNull(wire.<MetadataResponseData>receive().brokers().find(NODE));
    }

    @Test
    void handlesPipelinedRequestsInOrder() {
        // With one replica, a write is complete before the next request is handled.
        Partition partition = Topic.create(wire, Topic.placed(1, List.of(NODE))).partition(0);
        ByteArrayOutputStream burst = new ByteArrayOutputStream();
        for (int i = 0; i < 100; i++) {
            burst.writeBytes(wire.prepare(partition.produceRequest(Batch.of("v" + i).records()), 9));
            burst.writeBytes(wire.prepare(partition.listOffsetsRequest(Partition.LATEST, -1), 7));
        }
        wire.write(burst.toByteArray());
        for (int i = 0; i < 100; i++) {
            ProduceResponseData produced = wire.receive();
            assertEquals(i, only(only(produced.responses()).partitionResponses()).baseOffset());
            ListOffsetsResponseData listed = wire.receive();
            assertEquals(i + 1, only(only(listed.topics()).partitions()).offset());
        }
    }

    @Test
    void repliesWaitBehindAParkedFetch() {
        Partition partition = newPartition();
        Connection consumer = connect();
        new Fetch().from(partition, 0).waitFor(1, Fetch.FOREVER_MS).send(consumer);
        consumer.send(PROBE, 12);
        partition.append(Batch.of("wake"));
        assertEquals(List.of("wake"), only(Fetched.in(consumer.receive())).values());
        assertNotNull(consumer.<MetadataResponseData>receive().brokers().find(NODE));
    }

    @Test
    void repliesWaitBehindAParkedJoin() {
        Group group = newGroup();
        Member leader = newMember(group);
        Member newcomer = newMember(group);
        Member.stabilize(group, leader);
        newcomer.startJoin();
        newcomer.wire().send(PROBE, 12);
        group.awaitState("PreparingRebalance", 2);
        leader.join();
        assertEquals(2, newcomer.finishJoin().generationId());
        assertNotNull(newcomer.wire().<MetadataResponseData>receive().brokers().find(NODE));
    }

    @ParameterizedTest
    @CsvSource({
        "negative length, ffffffff",
        "no bytes, 00000000",
        "one byte over socket.request.max.bytes, 06400001",
        "largest length, 7fffffff",
        "HTTP, 474554202f20485454502f312e310d0a0d0a",
        "half a header, 00000003 000300",
        "unknown API key, 0000000a 7000 0000 00000001 ffff",
        "negative API key, 0000000a ffff 0000 00000001 ffff",
        "API removed with ZooKeeper, 0000000a 0004 0000 00000001 ffff",
        "negative version, 0000000e 0003 ffff 00000001 ffff 00000000",
        "client id past the end, 0000000c 0003 0001 00000001 0100 6162",
        "no body, 0000000a 0003 0001 00000001 ffff",
        "array longer than the frame, 0000000e 0003 0001 00000001 ffff 7fffffff",
        "string longer than the frame, 00000011 0003 0001 00000001 ffff 00000001 7fff 61",
        "null where none is allowed, 00000010 0003 0001 00000001 ffff 00000001 ffff",
        "varint that never ends, 00000013 0003 000c 00000001 ffff 00 ffffffffffffffff",
    })
    void aMalformedFrameClosesOnlyItsConnection(String fault, String hex) {
        assertClosesOnlyItsConnection(doomed -> HexFormat.of().parseHex(hex.replace(" ", "")));
    }

    @ParameterizedTest
    @CsvSource({
        "PRODUCE, 0", "PRODUCE, 1", "PRODUCE, 2", "PRODUCE, 14", "FETCH, 3", "FETCH, 19", "LIST_OFFSETS, 0",
        "METADATA, 14", "OFFSET_COMMIT, 1", "OFFSET_FETCH, 0", "CREATE_TOPICS, 1", "DESCRIBE_CONFIGS, 0",
        "INIT_PRODUCER_ID, 6",
    })
    void aVersionThatIsNotServedClosesOnlyItsConnection(ApiKeys api, int version) {
        int nearest = Math.max(api.oldestVersion(), Math.min(version, api.latestVersion(true)));
        byte[] body = Connection.encode(api.messageType.newRequest(), nearest);
        assertClosesOnlyItsConnection(doomed -> Connection.frame(doomed.header(api, version, version), body));
    }

    @Test
    void aFrameCutShortByACloseStoresNothing() {
        Partition partition = newPartition();
        Connection abandoned = connect();
        byte[] frame = abandoned.prepare(partition.produceRequest(Batch.of("lost").records()), 9);
        abandoned.write(Arrays.copyOf(frame, frame.length - 1));
        abandoned.close();
        assertEquals(0, partition.append(Batch.of("kept")));
    }
}
