"""Long work is a generator that reports its progress and returns its result."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True)
class Progress:
    """A stage of the work, in words, and the share of it that is done."""

    stage: str
    fraction: float


def drain(work: Generator[Any, None, Value]) -> Value:
    """The result of some work, without its reports of progress."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: Value = end.value
            return result
