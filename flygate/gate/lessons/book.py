"""Every lesson that a worker holds. A change costs the same however many there are."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection

from flygate.gate.lessons.index import LessonIndex
from flygate.gate.lessons.lesson import Lesson, Subject, by_time


class LessonBook:
    def __init__(self) -> None:
        self.by_id: dict[str, Lesson] = {}  # With those that have expired or are overridden.
        self.indexes: defaultdict[str | None, LessonIndex] = defaultdict(LessonIndex)  # By site.
        self.revision = 0  # It grows whenever what holds may have changed.
        self.latest = 0.0  # No lesson is dated later.
        self._by_subject: dict[Subject, tuple[Lesson, ...]] = {}
        self._changed: dict[Subject, None] = {}  # An ordered set.
        self._expiries: list[tuple[float, str]] = []  # A heap.
        self._expired_until = -math.inf

    @property
    def due(self) -> float:
        """When the next lesson expires."""
        return self._expiries[0][0] if self._expiries else math.inf

    def put(self, lesson_id: str, lesson: Lesson | None) -> None:
        """Add, replace or remove one. It takes effect with `settle`."""
        if (held := self.by_id.get(lesson_id)) == lesson:
            return
        if held:
            del self.by_id[lesson_id]
            subject = held.subject
            self._changed[subject] = None
            if rest := tuple(other for other in self._by_subject.pop(subject) if other is not held):
                self._by_subject[subject] = rest
        if lesson:
            subject = lesson.subject
            self.by_id[lesson_id] = lesson
            self._changed[subject] = None
            self._by_subject[subject] = (*self._by_subject.get(subject, ()), lesson)
            self.latest = max(self.latest, lesson.time)
            if lesson.expires is not None:
                heapq.heappush(self._expiries, (lesson.expires, lesson_id))

    def for_site(self, site: str | None) -> list[Lesson]:
        """A site's own and those for all sites. With None, every lesson."""
        return [lesson for lesson in self.by_id.values() if site is None or lesson.site in (None, site)]

    def holding(self, subject: Subject, now: float) -> Lesson | None:
        """The lesson that counts."""
        latest = None
        for lesson in self._by_subject.get(subject, ()):
            is_later = latest is None or by_time(lesson) > by_time(latest)
            if is_later and not lesson.is_expired(now):
                latest = lesson
        return latest

    def overriding(self, lesson: Lesson, now: float) -> Lesson | None:
        holding = self.holding(lesson.subject, now)
        return holding if holding and by_time(holding) > by_time(lesson) else None

    def settle(self, now: float) -> Collection[str | None]:
        """Bring the indexes up to date. Returns the sites whose lessons about paths have changed."""
        if now < self._expired_until:  # The clock was set back.
            self._expiries = sorted((each.expires, key) for key, each in self.by_id.items() if each.expires is not None)
            self._changed |= dict.fromkeys(self.by_id[key].subject for _, key in self._expiries)
            self._expired_until = -math.inf
        while self.due <= now:
            expires, lesson_id = heapq.heappop(self._expiries)
            self._expired_until = max(self._expired_until, expires)
            if lesson := self.by_id.get(lesson_id):
                self._changed[lesson.subject] = None
        if not self._changed:
            return ()
        changed = self._changed
        self._changed = {}
        self.revision += 1
        for subject in changed:
            site, topic, pattern = subject
            self.indexes[site].put(topic, pattern, self.holding(subject, now))
        return [site for site, index in self.indexes.items() if index.settle()]
