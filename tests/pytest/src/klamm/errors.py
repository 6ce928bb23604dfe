"""The one error of this package."""


class KlammError(Exception):
    """The broker did not start, failed, or refused a fault. The message has the broker's own words."""
