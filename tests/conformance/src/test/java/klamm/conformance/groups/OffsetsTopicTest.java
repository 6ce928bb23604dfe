package klamm.conformance.groups;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.MessageFormatter;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.tools.consumer.GroupMetadataMessageFormatter;
import org.apache.kafka.tools.consumer.OffsetsMessageFormatter;
import org.junit.jupiter.api.Test;

/** The records in __consumer_offsets, as the formatters of Kafka's console consumer decode them. */
class OffsetsTopicTest extends GroupTest {
    /** The decoded records about this test's group, from the partition that Kafka's hash of its id picks. */
    private String decode(MessageFormatter formatter) {
        Topic topic = Topic.find(wire, "__consumer_offsets");
        Partition partition = topic.partition(Utils.abs(group.id().hashCode()) % topic.metadata().partitions().size());
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        long end = partition.endOffset();
        for (long next = 0; next < end;) {
            for (Record record : partition.fetch(next).records()) {
                next = record.offset() + 1;
                byte[] key = Utils.toArray(record.key());
                if (text(key).contains(group.id())) {
                    formatter.writeTo(new ConsumerRecord<>(topic.name(), partition.index(), record.offset(), key,
                        Utils.toNullableArray(record.value())), new PrintStream(output, true, UTF_8));
                }
            }
        }
        return output.toString(UTF_8);
    }

    @Test
    void holdsCommitsAndTheirTombstones() {
        Partition partition = newPartition();
        assertError(Errors.NONE, group.commit(group.commitRequest(partition, 42, 7, "note")));
        assertError(Errors.NONE, group.delete(2).errorCode());
        String decoded = decode(new OffsetsMessageFormatter());
        assertContains(decoded, "\"topic\":\"" + partition.topic().name() + "\",\"partition\":0");
        assertContains(decoded, "\"offset\":42,\"leaderEpoch\":7,\"metadata\":\"note\"");
        assertContains(decoded, "\"value\":null");
    }

    @Test
    void holdsEachGenerationWithItsMembers() {
        Member.stabilize(group, leader.instance("one"));
        String decoded = decode(new GroupMetadataMessageFormatter());
        assertContains(decoded,
            "\"protocolType\":\"connect\",\"generation\":1,\"protocol\":\"first\",\"leader\":\"" + leader.id());
        assertContains(decoded, "\"groupInstanceId\":\"one\",\"clientId\":\"conformance\"");
    }
}
