"""confluent-kafka's clients, with little but their defaults."""

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition


def write(bootstrap: str, topic: str, value: str, *, idempotent: bool = True) -> None:
    """Returns once the record is acknowledged."""
    producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": idempotent})
    errors: list[KafkaError | None] = []
    producer.produce(topic, value, partition=0, on_delivery=lambda error, _: errors.append(error))
    producer.flush(60)
    assert errors == [None]


def read_all(bootstrap: str, topic: str) -> list[str]:
    """The values in the topic's first partition."""
    settings = {"group.id": "unused", "enable.auto.commit": False, "enable.partition.eof": True}
    with Consumer({"bootstrap.servers": bootstrap, "fetch.wait.max.ms": 10, **settings}) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        values = []
        while not (record := consumer.poll(60)).error():
            values.append(record.value().decode())
        assert record.error().code() == KafkaError._PARTITION_EOF
        return values
