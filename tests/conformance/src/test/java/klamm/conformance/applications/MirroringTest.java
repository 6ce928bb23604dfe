package klamm.conformance.applications;

import static java.util.stream.Collectors.toMap;
import static klamm.conformance.harness.Checks.unique;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import klamm.conformance.clients.Clients;
import klamm.conformance.harness.BrokerTest;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Member;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Topic;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.SecurityDisabledException;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What MirrorMaker 2 asks of a cluster beyond what Connect does, through the admin client as it asks. */
@Tag("one-node")
class MirroringTest extends BrokerTest {
    private Admin admin;

    @BeforeEach
    void openAdmin() {
        admin = Clients.admin(address());
    }

    @AfterEach
    void closeAdmin() {
        admin.close();
    }

    @Test
    void aTopicsOwnSettingsCanBeToldApartAndCopied() throws Exception {
        // A value that equals the default still counts as set.
        Map<String, String> own = ownSettings(newTopic(1, "cleanup.policy=compact", "retention.bytes=-1"));
        assertEquals(Map.of("cleanup.policy", "compact", "retention.bytes", "-1"), own);
        String copy = unique("source.topic");
        admin.createTopics(List.of(new NewTopic(copy, 1, (short) 1).configs(own))).all().get();
        assertEquals(own, ownSettings(Topic.find(wire, copy)));
    }

    @Test
    void aGroupsOffsetsCanBeSetUntilItHasMembers() throws Exception {
        Partition partition = newPartition();
        Group group = newGroup();
        setOffset(group, partition, 5).get();
        Member.stabilize(group, newMember(group));
        assertInstanceOf(UnknownMemberIdException.class, cause(setOffset(group, partition, 6)));
        assertEquals(5, group.committed(partition).offset());
    }

    @Test
    void listingAclsFailsInTheOneWayThatItTolerates() {
        assertInstanceOf(SecurityDisabledException.class, cause(admin.describeAcls(AclBindingFilter.ANY).values()));
    }

    private Map<String, String> ownSettings(Topic topic) throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic.name());
        return admin.describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
            .filter(entry -> entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
            .collect(toMap(ConfigEntry::name, ConfigEntry::value));
    }

    private KafkaFuture<Void> setOffset(Group group, Partition partition, long offset) {
        var offsets = Map.of(Clients.name(partition), new OffsetAndMetadata(offset));
        return admin.alterConsumerGroupOffsets(group.id(), offsets).all();
    }

    private static Throwable cause(KafkaFuture<?> future) {
        return assertThrows(ExecutionException.class, future::get).getCause();
    }
}
