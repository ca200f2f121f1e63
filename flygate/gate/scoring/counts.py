"""One worker's counts for one site."""

from collections import deque
from typing import Any

from flygate.gate.scoring.reasons import DENIALS, Reason
from flygate.gate.scoring.verdict import Verdict
from flygate.gate.tuning import MINUTE, PASSES_KEPT, TIMELINE_MINUTES


class Counts:
    def __init__(self) -> None:
        self.reasons = dict.fromkeys(Reason, 0)
        self.routine = 0  # Known pages that needed no judging.
        self.unenforced = 0  # Denials that shadow mode let through.
        self.continued = 0  # Uses of Continue.
        # Between two reports, only so many passes are kept. The counts miss none.
        self.passes: deque[Verdict] = deque(maxlen=PASSES_KEPT)
        self.routine_passes: deque[Verdict] = deque(maxlen=PASSES_KEPT)
        self._timeline: dict[int, tuple[int, ...]] = {}  # By minute: allowed, denied and unenforced.
        self._totals = 0, 0, 0
        self.reported: object = None

    @property
    def total(self) -> int:
        return sum(self.reasons.values()) + self.routine + self.continued

    def summary(self, now: float) -> dict[str, Any]:
        counts = {str(reason): count for reason, count in self.reasons.items()}
        counts[Reason.KNOWN_PAGE] += self.routine
        denied = sum(counts[reason] for reason in DENIALS)
        totals = sum(counts.values()) - denied, denied, self.unenforced
        if totals != self._totals:
            self._add_to_timeline(int(now - now % MINUTE), totals)
        return {
            "time": now,
            "counts": counts,
            "timeline": [[at, allowed, denied] for at, (allowed, denied, _) in self._timeline.items()],
            "unenforced": self.unenforced,
            "unenforced_timeline": [[at, count] for at, (_, _, count) in self._timeline.items() if count],
            "continued": self.continued,
        }

    def _add_to_timeline(self, minute: int, totals: tuple[int, int, int]) -> None:
        columns = zip(self._timeline.get(minute, (0, 0, 0)), totals, self._totals, strict=True)
        self._timeline[minute] = tuple(held + new - old for held, new, old in columns)
        self._totals = totals
        self._timeline = {at: row for at, row in self._timeline.items() if abs(minute - at) < MINUTE * TIMELINE_MINUTES}
