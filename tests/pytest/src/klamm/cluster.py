"""A klamm process with one or more nodes."""

import os
import re
import selectors
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import final

from . import binary
from .errors import KlammError
from .faults import Faults
from .routes import Routes

_READY = re.compile(r"klamm ready bootstrap=(\S+) http=(\S+)")
_PRINTED = re.compile(r"^# Settings for librdkafka.*\n((?:[a-z.]+=.*\n?)+)", re.MULTILINE)
_PATIENCE_SECONDS = 60
_TAIL_BYTES = 64 << 10


@final
class Cluster:
    """Starts on free loopback ports, and is ready when the constructor returns. Use it in `with`, or call `close`.

    The process watches a pipe from this one, so it ends and removes its data even when Python is killed.
    """

    bootstrap_servers: str
    """What to give a client: every node, in the order of their ids."""
    client_settings: dict[str, str]
    """For librdkafka: the servers, the CA of `--tls` and the first `--user`."""
    http: str
    """The URL of the console and the metrics."""
    faults: Faults
    """Acts as the first `--user` among the arguments, if there is one."""
    _last_log: str

    def __init__(
        self,
        *,
        nodes: int = 1,
        topics: str | Iterable[str] = (),
        settings: Mapping[str, str | float | bool] | None = None,
        arguments: str | Iterable[str] = (),
    ) -> None:
        """
        :param nodes: Their ids count from 1. Unless told otherwise, a topic has a replica on each of up to three.
        :param topics: Those that exist from the start, as `NAME[:PARTITIONS[:REPLICAS[:KEY=VALUE]...]]`.
        :param settings: Broker settings under Kafka's names.
        :param arguments: Further arguments of the binary, such as `--strict`, `--trace` or `--kafka-version=3.9`.
        :raises KlammError: With the broker's own message, as soon as it gives up.
        """
        settings = {"default.replication.factor": min(3, nodes), **(settings or {})}
        command = [binary.find(), "--watch-stdin", "--ephemeral", "--port=0", f"--brokers={nodes}"]
        command += [f"--topic={topic}" for topic in _each(topics)]
        command += [f"--set={name}={value}" for name, value in settings.items()]
        command += _each(arguments)
        # These are meant for the application under test, and would configure the broker.
        variables = {name: value for name, value in os.environ.items() if not re.match("KAFKA_|CLUSTER_ID$", name)}
        # A file takes no thread to drain, and one without a name cannot be left behind.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed with the process
        try:
            self._process = subprocess.Popen(
                command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
            )
        except OSError as error:
            self._log.close()
            raise KlammError(f"cannot start klamm: {error}") from error
        try:
            line = self._first_line()
        except BaseException:
            self._end()
            raise
        if line is None or not (ready := _READY.match(line)):
            status, log = self._end()
            problem = f"was not ready after {_PATIENCE_SECONDS} s" if line is None else "did not start"
            raise KlammError(f"klamm {problem}, and ended with status {status}:\n{line or ''}{log}")
        self.bootstrap_servers, self.http = ready[1], f"http://{ready[2]}"
        user = _first_user(command)
        self.faults = Faults(Routes(ready[2], user))
        self.client_settings = {"bootstrap.servers": ready[1], **_printed_settings(self.log(), user)}

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        """For what `faults` cannot do, such as a signal to all nodes at once."""
        return self._process.pid

    def faults_as(self, user: str, password: str) -> Faults:
        """For a cluster that needs authentication. Under an authorizer, the user needs Alter on the cluster."""
        return Faults(Routes(self.http.removeprefix("http://"), f"{user}:{password}"))

    def log(self) -> str:
        """The end of what the broker has logged so far."""
        if self._log.closed:
            return self._last_log
        # The broker shares the file's position, so this must not move it.
        start = max(0, os.fstat(self._log.fileno()).st_size - _TAIL_BYTES)
        text = os.pread(self._log.fileno(), _TAIL_BYTES, start).decode(errors="replace")
        return (text.partition("\n")[2] if start else text).strip()

    def close(self) -> None:
        """Stops the nodes, and waits until their ports are free and their data is gone.

        :raises KlammError: If the broker had failed, so that no test passes over that.
        """
        if not self._log.closed:
            status, log = self._end()
            if status != 0:
                raise KlammError(f"klamm ended with status {status}:\n{log}")

    def _first_line(self) -> str | None:
        assert self._process.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            has_come = selector.select(_PATIENCE_SECONDS)
        return self._process.stdout.readline().decode(errors="replace") if has_come else None

    def _end(self) -> tuple[int, str]:
        # Closing the pipe would not do: a forked child, as of multiprocessing, keeps it open.
        self._process.terminate()
        with self._log, self._process:
            try:
                self._process.communicate(timeout=_PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
            status = self._process.wait()
            self._last_log = self.log()
        return status, self._last_log


def _printed_settings(log: str, user: str | None) -> dict[str, str]:
    """A broker with `--tls` or `--user` prints them before its ready line, with a blank for the password."""
    printed = _PRINTED.search(log)
    settings = dict(line.split("=", 1) for line in printed[1].splitlines()) if printed else {}
    if user and "sasl.password" in settings:
        settings["sasl.password"] = user.partition(":")[2]
    return settings


def _first_user(command: list[str]) -> str | None:
    """With the last password that is given for it, since later wins."""
    given = [word for before, word in pairwise(command) if before == "--user" or word.startswith("--user=")]
    by_name = {user.partition(":")[0]: user for user in (word.removeprefix("--user=") for word in given)}
    return next(iter(by_name.values()), None)


def _each(given: str | Iterable[str]) -> Iterable[str]:
    """A lone string is one item, and not its letters."""
    return [given] if isinstance(given, str) else given
