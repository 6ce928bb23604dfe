package klamm.conformance.acls;

import static klamm.conformance.harness.Checks.askUntil;
import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.unique;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.IDEMPOTENT_WRITE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;
import static org.apache.kafka.common.protocol.Errors.CLUSTER_AUTHORIZATION_FAILED;
import static org.apache.kafka.common.protocol.Errors.GROUP_AUTHORIZATION_FAILED;
import static org.apache.kafka.common.protocol.Errors.NONE;
import static org.apache.kafka.common.protocol.Errors.TOPIC_AUTHORIZATION_FAILED;
import static org.apache.kafka.common.protocol.Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import klamm.conformance.harness.Batch;
import klamm.conformance.harness.Group;
import klamm.conformance.harness.Partition;
import klamm.conformance.harness.Transactor;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Requests about producers and transactions. */
class TransactionRightsTest extends GuardedTest {
    private static final Errors REFUSED = TRANSACTIONAL_ID_AUTHORIZATION_FAILED;

    private static ResourcePattern on(Transactor producer) {
        return literal(ResourceType.TRANSACTIONAL_ID, producer.id());
    }

    /** One that a super user has begun, and that goes on through the user's connection, who may only describe it. */
    private Transactor borrowed(Transactor.Protocol protocol) {
        Transactor producer = newTransactor(protocol);
        allow(DESCRIBE, on(producer));
        return producer.reach(user);
    }

    private void assertGetsAProducerId(boolean expected) {
        InitProducerIdRequestData request = new InitProducerIdRequestData().setTransactionalId(null);
        InitProducerIdResponseData reply = askUntil(() -> user.<InitProducerIdResponseData>call(request),
            answer -> answer.errorCode() != Errors.COORDINATOR_LOAD_IN_PROGRESS.code());
        assertError(expected ? NONE : CLUSTER_AUTHORIZATION_FAILED, reply.errorCode());
    }

    @Test
    void anIdempotentProducerMustBeAbleToWriteSomeTopic() {
        String family = unique("family");
        allow(READ, literal(ResourceType.TOPIC, "*"));
        assertGetsAProducerId(false);
        allow(WRITE, literal(ResourceType.TOPIC, family + "-one"));
        assertGetsAProducerId(true);
        deny(WRITE, new ResourcePattern(ResourceType.TOPIC, family, PatternType.PREFIXED));
        assertGetsAProducerId(false);
        allow(IDEMPOTENT_WRITE, CLUSTER);
        assertGetsAProducerId(true);
    }

    @ParameterizedTest
    @CsvSource({"OLD", "NEW"})
    void eachStepNeedsWriteOnTheTransactionalId(Transactor.Protocol protocol) {
        Transactor producer = borrowed(protocol);
        Partition partition = asUser(newPartition());
        Group group = newGroup();
        allow(ALL, on(partition.topic()));
        allow(ALL, on(group));
        assertErrors(user.call(producer.initRequest()), REFUSED);
        assertEquals(List.of(REFUSED), producer.add(3, partition));
        assertError(REFUSED, producer.produce(partition, Batch.of("a")).errorCode());
        assertError(REFUSED, producer.addOffsets(group, 4));
        assertErrors(user.call(producer.offsetRequest(group, partition, 1)), REFUSED);
        assertErrors(producer.end(true), REFUSED);
        assertEquals("Empty", producer.state());

        allow(WRITE, on(producer));
        producer.write(partition, "a");
        producer.store(new Group(user, group.id()), partition, 1);
        producer.commit();
        eventually(() -> assertEquals(1, group.committed(partition).offset()));
    }

    @Test
    void itsTopicsAndGroupsNeedRightsOfTheirOwn() {
        Transactor producer = borrowed(Transactor.Protocol.OLD);
        Partition open = newPartition();
        Partition closed = newPartition();
        Group group = newGroup();
        allow(WRITE, on(producer));
        allow(WRITE, on(open.topic()));
        assertEquals(List.of(Errors.OPERATION_NOT_ATTEMPTED, TOPIC_AUTHORIZATION_FAILED),
            producer.add(3, open, closed));
        assertError(TOPIC_AUTHORIZATION_FAILED, producer.produce(asUser(closed), Batch.of("a"), 13).errorCode());
        assertError(GROUP_AUTHORIZATION_FAILED, producer.addOffsets(group, 4));
        assertErrors(user.call(producer.offsetRequest(group, open, 1)), GROUP_AUTHORIZATION_FAILED);
        allow(READ, on(group));
        assertErrors(user.call(producer.offsetRequest(group, open, 1)), TOPIC_AUTHORIZATION_FAILED);
        assertEquals("Empty", producer.state());
    }

    @Test
    void aTransactionShowsOnlyWhatMayBeDescribed() {
        Transactor producer = newTransactor(Transactor.Protocol.NEW);
        Partition open = newPartition();
        producer.write(open, "a");
        producer.write(newPartition(), "b");
        assertErrors(user.call(new FindCoordinatorRequestData().setKeyType(Transactor.KEY_TYPE)
            .setCoordinatorKeys(List.of(producer.id()))), REFUSED);
        assertErrors(user.call(new DescribeTransactionsRequestData().setTransactionalIds(List.of(producer.id()))),
            REFUSED);
        allow(DESCRIBE, CLUSTER);
        assertEquals(List.of(), listed());
        allow(DESCRIBE, on(producer));
        allow(DESCRIBE, on(open.topic()));
        assertEquals(NODE, Transactor.coordinator(user, producer.id()));
        assertEquals(List.of(producer.id()), listed());
        assertEquals(Set.of(open.label()), producer.reach(user).partitions());

        DescribeProducersRequestData producers = new DescribeProducersRequestData();
        producers.topics().add(new DescribeProducersRequestData.TopicRequest().setName(open.topic().name())
            .setPartitionIndexes(List.of(0)));
        assertErrors(user.call(producers), TOPIC_AUTHORIZATION_FAILED);
        allow(READ, on(open.topic()));
        assertErrors(user.call(producers));
    }

    private List<String> listed() {
        ListTransactionsResponseData reply = user.call(new ListTransactionsRequestData());
        assertErrors(reply);
        return map(reply.transactionStates(), ListTransactionsResponseData.TransactionState::transactionalId);
    }
}
