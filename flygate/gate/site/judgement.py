"""What the kernels say about a request. Python gets it as one small number, since a tuple would cost more than the
judging. Only this file knows how that is packed."""

from collections.abc import Sequence
from typing import TypeVar

from flygate.brain.blocks import F8, I8, Flag, Record
from flygate.jit import step


class Judgement(Record):
    reason: I8  # Its place among the Reasons.
    is_denied: Flag
    is_instructive: Flag  # The site's answer could teach something.
    is_provisional: Flag  # It names a secret, so the answer may be withheld.
    is_trusted: Flag  # The page may become known. A denial that is trusted counts against nobody.
    is_known_page: Flag
    is_settled: Flag  # The client has read so much that one more known page would change nothing.
    is_cleared: Flag  # A watched client has turned out to be a reader.
    is_caught: Flag
    is_deep: Flag  # It lies deep in directories of the site's own.
    has_found_route: Flag  # The Referer has become a known page.
    oddness: F8
    score: F8


NEEDS_ASKER = 0  # In place of a judgement: it depends on who is asking, so the headers must be read first.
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
OUTCOME = REASON | DENIED | INSTRUCTIVE | PROVISIONAL  # What every verdict needs.
ODDNESS_SHIFT = 15
ODDNESS_STEPS = 63
SCORE_SHIFT = 21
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


_oddness_in = step(oddness_in)
_score_in = step(score_in)


@step
def pack(judgement: Judgement) -> int:
    score = min(max(judgement.score, -MAX_SCORE), MAX_SCORE)
    return (
        judgement.reason
        | DENIED * judgement.is_denied
        | INSTRUCTIVE * judgement.is_instructive
        | PROVISIONAL * judgement.is_provisional
        | TRUSTED * judgement.is_trusted
        | KNOWN_PAGE * judgement.is_known_page
        | SETTLED * judgement.is_settled
        | CLEARED * judgement.is_cleared
        | CAUGHT * judgement.is_caught
        | DEEP * judgement.is_deep
        | FOUND_ROUTE * judgement.has_found_route
        | round(ODDNESS_STEPS * judgement.oddness) << ODDNESS_SHIFT
        | round(SCORE_STEPS * score) << SCORE_SHIFT
    )


@step
def unpack(packed: int, judgement: Judgement) -> None:
    judgement.reason = packed & REASON
    judgement.is_denied = packed & DENIED != 0
    judgement.is_instructive = packed & INSTRUCTIVE != 0
    judgement.is_provisional = packed & PROVISIONAL != 0
    judgement.is_trusted = packed & TRUSTED != 0
    judgement.is_known_page = packed & KNOWN_PAGE != 0
    judgement.is_settled = packed & SETTLED != 0
    judgement.is_cleared = packed & CLEARED != 0
    judgement.is_caught = packed & CAUGHT != 0
    judgement.is_deep = packed & DEEP != 0
    judgement.has_found_route = packed & FOUND_ROUTE != 0
    judgement.oddness = _oddness_in(packed)
    judgement.score = _score_in(packed)
