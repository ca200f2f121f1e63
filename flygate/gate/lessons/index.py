"""The lessons in force for one site, or for all, by what they are about."""

import functools
import math
import re
from collections.abc import Callable, Iterator

from flygate.gate import tuning
from flygate.gate.addresses.groups import robot_group
from flygate.gate.addresses.networks import NetworkMap, canonical_network
from flygate.gate.addresses.verification import short_names
from flygate.gate.lessons.lesson import Lesson, Topic, in_order
from flygate.gate.request.agents import MAX_CACHED_AGENTS, words_of
from flygate.gate.request.paths import normalise
from flygate.gate.scoring.verdict import shown_path

MASK = re.compile(r"\[(?:token|email|ip|value|name|user|cut)\]|(?<=/)…$")  # As decisions and exposures show them.


class LessonIndex:
    """Requests read it while one thread calls `put`, and then `settle`."""

    def __init__(self) -> None:
        self.paths: dict[str, Lesson] = {}  # Oldest first.
        self.clients: dict[str, Lesson] = {}
        self.robots: dict[str, Lesson] = {}
        self.groups: dict[str, Lesson] = {}
        self.masked_prefixes: tuple[str, ...] = ()  # Of each path with a mask, what comes before that.
        self.about_agent = _agent_finder({}, [])
        self._masked: dict[str, str] = {}
        self._changed: set[Topic] = set()
        self._latest = -math.inf
        self._is_sorted = True
        # A map is slow to build, so networks that were added since the large one was built have a small one.
        self._maps: tuple[NetworkMap[str], ...] = ()
        self._recent: set[str] = set()
        self._enclosing: dict[str, Lesson | None] = {}

    @property
    def has_rules(self) -> bool:
        """Whether it holds a lesson about anything but a path."""
        return bool(self.clients or self.robots or self.groups)

    def put(self, topic: Topic, pattern: str, lesson: Lesson | None) -> None:
        held = {"path": self.paths, "client": self.clients, "robot": self.robots, "group": self.groups}[topic]
        if held.get(pattern) is lesson:
            return
        self._changed.add(topic)
        if topic == "client":
            self._recent.add(pattern)
        if lesson is None:
            del held[pattern]
            self._masked.pop(pattern, None)
            return
        if topic == "path":
            if mask := MASK.search(pattern):
                self._masked[pattern] = pattern[: mask.start()]
            self._is_sorted &= lesson.time > self._latest and pattern not in held
            self._latest = max(self._latest, lesson.time)
        held[pattern] = lesson

    def settle(self) -> bool:
        """Returns whether a lesson about a path has changed."""
        changed = self._changed
        self._changed = set()
        if not self._is_sorted:
            self.paths = {lesson.pattern: lesson for lesson in in_order(self.paths.values())}
            self._is_sorted = True
        if "client" in changed:
            if len(self._recent) > tuning.MAX_RECENT_NETWORKS or not self._maps:
                self._maps = (NetworkMap((network, network) for network in self.clients),)
                self._recent = set()
            else:
                self._maps = self._maps[0], NetworkMap((network, network) for network in self._recent)
            self._enclosing = {}
        if "robot" in changed or "group" in changed:
            self.about_agent = _agent_finder(self.robots, [*self.groups.values()])
        if "path" in changed:
            self.masked_prefixes = tuple({*self._masked.values()})
        return "path" in changed

    def about_masked(self, pattern: str) -> Lesson | None:
        """The gate keeps the exposure `/db-20240101123456.sql` only as `/db-[token].sql`, and so does its lesson."""
        is_worth_masking = pattern.startswith(self.masked_prefixes)
        return self.paths.get(normalise(as_sent(shown_path(pattern)))) if is_worth_masking else None

    def about_client(self, address: str) -> Iterator[Lesson]:
        """The lesson about the narrowest network that holds this address is among these."""
        for networks in self._maps:
            network = networks.get(address)
            if network and (lesson := self.clients.get(network) or self._around(network)):
                yield lesson

    def _around(self, network: str) -> Lesson | None:
        """For a network that is still in a map, though its lesson is gone."""
        enclosing = self._enclosing
        if network not in enclosing:
            address = network.partition("/")[0]
            wider = (canonical_network(f"{address}/{length}") for length in reversed(range(prefix_length(network))))
            enclosing[network] = next(filter(None, map(self.clients.get, wider)), None)
        return enclosing[network]


def _agent_finder(robots: dict[str, Lesson], about_groups: list[Lesson]) -> Callable[[str], list[Lesson]]:
    by_word: dict[str, list[tuple[frozenset[str], Lesson]]] = {}
    for name, lesson in robots.items():
        words = frozenset(name.split())
        by_word.setdefault(max(words, key=len), []).append((words, lesson))
    groups = [(robot_group(lesson.pattern), lesson) for lesson in about_groups]  # No request waits for the list.

    @functools.lru_cache(MAX_CACHED_AGENTS)
    def about_agent(user_agent: str) -> list[Lesson]:
        words = words_of(user_agent) if by_word else frozenset()
        words |= short_names(words)
        found = [lesson for word in words for name, lesson in by_word.get(word, ()) if name <= words]
        return found + [lesson for group, lesson in groups if group.matches(user_agent)]

    return about_agent


def as_sent(pattern: str) -> str:
    """A path with this pattern. That is decoded, so a question mark in it starts no query, and a space is its own."""
    return pattern.replace("?", "%3F").replace(" ", "%20")


def prefix_length(network: str) -> int:
    return int(network.partition("/")[2] or (128 if ":" in network else 32))
