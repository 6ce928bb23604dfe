"""Where the klamm binary is."""

import os
from importlib import metadata

from .errors import KlammError


def find() -> str:
    """The one that KLAMM_BINARY names, or else the wheel's own, whether or not that is on the PATH."""
    if named := os.environ.get("KLAMM_BINARY"):
        return named
    for distribution in metadata.distributions(name="klamm"):
        for file in distribution.files or []:
            if file.name == "klamm":
                return str(file.locate())
    raise KlammError("the package klamm was installed without its binary; name one in KLAMM_BINARY")
