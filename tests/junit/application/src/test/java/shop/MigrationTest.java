package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import klamm.spring.EmbeddedKlamm;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.kafka.test.context.EmbeddedKafka;
import org.springframework.kafka.test.utils.KafkaTestUtils;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;
import org.springframework.util.ClassUtils;

/** What tests that were written for Spring's own broker rely on. Only the annotation is klamm's. */
@SpringJUnitConfig
@TestPropertySource(properties = {"second=refunds", "alias=${spring.embedded.kafka.brokers}"})
@EmbeddedKlamm(value = 2, topics = {"orders", "${second}"}, bootstrapServersProperty = "shop.brokers",
    brokerProperties = {"message.max.bytes : ${limit:2000}", ""},
    brokerPropertiesLocation = "classpath:broker.properties")
class MigrationTest {
    @Autowired
    EmbeddedKafkaBroker broker;

    /** Has no beans of its own. */
    @Configuration
    static class Empty {
    }

    @Test
    void theAddressIsInTheSameProperties(@Value("${alias}") String alias, @Value("${shop.brokers}") String named,
        @Value("#{embeddedKafka.brokersAsString}") String ofBean) {
        assertEquals(2, broker.getBrokersAsString().split(",").length);
        List.of(alias, named, ofBean, System.getProperty("shop.brokers"))
            .forEach(address -> assertEquals(broker.getBrokersAsString(), address));
    }

    @Test
    void topicsAndSettingsAreAsAskedFor() throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", broker.getBrokersAsString()))) {
            var refunds = admin.describeTopics(List.of("refunds")).allTopicNames().get().get("refunds");
            assertEquals(List.of(2, 2), refunds.partitions().stream().map(it -> it.replicas().size()).toList());
            ConfigResource node = new ConfigResource(ConfigResource.Type.BROKER, "1");
            Config settings = admin.describeConfigs(List.of(node)).all().get().get(node);
            Map.of("log.retention.hours", "5", "message.max.bytes", "2000", "num.partitions", "2",
                    "default.replication.factor", "1")
                .forEach((name, value) -> assertEquals(value, settings.get(name).value(), name));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void kafkaTestUtilsWork(boolean fromEnd) throws Exception {
        String name = "from-end-" + fromEnd;
        broker.addTopics(new NewTopic(name, 1, (short) 1));
        try (var producer = new KafkaProducer<Integer, String>(KafkaTestUtils.producerProps(broker));
            var consumer = new KafkaConsumer<Integer, String>(KafkaTestUtils.consumerProps(broker, name, false))) {
            producer.send(new ProducerRecord<>(name, "old")).get();
            broker.consumeFromAnEmbeddedTopic(consumer, fromEnd, name);
            if (fromEnd) {
                producer.send(new ProducerRecord<>(name, "new")).get();
            }
            assertEquals(fromEnd ? "new" : "old", KafkaTestUtils.getSingleRecord(consumer, name).value());
            consumer.commitSync();
            long end = fromEnd ? 2 : 1;
            assertEquals(Map.of(new TopicPartition(name, 0), end), KafkaTestUtils.getEndOffsets(consumer, name, 0));
            assertEquals(end, KafkaTestUtils.getCurrentOffset(broker.getBrokersAsString(), name, name, 0).offset());
        }
    }

    @Test
    void addingTopicsFailsInTheSameWays() {
        Map<String, Exception> results = broker.addTopicsWithResults("orders", "returns");
        assertEquals(Set.of("orders", "returns"), results.keySet());
        assertInstanceOf(TopicExistsException.class, results.get("orders").getCause());
        assertNull(results.get("returns"));
        assertThrows(KafkaException.class, () -> broker.addTopics("returns"));
        assertThrows(IllegalArgumentException.class, () -> broker.addTopics(new NewTopic("orders", 1, (short) 1)));
        assertThrows(IllegalArgumentException.class, () -> broker.addTopics(new NewTopic("wide", 1, (short) 3)));
        assertThrows(IllegalStateException.class, () -> broker.consumeFromAnEmbeddedTopic(null, "wide"));
    }

    @Test
    void everyAttributeIsThereWithItsDefault() throws Exception {
        for (Method theirs : EmbeddedKafka.class.getDeclaredMethods()) {
            Method ours = EmbeddedKlamm.class.getDeclaredMethod(theirs.getName());
            assertEquals(described(theirs), described(ours), theirs.getName());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"kafka.server.KafkaConfig", "org.apache.kafka.server.common.Feature", "scala.Option"})
    void kafkasServerDoesNotComeAlong(String name) {
        assertFalse(ClassUtils.isPresent(name, null));
    }

    private static String described(Method attribute) {
        return Arrays.deepToString(new Object[] {attribute.getReturnType(), attribute.getDefaultValue()});
    }
}
