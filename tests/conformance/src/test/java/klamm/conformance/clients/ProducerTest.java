package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Java producer, read back by the Java consumer. */
class ProducerTest extends BrokerTest {
    private static final int RECORDS = 3000;

    @ParameterizedTest
    @CsvSource({"none, all", "gzip, all", "snappy, all", "lz4, all", "zstd, all", "none, 1", "none, 0"})
    void everyRecordArrivesOnceAndInOrder(String codec, String acks) {
        Topic topic = newTopic(3);
        try (var producer = Clients.producer(address(), "compression.type=" + codec, "acks=" + acks);
                var consumer = Clients.consumer(address(), "group.id=" + newGroup().id())) {
            for (int i = 0; i < RECORDS; i++) {
                producer.send(new ProducerRecord<>(topic.name(), i % 3, Batch.TIME + i, "key" + i,
                    ("value" + i).repeat(20), List.of(new RecordHeader("header", new byte[] {(byte) i}))));
            }
            consumer.subscribe(List.of(topic.name()));
            var records = Clients.read(consumer, RECORDS);
            assertEquals(RECORDS, records.size());
            for (var record : records) {
                long i = 3 * record.offset() + record.partition();
                assertEquals("key" + i, record.key());
                assertEquals(("value" + i).repeat(20), record.value());
                assertEquals(Batch.TIME + i, record.timestamp());
                assertArrayEquals(new byte[] {(byte) i}, record.headers().lastHeader("header").value());
            }
        }
        assertEquals(codec, topic.partition(0).fetch(0).batches().get(0).compressionType().name);
    }

    @Test
    void theFirstSendCreatesItsTopic() throws Exception {
        String name = unique("auto");
        try (var producer = Clients.producer(address())) {
            assertEquals(0, producer.send(new ProducerRecord<>(name, "first")).get().offset());
        }
        assertEquals(List.of("first"), atLeader(Topic.find(wire, name).partition(0)).fetch(0).values());
    }

    @Test
    void goesOnAfterARecordThatIsTooLarge() throws Exception {
        String name = newTopic(1, "max.message.bytes=1000").name();
        try (var producer = Clients.producer(address())) {
            Future<RecordMetadata> refused = producer.send(new ProducerRecord<>(name, "x".repeat(2000)));
            assertInstanceOf(RecordTooLargeException.class,
                assertThrows(ExecutionException.class, refused::get).getCause());
            assertEquals(0, producer.send(new ProducerRecord<>(name, "small")).get().offset());
        }
    }

    @Test
    void aRecordOfManyMegabytesPassesWhereItIsAllowed() throws Exception {
        Partition partition = newPartition("max.message.bytes=20000000");
        String value = "0123456789".repeat(1_000_000);
        try (var producer = Clients.producer(address(), "max.request.size=20000000");
                var consumer = Clients.consumer(address())) {
            producer.send(new ProducerRecord<>(partition.topic().name(), value)).get();
            consumer.assign(List.of(Clients.name(partition)));
            assertTrue(value.equals(only(Clients.readValues(consumer, 1))), "the value changed");
        }
    }
}
