package klamm.conformance.topics;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Cluster;
import klamm.conformance.harness.Connection;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Fetch;
import klamm.conformance.harness.Fetched;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Group.Committed;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Settings;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsResponseData.DeletableTopicResult;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** DeleteTopics. */
class DeleteTopicsTest extends BrokerTest {
    private static DeleteTopicState named(String name) {
        return new DeleteTopicState().setName(name);
    }

    private static DeleteTopicState withId(Uuid id) {
        return new DeleteTopicState().setTopicId(id);
    }

    private DeletableTopicResult delete(DeleteTopicState... topics) {
        DeleteTopicsResponseData reply = wire.call(
            new DeleteTopicsRequestData().setTimeoutMs(Topic.TIMEOUT_MS).setTopics(List.of(topics)));
        return only(reply.responses());
    }

    @EveryVersion(ApiKeys.DELETE_TOPICS)
    void deletesByName(int version) {
        Topic topic = newTopic(2);
        List<String> names = List.of(topic.name(), unique("absent"));
        DeleteTopicsRequestData request = new DeleteTopicsRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
        DeleteTopicsResponseData reply = wire.call(
            version < 6 ? request.setTopicNames(names) : request.setTopics(map(names, DeleteTopicsTest::named)),
            version);
        assertEquals(new DeletableTopicResult().setName(topic.name())
            .setTopicId(version >= 6 ? topic.id() : Uuid.ZERO_UUID), reply.responses().find(topic.name()));
        assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, reply.responses().find(names.get(1)).errorCode());
        eventually(() -> assertError(Errors.UNKNOWN_TOPIC_OR_PARTITION, topic.metadata().errorCode()));
    }

    @Test
    void deletesById() {
        Topic topic = newTopic(1);
        assertEquals(new DeletableTopicResult().setName(topic.name()).setTopicId(topic.id()),
            delete(withId(topic.id())));
        DeletableTopicResult again = delete(withId(topic.id()));
        assertError(Errors.UNKNOWN_TOPIC_ID, again.errorCode());
        assertEquals(topic.id(), again.topicId());
        assertNull(again.name());
    }

    @Test
    void refusesAnAmbiguousRequest() {
        Topic topic = newTopic(1);
        assertError(Errors.INVALID_REQUEST, delete(new DeleteTopicState()).errorCode());
        assertError(Errors.INVALID_REQUEST, delete(named(topic.name()).setTopicId(topic.id())).errorCode());
        assertError(Errors.INVALID_REQUEST, delete(named(topic.name()), named(topic.name())).errorCode());
        assertError(Errors.INVALID_REQUEST, delete(withId(topic.id()), withId(topic.id())).errorCode());
        assertError(Errors.NONE, delete(named(topic.name())).errorCode());
    }

    @Test
    void aRecreatedTopicKeepsNothingOfTheOldOne() {
        Partition old = newPartition("retention.bytes=1000000");
        Group group = newGroup();
        Partition bystander = newPartition();
        old.append(Batch.of("a", "b").producer(7, 3, 0));
        group.store(old, 2);
        group.store(bystander, 5);
        old.topic().delete();
        Partition fresh = Topic.create(wire, Topic.placed(1, Cluster.NODES).setName(old.topic().name())).partition(0);
        assertNotEquals(old.topic().id(), fresh.topic().id());
        assertEquals(0, fresh.endOffset());
        assertEquals(0, fresh.append(Batch.of("new").producer(7, 0, 0)));
        assertEquals(List.of("new"), fresh.fetch(0).values());
        assertEquals(Settings.DEFAULT, fresh.topic().settings().get("retention.bytes").configSource());
        assertError(Errors.UNKNOWN_TOPIC_ID, old.fetch(0).errorCode());
        eventually(() -> assertEquals(Committed.NOTHING, group.committed(fresh, 8)));
        assertEquals(5, group.committed(bystander).offset());
    }

    @Test
    void deletionEndsAParkedFetch() {
        Partition partition = newPartition();
        Connection consumer = connect();
        new Fetch().version(12).from(partition, 0).waitFor(1, Fetch.FOREVER_MS).send(consumer);
        partition.topic().delete();
        Errors error = Errors.forCode(only(Fetched.in(consumer.receive())).errorCode());
        assertTrue(Set.of(Errors.UNKNOWN_TOPIC_OR_PARTITION, Errors.NOT_LEADER_OR_FOLLOWER).contains(error),
            error.name());
    }
}
