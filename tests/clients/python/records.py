"""The records that the tests send, in a form that belongs to no client."""

import time
from typing import NamedTuple

# In the order of their numbers in a batch's attributes.
CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
NOW_MS = int(time.time() * 1000)


class Record(NamedTuple):
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]]


def sample(first_offset: int = 0) -> list[Record]:
    """Each record is large and repetitive, since clients do not compress a batch that would not shrink."""
    text = b"klamm " * 200
    contents = [
        (b"key", text, [("trace", b"\x00\xff"), ("trace", b"again"), ("empty", b"")]),
        (None, text, []),
        (text, None, []),
        (text, b"", []),
        (b"", bytes(range(256)) * 400, [("größe", b"large")]),
    ]
    # Timestamps need not rise.
    return [Record(offset, NOW_MS - offset, *rest) for offset, rest in enumerate(contents, first_offset)]
