package klamm.conformance.applications;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafkaRetryTopic;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.transaction.KafkaTransactionManager;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * A Spring Kafka application of two steps, since Spring allows no retry topic on a transactional listener. Orders are
 * accepted in transactions, and accepted orders are shipped with one retry.
 */
@Configuration
@EnableKafkaRetryTopic
class SpringShop {
    @Value("${bootstrap}")
    private String bootstrap;
    /** Starts the name of each topic and group. */
    @Value("${shop}")
    private String shop;

    @Bean
    KafkaAdmin admin() {
        return new KafkaAdmin(settings(Map.of()));
    }

    @Bean
    NewTopic orders() {
        return new NewTopic(shop + "-orders", 1, (short) 1);
    }

    @Bean
    ThreadPoolTaskScheduler scheduler() {
        return new ThreadPoolTaskScheduler();
    }

    @Bean
    ProducerFactory<String, String> transactionalProducers() {
        return producers(Map.of("transactional.id", shop + "-"));
    }

    @Bean
    ProducerFactory<String, String> plainProducers() {
        return producers(Map.of());
    }

    @Bean
    KafkaTemplate<String, String> transactionalTemplate() {
        return new KafkaTemplate<>(transactionalProducers());
    }

    @Bean
    KafkaTemplate<String, String> plainTemplate() {
        return new KafkaTemplate<>(plainProducers());
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> transactionalContainers() {
        var factory = containers();
        factory.getContainerProperties()
            .setKafkaAwareTransactionManager(new KafkaTransactionManager<>(transactionalProducers()));
        return factory;
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory() {
        return containers();
    }

    @Bean
    Steps steps() {
        return new Steps(transactionalTemplate(), shop + "-accepted");
    }

    private ProducerFactory<String, String> producers(Map<String, Object> more) {
        return new DefaultKafkaProducerFactory<>(settings(more), new StringSerializer(), new StringSerializer());
    }

    private ConcurrentKafkaListenerContainerFactory<String, String> containers() {
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(
            settings(Map.of("isolation.level", "read_committed", "auto.offset.reset", "earliest")),
            new StringDeserializer(), new StringDeserializer()));
        return factory;
    }

    private Map<String, Object> settings(Map<String, Object> more) {
        Map<String, Object> settings = new HashMap<>(more);
        settings.put("bootstrap.servers", bootstrap);
        return settings;
    }

    /** The listeners. Each fails the order "flaky" once, and shipping fails "broken" every time. */
    static final class Steps {
        final List<String> acceptances = new CopyOnWriteArrayList<>();
        /** Each attempt, as the end of the topic's name and the order. */
        final List<String> shipments = new CopyOnWriteArrayList<>();

        private final KafkaTemplate<String, String> template;
        private final String accepted;

        Steps(KafkaTemplate<String, String> template, String accepted) {
            this.template = template;
            this.accepted = accepted;
        }

        @KafkaListener(id = "${shop}-accepting", topics = "${shop}-orders",
            containerFactory = "transactionalContainers")
        void accept(String order) {
            boolean again = acceptances.contains(order);
            acceptances.add(order);
            template.send(accepted, order).join();
            if (order.equals("flaky") && !again) {
                throw new IllegalStateException("fails after its write");
            }
        }

        @RetryableTopic(attempts = "2", backOff = @BackOff(100), kafkaTemplate = "plainTemplate")
        @KafkaListener(id = "${shop}-shipping", topics = "${shop}-accepted")
        void ship(ConsumerRecord<String, String> order) {
            shipments.add(order.topic().replaceAll(".*-", "") + " " + order.value());
            if (order.value().equals("broken") || order.value().equals("flaky") && order.topic().equals(accepted)) {
                throw new IllegalStateException("cannot be shipped");
            }
        }
    }
}
