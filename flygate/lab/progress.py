"""How long runs in the lab report progress without knowing about the terminal."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")


class Track(Protocol):
    def __call__(self, steps: Sequence[Step], title: str) -> Iterable[Step]: ...


def untracked(steps: Sequence[Step], title: str) -> Iterable[Step]:
    return steps
