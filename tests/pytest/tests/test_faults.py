"""That each method asks the broker for what it says. What the faults then do is the Rust suite's subject."""

import re
import subprocess
from datetime import timedelta

import pytest
from clients import read_all, write
from confluent_kafka import Consumer, Producer

from klamm import Cluster, Faults, KlammError, Rule, binary

pytestmark = pytest.mark.klamm(
    nodes=3, topics="orders:1", settings={"offsets.topic.num.partitions": 1, "broker.session.timeout.ms": 20_000}
)


def third(faults: Faults, field: str) -> object:
    return faults.status()["nodes"][2][field]


def links(faults: Faults, field: str) -> set[tuple[int, int]]:
    return {(link["from"], link["to"]) for link in faults.status()["links"] if link[field]}


def test_every_verb_of_the_binary_has_a_method() -> None:
    usage = subprocess.check_output([binary.find(), "fault", "--help"], text=True)
    verbs = set(re.findall(r"^  ([a-z-]+)  ", usage.split("Options:")[0], re.MULTILINE))
    missing = {verb for verb in verbs if not hasattr(Faults, verb.replace("-", "_"))}
    assert "crash" in verbs
    assert missing <= {"help", "list", "move-coordinator", "rule"}


def test_faults_of_a_node(klamm: Cluster) -> None:
    faults = klamm.faults
    for begin, end, field, value in [
        (faults.hold_follower, faults.release_follower, "held", True),
        (faults.fill_disk, faults.free_disk, "disk_full", True),
        (faults.pause, faults.resume, "state", "paused"),
        (faults.stop, faults.restart, "state", "stopped"),
        (lambda node: faults.crash(node, drop_unsynced=True), faults.restart, "state", "stopped"),
    ]:
        begin(3)
        assert third(faults, field) == value
        end(3)
        assert third(faults, field) != value


def test_faults_of_links(klamm: Cluster) -> None:
    faults = klamm.faults
    faults.cut(1, 2, one_way=True)
    faults.stall(2, 3)
    faults.delay(timedelta(milliseconds=7), 1, 3)
    assert links(faults, "cut") == {(1, 2)}
    assert links(faults, "stalled") == {(2, 3), (3, 2)}
    assert links(faults, "delay_ms") == {(1, 3), (3, 1)}
    faults.heal()
    assert faults.status()["links"] == []


def test_moves_and_rebalances(klamm: Cluster) -> None:
    faults, client = klamm.faults, {"bootstrap.servers": klamm.bootstrap_servers}
    Producer({**client, "transactional.id": "till"}).init_transactions(60)
    assignments = []
    with Consumer({**client, "group.id": "shop", "heartbeat.interval.ms": 50}) as consumer:
        consumer.subscribe(["orders"], on_assign=lambda _, partitions: assignments.append(partitions))
        for wanted in [1, 2]:
            assert any(consumer.poll(0.05) or len(assignments) == wanted for _ in range(1200))
            if wanted == 1:
                faults.rebalance("shop")
    for move in [
        lambda **to: faults.move_leader("orders", 0, **to),
        lambda **to: faults.move_group_coordinator("shop", **to),
        lambda **to: faults.move_transaction_coordinator("till", **to),
    ]:
        other = move() % 3 + 1
        assert move(to=other) == other


def test_the_clock_and_both_resets(klamm: Cluster) -> None:
    for keep_topics in [True, False]:
        write(klamm.bootstrap_servers, "orders", "paid")
        write(klamm.bootstrap_servers, "later", "paid")
        klamm.faults.reset(keep_topics=keep_topics)
        assert read_all(klamm.bootstrap_servers, "orders") == []
        topics = Producer({"bootstrap.servers": klamm.bootstrap_servers}).list_topics(timeout=60).topics
        assert ("later" in topics) == keep_topics
    klamm.faults.advance_clock(timedelta(days=60))
    assert klamm.faults.status()["clock_ahead_ms"] == 60 * 86_400_000


@pytest.mark.klamm(nodes=1)
def test_rules_are_added_counted_and_removed(klamm: Cluster) -> None:
    faults, moment = klamm.faults, timedelta(milliseconds=1)
    refusal = faults.add(Rule.error("NOT_ENOUGH_REPLICAS").api("Produce").topic("orders").partition(0).node(1).count(2))
    rules = [Rule.throttle(moment), Rule.delay(moment).group("shop"), Rule.drop_connection().probability(0.5, seed=7)]
    others = [faults.add(rule.client_id("nobody")) for rule in rules]
    write(klamm.bootstrap_servers, "orders", "paid")
    assert [rule.hits for rule in faults.rules()] == [2, 0, 0, 0]
    assert refusal.remove() == 2
    assert faults.rules() == others
    faults.clear_rules()
    assert faults.rules() == []


@pytest.mark.klamm(nodes=1)
def test_a_refusal_has_the_brokers_reason(klamm: Cluster) -> None:
    with pytest.raises(KlammError, match='"Prodce".* Produce'):
        klamm.faults.add(Rule.drop_connection().api("Prodce"))
    with pytest.raises(KlammError, match="node 9"):
        klamm.faults.crash(9)
    with pytest.raises(TypeError, match="timedelta"):
        klamm.faults.delay(50)
    assert klamm.faults.rules() == []
