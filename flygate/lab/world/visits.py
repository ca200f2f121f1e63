"""Cut a log into visits, and describe each by a few traits."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath
from statistics import median
from typing import NamedTuple

from flygate.brain.compartment import Compartment
from flygate.brain.fly import shipped_fly
from flygate.errors import InputError
from flygate.gate.gate import Gate
from flygate.gate.request.agents import MAX_USER_AGENT, robot_name
from flygate.gate.request.kinds import COURTESY, MEDIA
from flygate.gate.scoring.novelty import novelty_whiff
from flygate.lab import MAX_REQUESTS
from flygate.logs.replay import play
from flygate.logs.row import Row

DOCUMENTS = frozenset("txt xml json rss atom csv md ics zip gz tgz xz bz2 tar jar whl deb rpm dmg exe apk".split())
Traits = dict[str, str]

PAUSE = 1800.0  # Seconds of silence that end a visit.

_CRAWLER = re.compile(r"bot|spider|crawl|slurp")
_KINDS = ("home page", "page", "media", "document", "courtesy file", "hidden file", "other file")


class Step(NamedTuple):
    time: float
    method: str
    pattern: str
    has_query: bool
    status: int
    novelty: float  # The response of the α'3 compartment.
    denied: bool  # By a fresh gate.
    category: str


@dataclass
class Visit:
    client: str
    user_agent: str
    steps: list[Step] = field(default_factory=list)


def read_visits(rows: Iterable[Row]) -> list[Visit]:
    """A visit is a run of requests from one address and User-Agent."""
    fly = shipped_fly()
    novelty = Compartment(fly.circuit)
    visits: list[Visit] = []
    latest: dict[tuple[str, str], Visit] = {}
    with Gate(mode="enforce", memory=":memory:", background=False) as gate:
        for number, row in enumerate(rows):
            if number == MAX_REQUESTS:
                raise InputError(f"the log has more than {MAX_REQUESTS:,} requests. Give a shorter period.")
            verdict = play(gate, row)
            code = fly.encode([novelty_whiff(verdict.pattern, row.user_agent)])
            surprise = float(novelty.meet(code, [row.time])[0])

            who = gate.client_address(row.client, row.forwarded_for), row.user_agent[:MAX_USER_AGENT]
            if who not in latest or abs(row.time - latest[who].steps[-1].time) > PAUSE:
                latest[who] = Visit(*who)
                visits.append(latest[who])
            step = Step(
                time=row.time,
                method=row.method,
                pattern=verdict.pattern,
                has_query="?" in row.path,
                status=row.status,
                novelty=surprise,
                denied=verdict.denied,
                category=row.category,
            )
            latest[who].steps.append(step)
    if not any(visit.client for visit in visits):
        raise InputError("the log does not say which client sent each request, so it has no visits")
    return visits


def traits_of(user_agent: str, steps: Sequence[Step]) -> Traits:
    """No trait reads a category or a verdict. Together they have 59 values, and the fly has inputs for 81."""
    kinds = [_kind(step.pattern) for step in steps]
    methods = {step.method for step in steps}
    gaps = [abs(b.time - a.time) for a, b in pairwise(steps)]
    statuses = [step.status for step in steps]
    return {
        "agent": _agent(user_agent),
        "method": "other" if methods - {"GET", "HEAD", "POST"} else max(methods),  # POST, else HEAD, else GET.
        "requests": _band(len(steps), {1: "1", 3: "2-3", 10: "4-10", 50: "11-50"}, "over 50"),
        "pace": _band(median(gaps), {1: "within 1 s", 10: "within 10 s"}, "slow") if gaps else "none",
        "time of day": ("night", "morning", "afternoon", "evening")[int(steps[0].time // 21_600 % 4)],
        "depth": _band(max(step.pattern.count("/") for step in steps), {1: "1", 3: "2-3"}, "over 3"),
        "starts with": kinds[0],
        **{f"asks for {kind}": _yes(kind in kinds) for kind in _KINDS},
        "query": _yes(any(step.has_query for step in steps)),
        "repeats": _yes(len({step.pattern for step in steps}) <= len(steps) / 2),
        "served": _share([status in Row.SERVED for status in statuses]),
        "not found": _share([status == 404 for status in statuses]),
        "redirected": _yes(any(300 <= status < 400 and status != 304 for status in statuses)),
        "refused": _yes(any(status >= 400 and status != 404 for status in statuses)),
    }


def _agent(user_agent: str) -> str:
    name = robot_name(user_agent)
    if name == {"-"}:
        return "none"
    if not name:
        return "browser"
    return "crawler" if any(map(_CRAWLER.search, name)) else "program"


def _kind(pattern: str) -> str:
    if pattern == "/":
        return "home page"
    if COURTESY.fullmatch(pattern):
        return "courtesy file"
    if "/." in pattern:
        return "hidden file"
    ending = PurePosixPath(pattern).suffix[1:]
    if ending in ("", "html", "htm"):
        return "page"
    if ending in MEDIA:
        return "media"
    return "document" if ending in DOCUMENTS else "other file"


def _band(value: float, names: dict[int, str], beyond: str) -> str:
    return [*names.values(), beyond][bisect_left(list(names), value)]


def _yes(condition: bool) -> str:
    return "yes" if condition else "no"


def _share(flags: list[bool]) -> str:
    if all(flags):
        return "all"
    return "some" if any(flags) else "none"
