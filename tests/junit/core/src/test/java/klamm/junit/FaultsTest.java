package klamm.junit;

import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.grack.nanojson.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** That each method asks the broker for what it says. What the faults then do is the Rust suite's subject. */
@Klamm(nodes = 3, topics = "orders:1", perTest = true,
    settings = {"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1",
        "broker.session.timeout.ms=20000", "controller.quorum.fetch.timeout.ms=2000"})
class FaultsTest {
    private static final Duration MOMENT = Duration.ofMillis(1);
    private static final TopicPartition ORDERS = new TopicPartition("orders", 0);

    @BootstrapServers
    String bootstrap;

    Faults faults;
    Admin admin;

    @BeforeEach
    void connect() {
        admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
    }

    @AfterEach
    void disconnect() {
        admin.close(Duration.ZERO);
    }

    @Test
    void faultsOfANode() {
        checkNode(faults::holdFollower, faults::releaseFollower, "held", true);
        checkNode(faults::fillDisk, faults::freeDisk, "disk_full", true);
        checkNode(faults::pause, faults::resume, "state", "paused");
        checkNode(faults::stop, faults::restart, "state", "stopped");
        checkNode(faults::crashDroppingUnsynced, faults::restart, "state", "stopped");
    }

    @Test
    void faultsOfLinks() {
        checkLinks(() -> faults.cut(1, 2), "cut", true, "1>2", "2>1");
        checkLinks(() -> faults.cutOneWay(2, 3), "cut", true, "2>3");
        checkLinks(() -> faults.stall(1, 3), "stalled", true, "1>3", "3>1");
        checkLinks(() -> faults.stallOneWay(3, 2), "stalled", true, "3>2");
        checkLinks(() -> faults.delay(Duration.ofMillis(7), 2, 3), "delay_ms", 7, "2>3", "3>2");
    }

    @Test
    void leadersAndCoordinatorsMove() throws Exception {
        admin.fenceProducers(List.of("till")).all().get();
        admin.alterConsumerGroupOffsets("shop", Map.of(ORDERS, new OffsetAndMetadata(0))).all().get();
        int leader = faults.moveLeader("orders", 0) % 3 + 1;
        faults.moveLeader("orders", 0, leader);
        int ofGroup = faults.moveGroupCoordinator("shop") % 3 + 1;
        faults.moveGroupCoordinator("shop", ofGroup);
        int ofTransaction = faults.moveTransactionCoordinator("till") % 3 + 1;
        faults.moveTransactionCoordinator("till", ofTransaction);

        List<String> names = List.of("orders", "__consumer_offsets", "__transaction_state");
        var topics = admin.describeTopics(names).allTopicNames().get();
        assertEquals(List.of(leader, ofGroup, ofTransaction),
            names.stream().map(name -> topics.get(name).partitions().get(0).leader().id()).toList());
    }

    @Test
    void aGroupRebalances() {
        Map<String, Object> settings =
            Map.of("bootstrap.servers", bootstrap, "group.id", "shop", "heartbeat.interval.ms", 50);
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of("orders"));
            while (consumer.assignment().isEmpty()) {
                consumer.poll(MOMENT);
            }
            int generation = consumer.groupMetadata().generationId();
            faults.rebalance("shop");
            await().atMost(Duration.ofMinutes(1)).pollInSameThread()
                .until(() -> consumer.poll(MOMENT).isEmpty() && consumer.groupMetadata().generationId() > generation);
        }
    }

    @Test
    void theClockAndBothResets() throws Exception {
        admin.createTopics(List.of(new NewTopic("later", 1, (short) 1))).all().get();
        write();
        faults.resetKeepingTopics();
        assertEquals(Set.of("orders", "later"), admin.listTopics().names().get());
        assertEquals(1, admin.listOffsets(Map.of(ORDERS, OffsetSpec.earliest())).all().get().get(ORDERS).offset());
        faults.reset();
        assertEquals(Set.of("orders"), admin.listTopics().names().get());
        faults.advanceClock(Duration.ofDays(60));
        assertEquals(60 * 86_400_000L, faults.status().get("clock_ahead_ms"));
    }

    @Test
    void rulesAreAddedCountedAndRemoved() throws Exception {
        AddedRule refusal =
            faults.add(Rule.error("NOT_ENOUGH_REPLICAS").api("Produce").topic("orders").partition(0).count(2));
        Stream.of(Rule.throttle(MOMENT).node(1), Rule.delay(MOMENT).group("shop \"é\""),
            Rule.dropConnection().probability(0.5, -7)).forEach(rule -> faults.add(rule.clientId("nobody")));
        write();
        assertEquals(List.of(2L, 0L, 0L, 0L), faults.rules().stream().map(AddedRule::hits).toList());
        assertEquals(2, refusal.remove());
        assertEquals(3, faults.rules().size());
        faults.clearRules();
        assertEquals(List.of(), faults.rules());
    }

    @Test
    void aRefusalHasTheBrokersReason() {
        assertRefused(() -> faults.add(Rule.dropConnection().api("Prodce")), "\"Prodce\"", " Produce");
        assertRefused(() -> faults.crash(9), "node 9", "1, 2, 3");
        assertEquals(List.of(), faults.rules());
    }

    private void checkNode(IntConsumer begin, IntConsumer end, String field, Object value) {
        begin.accept(3);
        assertEquals(value, listed("nodes").toList().get(2).get(field));
        end.accept(3);
        assertNotEquals(value, listed("nodes").toList().get(2).get(field));
    }

    private void checkLinks(Runnable fault, String field, Object value, String... links) {
        fault.run();
        assertEquals(Set.of(links), listed("links").filter(link -> link.get(field).equals(value))
            .map(link -> link.get("from") + ">" + link.get("to")).collect(Collectors.toSet()));
        faults.heal();
        assertEquals(0, listed("links").count());
    }

    private Stream<JsonObject> listed(String what) {
        return ((List<?>) faults.status().get(what)).stream().map(JsonObject.class::cast);
    }

    private void write() throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            producer.send(new ProducerRecord<>("orders", "paid")).get();
        }
    }

    private static void assertRefused(Executable fault, String... parts) {
        String message = assertThrows(KlammException.class, fault).getMessage();
        List.of(parts).forEach(part -> assertTrue(message.contains(part), message));
    }
}
