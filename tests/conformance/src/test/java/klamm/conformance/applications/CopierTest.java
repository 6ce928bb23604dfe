package klamm.conformance.applications;

import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Kafka's TransactionalMessageCopier, which aborts about a third of its transactions on purpose. */
@Tag("one-node")
class CopierTest extends BrokerTest {
    /** So many that some of the aborts are all but certain to leave records in the log. */
    private static final int RECORDS = 3000;
    private static final int TRANSACTION_RECORDS = 20;
    /** A new copier asks for its offset before it fences the old one, and so waits this long if that is pending. */
    private static final int TRANSACTION_TIMEOUT_MS = 10_000;

    @Test
    void aTopicIsCopiedExactlyOnceThroughAbortsAndAKill() throws Exception {
        Partition input = newPartition();
        Partition output = newPartition();
        Group group = newGroup();
        // Large ones fill batches, which then leave at once. An abort drops those that still linger in the producer.
        List<String> values = IntStream.range(0, RECORDS).mapToObj(number -> number + " ".repeat(300)).toList();
        input.append(Batch.of(values.toArray(String[]::new)));
        String command = "org.apache.kafka.tools.TransactionalMessageCopier --broker-list " + address()
            + " --input-topic " + input.topic().name() + " --input-partition 0 --output-topic " + output.topic().name()
            + " --consumer-group " + group.id() + " --transactional-id " + unique("copier")
            + " --transaction-size " + TRANSACTION_RECORDS + " --enable-random-aborts"
            + " --transaction-timeout " + TRANSACTION_TIMEOUT_MS;
        try (Committed copied = new Committed(address(), output.topic().name());
                Program copier = new Program("copier", command.split(" "))) {
            eventually(() -> assertFalse(copied.soFar().isEmpty(), "nothing was copied"));
            copier.kill();
            copier.start();
            copier.awaitSuccess();
        }
        // The last commit is acknowledged before its markers are written.
        eventually(() -> {
            assertEquals(values, Committed.values(address(), output.topic().name()));
            assertEquals(RECORDS, group.committed(input).offset());
        });
        assertTrue(output.endOffset() > RECORDS + RECORDS / TRANSACTION_RECORDS, "no transaction was aborted");
    }
}
