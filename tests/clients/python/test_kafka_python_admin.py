"""kafka-python's admin client."""

from contextlib import closing

import pytest
from kafka import KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import TopicAlreadyExistsError

from kafka_python_driver import Member, create_topic, produce
from records import sample
from waiting import wait_until


@pytest.fixture
def admin(bootstrap, topic):
    create_topic(bootstrap, topic, 1)
    with closing(KafkaAdminClient(bootstrap_servers=bootstrap)) as admin:
        yield admin


def test_a_topic_is_created_once_grown_and_deleted(admin, topic):
    with pytest.raises(TopicAlreadyExistsError):
        admin.create_topics([topic])
    admin.create_partitions({topic: 3})
    wait_until(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 3)
    admin.delete_topics([topic])
    wait_until(lambda: topic not in admin.list_topics())


def test_a_topic_setting_is_changed(admin, topic):
    def modified():
        settings = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
        return {name: setting["value"] for name, setting in settings.items()}

    assert "retention.ms" not in modified()
    admin.alter_configs([ConfigResource("topic", topic, {"retention.ms": "3600000"})])
    wait_until(lambda: modified().get("retention.ms") == "3600000")


def test_deleting_records_moves_the_earliest_offset(admin, bootstrap, topic):
    partition = TopicPartition(topic, 0)
    produce(bootstrap, topic, sample())
    admin.delete_records({partition: 2})
    assert admin.list_partition_offsets({partition: OffsetSpec.EARLIEST})[partition].offset == 2


def test_a_group_is_described_moved_and_deleted(admin, bootstrap, topic, group):
    produce(bootstrap, topic, sample())
    with closing(Member(bootstrap, topic, group)) as member:
        wait_until(member.poll)
        described = admin.describe_groups([group])[group]
        assert (described["group_state"], len(described["members"])) == ("Stable", 1)
    offsets = {TopicPartition(topic, 0): OffsetAndMetadata(3, "moved", -1)}
    admin.alter_group_offsets(group, offsets)
    assert admin.list_group_offsets(group) == {group: offsets}
    assert group in [listed["group_id"] for listed in admin.list_groups()]
    admin.delete_groups([group])
    assert group not in [listed["group_id"] for listed in admin.list_groups()]
