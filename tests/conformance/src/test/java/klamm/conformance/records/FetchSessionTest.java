package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Incremental fetch sessions. */
class FetchSessionTest extends BrokerTest {
    private int session;
    private int epoch;
    private int version = Connection.latest(ApiKeys.FETCH);

    /** Opens a session on the topic's first partitions, from offset 0. */
    private List<Fetched> open(Topic topic, int partitions) {
        Fetch fetch = new Fetch().version(version).session(0, 0);
        IntStream.range(0, partitions).forEach(index -> fetch.from(topic.partition(index), 0));
        FetchResponseData reply = fetch.reply(wire);
        session = reply.sessionId();
        assertNotEquals(0, session);
        return Fetched.in(reply);
    }

    private List<Fetched> next(Fetch fetch) {
        FetchResponseData reply = fetch.version(version).session(session, ++epoch).reply(wire);
        assertEquals(session, reply.sessionId());
        return Fetched.in(reply);
    }

    private void assertFails(Errors expected, Fetch fetch) {
        assertEquals(new FetchResponseData().setErrorCode(expected.code()), fetch.reply(wire));
    }

    @EveryVersion(value = ApiKeys.FETCH, from = 7)
    void sendsOnlyWhatChanged(int fetchVersion) {
        version = fetchVersion;
        Topic topic = newTopic(3);
        assertEquals(List.of(0, 1, 2), map(open(topic, 3), Fetched::index));
        assertEquals(List.of(), next(new Fetch()));
        topic.partition(1).append(Batch.of("a"));
        assertEquals(List.of("a"), only(next(new Fetch())).values());
        assertEquals(List.of("a"), only(next(new Fetch())).values(), "the requested offset has not moved");
        assertEquals(List.of(), next(new Fetch().from(topic.partition(1), 1)));
        assertEquals(List.of("a"), only(next(new Fetch().from(topic.partition(1), 0))).values());
        topic.partition(2).append(Batch.of("b"));
        assertEquals(List.of("b"), only(next(new Fetch().forget(topic.partition(1)))).values());
    }

    @Test
    void anAddedPartitionAppearsOnceEvenIfEmpty() {
        Topic topic = newTopic(2);
        open(topic, 1);
        assertEquals(1, only(next(new Fetch().from(topic.partition(1), 0))).index());
        assertEquals(List.of(), next(new Fetch()));
    }

    @Test
    void aNewStartOffsetIsAChange() {
        Partition partition = newPartition();
        partition.append(Batch.of("a", "b"));
        open(partition.topic(), 1);
        assertEquals(List.of(), next(new Fetch().from(partition, 2)));
        partition.deleteBefore(1);
        assertEquals(1, only(next(new Fetch())).data().logStartOffset());
        assertEquals(List.of(), next(new Fetch()));
    }

    @Test
    void anErrorIsRepeatedAndItsEndReported() {
        Partition partition = newPartition();
        open(partition.topic(), 1);
        assertError(Errors.OFFSET_OUT_OF_RANGE, only(next(new Fetch().from(partition, 9))).errorCode());
        assertError(Errors.OFFSET_OUT_OF_RANGE, only(next(new Fetch())).errorCode());
        assertError(Errors.NONE, only(next(new Fetch().from(partition, 0))).errorCode());
        assertEquals(List.of(), next(new Fetch()));
    }

    @Test
    void aDeletedTopicIsAChange() {
        Topic topic = newTopic(1);
        open(topic, 1);
        topic.delete();
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, only(next(new Fetch())).errorCode());
    }

    @Test
    void aSmallLimitStarvesNoPartition() {
        Topic topic = newTopic(3);
        open(topic, 3);
        IntStream.range(0, 3).forEach(index -> topic.partition(index).append(Batch.of("a")));
        List<Integer> served = new ArrayList<>();
        for (int round = 0; round < 6; round++) {
            served.add(only(next(new Fetch().maxBytes(1)).stream().filter(each -> each.sizeInBytes() > 0).toList())
                .index());
        }
        assertEquals(Set.of(0, 1, 2), Set.copyOf(served.subList(0, 3)));
        assertEquals(Set.of(0, 1, 2), Set.copyOf(served.subList(3, 6)));
    }

    @Test
    void aSessionOutlivesItsConnection() {
        Partition partition = newPartition();
        open(partition.topic(), 1);
        partition.append(Batch.of("a"));
        wire.close();
        wire = connect();
        assertEquals(List.of("a"), only(next(new Fetch())).values());
    }

    @Test
    void aWrongEpochIsRefusedAndChangesNothing() {
        open(newTopic(1), 1);
        assertFails(Errors.INVALID_FETCH_SESSION_EPOCH, new Fetch().session(session, 2));
        assertEquals(List.of(), next(new Fetch()));
        assertFails(Errors.INVALID_FETCH_SESSION_EPOCH, new Fetch().session(session, 1));
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 0})
    void aFullFetchEndsTheSessionThatItNames(int fullEpoch) {
        Partition partition = newPartition();
        open(partition.topic(), 1);
        FetchResponseData reply = new Fetch().session(session, fullEpoch).from(partition, 0).reply(wire);
        assertEquals(0, only(Fetched.in(reply)).index());
        assertEquals(fullEpoch == 0, reply.sessionId() != 0);
        assertFails(Errors.FETCH_SESSION_ID_NOT_FOUND, new Fetch().session(session, 1));
    }

    @Test
    void forgettingEveryPartitionEndsTheSession() {
        Partition partition = newPartition();
        open(partition.topic(), 1);
        assertEquals(new FetchResponseData(), new Fetch().session(session, 1).forget(partition).reply(wire));
        assertFails(Errors.FETCH_SESSION_ID_NOT_FOUND, new Fetch().session(session, 2));
    }

    @Test
    void aSessionCannotSwitchBetweenNamesAndIds() {
        version = 12;
        open(newTopic(1), 1);
        assertFails(Errors.FETCH_SESSION_TOPIC_ID_ERROR, new Fetch().version(13).session(session, 1));
    }
}
