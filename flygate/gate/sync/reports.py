"""The shapes of what workers report for the operator. The fields that every release has written are required."""

import msgspec

from flygate.gate.sync.dropped import Dropped
from flygate.memory.ledger import Entry


class _Decision(msgspec.Struct, gc=False):
    id: str
    time: float
    verdict: str
    reason: str
    explanation: str
    method: str
    pattern: str
    user_agent: str
    client: str
    novelty: float
    site: str = ""
    visitor: str = ""
    fingerprint: str = ""
    lesson: str | None = None
    score: float | None = None


class _Counts(msgspec.Struct, gc=False):
    time: float
    counts: dict[str, int]
    timeline: list[tuple[int, int, int]]  # The minute, allowed and denied.
    synapses: str
    unenforced: int = 0
    unenforced_timeline: list[tuple[int, int]] = []
    continued: int = 0


class _Continue(msgspec.Struct, gc=False):
    time: float
    site: str
    pattern: str
    denial_id: str
    user_agent: str


_SHAPES = {"denial": _Decision, "pass": _Decision, "worker": _Counts, "continue": _Continue}


def is_sound_report(entry: Entry, dropped: Dropped) -> bool:
    try:
        msgspec.convert(entry.value, _SHAPES[entry.kind])
    except msgspec.ValidationError as error:
        dropped.note(entry.kind, error, entry.key)
        return False
    return True
