"""Waits for what a broker or a client does in the background."""

import time
from collections.abc import Callable

TIMEOUT_S = 30


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {TIMEOUT_S} s"
        time.sleep(0.02)
