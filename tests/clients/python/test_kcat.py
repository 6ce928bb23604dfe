"""kcat, which brings the system's own, usually much older, librdkafka."""

import json
import subprocess

import pytest

from records import CODECS
from stored import stored_codecs
from waiting import TIMEOUT_S

TEXT = "klamm " * 200


@pytest.fixture
def kcat(bootstrap):
    def run(*arguments, lines=()):
        command = ["kcat", "-b", bootstrap, *arguments]
        text = "".join(f"{line}\n" for line in lines)
        return subprocess.run(
            command, input=text, stdout=subprocess.PIPE, text=True, check=True, timeout=TIMEOUT_S
        ).stdout

    return run


def consume(kcat, topic, group):
    """Reads to the end of the topic, and commits on the way out."""
    output = kcat("-G", group, "-X", "auto.offset.reset=earliest", "-X", "fetch.wait.max.ms=100", "-e", "-J", topic)
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("codec", CODECS)
def test_records_are_stored_compressed_and_come_back_unchanged(kcat, bootstrap, topic, group, codec):
    lines = [f"key:{TEXT}", f":{TEXT}", f"{TEXT}:"]
    kcat("-P", "-t", topic, "-X", f"compression.codec={codec}", "-K:", "-Z", "-H", "trace=1", lines=lines)
    assert stored_codecs(bootstrap, topic) == {codec}
    records = consume(kcat, topic, group)
    assert [(r["key"], r["payload"]) for r in records] == [("key", TEXT), (None, TEXT), (TEXT, None)]
    assert [r["headers"] for r in records] == [["trace", "1"]] * 3


def test_a_group_resumes_from_its_commit(kcat, topic, group):
    for lines in ["one", "two"], ["three"]:
        kcat("-P", "-t", topic, lines=lines)
        assert [record["payload"] for record in consume(kcat, topic, group)] == lines


def test_a_topic_is_listed_and_searched_by_time(kcat, topic):
    kcat("-P", "-t", topic, lines=["one"])
    metadata = json.loads(kcat("-L", "-J", "-t", topic))
    assert [partition["leader"] for partition in metadata["topics"][0]["partitions"]] == [metadata["brokers"][0]["id"]]
    assert kcat("-Q", "-t", f"{topic}:0:1") == f"{topic} [0] offset 0\n"


def test_sasl_ssl_works_though_an_older_librdkafka_repeats_its_nonce(kcat, secured, topic):
    settings = [word for name, value in secured.items() for word in ("-X", f"{name}={value}")]
    # The last list of brokers counts.
    settings += ["-b", secured["bootstrap.servers"]]
    kcat(*settings, "-P", "-t", topic, lines=["hello"])
    assert kcat(*settings, "-C", "-t", topic, "-c", "1") == "hello\n"
