package klamm.conformance.applications;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Uses every client, and tells what it saw. It runs with nothing but an older kafka-clients jar, so it keeps to calls
 * that 2.8 already had.
 */
public record OldClient(String bootstrap, String name, String protocol) implements Callable<List<String>> {
    @Override
    public List<String> call() throws Exception {
        List<String> seen = new ArrayList<>();
        TopicPartition partition = new TopicPartition(name, 0);
        try (Admin admin = Admin.create(settings()); var consumer = consumer()) {
            seen.add("version " + admin.metrics().entrySet().stream().filter(it -> it.getKey().name().equals("version"))
                .findAny().orElseThrow().getValue().metricValue());
            admin.createTopics(List.of(new NewTopic(name, 1, (short) 1).configs(Map.of("retention.ms", "-1"))))
                .all().get();
            try (var producer = producer("enable.idempotence", "true")) {
                seen.add("wrote at " + producer.send(new ProducerRecord<>(name, "plain")).get().offset());
            }
            consumer.subscribe(List.of(name));
            seen.add("read " + next(consumer));
            consumer.commitSync();
            seen.add("committed " + consumer.committed(consumer.assignment()).get(partition).offset());
            transact(consumer, partition);
            seen.add("read " + next(consumer));
            seen.add("committed " + consumer.committed(consumer.assignment()).get(partition).offset());
            ConsumerGroupDescription group = admin.describeConsumerGroups(List.of(name)).all().get().get(name);
            seen.add(group.members().size() + " member under " + group.partitionAssignor());
            ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
            seen.add("retention " + admin.describeConfigs(List.of(topic)).all().get().get(topic).get("retention.ms")
                .value());
            admin.deleteTopics(List.of(name)).all().get();
        }
        return seen;
    }

    private void transact(KafkaConsumer<String, String> consumer, TopicPartition partition) {
        try (var producer = producer("transactional.id", name)) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(name, "kept back"));
            producer.flush();
            producer.abortTransaction();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(name, "transactional"));
            producer.sendOffsetsToTransaction(Map.of(partition, new OffsetAndMetadata(4)), consumer.groupMetadata());
            producer.commitTransaction();
        }
    }

    /** The test's time-out bounds this, since an interrupt ends a poll. */
    private static List<String> next(KafkaConsumer<String, String> consumer) {
        List<String> values = new ArrayList<>();
        while (values.isEmpty()) {
            for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
                values.add(record.value());
            }
        }
        return values;
    }

    private KafkaProducer<String, String> producer(String key, String value) {
        Map<String, Object> settings = settings();
        settings.put(key, value);
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    private KafkaConsumer<String, String> consumer() {
        Map<String, Object> settings = settings();
        settings.putAll(Map.of("group.id", name, "group.protocol", protocol, "isolation.level", "read_committed",
            "auto.offset.reset", "earliest", "enable.auto.commit", false, "allow.auto.create.topics", false));
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    private Map<String, Object> settings() {
        return new HashMap<>(Map.of("bootstrap.servers", bootstrap, "client.id", name));
    }
}
