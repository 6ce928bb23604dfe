package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.util.stream.IntStream;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Partition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Promises that klamm keeps under --strict too, and that Kafka does not make. */
@Tag("klamm-only")
class GuaranteesTest extends OwnBrokerTest {
    @Override
    protected BrokerProcess launch() throws Exception {
        return BrokerProcess.strict("guarantees");
    }

    @Test
    void theHighWatermarkIsNeverBehindTheRecordsReturned() {
        int batches = 2000;
        Partition partition = newPartition();
        Connection producer = connect();
        Thread writer = new Thread(() -> IntStream.range(0, batches).forEach(
            i -> producer.sendOneWay(partition.produceRequest(Batch.of("a").records()).setAcks((short) 0), 9)));
        writer.start();
        for (long next = 0; next < batches;) {
            Fetched fetched = only(new Fetch().from(partition, next).waitFor(1, Fetch.FOREVER_MS).call(wire));
            next += fetched.records().size();
            assertTrue(fetched.data().highWatermark() >= next, "the high watermark is behind " + next);
        }
    }

    @Test
    void theLogSaysWhoSentAVersionThatIsNotServed() {
        String clientId = unique("client");
        wire.write(Connection.frame(wire.clientId(clientId).header(ApiKeys.METADATA, 987, 987)));
        wire.assertClosed();
        eventually(() -> {
            String line = only(Files.readAllLines(broker.log()).stream().filter(each -> each.contains(clientId))
                .toList());
            assertContains(line, "Metadata");
            assertContains(line, "987");
        });
    }
}
