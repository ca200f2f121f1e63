"""One worker's counts and recent decisions, as reports for the operator."""

import functools
import hashlib
import secrets
from collections import Counter, deque
from collections.abc import Callable
from typing import Any, TypeVar

import cachetools

from flygate.gate import tuning
from flygate.gate.request.agents import MAX_CACHED_AGENTS, MAX_USER_AGENT
from flygate.gate.scoring.novelty import Novelty
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.verdict import Verdict, shown_path
from flygate.gate.site.packed import oddness_in
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.dropped import Dropped
from flygate.gate.tuning import PLAIN_PROBE
from flygate.masking import mask_path, mask_user_agent
from flygate.memory.ledger import LIMITS, Entry
from flygate.text import printable

MAX_TEXT = 256  # Characters of a stranger's text that are stored.
MAX_METHOD = 16  # Characters.
MAX_ID = 64  # Characters.
ADDRESS_KEY_LENGTH = 16  # Characters. A decision's `visitor` begins with its `client`.

_FOR_THE_CLIENT = frozenset({Reason.SUSPECT, Reason.DOUBTED, Reason.PUNISHED_CLIENT, Reason.PUNISHED_ROBOT})

Decision = dict[str, Any]
Item = TypeVar("Item")


class Journal:
    def __init__(self, dropped: Dropped) -> None:
        self.worker = secrets.token_hex(4)
        self.denials: deque[Verdict] = deque(maxlen=tuning.DENIALS_WAITING)
        self.continues: deque[Entry] = deque(maxlen=LIMITS["continue"])
        # By the id of a decision.
        self.unstored_patterns: cachetools.FIFOCache[str, str] = cachetools.FIFOCache(LIMITS["pass"])
        self._dropped = dropped
        self._novelty: Novelty | None = None
        self._denials_left = float(tuning.DENIALS_AT_ONCE)
        self._taken_at = 0.0

    def prepare(self) -> Novelty:
        """Only a gate that reports needs this kernel. It calls this at its start, so that no request waits for it."""
        if self._novelty is None:
            self._novelty = Novelty()
        return self._novelty

    def key(self, site: str) -> str:
        """Of this worker's counts for a site."""
        return f"{self.worker} {site}".strip()

    def note_continue(self, pattern: str, site: str, denial_id: str, user_agent: str, now: float) -> None:
        row = {
            "time": now,
            "site": site,
            "pattern": printable(shown_path(pattern[:MAX_USER_AGENT]), MAX_TEXT),
            "denial_id": printable(denial_id, MAX_ID),
            "user_agent": _masked(user_agent[:MAX_USER_AGENT]),
        }
        self.continues.append(Entry("continue", secrets.token_hex(6), row, now + tuning.CONTINUES_LAST))

    def take_denials(self, now: float) -> list[Entry]:
        """A denied reader may quote an id at once, so these do not wait for a report."""
        entries = []
        for verdict in self._within_rate(_drain(self.denials), now):
            with self._dropped.on_error("denial"):
                entries.append(Entry("denial", verdict.id, self._describe_denial(verdict), now + tuning.DECISIONS_LAST))
        return entries + _drain(self.continues)

    def take_report(self, sites: list[SiteModel], digest: Callable[[], str], now: float) -> list[Entry]:
        """A sample of the passes, and the counts of each site that has had requests since the last report."""
        entries = []
        with self._dropped.on_error("pass"):
            entries += self._take_passes(sites, now)
        synapses = digest() if sites else ""
        for site in sites:
            state = site.counts.total, synapses
            if state != site.counts.reported:
                site.counts.reported = state
                entries.append(Entry("worker", self.key(site.name), site.counts.summary(now) | {"synapses": synapses}))
        return entries

    def _within_rate(self, denials: list[Verdict], now: float) -> list[Verdict]:
        earned = abs(now - self._taken_at) * tuning.DENIALS_A_SECOND
        allowed = min(self._denials_left + earned, tuning.DENIALS_AT_ONCE)
        if len(denials) > allowed:
            denials = _likeliest_readers(denials, max(int(allowed), 1))
        self._denials_left = max(allowed - len(denials), 0)
        self._taken_at = now
        return denials

    def _take_passes(self, sites: list[SiteModel], now: float) -> list[Entry]:
        passes = [(site, verdict) for site in sites for verdict in _drain_passes(site)]
        passes.sort(key=lambda each: each[1].time)
        return [
            Entry("pass", verdict.id, self._describe_pass(verdict, site), now + tuning.DECISIONS_LAST)
            for site, verdict in passes[-tuning.PASSES_REPORTED :]
            if not verdict.denied  # One whose answer was withheld has become a denial since.
        ]

    def _describe_pass(self, verdict: Verdict, site: SiteModel) -> Decision:
        """A path that only one address has been served may be a private link, so only this worker keeps its text."""
        decision = _describe(verdict)
        if verdict.reason is not Reason.KNOWN_PAGE:
            decision["novelty"] = round(self.prepare().meet(verdict.pattern, verdict.user_agent, verdict.time), 2)
        public = site.public_part(verdict.pattern, verdict.time)
        if public != verdict.pattern:
            self._store_as(decision, shown_path(public))
            decision["fingerprint"] = fingerprint(verdict.pattern)
        return decision

    def _describe_denial(self, verdict: Verdict) -> Decision:
        """Where the client was the cause and the path is no plain probe, it may be a private link too."""
        decision = _describe(verdict)
        if verdict.reason in _FOR_THE_CLIENT and oddness_in(verdict.judgement) <= PLAIN_PROBE:
            self._store_as(decision, mask_path(verdict.pattern, lone=True))
        return decision

    def _store_as(self, decision: Decision, pattern: str) -> None:
        if pattern != decision["pattern"]:
            self.unstored_patterns[decision["id"]] = decision["pattern"]
            decision["pattern"] = pattern


def fingerprint(pattern: str) -> str:
    """Lets a preview recognise a path that an operator names. It is too short to single out a private link."""
    return hashlib.blake2b(pattern.encode(errors="replace"), digest_size=3).hexdigest()


def _drain(queue: deque[Item]) -> list[Item]:
    """Requests may be adding to it."""
    return [queue.popleft() for _ in range(len(queue))]


def _drain_passes(site: SiteModel) -> list[Verdict]:
    return _drain(site.counts.passes) + _drain(site.counts.routine_passes)


def _likeliest_readers(denials: list[Verdict], most: int) -> list[Verdict]:
    """Those of the addresses with the fewest, and among them guesses and lessons before secrets."""
    counts = Counter(each.client for each in denials)
    return sorted(denials, key=lambda each: (counts[each.client], each.reason is Reason.SECRET, -each.time))[:most]


def _describe(verdict: Verdict) -> Decision:
    visitor = verdict.visitor
    return {
        "id": verdict.id,
        "time": verdict.time,
        "verdict": "deny" if verdict.denied else "allow",
        "reason": verdict.reason,
        "explanation": verdict.explanation,
        "method": printable(verdict.method, MAX_METHOD),
        "pattern": verdict.shown_path,
        "user_agent": _masked(verdict.user_agent[:MAX_USER_AGENT]),
        "client": visitor[:ADDRESS_KEY_LENGTH],
        "novelty": 0.0,
        "site": verdict.site,
        "visitor": visitor,
        "enforced": verdict.enforced,
        "guessed": verdict.guessed,
        "lesson": verdict.lesson,
        "retry_after": verdict.retry_after,
        "score": verdict.score and round(verdict.score, 2),
    }


@functools.lru_cache(maxsize=MAX_CACHED_AGENTS)
def _masked(user_agent: str) -> str:
    return printable(mask_user_agent(user_agent), MAX_TEXT)
