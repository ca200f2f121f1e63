"""A lesson: as it is asked for, as it is held, and what came of giving it."""

import operator
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

MAX_LESSONS = 250_000
MAX_NOTE = 1000

Kind = Literal["punish", "reward"]
Topic = Literal["path", "robot", "client", "group"]
Subject = tuple[str | None, Topic, str]  # A site, or None for all, and what on it.


class Lesson(NamedTuple):
    """It is about one of: a path's pattern, a robot's name, a network, or a group of robots."""

    id: str
    kind: Kind
    path: str | None
    robot: str | None
    note: str
    author: str
    time: float
    expires: float | None
    client: str | None = None
    group: str | None = None
    site: str | None = None  # None for all sites, and empty for the default one.

    @property
    def pattern(self) -> str:
        return self.path or self.robot or self.client or self.group or ""

    @property
    def topic(self) -> Topic:
        if self.path:
            return "path"
        if self.client:
            return "client"
        return "group" if self.group else "robot"

    @property
    def subject(self) -> Subject:
        """Of two lessons with the same subject, the later one counts."""
        return self.site, self.topic, self.pattern

    @property
    def description(self) -> str:
        """Such as `the robot gptbot on blog.example`."""
        what = self.path or self.client or f"the {self.topic} {self.pattern}"
        return what if self.site is None else f"{what} on {self.site or 'the default site'}"

    @property
    def action(self) -> str:
        """Such as `punishes /old.cfm`."""
        return f"{'punishes' if self.kind == 'punish' else 'rewards'} {self.description}"

    @property
    def statement(self) -> str:
        return f"lesson {self.id} {self.action}"

    def is_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now

    def as_stored(self) -> dict[str, Any]:
        """Without the optional fields that it does not use, so that release 0.1.0 can read it too."""
        fields = self._asdict().items()
        return {name: value for name, value in fields if value is not None or name not in OPTIONAL_FIELDS}


OPTIONAL_FIELDS = ("client", "group", "site")
by_time = operator.attrgetter("time", "id")


def in_order(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=by_time)


@dataclass(frozen=True)
class LessonRequest:
    """A lesson as it is asked for. With a path, the User-Agent is not learned: scanners borrow them."""

    path: str | None = None
    user_agent: str | None = None
    note: str = ""
    expires: float | None = None  # Seconds since 1970.
    force: bool = False
    _: KW_ONLY
    client: str | None = None  # An address or a network.
    group: str | None = None
    site: str | None = None

    def __post_init__(self) -> None:
        if self.client is not None:  # It may be an object of `ipaddress`, as in `allow`.
            object.__setattr__(self, "client", str(self.client))


@dataclass
class Outcome:
    lesson: Lesson
    conflicts: list[str] = field(default_factory=list)  # Why it needs `force`.
    known_pages: list[str] = field(default_factory=list)  # Those that it denies.
    recent_requests: list[dict[str, Any]] = field(default_factory=list)  # Those it would change. Dry runs only.
    repeated: bool = False  # The gate already held it, and `lesson` has that one's id.
    overrides: list[str] = field(default_factory=list)  # The ids of earlier lessons that no longer count.
    warnings: list[str] = field(default_factory=list)  # Sentences to show: on its reach, and on the memory.
    durable: bool = True  # Whether it would survive a crash of the memory's server.
    new_memory: bool = False  # The memory was made within the last day, so it may not be the one that was meant.

    @property
    def id(self) -> str:
        return self.lesson.id

    @property
    def pattern(self) -> str:
        return self.lesson.pattern


@dataclass
class Undone:
    lesson: Lesson
    now_holds: Lesson | None  # Another lesson that decides the same thing.
    sentence: str  # What holds from now on.
