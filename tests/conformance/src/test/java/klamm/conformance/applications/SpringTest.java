package klamm.conformance.applications;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;

/** Spring Kafka: topics made at start-up, transactions, a retry topic and a dead-letter topic. */
@Tag("one-node")
class SpringTest extends BrokerTest {
    private static final List<String> ORDERS = List.of("sound", "flaky", "broken");

    @Test
    void aFailureIsRolledBackOrRetriedThroughATopic() {
        String shop = unique("shop");
        try (var context = new AnnotationConfigApplicationContext()) {
            context.getEnvironment().getPropertySources()
                .addFirst(new MapPropertySource("test", Map.of("bootstrap", address().toString(), "shop", shop)));
            context.register(SpringShop.class);
            context.refresh();
            context.getBean(SpringShop.class).transactionalTemplate().executeInTransaction(template ->
                ORDERS.stream().map(order -> template.send(shop + "-orders", order)).toList());

            eventually(() -> assertEquals(List.of("broken"), Committed.values(address(), shop + "-accepted-dlt")));
            SpringShop.Steps steps = context.getBean(SpringShop.Steps.class);
            assertEquals(List.of("sound", "flaky", "flaky", "broken"), steps.acceptances);
            assertEquals(ORDERS, Committed.values(address(), shop + "-accepted"));
            assertEquals(List.of("accepted broken", "accepted flaky", "accepted sound", "retry broken", "retry flaky"),
                steps.shipments.stream().sorted().toList());
            Partition orders = Topic.find(wire, shop + "-orders").partition(0);
            eventually(() -> assertEquals(ORDERS.size(), findGroup(shop + "-accepting").committed(orders).offset()));
        }
    }
}
