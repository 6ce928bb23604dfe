"""A Kafka-compatible cluster for tests, with faults on demand. pytest gets it as the fixture `klamm`."""

from .cluster import Cluster
from .errors import KlammError
from .faults import Faults
from .rules import AddedRule, Rule

__all__ = ["AddedRule", "Cluster", "Faults", "KlammError", "Rule"]
