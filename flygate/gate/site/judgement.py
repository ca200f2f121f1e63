"""What the kernels say about a request, and how it is packed for Python."""

from flygate.brain.blocks import F8, I8, Flag, Record
from flygate.gate.site.packed import (
    CAUGHT,
    CLEARED,
    DEEP,
    DENIED,
    FOUND_ROUTE,
    INSTRUCTIVE,
    KNOWN_PAGE,
    MAX_SCORE,
    ODDNESS_SHIFT,
    ODDNESS_STEPS,
    PROVISIONAL,
    REASON,
    SCORE_SHIFT,
    SCORE_STEPS,
    SETTLED,
    TRUSTED,
    oddness_in,
    score_in,
)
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
