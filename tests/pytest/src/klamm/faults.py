"""What a test can do to a running cluster."""

from datetime import timedelta
from typing import Any

from .routes import Routes, milliseconds
from .rules import AddedRule, Rule


class Faults:
    """Each call returns once it has taken effect. One that the broker refuses changes nothing, and raises KlammError."""

    def __init__(self, routes: Routes) -> None:
        self._routes = routes

    def stop(self, node: int) -> None:
        """Stops a node cleanly, after it has handed its partitions over."""
        self._inject("stop", node=node)

    def crash(self, node: int, *, drop_unsynced: bool = False) -> None:
        """Ends a node as kill -9 would, or with `drop_unsynced` as a power loss would."""
        self._inject("crash", node=node, drop_unsynced=drop_unsynced)

    def restart(self, *nodes: int) -> None:
        """Starts nodes again, after a clean stop of those that run. Name together those that a quorum takes."""
        self._inject("restart", nodes=nodes)

    def pause(self, node: int) -> None:
        """Freezes a node as SIGSTOP would: its sockets stay open, and it does nothing."""
        self._inject("pause", node=node)

    def resume(self, node: int) -> None:
        self._inject("resume", node=node)

    def cut(self, *between: int, one_way: bool = False) -> None:
        """Breaks the connections between two nodes, or all those of one. `one_way`: those that the first opens."""
        self._inject("cut", between=between, one_way=one_way)

    def stall(self, *between: int, one_way: bool = False) -> None:
        """Lets no byte pass between two nodes, or between one and all others. `one_way`: those that the first sends."""
        self._inject("stall", between=between, one_way=one_way)

    def delay(self, time: timedelta, *between: int) -> None:
        """Adds to each round trip between two nodes, between one and all others, or with none named, on every link."""
        self._inject("delay", ms=milliseconds(time), between=between)

    def heal(self) -> None:
        """Ends every cut, stall and delay."""
        self._inject("heal")

    def hold_follower(self, node: int) -> None:
        """Keeps a node from copying, so that it leaves the ISRs."""
        self._inject("hold-follower", node=node)

    def release_follower(self, node: int) -> None:
        self._inject("release-follower", node=node)

    def move_leader(self, topic: str, partition: int, *, to: int | None = None) -> int:
        """Has another replica in the ISR lead the partition, and returns it."""
        return int(self._inject("move-leader", topic=topic, partition=partition, to=to)["leader"])

    def move_group_coordinator(self, group: str, *, to: int | None = None) -> int:
        """Returns the new coordinator."""
        return int(self._inject("move-coordinator", group=group, to=to)["leader"])

    def move_transaction_coordinator(self, transactional_id: str, *, to: int | None = None) -> int:
        """Returns the new coordinator."""
        return int(self._inject("move-coordinator", transactional_id=transactional_id, to=to)["leader"])

    def rebalance(self, group: str) -> None:
        self._inject("rebalance", group=group)

    def fill_disk(self, node: int) -> None:
        """Makes a node's writes fail as on a full disk."""
        self._inject("fill-disk", node=node)

    def free_disk(self, node: int) -> None:
        self._inject("free-disk", node=node)

    def advance_clock(self, time: timedelta) -> None:
        """Moves the brokers' wall clock forward, so that retention and expiry come due."""
        self._inject("advance-clock", ms=milliseconds(time))

    def reset(self, *, keep_topics: bool = False) -> None:
        """Ends all faults, and leaves nothing but the start-up topics, made anew.

        With `keep_topics` it only empties the partitions. Topics and groups stay, so live consumers miss nothing new.
        """
        self._inject("reset", keep_topics=keep_topics)

    def status(self) -> dict[str, Any]:
        """What is in force, as `GET /faults` tells it."""
        return self._routes.call("GET", "")

    def add(self, rule: Rule) -> AddedRule:
        """Puts a rule in force, until its count is spent or it is removed."""
        return AddedRule(self._routes.call("POST", "/rules", **rule.fields)["id"], self._routes)

    def rules(self) -> list[AddedRule]:
        """The oldest is first. Spent ones are included."""
        return [AddedRule(rule["id"], self._routes) for rule in self._routes.call("GET", "/rules")["rules"]]

    def clear_rules(self) -> None:
        self._routes.call("DELETE", "/rules")

    def _inject(self, verb: str, **fields: object) -> dict[str, Any]:
        return self._routes.call("POST", f"/{verb}", **fields)
