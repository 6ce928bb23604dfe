package klamm.conformance.clients;

import static klamm.conformance.harness.Checks.assertContains;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.throughout;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.BrokerProcess;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.OwnBrokerTest;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Where klamm, without --strict, is kinder than Kafka. */
@Tag("klamm-only")
class FriendlyDefaultsTest extends OwnBrokerTest {
    /** Well past the second for which a rebalance waits for a member that is gone. */
    private static final Duration PAST_GRACE = Duration.ofMillis(2500);

    @Override
    protected BrokerProcess launch() throws Exception {
        // No test outlasts this session, so it cannot be what removes a member.
        return BrokerProcess.friendlyKlamm("friendly", "group.consumer.session.timeout.ms=600000");
    }

    /** A member whose join waits for the members of a stable group of one. */
    private Member newcomer(Group group) {
        Member newcomer = newMember(group);
        newcomer.startJoin();
        group.awaitState("PreparingRebalance", 2);
        return newcomer;
    }

    @Test
    void theFirstJoinWaitsForNoOneElse() {
        Group group = newGroup();
        newMember(group).startJoin();
        eventually(() -> assertEquals(1, group.describe().members().size()));
        assertEquals("CompletingRebalance", group.describe().groupState());
    }

    @Test
    void aCreatedTopicIsUsableWhenTheReplyArrives() {
        for (int i = 0; i < 20; i++) {
            CreateTopicsResponseData reply = wire.call(Topic.createRequest(Topic.spec(unique("topic"), 3)));
            CreatableTopicResult created = only(reply.topics());
            assertEquals(0, new Topic(wire, created.name(), created.topicId()).partition(2).append(Batch.of("a")));
        }
    }

    @Test
    void anAutoCreatedTopicIsInTheFirstReplyAndUsable() {
        MetadataResponseData reply = wire.call(Topic.metadataRequest(unique("auto")).setAllowAutoTopicCreation(true));
        MetadataResponseTopic created = only(reply.topics());
        assertError(Errors.NONE, created.errorCode());
        assertEquals(NODE, only(created.partitions()).leaderId());
        assertEquals(0, new Topic(wire, created.name(), created.topicId()).partition(0).append(Batch.of("a")));
    }

    @Test
    void aTopicMayHaveOverTenThousandPartitionsWhichAreDescribedInPages() throws Exception {
        String name = unique("wide");
        try (Admin admin = Clients.admin(address())) {
            Uuid id = admin.createTopics(List.of(new NewTopic(name, 25_000, (short) 1))).topicId(name).get();
            assertEquals(0, new Topic(wire, name, id).partition(24_999).append(Batch.of("a")));
            assertEquals(25_000,
                admin.describeTopics(List.of(name)).allTopicNames().get().get(name).partitions().size());
        }
        DescribeTopicPartitionsResponseData page = wire.call(new DescribeTopicPartitionsRequestData()
            .setTopics(List.of(new DescribeTopicPartitionsRequestData.TopicRequest().setName(name)))
            .setResponsePartitionLimit(Integer.MAX_VALUE));
        assertEquals(2000, page.nextCursor().partitionIndex());
    }

    @Test
    void theClustersTotalOfPartitionsIsStillCapped() {
        CreateTopicsResponseData reply = wire.call(Topic.createRequest(Topic.spec(unique("vast"), Integer.MAX_VALUE)));
        assertError(Errors.POLICY_VIOLATION, only(reply.topics()).errorCode());
        assertContains(only(reply.topics()).errorMessage(), "klamm.max.partitions");
    }

    @Test
    void anOffsetCommitMayBeLargerThanABatch() {
        Group group = newGroup();
        Topic topic = newTopic(300);
        OffsetCommitResponseData reply = wire.call(group.hugeCommitRequest(topic));
        only(reply.topics()).partitions().forEach(partition -> assertError(Errors.NONE, partition.errorCode()));
        assertEquals(300, group.fetchOffsets(null, 8).size());
    }

    @Test
    void aKilledMemberDoesNotHoldUpItsSuccessor() {
        Group group = newGroup();
        Member killed = newMember(group);
        Member.stabilize(group, killed);
        killed.wire().close();
        Member successor = newMember(group);
        JoinGroupResponseData reply = successor.join();
        assertEquals(successor.id(), only(reply.members()).memberId());
    }

    @Test
    void underTheConsumerProtocolASuccessorIsAssignedAtOnceAndOutlastsAKilledMember() {
        Group group = newGroup();
        Topic topic = newTopic(1);
        Group doomed = new Group(connect(), group.id());
        new Subscriber(doomed).join(topic);
        Subscriber successor = new Subscriber(group).join(topic);
        assertEquals(3, successor.epoch());
        assertEquals(250, successor.heartbeat().heartbeatIntervalMs());
        doomed.wire().close();
        eventually(() -> {
            successor.heartbeat();
            assertEquals(Set.of(0), successor.partitions(topic));
        });
    }

    @Test
    void aCloseAloneRemovesNoOneAndTheNextRequestUndoesIt() {
        Group group = newGroup();
        Member member = newMember(group);
        Member.stabilize(group, member);
        member.reconnect(connect());
        throughout(PAST_GRACE, () -> assertEquals("Stable", group.describe().groupState()));
        assertError(Errors.NONE, member.heartbeat());
        newcomer(group);
        throughout(PAST_GRACE, () -> assertEquals("PreparingRebalance", group.describe().groupState()));
        assertEquals(2, member.join().members().size());
    }

    @Test
    void aStaticMemberKeepsItsPlaceAfterAClose() {
        Group group = newGroup();
        Member killed = newMember(group).instance("one");
        Member.stabilize(group, killed);
        killed.wire().close();
        newcomer(group);
        throughout(PAST_GRACE, () -> assertEquals("PreparingRebalance", group.describe().groupState()));
        assertEquals(2, newMember(group).instance("one").join().members().size());
    }
}
