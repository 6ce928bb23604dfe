package klamm.conformance.groups;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.only;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Subscriber;
import klamm.conformance.harness.Topic;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What members subscribe to under the consumer protocol, and how the coordinator shares it out. */
class ConsumerSubscriptionTest extends ConsumerGroupTest {
    private short joinByPattern(String pattern) {
        return first.send(first.joinRequest().setSubscribedTopicNames(null).setSubscribedTopicRegex(pattern))
            .errorCode();
    }

    private void await(Topic subscribed, Set<Integer> partitions) {
        eventually(() -> {
            assertError(Errors.NONE, first.acknowledge().errorCode());
            assertEquals(partitions, first.partitions(subscribed));
        });
    }

    @Test
    void aMemberGivesUpItsOldTopicsBeforeItGetsItsNewOnes() {
        Topic other = newTopic(1);
        first.join(topic).send(first.request().setSubscribedTopicNames(List.of(other.name())));
        assertEquals(List.of(2, Set.of(), Set.of()),
            List.of(first.epoch(), first.partitions(topic), first.partitions(other)));
        assertEquals(3, first.acknowledge().memberEpoch());
        assertEquals(Set.of(0), first.partitions(other));
    }

    @Test
    void aGroupFollowsATopicThatIsCreatedGrownAndDeleted() {
        String name = unique("later");
        first.send(first.joinRequest().setSubscribedTopicNames(List.of(name)));
        Topic later = Topic.create(wire, Topic.spec(name, 1));
        await(later, Set.of(0));
        CreatePartitionsRequestData grow = new CreatePartitionsRequestData().setTimeoutMs(Topic.TIMEOUT_MS);
        grow.topics().add(new CreatePartitionsTopic().setName(name).setCount(3).setAssignments(null));
        assertError(Errors.NONE, only(wire.<CreatePartitionsResponseData>call(grow).results()).errorCode());
        await(later, Set.of(0, 1, 2));
        later.delete();
        await(later, Set.of());
    }

    @Test
    void uniformEvensOutDifferentSubscriptions() {
        Topic other = newTopic(2);
        Subscriber.settle(first.join(topic, other), second.join(other));
        assertEquals(List.of(Set.of(0, 1), Set.of(0, 1)), List.of(first.partitions(topic), second.partitions(other)));
    }

    @Test
    void rangeCutsTopicsAlikeInTheOrderOfInstances() {
        Topic left = newTopic(5);
        Topic right = newTopic(5);
        first.instance("b").send(first.joinRequest(left, right).setServerAssignor("range"));
        Subscriber.settle(first, second.instance("a").join(left, right));
        assertEquals("range", group.describeConsumers().assignorName());
        for (Topic each : List.of(left, right)) {
            assertEquals(Set.of(0, 1, 2), second.partitions(each));
            assertEquals(Set.of(3, 4), first.partitions(each));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = ' ', value = {
        "a|ab ab abc", "[\\w-.]+x a-b.x a-b.y", "[a-c-e] - d", "[a&&b] a c", "[]a[] a b", "\\Qa.b\\E.* a.b1 a-b1",
        "(?i)ab(?-i:c) ABc ABC", "(?P<one>a)(?<two>b)+? abb a", "a{,2}|b b a", "[[:upper:]]\\pL\\p{^Lu} Aab AaB",
        "\\x61\\x{62}\\143\\b\\- abc- abc",
    })
    void aPatternMatchesWholeNames(String pattern, String matching, String other) {
        String prefix = unique("pattern");
        Topic wanted = Topic.create(wire, Topic.spec(prefix + matching, 1));
        Topic unwanted = Topic.create(wire, Topic.spec(prefix + other, 1));
        assertError(Errors.NONE, joinByPattern(prefix + "(" + pattern + ")"));
        await(wanted, Set.of(0));
        assertEquals(Set.of(), first.partitions(unwanted));
    }

    @Test
    void aPatternMatchesInternalTopicsAndEndsWhenEmptied() {
        Topic offsets = Topic.find(wire, "__consumer_offsets");
        assertError(Errors.NONE, joinByPattern(".*consumer_offsets"));
        await(offsets, Set.of(0, 1, 2));
        first.send(first.request().setSubscribedTopicRegex(""));
        assertEquals(Set.of(), first.partitions(offsets));
    }

    @Test
    void aPatternOutsideRe2IsRefusedAndMakesNoGroup() {
        for (String pattern : List.of("(", "a)(b", "[a", "[b-a]", "*", "a**", "a*+", "a{2}{3}", "a{1001}", "a{3,2}",
                "[[:no:]]", "(?=a)", "(?<!a)b", "(?x)a", "(a)\\1", "\\h", "\\p{No", "a\\")) {
            assertEquals(Errors.INVALID_REGULAR_EXPRESSION, Errors.forCode(joinByPattern(pattern)), pattern);
        }
        assertError(Errors.GROUP_ID_NOT_FOUND, group.describeConsumers().errorCode());
    }
}
