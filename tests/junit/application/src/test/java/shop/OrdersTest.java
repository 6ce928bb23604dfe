package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static shop.Clients.producer;
import static shop.Clients.readAll;

import java.util.List;
import klamm.junit.AddedRule;
import klamm.junit.BootstrapServers;
import klamm.junit.Faults;
import klamm.junit.Klamm;
import klamm.junit.Rule;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The examples in docs/testing.md. */
@Klamm(nodes = 3, topics = "orders:1", perTest = true)
class OrdersTest {
    @BootstrapServers
    String bootstrap;

    @Test
    void ordersSurviveTheirLeader(Faults faults) throws Exception {
        try (var producer = producer(bootstrap, true)) {
            producer.send(new ProducerRecord<>("orders", "before")).get();
            faults.crash(producer.partitionsFor("orders").get(0).leader().id());
            producer.send(new ProducerRecord<>("orders", "after")).get();
        }
        assertEquals(List.of("before", "after"), readAll(bootstrap, "orders"));
    }

    @ParameterizedTest
    @CsvSource({"true, 1", "false, 2"})
    void onlyIdempotenceMakesALostAcknowledgementHarmless(boolean idempotent, int copies, Faults faults) {
        AddedRule lost = faults.add(Rule.loseReply().api("Produce").topic("orders").count(1));
        try (var producer = producer(bootstrap, idempotent)) {
            producer.send(new ProducerRecord<>("orders", "paid"));
        }
        assertEquals(1, lost.hits());
        assertEquals(copies, readAll(bootstrap, "orders").size());
    }
}
