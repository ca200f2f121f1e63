"""The stats, for Prometheus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from flygate.gate import DENIALS, Exposure, Gate
from flygate.web.admin import reports
from flygate.web.admin.answers import Stats

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
STATES = "open", "closed", "public"
GRADES = "secret", "revealing", "unknown"


class GateCollector(Collector):
    def __init__(self, gate: Gate) -> None:
        self.gate = gate

    def collect(self) -> Iterator[Metric]:
        stats = reports.stats(self.gate)
        # One worker's share would read as a counter reset, and the return of the rest as a burst of traffic.
        if stats.covers == "all workers":
            yield from _counters(stats)
        yield from _exposure_gauges(self.gate.exposures(), stats.by_site)
        gauges = {
            "enforcing": ("1 in enforce mode, 0 in shadow mode.", stats.mode == "enforce"),
            "storage_up": ("1 while the memory can be read and written.", stats.storage.ok),
            "storage_durable": ("1 if a lesson would survive a crash of the memory's server.", stats.storage.durable),
            "dropped_entries": ("Self-taught entries that this worker could not use.", stats.storage.dropped),
            "fed": ("1 while responses reach the gate, directly or from a log.", stats.fed),
            "known_pages": ("Pages that the site is known to serve.", stats.known_pages),
            "lessons": ("Lessons from operators, with those that have expired.", stats.lessons),
            "listed_addresses": ("Addresses that are listed for firewalls.", len(self.gate.listed_addresses())),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"flygate_{name}", meaning, value=float(value))


def _exposure_gauges(exposures: list[Exposure], sites: Iterable[str]) -> list[Metric]:
    """No label holds a path: strangers choose those, and metrics are often less private than the API."""
    by_state = GaugeMetricFamily("flygate_exposures", "Files that a site serves by mistake.", labels=["site", "state"])
    states = Counter((each.site, str(each.state)) for each in exposures)
    for labels in product(sites, STATES):
        by_state.add_metric(labels, states[labels])
    meaning = "Open exposures. The grade of a suspected one is unknown, and served says whether anybody got it."
    by_grade = GaugeMetricFamily("flygate_open_exposures", meaning, labels=["site", "grade", "served"])
    still_open = [each for each in exposures if each.state == "open"]
    grades = Counter((each.site, str(each.grade), "yes" if each.count else "no") for each in still_open)
    for site, grade, served in product(sites, GRADES, ("yes", "no")):
        by_grade.add_metric([site, grade, served], grades[site, grade, served])
    return [by_state, by_grade]


def _counters(stats: Stats) -> list[Metric]:
    requests = CounterMetricFamily("flygate_requests", "Requests judged.", labels=["verdict", "reason"])
    for reason, count in stats.reasons.items():
        requests.add_metric(["deny" if reason in DENIALS else "allow", reason], count)
    by_site = CounterMetricFamily("flygate_site_requests", "Requests judged, by site.", labels=["site", "verdict"])
    unenforced = CounterMetricFamily("flygate_unenforced", "Denials that shadow mode let through.", labels=["site"])
    continues = CounterMetricFamily("flygate_continues", "Uses of Continue.", labels=["site"])
    for site, totals in stats.by_site.items():
        by_site.add_metric([site, "allow"], totals.allowed)
        by_site.add_metric([site, "deny"], totals.denied)
        unenforced.add_metric([site], totals.unenforced)
        continues.add_metric([site], totals.continued)
    return [requests, by_site, unenforced, continues]


def text(gate: Gate) -> bytes:
    return generate_latest(GateCollector(gate))
