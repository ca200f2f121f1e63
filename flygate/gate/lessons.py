"""The operator's lessons, arranged for judging."""

import math
import operator
from collections.abc import Iterable
from typing import Literal, NamedTuple

from flygate.brain.bank import Bank
from flygate.gate.experience import Experience
from flygate.gate.likeness import Likeness, untaught_bank
from flygate.gate.parts import site_fly
from flygate.gate.robots import MAX_USER_AGENT, words_of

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

    def __init__(self, lessons: Iterable[Lesson], experience: Experience, now: float, bank: Bank | None = None) -> None:
        """The `bank` of an earlier view saves smelling the same whiffs again."""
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
        self.adapt(bank or untaught_bank(site_fly()))

    def about_agent(self, user_agent: str) -> Lesson | None:
        user_agent = user_agent[:MAX_USER_AGENT]
        if user_agent not in self._agents:
            if len(self._agents) >= MAX_CACHED_AGENTS:
                self._agents = {}
            words = words_of(user_agent)
            named = [lesson for word in words for name, lesson in self._robots_by_word.get(word, ()) if name <= words]
            self._agents[user_agent] = max(named, key=lambda lesson: lesson.time, default=None)
        return self._agents.get(user_agent)

    def adapt(self, bank: Bank) -> None:
        """Teach the circuit again, against the site's pages as they are now."""
        taught = ((path, 1.0 if lesson.kind == "punish" else -1.0) for path, lesson in reversed(self.by_path.items()))
        self.likeness = Likeness(bank, self._experience, taught)

    def resemblance(self, pattern: str, with_type: bool = True) -> tuple[float, Lesson | None]:
        """The path's likeness to the lessons, and the nearest of them."""
        score, nearest = self.likeness.score(pattern, with_type)
        return score, self.by_path.get(nearest or "")
