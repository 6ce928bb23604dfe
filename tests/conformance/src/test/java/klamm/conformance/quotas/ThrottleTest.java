package klamm.conformance.quotas;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static klamm.conformance.harness.Flavor.either;
import static klamm.conformance.quotas.Quotas.FETCH;
import static klamm.conformance.quotas.Quotas.PRODUCE;
import static klamm.conformance.quotas.Quotas.alter;
import static klamm.conformance.quotas.Quotas.remove;
import static klamm.conformance.quotas.Quotas.set;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Each test has a client id of its own. A quota of 10,000 bytes a second lets 100,000 through at once. */
class ThrottleTest extends BrokerTest {
    private static final int RATE = 10_000;

    private final String clientId = unique("throttled");

    private Connection client() {
        return connect().clientId(clientId);
    }

    /** Kafka answers before it acts on a change, but acts on changes in order. So a topic is made after the quota. */
    private Topic topicUnder(String key, int partitions) {
        assertError(Errors.NONE, alter(wire, "client-id=" + clientId, set(key, RATE)));
        newTopic(1);
        return newTopic(partitions);
    }

    private static int produce(Connection connection, Partition partition, int bytes) {
        ProduceResponseData reply = connection.call(partition.produceRequest(Batch.sized(bytes).records()));
        assertError(Errors.NONE, only(only(reply.responses()).partitionResponses()).errorCode());
        return reply.throttleTimeMs();
    }

    @Test
    void aProducerOverItsQuotaIsServedAndToldToPause() {
        Partition partition = topicUnder(PRODUCE, 1).partition(0);
        // A throttle that outlasts the tests' patience: the reply cannot have waited for it.
        int throttle = produce(client(), partition, 900_000);
        assertTrue(throttle >= 80_000 && throttle < 80_100, () -> "throttled for " + throttle);
        assertTrue(produce(client(), partition, 1) > 0, "connections with one client id share its quota");
        assertEquals(0, produce(wire, partition, 900_000));
        assertEquals(3, partition.on(client()).endOffset());
        alter(wire, "client-id=" + clientId, remove(PRODUCE));
        eventually(() -> assertEquals(0, produce(client(), partition, 1)));
    }

    @Test
    void aProducerThatExpectsNoReplyIsMuted() {
        Partition partition = topicUnder(PRODUCE, 1).partition(0);
        Connection client = client();
        ProduceRequestData request = partition.produceRequest(Batch.sized(105_000).records()).setAcks((short) 0);
        long start = System.nanoTime();
        client.sendOneWay(request, Connection.latest(ApiKeys.PRODUCE));
        partition.on(client).endOffset();
        assertTrue(Duration.ofNanos(System.nanoTime() - start).toMillis() >= 500);
        eventually(() -> assertEquals(1, partition.endOffset()));
    }

    @Test
    void aFetchOverItsQuotaIsEmptyAndItsSessionLosesNothing() {
        Topic topic = topicUnder(FETCH, 2);
        Partition busy = topic.partition(0);
        Partition trimmed = topic.partition(1);
        busy.append(Batch.sized(53_000));
        trimmed.append(Batch.of("a"));
        Connection client = client();
        FetchResponseData first = new Fetch().session(0, 0).from(busy, 0).from(trimmed, 1).reply(client);
        assertEquals(0, first.throttleTimeMs());
        busy.append(Batch.sized(75_000));
        assertError(Errors.NONE, trimmed.deleteBefore(1).errorCode());

        int session = first.sessionId();
        long start = System.nanoTime();
        FetchResponseData throttled = new Fetch().session(session, 1).from(busy, 1).reply(client);
        assertTrue(throttled.throttleTimeMs() > 0);
        assertEquals(List.of(), Fetched.in(throttled));
        assertEquals(session, throttled.sessionId());
        FetchResponseData opening = new Fetch().session(0, 0).from(busy, 1).reply(client());
        assertEquals(List.of(), Fetched.in(opening));
        assertEquals(0, opening.sessionId());

        alter(wire, "client-id=" + clientId, remove(FETCH));
        newTopic(1);
        List<Fetched> next = new Fetch().session(session, 2).call(client);
        assertTrue(Duration.ofNanos(System.nanoTime() - start).toMillis() >= throttled.throttleTimeMs());
        assertEquals(List.of("0 from 0: [1]", "1 from 1: []"),
            map(next, it -> it.index() + " from " + it.data().logStartOffset() + ": " + it.offsets())
                .stream().sorted().toList());
    }

    @Test
    void aFetchIsCutToWhatTheWindowHolds() {
        Partition partition = topicUnder(FETCH, 2).partition(0);
        Partition other = partition.topic().partition(1);
        partition.append(Batch.sized(60_000));
        other.append(Batch.sized(60_000));
        List<Fetched> reply = new Fetch().from(partition, 0).from(other, 0).call(client());
        assertEquals(List.of(List.of(0L), List.of()), map(reply, Fetched::offsets));
    }

    @Test
    void aBatchLargerThanTheWindow() {
        Partition partition = topicUnder(FETCH, 1).partition(0);
        partition.append(Batch.sized(200_000));
        FetchResponseData reply = new Fetch().from(partition, 0).reply(client());
        assertTrue(reply.throttleTimeMs() >= 10_000);
        assertEquals(either(List.of(), List.of(List.of(0L))), map(Fetched.in(reply), Fetched::offsets));
    }
}
