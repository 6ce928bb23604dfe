"""The examples in docs/testing.md."""

import pytest
from clients import read_all, write

from klamm import Cluster, Rule


@pytest.mark.klamm(nodes=3, topics=["orders:1"])
def test_orders_survive_their_leader(klamm: Cluster) -> None:
    leader = klamm.faults.move_leader("orders", 0)
    write(klamm.bootstrap_servers, "orders", "before")
    klamm.faults.crash(leader)
    write(klamm.bootstrap_servers, "orders", "after")
    assert read_all(klamm.bootstrap_servers, "orders") == ["before", "after"]


@pytest.mark.klamm(topics=["orders:1"])
@pytest.mark.parametrize(("idempotent", "copies"), [(True, 1), (False, 2)])
def test_only_idempotence_makes_a_lost_acknowledgement_harmless(klamm: Cluster, idempotent: bool, copies: int) -> None:
    lost = klamm.faults.add(Rule.lose_reply().api("Produce").topic("orders").count(1))
    write(klamm.bootstrap_servers, "orders", "paid", idempotent=idempotent)
    assert lost.hits == 1
    assert read_all(klamm.bootstrap_servers, "orders") == ["paid"] * copies
