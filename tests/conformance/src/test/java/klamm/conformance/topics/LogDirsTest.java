package klamm.conformance.topics;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData.AlterReplicaLogDir;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData.AlterReplicaLogDirTopic;
import org.apache.kafka.common.message.AlterReplicaLogDirsResponseData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData.DescribableLogDirTopic;
import org.apache.kafka.common.message.DescribeLogDirsResponseData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsPartition;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** DescribeLogDirs and AlterReplicaLogDirs, on a node with one directory. */
class LogDirsTest extends BrokerTest {
    private static DescribeLogDirsRequestData request(Topic topic, Integer... partitions) {
        DescribeLogDirsRequestData request = new DescribeLogDirsRequestData();
        request.topics().add(new DescribableLogDirTopic().setTopic(topic.name()).setPartitions(List.of(partitions)));
        return request;
    }

    private DescribeLogDirsResponseData.DescribeLogDirsResult describe(DescribeLogDirsRequestData request,
            int version) {
        DescribeLogDirsResponseData reply = wire.call(request, version);
        assertError(Errors.NONE, reply.errorCode());
        assertError(Errors.NONE, only(reply.results()).errorCode());
        return only(reply.results());
    }

    private short move(Partition partition, String path, int version) {
        AlterReplicaLogDir dir = new AlterReplicaLogDir().setPath(path);
        dir.topics().add(
            new AlterReplicaLogDirTopic().setName(partition.topic().name()).setPartitions(List.of(partition.index())));
        AlterReplicaLogDirsRequestData request = new AlterReplicaLogDirsRequestData();
        request.dirs().add(dir);
        AlterReplicaLogDirsResponseData reply = wire.call(request, version);
        assertEquals(partition.topic().name(), only(reply.results()).topicName());
        return only(only(reply.results()).partitions()).errorCode();
    }

    @EveryVersion(ApiKeys.DESCRIBE_LOG_DIRS)
    void aPartitionsSizeIsThatOfItsBatches(int version) {
        Topic topic = newTopic(4);
        Batch small = Batch.of("a", "b");
        Batch large = Batch.sized(100_000);
        topic.partition(1).append(small);
        topic.partition(2).append(small);
        topic.partition(2).append(large);
        var dir = describe(request(topic, 0, 1, 2, 9), version);
        assertTrue(Path.of(dir.logDir()).isAbsolute());
        assertEquals(version >= 4, dir.totalBytes() >= dir.usableBytes() && dir.usableBytes() > 0);
        assertFalse(dir.isCordoned());
        List<Integer> sizes = List.of(0, small.bytes().length, small.bytes().length + large.bytes().length);
        assertEquals(Set.copyOf(map(List.of(0, 1, 2),
                index -> new DescribeLogDirsPartition().setPartitionIndex(index).setPartitionSize(sizes.get(index)))),
            Set.copyOf(only(dir.topics()).partitions()));
    }

    @Test
    void nullMeansEveryTopicAndEmptyNone() {
        Topic topic = newTopic(2);
        List<DescribeLogDirsTopic> all = describe(new DescribeLogDirsRequestData().setTopics(null), 4).topics();
        assertEquals(2,
            only(all.stream().filter(each -> each.name().equals(topic.name())).toList()).partitions().size());
        assertEquals(List.of(), describe(new DescribeLogDirsRequestData(), 4).topics());
        assertEquals(List.of(), describe(request(Topic.unknown(wire), 0), 4).topics());
    }

    @EveryVersion(ApiKeys.ALTER_REPLICA_LOG_DIRS)
    void aReplicaMovesOnlyToTheDirectoryThatItIsIn(int version) {
        Partition partition = newPartition();
        partition.append(Batch.of("stays"));
        String dir = describe(request(partition.topic(), 0), 4).logDir();
        assertError(Errors.NONE, move(partition, dir, version));
        assertError(Errors.LOG_DIR_NOT_FOUND, move(partition, dir + "-other", version));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, move(Topic.unknown(wire).partition(0), dir, version));
        assertEquals(List.of("stays"), partition.fetch(0).values());
    }
}
