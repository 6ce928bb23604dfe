"""Reads how batches are stored, which consumers hide.

librdkafka stops compressing, with no error, when a broker does not advertise certain old API versions.
"""

import socket
import struct

from kafka.record import MemoryRecords

from records import CODECS
from waiting import TIMEOUT_S


def stored_codecs(bootstrap: str, topic: str) -> set[str]:
    """The codecs of the batches in partition 0, read with a bare Fetch v4."""
    name = topic.encode()
    mebibyte = 1 << 20
    request = (
        struct.pack(">hhih", 1, 4, 0, -1)  # API key, version, correlation id, no client id
        + struct.pack(">iiiib", -1, 0, 0, mebibyte, 0)  # replica, wait, least and most bytes, isolation
        + struct.pack(f">ih{len(name)}s", 1, len(name), name)  # one topic
        + struct.pack(">iiqi", 1, 0, 0, mebibyte)  # one partition: index, offset, most bytes
    )
    host, port = bootstrap.rsplit(":", 1)
    with socket.create_connection((host, int(port)), TIMEOUT_S) as connection, connection.makefile("rb") as replies:
        connection.sendall(struct.pack(">i", len(request)) + request)
        reply = replies.read(int.from_bytes(replies.read(4), "big"))
    # Up to the topic's name, then up to the records of its one partition.
    records_at = struct.calcsize(">iiih") + len(name) + struct.calcsize(">iihqqii")
    return {CODECS[batch.compression_type] for batch in MemoryRecords(reply[records_at:])}
