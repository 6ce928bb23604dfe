"""Producers and group members, the same through both libraries."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import confluent_driver
import kafka_python_driver
from records import CODECS, sample
from stored import stored_codecs
from waiting import wait_until

pytestmark = pytest.mark.parametrize(
    "client", [confluent_driver, kafka_python_driver], ids=["confluent-kafka", "kafka-python"]
)


def consume_and_commit(client, bootstrap, topic, group, count):
    records = []
    with closing(client.Member(bootstrap, topic, group)) as member:

        def has_all():
            records.extend(member.poll())
            return len(records) >= count

        wait_until(has_all)
        member.commit()
    return records


def shares(*members):
    # Side by side: kafka-python 3.0 repeats a join that ends between its polls, so two that take turns never settle.
    with ThreadPoolExecutor(len(members)) as pool:
        list(pool.map(lambda member: member.poll(), members))
    return sorted(sorted(member.partitions()) for member in members)


@pytest.mark.parametrize("codec", CODECS)
def test_records_are_stored_compressed_and_come_back_unchanged(client, bootstrap, topic, group, codec):
    client.create_topic(bootstrap, topic, 1)
    records = sample()
    assert client.produce(bootstrap, topic, records, codec) == [record.offset for record in records]
    assert stored_codecs(bootstrap, topic) == {codec}
    assert consume_and_commit(client, bootstrap, topic, group, len(records)) == records


def test_a_group_resumes_from_its_commit(client, bootstrap, topic, group):
    client.create_topic(bootstrap, topic, 1)
    earlier = sample()
    for records in earlier, sample(len(earlier)):
        client.produce(bootstrap, topic, records)
        assert consume_and_commit(client, bootstrap, topic, group, len(records)) == records


def test_producing_creates_the_topic(client, bootstrap, topic):
    assert client.produce(bootstrap, topic, sample()[:1]) == [0]


def test_two_members_share_the_partitions_until_one_leaves(client, bootstrap, topic, group):
    client.create_topic(bootstrap, topic, 4)
    with closing(client.Member(bootstrap, topic, group)) as first:
        wait_until(lambda: shares(first) == [[0, 1, 2, 3]])
        with closing(client.Member(bootstrap, topic, group)) as second:
            wait_until(lambda: shares(first, second) == [[0, 1], [2, 3]])
        wait_until(lambda: shares(first) == [[0, 1, 2, 3]])
