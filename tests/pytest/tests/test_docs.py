"""The code in docs/testing.md is code that the suites run."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs/testing.md"
EXAMPLES = re.findall(r"(?:<!-- from (\S+) -->\n)?```(?:java|python|xml)\n(.*?)```", PAGE.read_text(), re.DOTALL)


def squeezed(code: str) -> str:
    return " ".join(code.split())


def test_there_are_examples_in_each_language() -> None:
    assert {Path(source).suffix for source, _ in EXAMPLES} == {".java", ".py", ".xml"}


@pytest.mark.parametrize(("source", "example"), EXAMPLES, ids=[source for source, _ in EXAMPLES])
def test_an_example_is_part_of_its_source(source: str, example: str) -> None:
    assert squeezed(example) in squeezed((PAGE.parents[1] / source).read_text())
