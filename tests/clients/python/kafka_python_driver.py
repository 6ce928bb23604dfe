"""Drives kafka-python."""

from contextlib import closing

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from records import Record
from waiting import TIMEOUT_S


def create_topic(bootstrap: str, topic: str, partitions: int) -> None:
    with closing(KafkaAdminClient(bootstrap_servers=bootstrap)) as admin:
        admin.create_topics({topic: {"num_partitions": partitions}}, wait_for_metadata=True)


def produce(bootstrap: str, topic: str, records: list[Record], codec: str = "none") -> list[int]:
    """Writes to partition 0, and returns the acknowledged offsets."""
    compression = None if codec == "none" else codec
    with closing(KafkaProducer(bootstrap_servers=bootstrap, compression_type=compression)) as producer:
        sends = [producer.send(topic, r.value, r.key, r.headers, 0, r.timestamp_ms) for r in records]
        return [send.get(TIMEOUT_S).offset for send in sends]


class Member:
    def __init__(self, bootstrap: str, topic: str, group: str) -> None:
        self.consumer = KafkaConsumer(
            topic,
            bootstrap_servers=bootstrap,
            group_id=group,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            heartbeat_interval_ms=100,
            fetch_max_wait_ms=100,
        )
        # A leader that joins before it has the topic's metadata joins again when that arrives. If a poll times out
        # meanwhile, kafka-python 3.0 drops the second assignment and stalls.
        self.consumer.partitions_for_topic(topic)

    def poll(self) -> list[Record]:
        fetched = self.consumer.poll(timeout_ms=50).values()
        return [Record(r.offset, r.timestamp, r.key, r.value, r.headers) for records in fetched for r in records]

    def partitions(self) -> set[int]:
        return {assigned.partition for assigned in self.consumer.assignment()}

    def commit(self) -> None:
        self.consumer.commit()

    def close(self) -> None:
        self.consumer.close()
