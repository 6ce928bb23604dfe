package klamm.spring;

import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.common.TopicPartition;
import org.springframework.util.Assert;

/** The partitions that a consumer gets when it subscribes. */
final class Assignment implements ConsumerRebalanceListener {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private Collection<TopicPartition> partitions;

    private Assignment() {
    }

    static Collection<TopicPartition> await(Consumer<?, ?> consumer, List<String> topics) {
        Assignment assignment = new Assignment();
        consumer.subscribe(topics, assignment);
        Instant deadline = Instant.now().plus(PATIENCE);
        while (assignment.partitions == null) {
            Assert.state(Instant.now().isBefore(deadline), () -> "no partitions of " + topics + " came in a minute");
            consumer.poll(Duration.ofMillis(10));
        }
        return assignment.partitions;
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> assigned) {
        partitions = assigned;
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
    }
}
