package klamm.conformance.tls;

import static klamm.conformance.harness.Checks.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import klamm.conformance.clients.Clients;
import klamm.junit.KlammCluster;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The settings that `klamm --tls` prints are all that a Java client needs, but for a password. */
@Tag("klamm-only")
@Tag("one-node")
class LocalCaTest {
    @ParameterizedTest
    @ValueSource(strings = {"--tls", "--tls --set=ssl.client.auth=required", "--tls --user=ann:secret"})
    void thePrintedSettingsWorkAsTheyAre(String flags, @TempDir Path scratch) throws Exception {
        Path data = scratch.resolve("my data");
        try (var klamm = KlammCluster.builder().dataDir(data).topics("t").arguments(flags.split(" ")).start()) {
            String printed = Files.readString(data.resolve("tls/client.properties"));
            assertContains(klamm.log(), printed);
            Properties settings = new Properties();
            settings.load(new StringReader(printed.replace("PASSWORD", "secret")));
            try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
                producer.send(new ProducerRecord<>("t", "hello")).get();
                consumer.assign(List.of(new TopicPartition("t", 0)));
                consumer.seekToBeginning(List.of());
                assertEquals(List.of("hello"), Clients.readValues(consumer, 1));
            }
        }
    }
}
