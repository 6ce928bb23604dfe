package klamm.conformance.groups;

import static java.nio.charset.StandardCharsets.UTF_8;
import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.MessageFormatter;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordSerde;
import org.apache.kafka.tools.consumer.GroupMetadataMessageFormatter;
import org.apache.kafka.tools.consumer.OffsetsMessageFormatter;
import org.junit.jupiter.api.Test;

/** The records in __consumer_offsets, as Kafka's own formatters and coordinator decode them. */
class OffsetsTopicTest extends GroupTest {
    /** The records about this test's group, from the partition that Kafka's hash of its id picks. */
    private List<Record> records() {
        Topic topic = Topic.find(wire, "__consumer_offsets");
        Partition partition = topic.partition(Utils.abs(group.id().hashCode()) % topic.metadata().partitions().size());
        List<Record> records = new ArrayList<>();
        long end = partition.endOffset();
        for (long next = 0; next < end;) {
            for (Record record : partition.fetch(next).records()) {
                next = record.offset() + 1;
                if (text(Utils.toArray(record.key())).contains(group.id())) {
                    records.add(record);
                }
            }
        }
        return records;
    }

    private String decode(MessageFormatter formatter) {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        records().forEach(record -> formatter.writeTo(new ConsumerRecord<>("__consumer_offsets", 0, record.offset(),
            Utils.toArray(record.key()), Utils.toNullableArray(record.value())), new PrintStream(output, true, UTF_8)));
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

    @Test
    void holdsAConsumerGroupsEpochsMembersAndAssignments() {
        Topic topic = newTopic(1);
        new Subscriber(group).join(topic);
        GroupCoordinatorRecordSerde serde = new GroupCoordinatorRecordSerde();
        String decoded = map(records(), record -> serde.deserialize(record.key(), record.value())).toString();
        String partitions = "(topicId=" + topic.id() + ", partitions=[0]";
        assertContains(decoded, "ConsumerGroupMetadataValue(epoch=2, ");
        assertContains(decoded, "subscribedTopicNames=[" + topic.name() + "], subscribedTopicRegex='', "
            + "rebalanceTimeoutMs=60000, serverAssignor=null, classicMemberMetadata=null)");
        assertContains(decoded, "ConsumerGroupTargetAssignmentMetadataValue(assignmentEpoch=2, ");
        assertContains(decoded, "MemberValue(topicPartitions=[TopicPartition" + partitions + ")])");
        assertContains(decoded, "(memberEpoch=2, previousMemberEpoch=0, state=0, assignedPartitions=[TopicPartitions"
            + partitions + ", assignmentEpochs=[2])], partitionsPendingRevocation=[])");
    }
}
