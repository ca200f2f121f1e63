"""A judgement as Python gets it: one small number, since a tuple would cost more than the judging."""

from collections.abc import Sequence
from typing import TypeVar

REASON = 31
DENIED = 1 << 5
INSTRUCTIVE = 1 << 6
PROVISIONAL = 1 << 7
TRUSTED = 1 << 8
KNOWN_PAGE = 1 << 9
SETTLED = 1 << 10
CLEARED = 1 << 11
CAUGHT = 1 << 12
DEEP = 1 << 13
FOUND_ROUTE = 1 << 14
NEEDS_ASKER = 1 << 15  # Who is asking could change it, so it is to be judged again once the headers are read.
OUTCOME = REASON | DENIED | INSTRUCTIVE | PROVISIONAL  # What every verdict needs.
ODDNESS_SHIFT = 16
ODDNESS_STEPS = 63
SCORE_SHIFT = 22
SCORE_STEPS = 32
MAX_SCORE = 63


Name = TypeVar("Name")


def outcomes(reasons: Sequence[Name]) -> list[tuple[Name, bool, bool, bool]]:
    """For each value of OUTCOME: the reason, and whether it is denied, instructive and provisional."""
    return [
        (
            reasons[(bits & REASON) % len(reasons)],
            bool(bits & DENIED),
            bool(bits & INSTRUCTIVE),
            bool(bits & PROVISIONAL),
        )
        for bits in range(OUTCOME + 1)
    ]


def oddness_in(packed: int) -> float:
    """From 0 for a path like any reader's to 1 for a plain probe, whoever asked."""
    return (packed >> ODDNESS_SHIFT & ODDNESS_STEPS) / ODDNESS_STEPS


def score_in(packed: int) -> float:
    return (packed >> SCORE_SHIFT) / SCORE_STEPS
