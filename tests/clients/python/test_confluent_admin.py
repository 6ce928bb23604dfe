"""confluent-kafka's admin client."""

from contextlib import closing

import pytest
from confluent_kafka import ConsumerGroupState, ConsumerGroupTopicPartitions, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)

from confluent_driver import Member, create_topic, produce
from records import sample
from waiting import TIMEOUT_S, wait_until


@pytest.fixture
def admin(bootstrap, topic):
    create_topic(bootstrap, topic, 1)
    return AdminClient({"bootstrap.servers": bootstrap})


def only(futures):
    (future,) = futures.values()
    return future.result(TIMEOUT_S)


def test_the_cluster_names_its_controller(admin):
    cluster = admin.describe_cluster().result(TIMEOUT_S)
    assert cluster.cluster_id
    assert cluster.controller.id in [node.id for node in cluster.nodes]


def test_a_topic_is_created_once_grown_and_deleted(admin, topic):
    with pytest.raises(KafkaException) as refusal:
        only(admin.create_topics([NewTopic(topic)]))
    assert refusal.value.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS
    only(admin.create_partitions([NewPartitions(topic, 3)]))
    wait_until(lambda: len(admin.list_topics(timeout=TIMEOUT_S).topics[topic].partitions) == 3)
    only(admin.delete_topics([topic]))
    wait_until(lambda: topic not in admin.list_topics(timeout=TIMEOUT_S).topics)


def test_a_topic_setting_is_changed(admin, topic):
    change = ConfigEntry("retention.ms", "3600000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[change])
    assert only(admin.describe_configs([resource]))["retention.ms"].is_default
    only(admin.incremental_alter_configs([resource]))
    wait_until(lambda: only(admin.describe_configs([resource]))["retention.ms"].value == "3600000")


def test_deleting_records_moves_the_earliest_offset(admin, bootstrap, topic):
    produce(bootstrap, topic, sample())
    assert only(admin.delete_records([TopicPartition(topic, 0, 2)])).low_watermark == 2
    assert only(admin.list_offsets({TopicPartition(topic, 0): OffsetSpec.earliest()})).offset == 2


def test_a_group_is_described_moved_and_deleted(admin, bootstrap, topic, group):
    def groups():
        return [listed.group_id for listed in admin.list_consumer_groups().result(TIMEOUT_S).valid]

    produce(bootstrap, topic, sample())
    with closing(Member(bootstrap, topic, group)) as member:
        wait_until(member.poll)
        described = only(admin.describe_consumer_groups([group]))
        assert described.state == ConsumerGroupState.STABLE
        assert [m.assignment.topic_partitions for m in described.members] == [[TopicPartition(topic, 0)]]
    only(admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, 3)])]))
    committed = only(admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)]))
    assert [(p.topic, p.partition, p.offset) for p in committed.topic_partitions] == [(topic, 0, 3)]
    assert group in groups()
    only(admin.delete_consumer_groups([group]))
    assert group not in groups()
