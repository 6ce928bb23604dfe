"""The consumer protocol of KIP-848 through confluent-kafka."""

from contextlib import closing

import pytest
from confluent_kafka import ConsumerGroupState, ConsumerGroupType, KafkaException
from confluent_kafka.admin import AdminClient

from confluent_driver import Member, create_topic, produce
from records import sample
from waiting import TIMEOUT_S, wait_until


def join(bootstrap, subscription, group, settings=None):
    return closing(Member(bootstrap, subscription, group, {"group.protocol": "consumer", **(settings or {})}))


def shares(*members):
    for member in members:
        member.poll()
    return [member.partitions() for member in members]


@pytest.mark.parametrize("assignor", ["uniform", "range"])
def test_two_members_share_the_partitions_until_one_leaves(bootstrap, topic, group, assignor):
    create_topic(bootstrap, topic, 4)
    admin, settings = AdminClient({"bootstrap.servers": bootstrap}), {"group.remote.assignor": assignor}

    def describe():
        return admin.describe_consumer_groups([group])[group].result(TIMEOUT_S)

    with join(bootstrap, topic, group, settings) as first:
        wait_until(lambda: shares(first) == [{0, 1, 2, 3}])
        with join(bootstrap, topic, group, settings) as second:
            wait_until(lambda: [len(share) for share in shares(first, second)] == [2, 2])
            assert first.partitions() | second.partitions() == {0, 1, 2, 3}
            wait_until(lambda: describe().state == ConsumerGroupState.STABLE)
            described = describe()
            assert (described.type, described.partition_assignor) == (ConsumerGroupType.CONSUMER, assignor)
            assert [len(member.assignment.topic_partitions) for member in described.members] == [2, 2]
        wait_until(lambda: shares(first) == [{0, 1, 2, 3}])


def test_an_empty_group_keeps_its_offsets_through_changes_of_protocol(bootstrap, topic, group):
    create_topic(bootstrap, topic, 1)
    for turn, protocol in enumerate([b"classic", b"consumer", b"classic"]):
        value = b"%d %s" % (turn, protocol)
        produce(bootstrap, topic, [sample()[0]._replace(value=value)])
        with join(bootstrap, topic, group, {"group.protocol": protocol.decode()}) as member:
            assert member.values(1) == [value]
            member.commit()


def test_the_broker_resolves_a_regular_expression(bootstrap, topic, group):
    for name in f"{topic}-1", f"{topic}-2", f"{topic}-other":
        create_topic(bootstrap, name, 1)
    with join(bootstrap, f"^{topic}-[0-9]", group) as member:
        wait_until(lambda: shares(member) == [{0}] and len(member.consumer.assignment()) >= 2)
        assert sorted(assigned.topic for assigned in member.consumer.assignment()) == [f"{topic}-1", f"{topic}-2"]


def test_an_unknown_assignor_is_refused(bootstrap, topic, group):
    settings = {"group.remote.assignor": "unknown"}
    with join(bootstrap, topic, group, settings) as member, pytest.raises(KafkaException) as refusal:
        wait_until(member.poll)
    assert "assignor" in refusal.value.args[0].str()
