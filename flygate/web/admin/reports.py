"""What the workers have reported to the memory, put together. These block on storage."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from flygate.brain.fly import shipped_fly
from flygate.circuit.wiring import KC_CLASSES
from flygate.errors import StorageError
from flygate.gate.gate import Gate
from flygate.gate.journal import TIMELINE_MINUTES
from flygate.gate.parts import all_marks
from flygate.gate.verdict import DENIALS, Reason
from flygate.web.admin.answers import Anatomy, Decision, Decisions, Minute, Stats, Storage, Worker
from flygate.web.admin.inputs import DecisionFilter

OUT_OF_STEP, REVIEWED = 400, 2_000
NOVEL = 0.5
PARTLY_BAD = 0.45  # A taught whiff answers 1, and any other 0 give or take 0.2.
# Verdicts that no smell decided, and so need no second look.
CERTAIN = {
    *(Reason.TOO_LONG, Reason.PUNISHED, Reason.PUNISHED_ROBOT, Reason.SECRET),
    *(Reason.ALLOWED_NETWORK, Reason.ALLOWED_PATH, Reason.REWARDED, Reason.KNOWN_PAGE),
}

Report = dict[str, Any]


def caught_up(gate: Gate) -> Gate:
    """The gate, knowing what other workers were told a moment ago, unless storage is down."""
    with contextlib.suppress(StorageError):
        gate.sync()
    return gate


def stats(gate: Gate) -> Stats:
    keeper, now = gate.keeper, time.time()
    reports: dict[str, Report] = {}
    trouble = None
    try:
        gate.sync()
        reports = {entry.key: entry.value for entry in keeper.reports("worker")}
    except StorageError as error:
        trouble = keeper.trouble or str(error)
    own = {"time": now, "counts": dict(keeper.journal.counts), "synapses": gate.mind.digest()}
    reports[keeper.journal.worker] = reports.get(keeper.journal.worker, {"timeline": []}) | own
    reasons: Counter[str] = Counter()
    for report in reports.values():
        reasons.update({str(reason): count for reason, count in report["counts"].items()})
    denied = sum(reasons[reason] for reason in DENIALS)
    workers = [
        Worker(id=key, time=report["time"], requests=sum(report["counts"].values()), synapses=report["synapses"])
        for key, report in reports.items()
    ]
    return Stats(
        time=now,
        mode=gate.mode,
        covers="this worker" if trouble else "all workers",
        requests=reasons.total(),
        allowed=reasons.total() - denied,
        denied=denied,
        reasons=reasons,
        denying_reasons=sorted(DENIALS),
        timeline=_timeline(reports.values(), now),
        known_pages=len(gate.mind.experience.pages),
        lessons=len(gate.mind.lessons),
        workers=sorted(workers, key=lambda worker: -worker.time),
        storage=Storage(ok=not trouble, location=keeper.store.location, error=trouble),
        sees_responses=gate.sees_responses,
        fed=gate.is_fed(now),
    )


def decisions(gate: Gate, wanted: DecisionFilter) -> Decisions:
    caught_up(gate)  # A store that is full or read-only can still be read.
    kinds = [kind for kind, verdict in (("denial", "deny"), ("pass", "allow")) if wanted.verdict in (None, verdict)]
    tests = list(_tests(gate, wanted))
    # The console asks every two seconds. Workers report out of step, so the newest may lie a little further down.
    depth = REVIEWED if wanted.review else sys.maxsize if tests else wanted.limit + OUT_OF_STEP
    recent = [entry.value for kind in kinds for entry in gate.keeper.reports(kind, depth)]
    found: Iterable[Report] = sorted(recent, key=lambda decision: -decision["time"])
    for test in tests:
        found = filter(test, found)
    return Decisions(decisions=[Decision(**decision) for decision in islice(found, wanted.limit)])


def anatomy() -> Anatomy:
    circuit = shipped_fly().circuit
    cells = {name: int((circuit.kc_classes == number).sum()) for number, name in enumerate(KC_CLASSES)}
    return Anatomy(receptors=list(circuit.receptor_types), kenyon_cells=cells)


def _timeline(reports: Iterable[Report], now: float) -> list[Minute]:
    totals: dict[int, Minute] = {}
    for report in reports:
        for start, allowed, denied in report["timeline"]:
            if now - start < 60 * TIMELINE_MINUTES:
                minute = totals[start] = totals.get(start) or Minute(time=start, allowed=0, denied=0)
                minute.allowed += allowed
                minute.denied += denied
    return [totals[start] for start in sorted(totals)]


def _tests(gate: Gate, wanted: DecisionFilter) -> Iterator[Callable[[Report], bool]]:
    if wanted.id is not None:
        yield lambda d: d["id"] == wanted.id
    if wanted.reason:
        yield lambda d: d["reason"] == wanted.reason
    if wanted.since:
        yield lambda d: d["time"] >= wanted.since
    if wanted.client is not None:
        keys = wanted.client, gate.mind.clients.address_key(wanted.client)
        yield lambda d: d["client"] in keys
    if text := wanted.q.lower():
        yield lambda d: text in "{pattern}\n{user_agent}\n{explanation}\n{id}\n{client}".format_map(d).lower()
    if wanted.review:
        settled = set(gate.mind.decider.lessons.by_path)  # An operator has had their say on these.
        is_worth_a_look = _is_novel if wanted.review == "novel" else _is_borderline

        def is_first_to_review(decision: Report) -> bool:
            if chosen := decision["pattern"] not in settled and is_worth_a_look(gate, decision):
                settled.add(decision["pattern"])
            return chosen

        yield is_first_to_review


def _is_novel(gate: Gate, decision: Report) -> bool:
    return bool(decision["novelty"] >= NOVEL)


def _is_borderline(gate: Gate, decision: Report) -> bool:
    if decision["reason"] in CERTAIN:
        return False
    if decision["verdict"] == "deny" or decision["reason"] == Reason.TRIAL:
        return True
    pattern, site = decision["pattern"], gate.mind.experience
    resemblance, _ = gate.mind.decider.lessons.resemblance(pattern)
    marks = site.unfamiliar(all_marks(pattern))
    return max([resemblance, *map(site.avoidance.respond, marks)]) >= PARTLY_BAD
