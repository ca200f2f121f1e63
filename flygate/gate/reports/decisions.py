"""Recent decisions and uses of Continue, from all workers."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Literal, TypedDict

from flygate.errors import StorageError
from flygate.gate import tuning
from flygate.gate.scoring.reasons import DENIALS, GUESSES, Reason
from flygate.gate.scoring.verdict import shown_path
from flygate.gate.sync.journal import Decision, fingerprint
from flygate.gate.sync.syncer import Syncer

# Verdicts that no smell decided, and so need no second look.
_CERTAIN = (DENIALS - GUESSES) | {Reason.ALLOWED_NETWORK, Reason.ALLOWED_PATH, Reason.REWARDED, Reason.KNOWN_PAGE}
_KINDS = {None: ("denial", "pass"), "deny": ("denial",), "allow": ("pass",)}  # In the ledger, by verdict.
_SEARCHED = "{pattern}\n{user_agent}\n{explanation}\n{id}\n{visitor}"

Test = Callable[[Decision], bool]


class DecisionFilter(TypedDict, total=False):
    verdict: Literal["allow", "deny"] | None
    client: str | None  # An address, or a decision's `client` or `visitor`.
    review: Literal["novel", "borderline"] | None
    q: str  # Text to search for.
    since: float | None
    limit: int | None  # By default 100.
    id: str | None
    reason: str | None
    site: str | None
    lesson: str | None


class Decisions:
    """`Gate` describes the public methods."""

    def __init__(self, syncer: Syncer) -> None:
        self._syncer = syncer
        self._replica = syncer.replica

    def find(
        self,
        *,
        verdict: Literal["allow", "deny"] | None = None,
        client: str | None = None,
        review: Literal["novel", "borderline"] | None = None,
        q: str = "",
        since: float | None = None,
        limit: int | None = tuning.DECISIONS_SHOWN,
        id: str | None = None,
        reason: str | None = None,
        site: str | None = None,
        lesson: str | None = None,
    ) -> list[Decision]:
        self._catch_up()
        fields = {"id": id, "reason": reason, "site": self._replica.named_site(site), "lesson": lesson}
        equal = {name: value for name, value in fields.items() if value is not None}
        tests = list(self._tests(equal, client, q.lower(), since))
        if review:
            depth = tuning.DECISIONS_REVIEWED
        elif tests or limit is None:
            depth = sys.maxsize
        else:
            depth = limit + tuning.DECISIONS_OUT_OF_STEP
        found: Iterable[Decision] = self.recent(_KINDS.get(verdict, ()), depth)
        for test in tests:
            found = filter(test, found)
        if review:
            with self._replica.lock:
                return list(islice(self._worth_a_look(found, review), limit))
        return list(islice(found, limit))

    def recent(self, kinds: Iterable[str], depth: int, named: Iterable[str] = ()) -> list[Decision]:
        """A path whose text was not stored is shown if this worker judged it, or if it is one of the `named`."""
        patterns = {fingerprint(pattern): shown_path(pattern) for pattern in named}
        unstored_patterns = self._syncer.journal.unstored_patterns
        recent = [entry.value for kind in kinds for entry in self._syncer.reports(kind, depth)]
        for decision in recent:
            pattern = patterns.get(decision.pop("fingerprint", ""), "")
            if pattern and pattern.startswith(decision["pattern"].removesuffix("…")):
                decision["pattern"] = pattern
            decision["pattern"] = unstored_patterns.get(decision["id"], decision["pattern"])
            _add_later_fields(decision)
        return sorted(recent, key=lambda decision: -decision["time"])

    def note_continue(self, pattern: str, site: str, denial_id: str, user_agent: str) -> None:
        model = self._replica.sites[self._replica.hosts.site_of(site)]
        model.counts.continued += 1
        self._syncer.journal.note_continue(pattern, model.name, denial_id, user_agent, time.time())

    def continues(self, site: str | None, limit: int | None) -> list[Decision]:
        self._catch_up()
        site = self._replica.named_site(site)
        entries = [*self._syncer.reports("continue"), *self._syncer.journal.continues.copy()]
        rows = [entry.value for entry in entries if site in (None, entry.value["site"])]
        return sorted(rows, key=lambda row: -row["time"])[:limit]

    def _catch_up(self) -> None:
        with contextlib.suppress(StorageError):  # A store that is full or read-only can still be read.
            self._syncer.sync()

    def _tests(self, equal: Decision, client: str | None, text: str, since: float | None) -> Iterator[Test]:
        if equal:
            yield lambda decision: equal.items() <= decision.items()
        if since:
            yield lambda decision: decision["time"] >= since
        if client is not None:
            keys = client, self._replica.clients.address_key(client)
            yield lambda decision: decision["client"] in keys or decision["visitor"] == client
        if text:
            yield lambda decision: text in _SEARCHED.format_map(decision).lower()

    def _worth_a_look(self, decisions: Iterable[Decision], review: str) -> Iterator[Decision]:
        """One for each path on which no operator has had their say."""
        is_worth_it = _is_novel if review == "novel" else _is_borderline
        seen = set()
        for decision in filter(is_worth_it, decisions):
            pattern = decision["pattern"]
            site = self._replica.sites.get(decision["site"])
            if site and (site.name, pattern) not in seen and not site.lessons.about_path(pattern):
                seen.add((site.name, pattern))
                yield decision


def _add_later_fields(decision: Decision) -> None:
    """An earlier release may have written it. Release 0.1.0 did not say what was enforced."""
    if "site" not in decision:
        decision |= {"site": "", "visitor": decision["client"], "guessed": decision["reason"] in GUESSES}
        decision |= dict.fromkeys(("enforced", "lesson", "score"))
    decision.setdefault("retry_after", 0)


def _is_novel(decision: Decision) -> bool:
    return bool(decision["novelty"] >= tuning.NOVEL)


def _is_borderline(decision: Decision) -> bool:
    is_near = decision["score"] is not None and abs(decision["score"]) < tuning.NEAR_THE_THRESHOLD
    was_doubted = decision["reason"] in (Reason.TRIAL, Reason.CONTINUED)
    return decision["reason"] not in _CERTAIN and (was_doubted or is_near)
