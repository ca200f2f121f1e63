"""The exposures, each with what the operator has done about it."""

import time

from flygate.gate.answers.exposure import Exposure
from flygate.gate.answers.exposures import Exposures
from flygate.gate.lessons.index import as_sent
from flygate.gate.lessons.lesson import Lesson
from flygate.gate.request.paths import normalise
from flygate.gate.sync.replica import Replica


class ExposureReport:
    def __init__(self, replica: Replica, exposures: Exposures) -> None:
        self._replica = replica
        self._exposures = exposures

    def find(self, site: str | None) -> list[Exposure]:
        site = self._replica.named_site(site)
        found = [self._with_state(each) for each in self._exposures.totals() if site in (None, each.site)]
        return sorted(found, key=lambda each: each.state != "open")  # They come with the worst first.

    def _with_state(self, exposure: Exposure) -> Exposure:
        lesson = self._lesson_about(exposure)
        if lesson is None:
            return exposure
        return exposure._replace(state="closed" if lesson.kind == "punish" else "public", lesson=lesson.id)

    def _lesson_about(self, exposure: Exposure) -> Lesson | None:
        book = self._replica.book
        now = time.time()
        path = normalise(as_sent(exposure.path))  # What is masked is also percent-encoded.
        return book.holding((exposure.site, "path", path), now) or book.holding((None, "path", path), now)
