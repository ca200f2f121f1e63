"""One worker's counts and recent decisions, as reports for the operator."""

import functools
import re
import secrets
from collections import deque
from typing import Any

from flygate.brain.compartment import Compartment
from flygate.brain.fly import shipped_fly
from flygate.gate.parts import novelty_whiff
from flygate.gate.robots import MAX_USER_AGENT
from flygate.gate.verdict import DENIALS, Reason, Verdict
from flygate.memory.ledger import Entry
from flygate.text import printable

REPORTS_LAST = 7 * 86_400
TIMELINE_MINUTES = 180

# An address (but not `Chrome/131.0.0.0`), a mailbox's name, a query or a token.
_PRIVATE = re.compile(
    r"(?<![\d.])(?<![a-z]/)\d+(?:\.\d+){3}|(?<![a-z\d])[\da-f]*(?::[\da-f]*){2,}|(?<![\w.+-])[\w.+-]++(?=@)|\?\S+"
    r"|(?<![a-z\d])(?=[a-z]*+\d)[a-z\d]{16,}|[\da-f]{8}(?:-[\da-f]{4,12}){4}",
    re.IGNORECASE,
)


class Journal:
    def __init__(self) -> None:
        self.worker = secrets.token_hex(4)
        self.counts = dict.fromkeys(Reason, 0)
        # Between two reports, only so many decisions are kept. The counts miss none.
        self.denials: deque[Verdict] = deque(maxlen=200)
        self.passes: deque[Verdict] = deque(maxlen=12)
        self.routine: deque[Verdict] = deque(maxlen=12)
        self._timeline: dict[int, tuple[int, int]] = {}
        self._reported: tuple[int, int] = (0, 0)
        self._reported_digest = ""
        self._novelty = Compartment(shipped_fly().circuit)

    def report(self, digest: str, now: float) -> list[Entry]:
        """What has happened since the last report."""
        verdicts = [queue.popleft() for queue in (self.denials, self.passes, self.routine) for _ in range(len(queue))]
        entries = [
            Entry("denial" if verdict.denied else "pass", verdict.id, self._describe(verdict), now + REPORTS_LAST)
            for verdict in sorted(verdicts, key=lambda verdict: verdict.time)
        ]
        counts = {str(reason): count for reason, count in self.counts.items()}
        denied = sum(counts[reason] for reason in DENIALS)
        totals = sum(counts.values()) - denied, denied
        if totals != self._reported or (any(totals) and digest != self._reported_digest):
            minute = int(now // 60 * 60)
            allowed, denied = self._timeline.get(minute, (0, 0))
            self._timeline[minute] = allowed + totals[0] - self._reported[0], denied + totals[1] - self._reported[1]
            self._timeline = {at: n for at, n in self._timeline.items() if abs(minute - at) < 60 * TIMELINE_MINUTES}
            self._reported, self._reported_digest = totals, digest
            timeline = [[at, *pair] for at, pair in self._timeline.items()]
            summary = {"time": now, "counts": counts, "timeline": timeline, "synapses": digest}
            entries.append(Entry("worker", self.worker, summary))
        return entries

    def _describe(self, verdict: Verdict) -> dict[str, Any]:
        novelty = 0.0
        if not verdict.denied and verdict.reason is not Reason.KNOWN_PAGE:
            code = shipped_fly().encode([novelty_whiff(verdict.pattern, verdict.user_agent)])
            novelty = float(self._novelty.meet(code, [verdict.time])[0])
        return {
            "id": verdict.id,
            "time": verdict.time,
            "verdict": "deny" if verdict.denied else "allow",
            "reason": str(verdict.reason),
            "explanation": verdict.explanation,
            "method": printable(verdict.method, 16),
            "pattern": verdict.pattern,
            "user_agent": _masked(verdict.user_agent[:MAX_USER_AGENT]),
            "client": verdict.record.key[:16],
            "novelty": round(novelty, 2),
        }


@functools.lru_cache(maxsize=1024)
def _masked(user_agent: str) -> str:
    return printable(_PRIVATE.sub("…", user_agent), 256)
