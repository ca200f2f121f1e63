"""The gate's health, and the counts of all its workers."""

import time
from collections import Counter, defaultdict
from typing import Any

from flygate.errors import StorageError
from flygate.gate import tuning
from flygate.gate.feed import Feed
from flygate.gate.reports.exposures import ExposureReport
from flygate.gate.request.hosts import DEFAULT_SITE
from flygate.gate.scoring.reasons import DENIALS, Reason
from flygate.gate.sync.syncer import Syncer

Report = dict[str, Any]


class Figures:
    """A command's gate speaks for the gate that last served from its memory: for its mode, and for what it sees."""

    def __init__(self, syncer: Syncer, feed: Feed, exposures: ExposureReport) -> None:
        self._syncer = syncer
        self._replica = syncer.replica
        self._feed = feed
        self._exposures = exposures

    def health(self) -> Report:
        syncer = self._syncer
        server = syncer.setup.spoken_for
        sees_responses = server.sees_responses if server else self._feed.sees_responses
        is_fed = sees_responses or self._feed.has_log(time.time())
        return {
            "ok": is_fed and not syncer.trouble,
            "mode": syncer.setup.mode,
            "storage": {
                "ok": not syncer.trouble,
                "location": syncer.store.location,
                "error": syncer.trouble,
                "read": self._replica.is_read,
                "durable": syncer.is_durable,
                "new": bool(syncer.newness),
                "created": syncer.created,
                "dropped": self._replica.dropped.count,
                "warnings": [*filter(None, (syncer.risk_of_loss, syncer.newness))],
            },
            "sees_responses": sees_responses,
            "fed": is_fed,
        }

    def stats(self, site: str | None) -> Report:
        replica = self._replica
        now = time.time()
        reports, trouble = self._stored_counts()
        site = replica.named_site(site)
        with replica.lock:
            synapses = replica.digest()
            for model in replica.sites_served:
                reports[self._syncer.journal.key(model.name)] = model.counts.summary(now) | {"synapses": synapses}
            pages = {name: model.count_known(replica.clock) for name, model in replica.sites.items()}
            lesson_count = len(replica.book.for_site(site))
        by_site = self._by_site(reports)
        chosen = [*reports.values()] if site is None else by_site[site]
        health = self.health()
        return {
            "time": now,
            "mode": health["mode"],
            "covers": "this worker" if trouble else "all workers",
            "site": site,
            **_totals(chosen),
            "denying_reasons": sorted(map(str, DENIALS)),
            "timeline": _timeline(chosen, now),
            "known_pages": sum(pages.values()) if site is None else pages[site],
            "lessons": lesson_count,
            "open_exposures": sum(exposure.state == "open" for exposure in self._exposures.find(site)),
            "sites": [*replica.hosts.aliases],
            "by_site": {name: _totals(some) | {"known_pages": pages.get(name, 0)} for name, some in by_site.items()},
            "workers": self._workers(reports, site, {"time": now, "synapses": synapses}),
            "storage": health["storage"] | {"ok": not trouble, "error": trouble},
            "sees_responses": health["sees_responses"],
            "fed": health["fed"],
        }

    def _stored_counts(self) -> tuple[dict[str, Report], str | None]:
        """Each worker's for each site, or else why they cannot be read."""
        try:
            self._syncer.sync()
            self._syncer.check_durability()
            return {entry.key: entry.value for entry in self._syncer.reports("worker")}, None
        except StorageError as error:
            return {}, self._syncer.trouble or str(error)

    def _by_site(self, reports: dict[str, Report]) -> dict[str, list[Report]]:
        by_site: dict[str, list[Report]] = {name: [] for name in (DEFAULT_SITE, *self._replica.hosts.aliases)}
        for key, report in reports.items():
            by_site.setdefault(key.partition(" ")[2], []).append(report)
        return by_site

    def _workers(self, reports: dict[str, Report], site: str | None, own: Report) -> list[Report]:
        """This one, unless it is only a command's, and then the others by their last report."""
        workers: dict[str, Report] = {}
        if not self._syncer.setup.spoken_for:
            own_id = self._syncer.journal.worker
            workers[own_id] = _idle_worker(own_id, own)
        for key, report in sorted(reports.items(), key=lambda item: -item[1]["time"]):
            worker_id, _, name = key.partition(" ")
            worker = workers.setdefault(worker_id, _idle_worker(worker_id, report))
            if site in (None, name):
                worker["requests"] += sum(report["counts"].values())
        return [*workers.values()]


def _idle_worker(worker_id: str, report: Report) -> Report:
    return {"id": worker_id, "time": report["time"], "requests": 0, "synapses": report["synapses"]}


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
    since = now - tuning.MINUTE * tuning.TIMELINE_MINUTES
    minutes: defaultdict[int, Report] = defaultdict(lambda: {"allowed": 0, "denied": 0, "unenforced": 0})
    for report in reports:
        if report["time"] <= since:
            continue
        for start, allowed, denied in report["timeline"]:
            minutes[start]["allowed"] += allowed
            minutes[start]["denied"] += denied
        for start, unenforced in report.get("unenforced_timeline", ()):
            minutes[start]["unenforced"] += unenforced
    return [{"time": start, **minutes[start]} for start in sorted(minutes) if start > since]
