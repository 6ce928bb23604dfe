"""Starting a cluster, and leaving nothing behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from clients import read_all, write
from confluent_kafka import Producer

from klamm import Cluster, KlammError


def test_it_serves_and_leaves_nothing(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("KAFKA_ZOOKEEPER_CONNECT", "meant for the application")
    monkeypatch.setenv("CLUSTER_ID", "as is this")
    with Cluster(topics="orders", settings={"auto.create.topics.enable": False}) as cluster:
        write(cluster.bootstrap_servers, "orders", "paid")
        assert read_all(cluster.bootstrap_servers, "orders") == ["paid"]
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())
    with pytest.raises(KlammError, match="did not answer"):
        cluster.faults.heal()


def test_it_ends_whatever_is_in_force(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with Cluster(nodes=3, topics="orders") as cluster:
        cluster.faults.fill_disk(1)
        cluster.faults.pause(2)
        cluster.faults.stall(3)
    assert not list(tmp_path.iterdir())


def test_a_killed_interpreter_takes_its_cluster_along(tmp_path: Path) -> None:
    script = "import klamm, time; cluster = klamm.Cluster(nodes=3); print(flush=True); time.sleep(600)"
    variables = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=variables, stdout=subprocess.PIPE) as victim:
        victim.stdout.readline()
        had_data = list(tmp_path.iterdir())
        victim.kill()
    assert had_data
    deadline = time.monotonic() + 60
    while list(tmp_path.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_broker_that_died_is_not_passed_over(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with pytest.raises(KlammError, match="ended with status -9"), Cluster() as cluster:
        os.kill(cluster.pid, signal.SIGKILL)


def test_a_missing_binary_is_named(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("KLAMM_BINARY", str(tmp_path / "absent"))
    with pytest.raises(KlammError, match="cannot start klamm: .*absent"):
        Cluster()


def test_the_plugin_merges_markers_and_shows_what_the_broker_said(pytester: pytest.Pytester) -> None:
    pytester.makepyfile("""
        import pytest

        pytestmark = pytest.mark.klamm(nodes=2, settings={"no.such.setting": 1})

        def test_fails(klamm):
            assert len(klamm.bootstrap_servers.split(",")) == 1

        @pytest.mark.klamm(nodes=1, settings={"nor.this": 1})
        def test_passes(klamm):
            assert len(klamm.bootstrap_servers.split(",")) == 1
            klamm.close()
            assert "no.such.setting" in klamm.log() and "nor.this" in klamm.log()

        @pytest.mark.klamm(settings={"num.partitions": "several"})
        def test_cannot_start(klamm):
            pass
    """)
    result = pytester.runpytest()
    result.assert_outcomes(passed=1, failed=1, errors=1)
    result.stdout.fnmatch_lines(["E*did not start, and ended with status 1:", "E*klamm: *several*"], consecutive=True)
    result.stdout.fnmatch_lines(["*Captured klamm log call*", "*WARN*no.such.setting*"])


@pytest.mark.parametrize(
    ("arguments", "protocol"), [([], None), (["--tls"], "SSL"), (["--tls", "--user=ann:sec:r=et"], "SASL_SSL")]
)
def test_a_client_needs_only_the_settings_of_the_handle(arguments: list[str], protocol: str | None) -> None:
    with Cluster(topics="orders", arguments=arguments) as cluster:
        assert cluster.client_settings.get("security.protocol") == protocol
        assert list(Producer(cluster.client_settings).list_topics(timeout=60).topics) == ["orders"]


def test_the_handle_acts_as_the_first_user_or_as_another() -> None:
    with Cluster(arguments=["--user=ann:old", "--user=bob:other", "--user", "ann:sec:ret"]) as cluster:
        cluster.faults.fill_disk(1)
        assert cluster.faults_as("bob", "other").status() == cluster.faults.status()
        with pytest.raises(KlammError, match="wrong name or password"):
            cluster.faults_as("bob", "wrong").heal()
