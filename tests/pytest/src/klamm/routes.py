"""The routes below /faults."""

import json
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from http.client import HTTPConnection, HTTPException
from typing import Any

from .errors import KlammError

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Routes:
    """It connects directly: urllib would go through whatever proxy the environment names."""

    address: str
    user: str | None = field(default=None, repr=False)
    """As NAME:PASSWORD."""

    def call(self, method: str, route: str, **fields: object) -> dict[str, Any]:
        """Fields that are None are left out."""
        given = {name: value for name, value in fields.items() if value is not None}
        body = json.dumps(given).encode() if method == "POST" else None
        headers = {"Content-Type": "application/json"}
        if self.user is not None:
            headers["Authorization"] = f"Basic {b64encode(self.user.encode()).decode()}"
        try:
            with closing(HTTPConnection(self.address, timeout=_PATIENCE_SECONDS)) as connection:
                connection.request(method, f"/faults{route}", body, headers)
                response = connection.getresponse()
                text = response.read().decode()
        except (OSError, HTTPException) as error:
            raise KlammError(f"klamm at {self.address} did not answer {method} /faults{route}: {error}") from error
        reply: dict[str, Any] = json.loads(text) if text.startswith("{") else {}
        if response.status >= 400:
            raise KlammError(reply.get("error", f"/faults{route} gave {response.status} {text}"))
        return reply


def milliseconds(time: timedelta) -> int:
    # A bare number could mean seconds or milliseconds.
    if not isinstance(time, timedelta):
        raise TypeError(f"expected a timedelta, such as timedelta(milliseconds=50), not {time!r}")
    return time // timedelta(milliseconds=1)
