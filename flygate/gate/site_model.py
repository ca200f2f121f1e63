"""One site as the gate holds it: what it has shown, with its lessons, its routes and its shortcuts."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from flygate.gate import tuning
from flygate.gate.addresses.networks import household
from flygate.gate.answers.exposures import Exposures
from flygate.gate.lessons.lesson import Lesson
from flygate.gate.lessons.rules import SiteLessons
from flygate.gate.lookalikes import Lookalikes
from flygate.gate.request import flags
from flygate.gate.request.asker import has_authorization, read_asker
from flygate.gate.request.kinds import kind_of
from flygate.gate.request.target import Target
from flygate.gate.request.tokens import has_token
from flygate.gate.scoring.counts import Counts
from flygate.gate.scoring.decision import decide
from flygate.gate.scoring.terms import Report
from flygate.gate.scoring.verdict import Verdict
from flygate.gate.scoring.weights import Weights
from flygate.gate.shortcuts import Shortcuts
from flygate.gate.site.kernels import ADD_PAGE, is_followed
from flygate.gate.site.site import Site
from flygate.gate.site.tables import INCIDENTAL, KNOWN, ROUTE, SHARED
from flygate.gate.site.visitors import Visitors
from flygate.gate.suspicion import is_worth_reporting


class SiteModel(Site):
    def __init__(
        self, name: str, lessons: SiteLessons, visitors: Visitors, exposures: Exposures, weights: Weights
    ) -> None:
        super().__init__(weights.nose, weights.values, visitors, self._suspect)
        self._exposures = exposures
        self.name = name
        self.lessons = lessons
        self.shortcuts = Shortcuts(set())
        self.counts = Counts()
        self.due = -math.inf  # When the shortcuts next end, so that pages and readers are renewed.
        self.digest = ""  # Equal in two workers if the lessons' synapses are.
        self._read_again_at = -math.inf
        self._routes: set[str] = set()
        self._lookalikes = Lookalikes(self.nose, ())

    read_asker = staticmethod(read_asker)
    has_authorization = staticmethod(has_authorization)
    has_token = staticmethod(has_token)

    def visitor_key(self, verdict: Verdict) -> str:
        if verdict.odour:  # The kernels have judged it.
            return self.visitors.key_of(verdict.household, verdict.odour)
        return self.visitors.key_of(household(verdict.client), self.nose.agent(verdict.user_agent))

    def has_followed(self, verdict: Verdict, referer: str) -> bool:
        agent = self.nose.agent(verdict.user_agent)
        return is_followed(self.address, agent, verdict.pattern, household(verdict.client), referer, verdict.time)

    def nearest_lesson(self, pattern: str) -> str | None:
        _, _, lesson = self.assess((pattern, 0), "", "", 0.0)
        return lesson.id if lesson else None

    def assess(
        self, target: Target, user_agent: str, client: str, now: float, lookalikes: Lookalikes | None = None
    ) -> tuple[int, NDArray[np.void], Lesson | None]:
        """A dry run, perhaps with other lessons: the judgement, its report and the nearest lesson."""
        lookalikes = lookalikes or self._lookalikes
        report = np.zeros((), Report.dtype)
        report["compartments"] = lookalikes.address
        pattern, bits = target
        agent = self.nose.agent(user_agent)
        asker = self.visitors.as_asked(client)
        judgement = decide(self.address, agent, pattern, asker, "", bits | flags.DRY_RUN, now, report.ctypes.data)
        return judgement, report, lookalikes.lesson(int(report["lesson"]))

    def lookalikes_of(self, lessons: SiteLessons) -> Lookalikes:
        return Lookalikes(self.nose, lessons.indexes)

    def renew_lookalikes(self) -> None:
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

    def add_shortcut(self, shortcuts: Shortcuts, verdict: Verdict) -> None:
        """To the shortcuts as they were before the judging: if the lessons have changed since, those are gone."""
        if verdict.finding:
            return
        shortcuts.add_reader(verdict.client, verdict.user_agent)
        if shortcuts.can_hold(verdict.target, verdict.pattern, verdict.flags):
            shortcuts.pages[verdict.target] = verdict.pattern
        if shortcuts.is_full:
            self.end_shortcuts(verdict.time)

    def end_shortcuts(self, now: float) -> None:
        if self.shortcuts.is_full or not 0 < self.due - now <= tuning.SHORTCUTS_LAST:
            self.shortcuts = Shortcuts(set())
            self.due = now + tuning.SHORTCUTS_LAST
        else:
            self.shortcuts = Shortcuts(self.shortcuts.ordinary)

    def read_pages_again(self, now: float) -> None:
        """If it is time to, have each page's next answer graded."""
        if abs(now - self._read_again_at) >= tuning.READ_AGAIN_AFTER:
            self._read_again_at = now
            self.shortcuts = Shortcuts(set())

    def forget_all(self, now: float) -> None:
        self.forget()
        self.add_routes([*self._routes], now)
        self.due = -math.inf
        self.end_shortcuts(now)

    def _suspect(self, target: str, pattern: str, now: float) -> None:
        is_sites_type = bool(self.look_up(pattern, now)["pages_of_its_type"])
        if is_worth_reporting(pattern, is_sites_type):
            self._exposures.note(self.name, target.partition("?")[0], now)
