"""Rules for requests: which to refuse, hold up or cut off."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from .routes import Routes, milliseconds


@dataclass(frozen=True)
class Rule:
    """Which requests to meddle with, and how. It starts from its action, and each further call gives a narrower rule.

    `Rule.error("NOT_LEADER_OR_FOLLOWER").api("Produce").topic("orders").count(3)`
    """

    fields: Mapping[str, str | float]

    @staticmethod
    def error(name: str) -> "Rule":
        """Answers with the error of this name, and does not do the work."""
        return Rule({"action": "error", "error": name})

    @staticmethod
    def throttle(time: timedelta) -> "Rule":
        """Puts this time in the reply, and takes no request from the connection until it has passed."""
        return Rule({"action": "throttle", "ms": milliseconds(time)})

    @staticmethod
    def delay(time: timedelta) -> "Rule":
        """Does the work, and replies this much later."""
        return Rule({"action": "delay", "ms": milliseconds(time)})

    @staticmethod
    def drop_connection() -> "Rule":
        """Closes the connection, and does not do the work."""
        return Rule({"action": "drop"})

    @staticmethod
    def lose_reply() -> "Rule":
        """Does the work, and closes the connection in place of the reply."""
        return Rule({"action": "lose-reply"})

    def api(self, name: str) -> "Rule":
        """Only the API of this name, such as `Produce`."""
        return self._with(api=name)

    def topic(self, name: str) -> "Rule":
        return self._with(topic=name)

    def partition(self, index: int) -> "Rule":
        return self._with(partition=index)

    def group(self, id: str) -> "Rule":
        return self._with(group=id)

    def client_id(self, id: str) -> "Rule":
        return self._with(client_id=id)

    def node(self, id: int) -> "Rule":
        """Only the requests that this node gets."""
        return self._with(node=id)

    def count(self, requests: int) -> "Rule":
        """Stops after so many hits."""
        return self._with(count=requests)

    def probability(self, share: float, seed: int = 0) -> "Rule":
        """Hits only this share of the requests that match. The seed decides which."""
        return self._with(probability=share, seed=seed)

    def _with(self, **more: str | float) -> "Rule":
        return Rule({**self.fields, **more})


@dataclass(frozen=True)
class AddedRule:
    """A rule that a cluster has been given."""

    id: int
    _routes: Routes = field(repr=False)

    @property
    def hits(self) -> int:
        """How many requests it has hit by now. Assert on it, or a rule that matches nothing lets the test pass."""
        return int(self._routes.call("GET", f"/rules/{self.id}")["hits"])

    def remove(self) -> int:
        """Returns its last count of hits."""
        return int(self._routes.call("DELETE", f"/rules/{self.id}")["hits"])
