"""The operator's lessons, arranged for judging."""

import math
import operator
from collections.abc import Iterable
from typing import Literal, NamedTuple

from flygate.brain.bank import Bank
from flygate.brain.fly import shipped_fly
from flygate.gate.experience import Experience
from flygate.gate.parts import ORDINARY_ENDINGS, features
from flygate.gate.reflexes import COMMON_DIRECTORIES
from flygate.gate.robots import MAX_USER_AGENT, words_of

LESSON_MBONS = ("MBON11", "MBON02", "MBON07", "MBON09", "MBON12", "MBON14", "MBON18")
FEATURE_ONSET = 4
MAX_WHIFFS = 600  # Older lessons still hold exactly, but no longer reach their lookalikes.
MAX_CACHED_AGENTS = 2048

Kind = Literal["punish", "reward"]


class Lesson(NamedTuple):
    """It is about a path's pattern, or else about a robot's name."""

    id: str
    kind: Kind
    path: str | None
    robot: str | None
    note: str
    author: str
    time: float
    expires: float | None

    @property
    def pattern(self) -> str:
        return self.path or self.robot or ""


def in_order(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=operator.attrgetter("time", "id"))


class Lessons:
    """A view of the lessons in force at one time. Of two about the same thing, the later one counts."""

    def __init__(self, lessons: Iterable[Lesson], experience: Experience, now: float) -> None:
        self.by_path: dict[str, Lesson] = {}
        self.by_robot: dict[str, Lesson] = {}
        self.next_expiry = math.inf
        for lesson in in_order(lessons):
            if lesson.expires is not None:
                if lesson.expires <= now:
                    continue
                self.next_expiry = min(self.next_expiry, lesson.expires)
            index, pattern = self.by_path if lesson.path else self.by_robot, lesson.pattern
            index.pop(pattern, None)
            index[pattern] = lesson
        self._robots_by_word: dict[str, list[tuple[frozenset[str], Lesson]]] = {}
        for name, lesson in self.by_robot.items():
            words = frozenset(name.split())
            self._robots_by_word.setdefault(max(words, key=len), []).append((words, lesson))
        self._agents: dict[str, Lesson | None] = {}
        self._experience = experience
        self.bank = Bank(shipped_fly(), LESSON_MBONS, FEATURE_ONSET, {})
        self.adapt()

    def about_agent(self, user_agent: str) -> Lesson | None:
        user_agent = user_agent[:MAX_USER_AGENT]
        if user_agent not in self._agents:
            if len(self._agents) >= MAX_CACHED_AGENTS:
                self._agents = {}
            words = words_of(user_agent)
            named = [lesson for word in words for name, lesson in self._robots_by_word.get(word, ()) if name <= words]
            self._agents[user_agent] = max(named, key=lambda lesson: lesson.time, default=None)
        return self._agents.get(user_agent)

    def adapt(self) -> None:
        """Teach the newest lessons' whiffs, leaving out what the site's own pages smell of."""
        sources: dict[str, Lesson] = {}
        for pattern, lesson in reversed(self.by_path.items()):
            if len(sources) >= MAX_WHIFFS:
                break
            for whiff in self.salient(pattern):
                sources.setdefault(whiff, lesson)
        targets = {whiff: 1.0 if lesson.kind == "punish" else -1.0 for whiff, lesson in sources.items()}
        if list(targets.items()) != list(self.bank.targets.items()):
            self.bank = Bank(shipped_fly(), LESSON_MBONS, FEATURE_ONSET, targets)
        self._sources = sources

    def salient(self, pattern: str) -> dict[str, float]:
        return {whiff: weight for whiff, weight in features(pattern).items() if not self._is_background(whiff)}

    def resemblance(self, pattern: str) -> tuple[float, Lesson | None]:
        """From 1, which smells wholly punished, to -1, wholly rewarded; and the lesson that shares most with it."""
        weights = self.salient(pattern)
        responses = self.bank.respond(list(weights))
        total = sum(weight * max(-1, min(r, 1)) for weight, r in zip(weights.values(), responses, strict=True))
        shared = max(weights.keys() & self._sources.keys(), key=lambda whiff: (weights[whiff], whiff), default="")
        return total / (sum(weights.values()) or 1), self._sources.get(shared)

    def _is_background(self, whiff: str) -> bool:
        site = self._experience
        if whiff[0] == "/":
            return whiff[1:-1] in COMMON_DIRECTORIES or whiff[1:-1] in site.site_directories
        return whiff[0] == "*" and (whiff[2:-1] in ORDINARY_ENDINGS or site.serves_type(whiff[2:-1]))
