package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData.TopicPartitions;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** A member under the consumer protocol, in raw requests. It remembers its epoch, and what it was last assigned. */
public final class Subscriber {
    private Group group;
    private String id = Uuid.randomUuid().toString();
    private String instanceId;
    private int epoch;
    private List<TopicPartitions> assigned = List.of();

    public Subscriber(Group group) {
        this.group = group;
    }

    /** Has the members acknowledge their assignments in turn, until the group is stable. */
    public static void settle(Subscriber... members) {
        eventually(() -> {
            Stream.of(members).forEach(member -> assertError(Errors.NONE, member.acknowledge().errorCode()));
            assertEquals("Stable", members[0].group.describeConsumers().groupState());
        });
    }

    public String id() {
        return id;
    }

    public int epoch() {
        return epoch;
    }

    public Subscriber instance(String name) {
        instanceId = name;
        return this;
    }

    /** Goes on through another connection. */
    public void reconnect(Group found) {
        group = found;
    }

    public Set<Integer> partitions(Topic topic) {
        return assigned.stream().filter(each -> each.topicId().equals(topic.id()))
            .flatMap(each -> each.partitions().stream()).collect(Collectors.toSet());
    }

    /** A heartbeat that says nothing new. */
    public ConsumerGroupHeartbeatRequestData request() {
        return new ConsumerGroupHeartbeatRequestData().setGroupId(group.id()).setMemberId(id).setMemberEpoch(epoch)
            .setInstanceId(instanceId);
    }

    public ConsumerGroupHeartbeatRequestData joinRequest(Topic... topics) {
        return request().setMemberEpoch(0).setRebalanceTimeoutMs(Topic.TIMEOUT_MS).setTopicPartitions(List.of())
            .setSubscribedTopicNames(map(List.of(topics), Topic::name));
    }

    public ConsumerGroupHeartbeatResponseData send(ConsumerGroupHeartbeatRequestData request, int version) {
        ConsumerGroupHeartbeatResponseData reply = group.wire().call(request, version);
        if (reply.errorCode() == Errors.NONE.code()) {
            id = reply.memberId();
            epoch = reply.memberEpoch();
        }
        if (reply.assignment() != null) {
            assigned = map(reply.assignment().topicPartitions(),
                each -> new TopicPartitions().setTopicId(each.topicId()).setPartitions(each.partitions()));
        }
        return reply;
    }

    public ConsumerGroupHeartbeatResponseData send(ConsumerGroupHeartbeatRequestData request) {
        return send(request, Connection.latest(ApiKeys.CONSUMER_GROUP_HEARTBEAT));
    }

    /** A join that must be accepted. */
    public Subscriber join(Topic... topics) {
        assertError(Errors.NONE, send(joinRequest(topics)).errorCode());
        return this;
    }

    public ConsumerGroupHeartbeatResponseData heartbeat() {
        return send(request());
    }

    /** Says that it owns what it was last assigned, and no more. */
    public ConsumerGroupHeartbeatRequestData acknowledgement() {
        return request().setTopicPartitions(assigned);
    }

    public ConsumerGroupHeartbeatResponseData acknowledge() {
        return send(acknowledgement());
    }

    public ConsumerGroupHeartbeatResponseData leave() {
        return send(request().setMemberEpoch(-1));
    }

    /** Leaves as a static member that will be back. */
    public ConsumerGroupHeartbeatResponseData pause() {
        return send(request().setMemberEpoch(-2));
    }

    public OffsetCommitRequestData commitRequest(Partition partition, long offset) {
        return group.commitRequest(partition, offset, -1, "").setMemberId(id).setGenerationIdOrMemberEpoch(epoch);
    }
}
