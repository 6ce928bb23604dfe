"""Drives confluent-kafka, which wraps librdkafka."""

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from records import Record
from waiting import TIMEOUT_S, wait_until


def create_topic(bootstrap: str, topic: str, partitions: int) -> None:
    admin = AdminClient({"bootstrap.servers": bootstrap})
    admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()
    wait_until(lambda: topic in admin.list_topics(timeout=TIMEOUT_S).topics)


def produce(bootstrap: str, topic: str, records: list[Record], codec: str = "none") -> list[int]:
    """Writes to partition 0, and returns the acknowledged offsets."""
    producer = Producer({"bootstrap.servers": bootstrap, "compression.type": codec, "enable.idempotence": True})
    reports = []
    for record in records:
        producer.produce(
            topic,
            partition=0,
            key=record.key,
            value=record.value,
            headers=record.headers,
            timestamp=record.timestamp_ms,
            on_delivery=lambda error, message: reports.append(error or message.offset()),
        )
    producer.flush(TIMEOUT_S)
    return reports


class Member:
    def __init__(self, bootstrap: str, topic: str, group: str, settings: dict | None = None) -> None:
        """`settings` replace the classic protocol's short heartbeat, which the consumer protocol refuses."""
        self.consumer = Consumer(
            {
                "bootstrap.servers": bootstrap,
                "group.id": group,
                "auto.offset.reset": "earliest",
                "enable.auto.commit": False,
                "check.crcs": True,
                "fetch.wait.max.ms": 100,
                **(settings or {"heartbeat.interval.ms": 100}),
            }
        )
        self.consumer.subscribe([topic])

    def poll(self) -> list[Record]:
        message = self.consumer.poll(0.05)
        if message is None:
            return []
        if message.error():
            raise KafkaException(message.error())
        _, timestamp_ms = message.timestamp()
        return [Record(message.offset(), timestamp_ms, message.key(), message.value(), message.headers() or [])]

    def values(self, count: int) -> list[bytes | None]:
        """Polls until this many records have come."""
        records = []
        wait_until(lambda: records.extend(self.poll()) or len(records) >= count)
        return [record.value for record in records]

    def partitions(self) -> set[int]:
        return {assigned.partition for assigned in self.consumer.assignment()}

    def commit(self) -> None:
        self.consumer.commit(asynchronous=False)

    def close(self) -> None:
        self.consumer.close()
