"""Where a new lesson and those in force say opposite things, in sentences for the operator."""

import functools
import ipaddress
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from flygate.gate import tuning
from flygate.gate.addresses.groups import robot_group
from flygate.gate.lessons.book import LessonBook
from flygate.gate.lessons.index import LessonIndex
from flygate.gate.lessons.lesson import Lesson, in_order
from flygate.gate.request.agents import words_of
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.verdict import shown_path
from flygate.masking import mask_path


class Clashes:
    """The book must not change while this is in use. `denials` are recent decisions."""

    def __init__(self, book: LessonBook, denials: Iterable[Mapping[str, Any]], now: float) -> None:
        self._book = book
        self._now = now
        self._for_their_network = [denial for denial in denials if denial["reason"] == Reason.PUNISHED_CLIENT]
        self._punished_robots = functools.cache(self._find_punished_robots)

    def of(self, lesson: Lesson) -> Iterator[str]:
        yield from self._on_single_sites(lesson)
        yield from self._after_it_ends(lesson)
        if lesson.kind == "punish":
            return
        if lesson.client:
            if narrower := self._punished_within(lesson):
                yield f"It does not reach all of its addresses, since the narrower {_named(narrower)}."
        elif networks := self._networks_that_denied(lesson):
            yield (
                f"Some recent visitors are still denied, since {_named(networks)}. "
                "To let them in, undo that, or reward their own address."
            )
        if lesson.path and (robots := self._punished_robots(lesson.site)):
            yield f"It lets punished robots in at {lesson.path} too, though {_named(robots)}."

    def _on_single_sites(self, lesson: Lesson) -> Iterator[str]:
        """A site's own lesson wins over one for all sites."""
        if lesson.site is not None:
            return
        for site in self._book.indexes.keys() - {None}:
            own = self._book.holding(lesson._replace(site=site).subject, self._now)
            if own and own.kind != lesson.kind:
                yield f"Lesson {own.id} still {own.action}."

    def _after_it_ends(self, lesson: Lesson) -> Iterator[str]:
        if lesson.expires is None:
            return
        earlier = self._book.holding(lesson.subject, lesson.expires)
        if earlier and earlier.id != lesson.id:
            yield f"When it ends, lesson {earlier.id} holds again, which {earlier.action}."

    def _networks_that_denied(self, reward: Lesson) -> list[Lesson]:
        """A punished network wins over a rewarded path or robot."""
        ids = {denial["lesson"] for denial in self._for_their_network if _is_about(reward, denial)}
        lessons = filter(None, map(self._book.by_id.get, ids))
        return [lesson for lesson in lessons if self._book.holding(lesson.subject, self._now) == lesson]

    def _punished_within(self, reward: Lesson) -> list[Lesson]:
        network = ipaddress.ip_network(reward.pattern)
        if network.num_addresses == 1:
            return []
        lessons = (lesson for index in self._indexes(reward.site) for lesson in index.clients.values())
        return [lesson for lesson in lessons if lesson.kind == "punish" and _is_inside(lesson.pattern, network)]

    def _find_punished_robots(self, site: str | None) -> list[Lesson]:
        """A rewarded path wins over them."""
        lessons = [each for index in self._indexes(site) for each in (*index.groups.values(), *index.robots.values())]
        return [lesson for lesson in lessons if lesson.kind == "punish"]

    def _indexes(self, site: str | None) -> list[LessonIndex]:
        """Of the lessons that meet one for this site, or for all."""
        return [index for name, index in self._book.indexes.items() if site is None or name in (None, site)]


def _is_about(reward: Lesson, denial: Mapping[str, Any]) -> bool:
    if reward.site not in (None, denial["site"]):
        return False
    if reward.path:
        return denial["pattern"] in _as_stored(reward.path)
    if reward.robot:
        return words_of(denial["user_agent"]).issuperset(reward.robot.split())
    return robot_group(reward.pattern).matches(denial["user_agent"])


@functools.lru_cache(maxsize=1)
def _as_stored(pattern: str) -> tuple[str, ...]:
    """The ways in which a denial may show it."""
    return shown_path(pattern), mask_path(pattern, lone=True)


def _is_inside(narrower: str, network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> bool:
    inner = ipaddress.ip_network(narrower)
    return inner.network_address in network and inner.prefixlen > network.prefixlen


def _named(lessons: list[Lesson]) -> str:
    latest = in_order(lessons)[::-1]
    named = ", ".join(lesson.statement for lesson in latest[: tuning.LESSONS_NAMED])
    unnamed = len(latest) - tuning.LESSONS_NAMED
    return f"{named}, and there are {unnamed:,} more" if unnamed > 0 else named
