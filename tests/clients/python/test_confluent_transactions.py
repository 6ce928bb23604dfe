"""Transactions through confluent-kafka, whose consumers are read_committed by default."""

from contextlib import closing

import pytest
from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from confluent_driver import Member, create_topic
from waiting import TIMEOUT_S


@pytest.fixture(autouse=True)
def existing_topic(bootstrap, topic):
    create_topic(bootstrap, topic, 1)


def transactional_producer(bootstrap, name, settings=None):
    producer = Producer({"bootstrap.servers": bootstrap, "transactional.id": name, **(settings or {})})
    producer.init_transactions(TIMEOUT_S)
    return producer


def begin_and_write(producer, topic, value):
    producer.begin_transaction()
    producer.produce(topic, value)
    assert producer.flush(TIMEOUT_S) == 0


def read(bootstrap, topic, group, count, settings=None):
    with closing(Member(bootstrap, topic, group, settings)) as member:
        return member.values(count)


def test_only_an_uncommitted_reader_sees_an_aborted_record(bootstrap, topic, group):
    producer = transactional_producer(bootstrap, topic)
    begin_and_write(producer, topic, b"aborted")
    producer.abort_transaction(TIMEOUT_S)
    begin_and_write(producer, topic, b"committed")
    producer.commit_transaction(TIMEOUT_S)
    assert read(bootstrap, topic, group, 1) == [b"committed"]
    assert read(bootstrap, topic, group, 2, {"isolation.level": "read_uncommitted"}) == [b"aborted", b"committed"]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_offsets_count_only_if_their_transaction_commits(bootstrap, topic, group, protocol):
    producer = transactional_producer(bootstrap, topic)
    begin_and_write(producer, topic, b"input")
    producer.commit_transaction(TIMEOUT_S)
    with closing(Member(bootstrap, topic, group, {"group.protocol": protocol})) as member:
        assert member.values(1) == [b"input"]
        for offset, end in (1, producer.commit_transaction), (2, producer.abort_transaction):
            producer.begin_transaction()
            offsets = [TopicPartition(topic, 0, offset)]
            producer.send_offsets_to_transaction(offsets, member.consumer.consumer_group_metadata(), TIMEOUT_S)
            end(TIMEOUT_S)
            assert member.consumer.committed([TopicPartition(topic, 0)], TIMEOUT_S)[0].offset == 1


def test_a_successor_fences_a_producer_and_aborts_its_transaction(bootstrap, topic, group):
    zombie = transactional_producer(bootstrap, topic)
    begin_and_write(zombie, topic, b"zombie")
    successor = transactional_producer(bootstrap, topic)
    with pytest.raises(KafkaException) as refusal:
        zombie.commit_transaction(TIMEOUT_S)
    assert refusal.value.args[0].code() == KafkaError._FENCED
    begin_and_write(successor, topic, b"successor")
    successor.commit_transaction(TIMEOUT_S)
    assert read(bootstrap, topic, group, 1) == [b"successor"]


def test_a_time_out_over_the_brokers_limit_is_refused(bootstrap, topic):
    with pytest.raises(KafkaException) as refusal:
        transactional_producer(bootstrap, topic, {"transaction.timeout.ms": 3_600_000})
    assert refusal.value.args[0].code() == KafkaError.INVALID_TRANSACTION_TIMEOUT
