package klamm.spring;

import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.stream.IntStream;
import klamm.junit.Faults;
import klamm.junit.KlammCluster;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.util.Assert;

/** Spring's embedded broker, served by klamm. {@link EmbeddedKlamm} makes one, and so can a {@code @Bean} method. */
public final class EmbeddedKlammBroker implements EmbeddedKafkaBroker {
    static final String BOOT_PROPERTY = "spring.kafka.bootstrap-servers";

    private final int count;
    private final int partitions;
    private final Set<String> topics = new ConcurrentSkipListSet<>();
    private final Map<String, String> settings = new TreeMap<>();
    private int firstPort;
    private String addressProperty = BOOT_PROPERTY;
    private Duration adminTimeout = Duration.ofSeconds(DEFAULT_ADMIN_TIMEOUT);
    private volatile KlammCluster cluster;

    /** Each topic gets so many partitions, and a replica on each of the {@code count} nodes. */
    public EmbeddedKlammBroker(int count, int partitions, String... topics) {
        this.count = count;
        this.partitions = partitions;
        this.topics.addAll(topics == null ? List.of() : List.of(topics));
        settings.put("num.partitions", String.valueOf(partitions));
        settings.put("offsets.topic.replication.factor", String.valueOf(count));
        // As on Spring's own broker. A plain KlammCluster would take up to three.
        settings.put("default.replication.factor", "1");
    }

    @Override
    public EmbeddedKlammBroker kafkaPorts(int... ports) {
        boolean free = Arrays.stream(ports).allMatch(port -> port == 0);
        Assert.isTrue(free || Arrays.equals(ports, IntStream.range(ports[0], ports[0] + count).toArray()),
            () -> "ports must be 0, or " + count + " consecutive ones, not " + Arrays.toString(ports));
        firstPort = free ? 0 : ports[0];
        return this;
    }

    @Override
    public EmbeddedKlammBroker brokerProperties(Map<String, String> properties) {
        settings.putAll(properties);
        return this;
    }

    public EmbeddedKlammBroker brokerProperty(String name, Object value) {
        return brokerProperties(Map.of(name, value.toString()));
    }

    @Override
    public EmbeddedKlammBroker brokerListProperty(String name) {
        addressProperty = name;
        return this;
    }

    @Override
    public EmbeddedKlammBroker adminTimeout(int seconds) {
        adminTimeout = Duration.ofSeconds(seconds);
        return this;
    }

    /** Starts the cluster unless it runs, and puts its address in the system properties. */
    @Override
    public synchronized void afterPropertiesSet() {
        if (cluster == null) {
            KlammCluster.Builder builder = KlammCluster.builder().nodes(count);
            builder.arguments("--port=" + firstPort, "--http-port=0");
            settings.forEach((name, value) -> builder.settings(name + "=" + value));
            topics.forEach(topic -> builder.topics(topic + ":" + partitions + ":" + count));
            cluster = builder.start();
            System.getProperties().putAll(addressProperties());
        }
    }

    @Override
    public synchronized void destroy() {
        KlammCluster running = cluster;
        cluster = null;
        if (running != null) {
            running.close();
        }
    }

    public KlammCluster cluster() {
        KlammCluster running = cluster;
        Assert.state(running != null, BROKER_NEEDED);
        return running;
    }

    public Faults faults() {
        return cluster().faults();
    }

    @Override
    public String getBrokersAsString() {
        return cluster().bootstrapServers();
    }

    @Override
    public Set<String> getTopics() {
        return new TreeSet<>(topics);
    }

    @Override
    public int getPartitionsPerTopic() {
        return partitions;
    }

    @Override
    public void addTopics(String... names) {
        throwFirst(addTopicsWithResults(names));
    }

    @Override
    public void addTopics(NewTopic... newTopics) {
        throwFirst(addTopicsWithResults(newTopics));
    }

    @Override
    public Map<String, Exception> addTopicsWithResults(String... names) {
        return create(Arrays.stream(names).distinct().map(it -> new NewTopic(it, partitions, (short) count)).toList());
    }

    @Override
    public Map<String, Exception> addTopicsWithResults(NewTopic... newTopics) {
        for (NewTopic topic : newTopics) {
            Assert.isTrue(!topics.contains(topic.name()), () -> "topic already exists: " + topic.name());
            Assert.isTrue(topic.replicationFactor() <= count,
                () -> topic.name() + " asks for " + topic.replicationFactor() + " replicas of " + count + " nodes");
        }
        return create(List.of(newTopics));
    }

    public void doWithAdmin(java.util.function.Consumer<AdminClient> work) {
        doWithAdminFunction(admin -> {
            work.accept(admin);
            return null;
        });
    }

    public <T> T doWithAdminFunction(Function<AdminClient, T> work) {
        try (AdminClient admin = AdminClient.create(Map.of("bootstrap.servers", getBrokersAsString()))) {
            return work.apply(admin);
        }
    }

    @Override
    public void consumeFromAllEmbeddedTopics(Consumer<?, ?> consumer) {
        consumeFromAllEmbeddedTopics(consumer, false);
    }

    @Override
    public void consumeFromAllEmbeddedTopics(Consumer<?, ?> consumer, boolean seekToEnd) {
        consumeFromEmbeddedTopics(consumer, seekToEnd, topics.toArray(String[]::new));
    }

    @Override
    public void consumeFromAnEmbeddedTopic(Consumer<?, ?> consumer, String topic) {
        consumeFromEmbeddedTopics(consumer, false, topic);
    }

    @Override
    public void consumeFromAnEmbeddedTopic(Consumer<?, ?> consumer, boolean seekToEnd, String topic) {
        consumeFromEmbeddedTopics(consumer, seekToEnd, topic);
    }

    @Override
    public void consumeFromEmbeddedTopics(Consumer<?, ?> consumer, String... names) {
        consumeFromEmbeddedTopics(consumer, false, names);
    }

    @Override
    public void consumeFromEmbeddedTopics(Consumer<?, ?> consumer, boolean seekToEnd, String... names) {
        List<String> unknown = Arrays.stream(names).filter(name -> !topics.contains(name)).toList();
        Assert.state(unknown.isEmpty(), () -> unknown + " are not among the embedded topics, " + topics);
        Collection<TopicPartition> assigned = Assignment.await(consumer, List.of(names));
        if (seekToEnd) {
            consumer.seekToEnd(assigned);
            // A seek is lazy, and would skip what the test writes before its next poll.
            assigned.forEach(consumer::position);
        } else {
            consumer.seekToBeginning(assigned);
        }
    }

    Map<String, Object> addressProperties() {
        Map<String, Object> properties = new TreeMap<>();
        List.of(SPRING_EMBEDDED_KAFKA_BROKERS, addressProperty).forEach(it -> properties.put(it, getBrokersAsString()));
        return properties;
    }

    /** A topic that was made has null. One that the application made first can be consumed from all the same. */
    private Map<String, Exception> create(List<NewTopic> newTopics) {
        CreateTopicsOptions options = new CreateTopicsOptions().timeoutMs((int) adminTimeout.toMillis());
        Map<String, Exception> results = new TreeMap<>();
        doWithAdmin(admin -> admin.createTopics(newTopics, options).values()
            .forEach((name, creation) -> results.put(name, failureOf(creation))));
        topics.addAll(results.keySet());
        return results;
    }

    private static Exception failureOf(KafkaFuture<Void> creation) {
        try {
            creation.get();
            return null;
        } catch (ExecutionException e) {
            return e;
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    private static void throwFirst(Map<String, Exception> results) {
        results.values().stream().filter(Objects::nonNull).findFirst().ifPresent(failure -> {
            throw new KafkaException(failure);
        });
    }
}
