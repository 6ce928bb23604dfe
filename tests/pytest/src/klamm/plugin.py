"""The pytest plugin: the fixture `klamm`, and the marker that shapes its cluster."""

from collections.abc import Generator, Iterator
from typing import Any

import pytest

from .cluster import Cluster

_CLUSTER = pytest.StashKey[Cluster]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "klamm(nodes, topics, settings, arguments): the cluster of the fixture klamm")


@pytest.fixture
def klamm(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A fresh cluster for this test. `@pytest.mark.klamm(...)` takes the arguments of `klamm.Cluster`."""
    options: dict[str, Any] = {}
    # The nearest marker comes first, and wins over those of its class and module.
    for marker in request.node.iter_markers("klamm"):
        if marker.args:
            raise TypeError(f"the marker klamm takes keywords only, such as nodes=3, and was given {marker.args}")
        settings = {**(marker.kwargs.get("settings") or {}), **options.get("settings", {})}
        options = {**marker.kwargs, **options, "settings": settings}
    with Cluster(**options) as cluster:
        request.node.stash[_CLUSTER] = cluster
        yield cluster


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, None]:
    """pytest shows the section if the test fails."""
    yield
    if cluster := item.stash.get(_CLUSTER, None):
        item.add_report_section("call", "klamm log", cluster.log())
