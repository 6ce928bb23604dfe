package klamm.conformance.records;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** When a Fetch waits, and what ends the wait. */
class LongPollTest extends BrokerTest {
    private static final int WAIT_MS = 300;

    /** Timers tick in milliseconds, so one may seem to fire a little early. */
    private static final int TOLERANCE_MS = 10;

    private List<Fetched> assertWaits(Fetch fetch, int minBytes) {
        long start = System.nanoTime();
        List<Fetched> fetched = fetch.waitFor(minBytes, WAIT_MS).call(wire);
        long waitedMs = Duration.ofNanos(System.nanoTime() - start).toMillis();
        assertTrue(waitedMs >= WAIT_MS - TOLERANCE_MS, "answered after " + waitedMs + " ms");
        return fetched;
    }

    @Test
    void waitsOutMaxWaitWhenThereIsNothing() {
        assertEquals(List.of(), only(assertWaits(new Fetch().from(newPartition(), 0), 1)).batches());
    }

    @Test
    void returnsWhatThereIsWhenMinBytesNeverArrive() {
        Partition partition = newPartition();
        partition.append(Batch.of("a"));
        assertEquals(List.of("a"), only(assertWaits(new Fetch().from(partition, 0), 10_000)).values());
    }

    @Test
    void minBytesOfZeroNeverWaits() {
        Fetch fetch = new Fetch().from(newPartition(), 0).waitFor(0, Fetch.FOREVER_MS);
        assertEquals(List.of(), only(fetch.call(wire)).batches());
    }

    @Test
    void minBytesAddUpOverPartitions() {
        Topic topic = newTopic(2);
        Connection consumer = connect();
        new Fetch().from(topic.partition(0), 0).from(topic.partition(1), 0).waitFor(2500, Fetch.FOREVER_MS)
            .send(consumer);
        List.of(0, 1, 0).forEach(index -> topic.partition(index).append(Batch.sized(1000)));
        assertEquals(List.of(2, 1), map(Fetched.in(consumer.receive()), fetched -> fetched.batches().size()));
    }

    @Test
    void oneWriteWakesEveryWaiter() {
        Partition partition = newPartition();
        List<Connection> consumers = Stream.generate(this::connect).limit(10).toList();
        consumers.forEach(new Fetch().from(partition, 0).waitFor(1, Fetch.FOREVER_MS)::send);
        consumers.get(0).close();
        partition.append(Batch.of("a"));
        for (Connection consumer : consumers.subList(1, 10)) {
            assertEquals(List.of("a"), only(Fetched.in(consumer.receive())).values());
        }
    }

    @Test
    void anErrorFromALogEndsTheWait() {
        Topic topic = newTopic(2);
        List<Fetched> fetched = new Fetch().from(topic.partition(0), 0).from(topic.partition(1), 9)
            .waitFor(1, Fetch.FOREVER_MS).call(wire);
        assertError(Errors.NONE, fetched.get(0).errorCode());
        assertError(Errors.OFFSET_OUT_OF_RANGE, fetched.get(1).errorCode());
    }

    @Test
    void doesNotWaitWhenNoPartitionIsKnown() {
        Fetch fetch = new Fetch().from(newTopic(1).partition(1), 0).waitFor(1, Fetch.FOREVER_MS);
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, only(fetch.call(wire)).errorCode());
    }

    @Test
    void anUnknownPartitionBesideAKnownOneDoesNotEndTheWait() {
        Topic topic = newTopic(1);
        List<Fetched> fetched = assertWaits(new Fetch().from(topic.partition(0), 0).from(topic.partition(1), 0), 1);
        assertEquals(Set.of(Errors.NONE, Errors.UNKNOWN_TOPIC_OR_PARTITION),
            Set.copyOf(map(fetched, partition -> Errors.forCode(partition.errorCode()))));
    }

    @Test
    void aSessionWaitsOnPartitionsThatTheRequestDoesNotName() {
        Partition partition = newPartition();
        int session = new Fetch().session(0, 0).from(partition, 0).reply(wire).sessionId();
        assertEquals(List.of(), assertWaits(new Fetch().session(session, 1), 1));
        new Fetch().session(session, 2).waitFor(1, Fetch.FOREVER_MS).send(wire);
        partition.on(connect()).append(Batch.of("a"));
        assertEquals(List.of("a"), only(Fetched.in(wire.receive())).values());
    }
}
