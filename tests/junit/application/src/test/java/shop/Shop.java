package shop;

import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.TopicPartition;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.listener.ConsumerSeekAware;

/** A Spring Boot application that knows nothing of klamm. */
@SpringBootConfiguration
@EnableAutoConfiguration
class Shop implements ConsumerSeekAware {
    final BlockingQueue<String> received = new LinkedBlockingQueue<>();
    final AtomicInteger assignments = new AtomicInteger();

    @KafkaListener(id = "shop", topics = "${shop.topic}")
    void receive(String order) {
        received.add(order);
    }

    @Override
    public void onPartitionsAssigned(Map<TopicPartition, Long> positions, ConsumerSeekCallback callback) {
        assignments.incrementAndGet();
    }
}
