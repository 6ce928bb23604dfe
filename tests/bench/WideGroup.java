import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes a record to each partition of a topic. A group of ten then reads them, and commits on all again and again. */
public final class WideGroup {
    private static final int CONSUMERS = 10;
    /** A producer copies a map of all its partitions for each new one, which for 100,000 takes many minutes. */
    private static final int PARTITIONS_PER_PRODUCER = 5000;

    private final String bootstrap;
    private final String topic;
    private final int commits;
    private final AtomicInteger unread = new AtomicInteger();
    /** The generation in which each consumer last had partitions. */
    private final Map<Integer, Integer> generations = new ConcurrentHashMap<>();
    private long lapStart = System.nanoTime();

    private WideGroup(String bootstrap, String topic, int commits) {
        this.bootstrap = bootstrap;
        this.topic = topic;
        this.commits = commits;
    }

    /** Takes a bootstrap address, the name of the topic and of the group, and the number of commits. */
    public static void main(String[] arguments) throws Exception {
        WideGroup group = new WideGroup(arguments[0], arguments[1], Integer.parseInt(arguments[2]));
        group.write();
        group.read();
    }

    private void write() throws Exception {
        int partitions = 1;
        while (unread.get() < partitions) {
            Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "batch.size", 256);
            try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
                partitions = producer.partitionsFor(topic).size();
                List<Future<?>> sends = new ArrayList<>();
                while (unread.get() < partitions && sends.size() < PARTITIONS_PER_PRODUCER) {
                    sends.add(producer.send(new ProducerRecord<>(topic, unread.getAndIncrement(), null, "value")));
                }
                for (Future<?> send : sends) {
                    send.get();
                }
            }
        }
        lap("write", 1);
    }

    private void read() throws Exception {
        CyclicBarrier allRead = new CyclicBarrier(CONSUMERS, () -> lap("join and read", 1));
        CyclicBarrier allCommitted = new CyclicBarrier(CONSUMERS, () -> lap("one commit on all", commits));
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            var consumers = new ExecutorCompletionService<Void>(threads);
            for (int number = 0; number < CONSUMERS; number++) {
                consumers.submit(consumer(number, allRead, allCommitted));
            }
            for (int ended = 0; ended < CONSUMERS; ended++) {
                consumers.take().get();
            }
        } finally {
            threads.shutdownNow();
        }
    }

    private Callable<Void> consumer(int number, CyclicBarrier allRead, CyclicBarrier allCommitted) {
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "group.id", topic,
            "auto.offset.reset", "earliest", "enable.auto.commit", false, "max.poll.records", 100_000);
        return () -> {
            try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
                consumer.subscribe(List.of(topic));
                // Nothing is read before all have joined, so that no rebalance has a record read twice.
                while (generations.size() < CONSUMERS || generations.values().stream().distinct().count() > 1) {
                    consumer.poll(Duration.ofMillis(100)).forEach(record ->
                        consumer.seek(new TopicPartition(topic, record.partition()), record.offset()));
                    consumer.pause(consumer.assignment());
                    if (!consumer.assignment().isEmpty()) {
                        generations.put(number, consumer.groupMetadata().generationId());
                    }
                }
                consumer.resume(consumer.assignment());
                while (unread.get() > 0) {
                    unread.addAndGet(-consumer.poll(Duration.ofMillis(100)).count());
                }
                allRead.await();
                for (int commit = 0; commit < commits; commit++) {
                    consumer.commitSync();
                }
                allCommitted.await();
            }
            return null;
        };
    }

    private void lap(String what, int times) {
        System.out.println(what + " " + (System.nanoTime() - lapStart) / 1_000_000 / times);
        lapStart = System.nanoTime();
    }
}
