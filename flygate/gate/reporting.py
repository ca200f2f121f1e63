"""What `Gate` tells an operator, as plain data. All workers' reports are put together, so these wait for storage."""

import contextlib
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal, TypedDict

from flygate.errors import StorageError
from flygate.gate.feed import Feed
from flygate.gate.lessons.index import as_sent
from flygate.gate.request.paths import normalise
from flygate.gate.scoring.counts import TIMELINE_MINUTES
from flygate.gate.scoring.reasons import DENIALS, GUESSES, Reason
from flygate.gate.scoring.verdict import shown_path
from flygate.gate.site.exposures import Exposure, Exposures
from flygate.gate.sync.journal import fingerprint
from flygate.gate.sync.syncer import Syncer

OUT_OF_STEP, REVIEWED = 400, 2_000
NOVEL = 0.5
NEAR_THE_THRESHOLD = 2.0
# Verdicts that no smell decided, and so need no second look.
CERTAIN = (DENIALS - GUESSES) | {Reason.ALLOWED_NETWORK, Reason.ALLOWED_PATH, Reason.REWARDED, Reason.KNOWN_PAGE}

Report = dict[str, Any]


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


class Reporter:
    """`Gate` describes the public methods."""

    def __init__(self, syncer: Syncer, feed: Feed, exposures: Exposures) -> None:
        self._syncer = syncer
        self._replica = syncer.replica
        self._feed = feed
        self._exposures = exposures

    def health(self) -> Report:
        """As of the last sync. This one never waits."""
        syncer, fed = self._syncer, self._feed.is_fed(time.time())
        storage = {
            "ok": not syncer.trouble,
            "location": syncer.store.location,
            "error": syncer.trouble,
            "read": self._replica.is_read,
            "durable": syncer.is_durable,
            "new": bool(syncer.newness),
            "created": syncer.created,
            "dropped": self._replica.dropped.count,
            "warnings": [*filter(None, (syncer.risk_of_loss, syncer.newness))],
        }
        ok = fed and not syncer.trouble
        return {
            "ok": ok,
            "mode": self._replica.mode.current,
            "storage": storage,
            "sees_responses": self._feed.sees_responses,
            "fed": fed,
        }

    def stats(self, site: str | None = None) -> Report:
        """For one site or all. While storage is down, it covers only this worker."""
        syncer, replica, now = self._syncer, self._replica, time.time()
        reports: dict[str, Report] = {}
        trouble = None
        try:
            self._syncer.sync()
            syncer.check_durability()
            reports = {entry.key: entry.value for entry in syncer.reports("worker")}
        except StorageError as error:
            trouble = syncer.trouble or str(error)
        site, health, journal = self._replica.named_site(site), self.health(), syncer.journal
        with replica.lock:
            synapses = replica.digest()
            for model in replica.sites_served:
                reports[journal.key(model.name)] = model.counts.summary(now) | {"synapses": synapses}
            pages = {name: model.count_known(replica.clock) for name, model in replica.sites.items()}
            lessons = replica.book.by_id.values()
            lesson_count = len(lessons) if site is None else sum(lesson.site in (None, site) for lesson in lessons)
        by_site: defaultdict[str, list[Report]] = defaultdict(list, {name: [] for name in ("", *replica.hosts.aliases)})
        workers: dict[str, Report] = {
            journal.worker: {"id": journal.worker, "time": now, "requests": 0, "synapses": synapses}
        }
        for key, report in sorted(reports.items(), key=lambda item: -item[1]["time"]):
            worker, _, name = key.partition(" ")
            by_site[name].append(report)
            blank = {"id": worker, "time": report["time"], "requests": 0, "synapses": report["synapses"]}
            workers.setdefault(worker, blank)["requests"] += sum(report["counts"].values()) * (site in (None, name))
        chosen = [*reports.values()] if site is None else by_site[site]
        return {
            "time": now,
            "mode": self._replica.mode.current,
            "covers": "this worker" if trouble else "all workers",
            "site": site,
            **_totals(chosen),
            "denying_reasons": sorted(map(str, DENIALS)),
            "timeline": _timeline(chosen, now),
            "known_pages": sum(pages.values()) if site is None else pages[site],
            "lessons": lesson_count,
            "open_exposures": sum(exposure.state == "open" for exposure in self.exposures(site)),
            "sites": [*replica.hosts.aliases],
            "by_site": {name: _totals(some) | {"known_pages": pages.get(name, 0)} for name, some in by_site.items()},
            "workers": [*workers.values()],
            "storage": health["storage"] | {"ok": not trouble, "error": trouble},
            "sees_responses": self._feed.sees_responses,
            "fed": health["fed"],
        }

    def decisions(
        self,
        *,
        verdict: Literal["allow", "deny"] | None = None,
        client: str | None = None,
        review: Literal["novel", "borderline"] | None = None,
        q: str = "",
        since: float | None = None,
        limit: int | None = 100,
        id: str | None = None,
        reason: str | None = None,
        site: str | None = None,
        lesson: str | None = None,
    ) -> list[Report]:
        """Recent denials and a sample of passes, newest first. `client` is an address, a `client` or a `visitor`."""
        with contextlib.suppress(StorageError):  # A store that is full or read-only can still be read.
            self._syncer.sync()
        equal = {"id": id, "reason": reason, "site": self._replica.named_site(site), "lesson": lesson}
        tests = list(self._tests({name: value for name, value in equal.items() if value is not None}, client, q, since))
        # The console asks every two seconds. Workers report out of step, so the newest may lie a little further down.
        depth = REVIEWED if review else sys.maxsize if tests or limit is None else limit + OUT_OF_STEP
        kinds = [kind for kind, word in (("denial", "deny"), ("pass", "allow")) if verdict in (None, word)]
        found: Iterable[Report] = self.recent_decisions(kinds, depth)
        for test in tests:
            found = filter(test, found)
        if review:
            with self._replica.lock:
                return list(islice(self._worth_a_look(found, review), limit))
        return list(islice(found, limit))

    def exposures(self, site: str | None = None) -> list[Exposure]:
        """Probes that were served: the open ones first, and then the latest first. As of the last sync."""
        site, book, now, found = self._replica.named_site(site), self._replica.book, time.time(), []
        for each in self._exposures.totals():
            if site in (None, each.site):
                path = normalise(as_sent(each.path))  # What is masked is also percent-encoded.
                lesson = book.holding((each.site, "path", path), now) or book.holding((None, "path", path), now)
                found.append(each._replace(state="closed" if lesson.kind == "punish" else "public") if lesson else each)
        return sorted(found, key=lambda each: (each.state != "open", -each.last, each.path))

    def note_continue(self, pattern: str, site: str = "", denial_id: str = "", user_agent: str = "") -> None:
        """Someone has pressed Continue. This never waits."""
        model = self._replica.sites[self._replica.hosts.site_of(site)]
        model.counts.continued += 1
        self._syncer.journal.note_continue(pattern, model.name, denial_id, user_agent, time.time())

    def continues(self, site: str | None = None, limit: int | None = None) -> list[Report]:
        """Each use of Continue, newest first, with `time`, `site`, `pattern`, `denial_id` and `user_agent`."""
        with contextlib.suppress(StorageError):
            self._syncer.sync()
        site, entries = (
            self._replica.named_site(site),
            [*self._syncer.reports("continue"), *self._syncer.journal.continues.copy()],
        )
        rows = [entry.value for entry in entries if site in (None, entry.value["site"])]
        return sorted(rows, key=lambda row: -row["time"])[:limit]

    def recent_decisions(self, kinds: Iterable[str], depth: int, named: Iterable[str] = ()) -> list[Report]:
        """A path whose text was not stored is shown if this worker judged it, or if it is one of the `named`."""
        patterns = {fingerprint(pattern): shown_path(pattern) for pattern in named}
        recent = [entry.value for kind in kinds for entry in self._syncer.reports(kind, depth)]
        for decision in recent:
            pattern = patterns.get(decision.pop("fingerprint", ""), "")
            if pattern and pattern.startswith(decision["pattern"].removesuffix("…")):
                decision["pattern"] = pattern
            decision["pattern"] = self._syncer.journal.unstored_patterns.get(decision["id"], decision["pattern"])
            if "site" not in decision:  # Written by release 0.1.0, which did not say what was enforced.
                decision |= {"site": "", "visitor": decision["client"], "guessed": decision["reason"] in GUESSES}
                decision |= dict.fromkeys(("enforced", "lesson", "score"))
        return sorted(recent, key=lambda decision: -decision["time"])

    def _tests(
        self, equal: Report, client: str | None, text: str, since: float | None
    ) -> Iterator[Callable[[Report], bool]]:
        if equal:
            yield lambda d: equal.items() <= d.items()
        if since:
            yield lambda d: d["time"] >= since
        if client is not None:
            keys = client, self._replica.clients.address_key(client)
            yield lambda d: d["client"] in keys or d["visitor"] == client
        if text := text.lower():
            yield lambda d: text in "{pattern}\n{user_agent}\n{explanation}\n{id}\n{visitor}".format_map(d).lower()

    def _worth_a_look(self, decisions: Iterable[Report], review: str) -> Iterator[Report]:
        """One for each path on which no operator has had their say."""
        seen = set()
        for decision in decisions:
            pattern, site = decision["pattern"], self._replica.sites.get(decision["site"])
            if not site or (site.name, pattern) in seen or site.lessons.about_path(pattern):
                continue
            if review == "novel":
                is_worth_it = decision["novelty"] >= NOVEL
            else:
                is_near = decision["score"] is not None and abs(decision["score"]) < NEAR_THE_THRESHOLD
                was_doubted = decision["reason"] in (Reason.TRIAL, Reason.CONTINUED)
                is_worth_it = decision["reason"] not in CERTAIN and (was_doubted or is_near)
            if is_worth_it:
                seen.add((site.name, pattern))
                yield decision


def _totals(reports: list[Report]) -> Report:
    reasons = Counter(dict.fromkeys(map(str, Reason), 0))
    for report in reports:
        reasons.update(report["counts"])
    by_reason = {reason: count for reason, count in reasons.most_common() if count and reason in DENIALS}
    denied = sum(by_reason.values())
    return {
        "requests": reasons.total(),
        "allowed": reasons.total() - denied,
        "denied": denied,
        "unenforced": sum(report.get("unenforced", 0) for report in reports),
        "continued": sum(report.get("continued", 0) for report in reports),
        "reasons": dict(reasons),
        "denied_by_reason": by_reason,
    }


def _timeline(reports: list[Report], now: float) -> list[Report]:
    minutes: defaultdict[int, Report] = defaultdict(lambda: {"allowed": 0, "denied": 0, "unenforced": 0})
    for report in (report for report in reports if now - report["time"] < 60 * TIMELINE_MINUTES):
        for start, allowed, denied in report["timeline"]:
            minutes[start]["allowed"] += allowed
            minutes[start]["denied"] += denied
        for start, unenforced in report.get("unenforced_timeline", ()):
            minutes[start]["unenforced"] += unenforced
    return [{"time": start, **minutes[start]} for start in sorted(minutes) if now - start < 60 * TIMELINE_MINUTES]
