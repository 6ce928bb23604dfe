"""The broker under test, and names that no other test uses."""

import os
import uuid

import pytest


@pytest.fixture
def bootstrap() -> str:
    return os.environ["BOOTSTRAP_SERVERS"]


@pytest.fixture(params=["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def secured(request: pytest.FixtureRequest) -> dict[str, str]:
    """librdkafka's settings for the broker that has SASL_SSL, by each mechanism."""
    return {
        "bootstrap.servers": os.environ["SECURED_SERVERS"],
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": os.environ["CA_FILE"],
        "sasl.mechanism": request.param,
        "sasl.username": "alice",
        "sasl.password": "wonder:land",
    }


@pytest.fixture
def topic() -> str:
    return f"python-topic-{uuid.uuid4()}"


@pytest.fixture
def group() -> str:
    return f"python-group-{uuid.uuid4()}"
