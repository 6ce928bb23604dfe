package shop;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static shop.Clients.readAll;

import java.util.List;
import klamm.spring.EmbeddedKlamm;
import klamm.spring.EmbeddedKlammBroker;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.kafka.core.KafkaTemplate;

/** One listener lives through all repetitions, and each finds the topic empty. */
@SpringBootTest
@EmbeddedKlamm(count = 3, partitions = 1, topics = "${shop.topic}")
class ListenerTest {
    @Autowired
    EmbeddedKlammBroker broker;

    @BeforeEach
    void startEmpty() {
        broker.faults().resetKeepingTopics();
    }

    @RepeatedTest(3)
    void anOrderReachesTheListener(@Autowired KafkaTemplate<String, String> template, @Autowired Shop shop,
        RepetitionInfo repetition) throws Exception {
        String order = "order " + repetition.getCurrentRepetition();
        long offset = template.send("orders", order).get().getRecordMetadata().offset();
        assertEquals(repetition.getCurrentRepetition() - 1, offset, "offsets go on, so the listener's position holds");
        assertEquals(order, shop.received.poll(30, SECONDS));
        assertEquals(List.of(order), readAll(broker.getBrokersAsString(), "orders"));
        assertEquals(1, shop.assignments.get(), "the listener never had to join again");
    }
}
