package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import klamm.conformance.harness.EveryVersion;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData.DescribedGroup;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Joining, reconciling and leaving under the consumer protocol. */
class ConsumerHeartbeatTest extends ConsumerGroupTest {
    private void assertRefused(Errors expected, ConsumerGroupHeartbeatRequestData request) {
        ConsumerGroupHeartbeatResponseData reply = wire.call(request);
        assertError(expected, reply.errorCode());
        assertEquals(new ConsumerGroupHeartbeatResponseData().setErrorCode(expected.code()),
            reply.setErrorMessage(null));
    }

    @EveryVersion(ApiKeys.CONSUMER_GROUP_HEARTBEAT)
    void aMemberJoinsStaysAndLeaves(int version) {
        String id = first.id();
        assertError(Errors.NONE, first.send(first.joinRequest(topic), version).errorCode());
        assertEquals(Set.of(0, 1), first.partitions(topic));
        assertEquals(new ConsumerGroupHeartbeatResponseData().setMemberId(id).setMemberEpoch(2)
            .setHeartbeatIntervalMs(100), first.send(first.acknowledgement(), version));
        assertEquals(new ConsumerGroupHeartbeatResponseData().setMemberId(id).setMemberEpoch(-1),
            first.send(first.request().setMemberEpoch(-1), version));
        assertRefused(Errors.UNKNOWN_MEMBER_ID, first.request());
    }

    @EveryVersion(ApiKeys.CONSUMER_GROUP_HEARTBEAT)
    void onlyVersionZeroIsGivenAMemberId(int version) {
        ConsumerGroupHeartbeatResponseData reply = first.send(first.joinRequest(topic).setMemberId(""), version);
        assertError(version == 0 ? Errors.NONE : Errors.INVALID_REQUEST, reply.errorCode());
        assertEquals(version == 0 ? List.of(Uuid.fromString(reply.memberId()).toString()) : List.of(),
            map(group.describeConsumers().members(), member -> member.memberId()));
    }

    @Test
    void aRequestThatIsWrongInItselfMakesNoGroup() {
        Stream.<UnaryOperator<ConsumerGroupHeartbeatRequestData>>of(
            join -> join.setGroupId(""), join -> join.setMemberId(" "), join -> join.setInstanceId(""),
            join -> join.setRackId(""), join -> join.setRebalanceTimeoutMs(-1), join -> join.setTopicPartitions(null),
            join -> join.setTopicPartitions(List.of(new ConsumerGroupHeartbeatRequestData.TopicPartitions())),
            join -> join.setSubscribedTopicNames(null), join -> join.setMemberEpoch(-2), join -> join.setMemberEpoch(-3)
        ).forEach(flaw -> assertRefused(Errors.INVALID_REQUEST, flaw.apply(first.joinRequest(topic))));
        assertRefused(Errors.UNSUPPORTED_ASSIGNOR, first.joinRequest(topic).setServerAssignor("sticky"));
        assertRefused(Errors.GROUP_ID_NOT_FOUND, first.request().setMemberEpoch(1));
        assertRefused(Errors.GROUP_ID_NOT_FOUND, first.request().setMemberEpoch(-1));
        assertError(Errors.GROUP_ID_NOT_FOUND, group.describeConsumers().errorCode());
    }

    @Test
    void aMemberThatSubscribesToNothingStartsNoRebalance() {
        assertEquals(1, first.join().epoch());
        assertEquals("Stable", group.describeConsumers().groupState());
    }

    @Test
    void aPartitionMovesOnlyOnceItsOwnerHasGivenItUp() {
        first.join(topic);
        ConsumerGroupHeartbeatRequestData ownsBoth = first.acknowledgement();
        assertEquals(3, second.join(topic).epoch());
        assertEquals(Set.of(), second.partitions(topic));
        assertEquals(2, first.heartbeat().memberEpoch());
        int kept = only(first.partitions(topic));
        assertEquals(2, first.send(ownsBoth).memberEpoch());
        assertNull(second.heartbeat().assignment());
        assertEquals("Reconciling", group.describeConsumers().groupState());

        assertNull(first.acknowledge().assignment());
        assertEquals(3, first.epoch());
        second.heartbeat();
        assertEquals(Set.of(1 - kept), second.partitions(topic));
        assertEquals("Stable", group.describeConsumers().groupState());

        first.leave();
        assertEquals("Assigning", group.describeConsumers().groupState());
        assertEquals(4, second.heartbeat().memberEpoch());
        assertEquals(Set.of(0, 1), second.partitions(topic));
    }

    @Test
    void aWrongEpochIsFencedUnlessAReplyWasLost() {
        ConsumerGroupHeartbeatRequestData ownsBoth = first.join(topic).acknowledgement();
        Subscriber.settle(first, second.join(topic));
        DescribedGroup before = group.describeConsumers();
        assertRefused(Errors.FENCED_MEMBER_EPOCH, first.acknowledgement().setMemberEpoch(4));
        assertRefused(Errors.FENCED_MEMBER_EPOCH, first.acknowledgement().setMemberEpoch(1));
        assertRefused(Errors.FENCED_MEMBER_EPOCH, first.request().setMemberEpoch(2));
        assertRefused(Errors.FENCED_MEMBER_EPOCH, ownsBoth);
        assertRefused(Errors.UNKNOWN_MEMBER_ID, first.request().setMemberId("stranger"));
        assertEquals(3, first.send(first.acknowledgement().setMemberEpoch(2)).memberEpoch());
        assertEquals(3, first.join(topic).epoch());
        assertEquals(before, group.describeConsumers());
    }

    @Test
    void aHeartbeatThatSaysEverythingIsToldEverything() {
        ConsumerGroupHeartbeatRequestData full = first.join(topic).acknowledgement()
            .setSubscribedTopicNames(List.of(topic.name()));
        assertNull(first.send(full).assignment());
        assertNotNull(first.send(full.setRebalanceTimeoutMs(Topic.TIMEOUT_MS)).assignment());
    }

    @Test
    void aMemberThatKeepsWhatItMustGiveUpIsRemoved() {
        first.send(first.joinRequest(topic).setRebalanceTimeoutMs(100));
        second.join(topic);
        eventually(() -> assertError(Errors.UNKNOWN_MEMBER_ID, first.heartbeat().errorCode()));
        second.heartbeat();
        assertEquals(Set.of(0, 1), second.partitions(topic));
    }

    @Test
    void aStaticMemberReturnsToItsPartitionsWithNoRebalance() {
        first.instance("one");
        joinBoth();
        Subscriber successor = new Subscriber(group).instance("one");
        assertRefused(Errors.UNRELEASED_INSTANCE_ID, successor.joinRequest(topic));
        ConsumerGroupHeartbeatRequestData late = first.request();
        assertEquals(-2, first.pause().memberEpoch());
        assertRefused(Errors.FENCED_MEMBER_EPOCH, late);
        assertEquals(3, successor.join(topic).epoch());
        assertEquals(first.partitions(topic), successor.partitions(topic));
        assertRefused(Errors.FENCED_INSTANCE_ID, late);
        assertRefused(Errors.FENCED_INSTANCE_ID, first.request());
        assertRefused(Errors.UNKNOWN_MEMBER_ID, successor.request().setInstanceId("two"));
        assertEquals("Stable", group.describeConsumers().groupState());
    }
}
