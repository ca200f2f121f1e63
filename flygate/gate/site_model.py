"""One site as the gate holds it: what it has shown, with its lessons, its routes and its shortcuts."""

import functools
import math
from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from flygate.gate import tuning
from flygate.gate.answers.exposures import Exposures
from flygate.gate.lessons.lesson import Lesson
from flygate.gate.lessons.rules import SiteLessons
from flygate.gate.lookalikes import Lookalikes
from flygate.gate.request import flags
from flygate.gate.request.target import Target, kind_of
from flygate.gate.scoring.counts import Counts
from flygate.gate.scoring.decision import decide
from flygate.gate.scoring.terms import Report
from flygate.gate.scoring.weights import Weights
from flygate.gate.site.judgement import score_in
from flygate.gate.site.kernels import ADD_PAGE
from flygate.gate.site.site import Site
from flygate.gate.site.tables import INCIDENTAL, KNOWN, ROUTE, SHARED
from flygate.gate.site.visitors import Visitors

MAX_ROUTINE, MAX_SETTLED, MAX_REPEATS, MAX_ROUTINE_LENGTH = 1 << 17, 1 << 16, 1 << 12, 256


class Repeat(msgspec.Struct, gc=False):
    target: str
    user_agent: str
    method: str
    pattern: str


class Shortcuts:
    """A request needs no judging if both its path and its client are here. They are replaced whole, never cleared."""

    __slots__ = ("pages", "readers", "repeats", "room")

    def __init__(self) -> None:
        self.pages: dict[str, str] = {}  # Known pages, by the path as it is sent.
        self.readers: dict[str, set[str]] = {}  # Settled ones, by User-Agent.
        # By client, if it last asked for a known page. Asking again changes nothing, as when a program polls.
        self.repeats: dict[str, Repeat] = {}
        self.room = MAX_SETTLED

    def add_repeat(self, client: str, target: str, user_agent: str, method: str, pattern: str) -> None:
        if len(self.repeats) >= MAX_REPEATS:
            self.repeats = {}
        if len(client) + len(target) + len(user_agent) <= 2 * MAX_ROUTINE_LENGTH:
            self.repeats[client] = Repeat(target, user_agent, method, pattern)


class SiteModel(Site):
    def __init__(
        self, name: str, lessons: SiteLessons, visitors: Visitors, exposures: Exposures, weights: Weights
    ) -> None:
        super().__init__(weights.nose, weights.values, visitors, functools.partial(exposures.note, name))
        self.name, self.lessons = name, lessons
        self.shortcuts, self.counts = Shortcuts(), Counts()
        self.due = -math.inf  # When the shortcuts next end, so that pages and readers are renewed.
        self.digest = ""  # Equal in two workers if the lessons' synapses are.
        self._routes: set[str] = set()
        self._lookalikes = Lookalikes(self.nose, ())

    score_of = staticmethod(score_in)

    def visitor_key(self, client: str, user_agent: str) -> str:
        return self.visitors.key(client, self.nose.agent(user_agent))

    def nearest_lesson(self, pattern: str) -> str | None:
        lesson = self.assess((pattern, 0), "", "", 0.0)[2]
        return lesson.id if lesson else None

    def assess(
        self, target: Target, user_agent: str, client: str, now: float, lookalikes: Lookalikes | None = None
    ) -> tuple[int, NDArray[np.void], Lesson | None]:
        """A dry run, perhaps with other lessons: the judgement, its report and the nearest lesson."""
        lookalikes, report = lookalikes or self._lookalikes, np.zeros((), Report.dtype)
        report["compartments"] = lookalikes.address
        asked = self.nose.agent(user_agent), target[0], self.visitors.as_asked(client), target[1] | flags.DRY_RUN
        judgement = decide(self.address, *asked, now, report.ctypes.data)
        return judgement, report, lookalikes.lesson(int(report["lesson"]))

    def lookalikes_of(self, lessons: SiteLessons) -> Lookalikes:
        return Lookalikes(self.nose, lessons.indexes)

    def study_lessons(self) -> None:
        """The lessons about paths have changed."""
        lookalikes = self.lookalikes_of(self.lessons)
        self.block.fields["lessons"] = lookalikes.address
        self._lookalikes = lookalikes  # Only now may the old block go.
        self.digest = lookalikes.digest

    def add_routes(self, patterns: Iterable[str], now: float) -> None:
        """A route speaks for its directory, but less for its smell than a page that readers were served."""
        for pattern in patterns:
            self._routes.add(pattern)
            marks = KNOWN | SHARED | ROUTE | (INCIDENTAL if kind_of(pattern) & flags.MEDIA else 0)
            self.change(ADD_PAGE, pattern, now, tuning.ROUTE_TEACHES, marks=marks)

    def end_shortcuts(self, now: float) -> None:
        self.shortcuts, self.due = Shortcuts(), now + tuning.SHORTCUTS_LAST

    def forget_all(self, now: float) -> None:
        self.forget()
        self.add_routes([*self._routes], now)
        self.end_shortcuts(now)
