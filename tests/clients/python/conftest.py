"""The broker under test, and names that no other test uses."""

import os
import uuid

import pytest


@pytest.fixture
def bootstrap() -> str:
    return os.environ["BOOTSTRAP_SERVERS"]


@pytest.fixture
def topic() -> str:
    return f"python-topic-{uuid.uuid4()}"


@pytest.fixture
def group() -> str:
    return f"python-group-{uuid.uuid4()}"
