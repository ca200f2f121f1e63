"""From what an operator asks for to a lesson, with all that speaks against it."""

import ipaddress
import math
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from flygate.errors import InputError
from flygate.gate import tuning
from flygate.gate.addresses.evidence import CLOUDFLARE, PRIVATE
from flygate.gate.addresses.groups import group_name, robot_group
from flygate.gate.addresses.networks import Networks, canonical, canonical_network
from flygate.gate.lessons import misplaced
from flygate.gate.lessons.book import LessonBook
from flygate.gate.lessons.index import MASK, prefix_length
from flygate.gate.lessons.lesson import MAX_NOTE, Kind, Lesson, LessonRequest, Outcome, Subject
from flygate.gate.request.agents import MAX_USER_AGENT, may_be_browser, robot_name, split_robots, words_of
from flygate.gate.request.hosts import URL_HOST, HostTable
from flygate.gate.request.paths import ID, MAX_PATH, normalise
from flygate.gate.request.secrets import is_of_leaking_kind, names_secret
from flygate.gate.request.spelling import decode, resolve
from flygate.text import printable

MAX_NAME = 256  # Characters of a network or a group.

_MASKS_THAT_MATCH = ("[token]", "[email]", "[ip]", "[value]")
_LIMITS = {"path": MAX_PATH, "user_agent": MAX_USER_AGENT, "note": MAX_NOTE, "client": MAX_NAME, "group": MAX_NAME}
_HEADERS_NAME = re.compile(r"(?i)^\s*user-agent:")  # As copied from robots.txt, or from a request.
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Reviewer:
    book: LessonBook
    hosts: HostTable
    is_known: Callable[[str | None, str], bool]  # Whether a site, or any, serves a pattern.
    allowed: Networks
    proxies: Networks

    def review(self, kind: Kind, requests: Sequence[LessonRequest], author: str) -> list[Outcome]:
        if kind not in ("punish", "reward"):
            raise InputError(f"a lesson's kind is punish or reward, not {kind!r}")
        now = time.time()
        start = self.next_time()
        outcomes = []
        drafts: dict[Subject, Lesson] = {}
        for position, request in enumerate(requests):
            outcome = self.draft(kind, request, author, start + tuning.LESSON_STEP * position)
            lesson = outcome.lesson
            held = drafts.get(lesson.subject) or self.book.holding(lesson.subject, now)
            if held and _repeats(lesson, held):
                outcome.lesson = held._replace(note=lesson.note or held.note, expires=lesson.expires)
                outcome.repeated = True
                outcome.conflicts = []
            elif held:
                outcome.overrides.append(held.id)
            drafts[lesson.subject] = outcome.lesson
            outcomes.append(outcome)
        return outcomes

    def next_time(self) -> float:
        """Lessons are ordered by time, so a clock that was set back must not date a new one before the last."""
        return max(time.time(), self.book.latest + tuning.LESSON_STEP)

    def draft(self, kind: Kind, request: LessonRequest, author: str, at: float) -> Outcome:
        _check(request)
        site = None if request.site is None else self.hosts.named(request.site.strip())
        blank = Lesson(secrets.token_hex(6), kind, None, None, request.note, author, at, request.expires, site=site)
        if path := (request.path or "").strip():
            return self._about_path(blank, path)
        if client := (request.client or "").strip():
            return self._about_client(blank._replace(client=_network(client)))
        if group := (request.group or "").strip():
            return _about_group(blank, group)
        return _about_robot(blank, request.user_agent or "")

    def _about_path(self, blank: Lesson, given: str) -> Outcome:
        if url := URL_HOST.match(given):
            if blank.site is None:
                blank = blank._replace(site=self.hosts.site_of(url[1]) or None)
        elif given[0] != "/":
            misplaced.check_path(given)
        path = normalise(given)
        outcome = Outcome(blank._replace(path=path))
        if mask := MASK.search(given):
            is_matched = mask[0] in _MASKS_THAT_MATCH
            effect = "every path that is shown so" if is_matched else "no real path. Give the path as it was sent"
            outcome.conflicts.append(f"{mask[0]} hides a private value, so this matches {effect}")
        if blank.kind == "reward":
            if names_secret(path) or is_of_leaking_kind(path):
                outcome.conflicts.append(f"{path} names a secret, which anyone could then fetch")
            return outcome
        if path == "/" or self.is_known(blank.site, path):
            outcome.known_pages.append(path)
            outcome.conflicts.append(f"it would deny {path}, a page that the site serves")
        outcome.conflicts += _surprises(given, path)
        return outcome

    def _about_client(self, lesson: Lesson) -> Outcome:
        outcome = Outcome(lesson)
        network = lesson.pattern
        first = network.partition("/")[0]
        is_ipv6 = ":" in network
        if prefix_length(network) < (tuning.WIDEST_IPV6 if is_ipv6 else tuning.WIDEST_IPV4):
            outcome.conflicts.append(f"{network} holds {ipaddress.ip_network(network).num_addresses:,} addresses")
        if first in self.proxies:
            outcome.conflicts.append(f"{first} is a trusted proxy, not a visitor")
        elif first in CLOUDFLARE:
            outcome.conflicts.append(f"{first} is one of Cloudflare's proxies, which stand for many visitors")
        elif lesson.kind == "punish" and first in PRIVATE:
            outcome.conflicts.append(f"{first} is a private address, which may be a proxy in front of every reader")
        if lesson.kind == "punish" and first in self.allowed:
            outcome.warnings.append(f"{first} is in `allow`, so it still passes.")
        if is_ipv6 and network == first:
            wider = canonical_network(f"{first}/64")
            outcome.warnings.append(f"One machine can use any address in {wider}. This lesson is about one of them.")
        return outcome


def _surprises(given: str, path: str) -> Iterator[str]:
    """How a punished path denies more, or less, than its text suggests."""
    given, _, query = given.partition("?")
    if "*" in given:
        yield f"* is no wildcard, so it would deny only {path} and its lookalikes"
    if query:
        yield f"queries are not judged, so it would deny {path} with any query or none"
    if path != resolve(decode(given)).lower():
        yield f"it would deny {path}, where {ID} or … stands for anything of that kind"


def _about_group(blank: Lesson, group: str) -> Outcome:
    outcome = Outcome(blank._replace(group=group_name(group)))
    if blank.kind == "punish" and (caution := robot_group(group).caution):
        outcome.conflicts.append(caution)
    return outcome


def _about_robot(blank: Lesson, agent: str) -> Outcome:
    agent = _HEADERS_NAME.sub("", agent)
    misplaced.check_robot(agent.strip())
    robots = _robots_in(agent)
    if len(robots) > 1:
        raise InputError(f"this names several robots ({printable(' and '.join(robots))}). Give each its own lesson")
    outcome = Outcome(blank._replace(robot=" ".join(sorted(robot_name(agent) or words_of(agent)))))
    if may_be_browser(agent):
        conflict = f"this User-Agent names no robot, so it would {blank.kind} common browsers ({outcome.pattern})"
        outcome.conflicts.append(conflict)
    elif outcome.pattern == "-" and agent.strip() != "-":
        outcome.conflicts.append(f"this names no robot, so it would {blank.kind} every client without a User-Agent")
    return outcome


def _robots_in(agent: str) -> Sequence[str]:
    robots = split_robots(agent)
    words = agent.split()
    may_be_a_list = len(robots) == 1 and len(words) > 1 and "/" not in agent
    return words if may_be_a_list and all(map(misplaced.is_robot, words)) else robots


def _repeats(lesson: Lesson, held: Lesson) -> bool:
    """Also if it is to last as long as the held one was, from a later moment. Then it renews that one."""
    if lesson.kind != held.kind:
        return False
    if lesson.expires is None or held.expires is None:
        return lesson.expires == held.expires
    renewed = held.expires + (lesson.time - held.time)
    return held.expires - tuning.SAME_DURATION <= lesson.expires <= renewed + tuning.SAME_DURATION


def _network(client: str) -> str:
    try:
        return canonical_network(canonical(client) or client)
    except InputError:
        example = "such as 203.0.113.9, 203.0.113.0/24 or 2001:db8::/48"
        raise InputError(f"client must be an address or a network, {example}, not {printable(client)!r}") from None


def _check(request: LessonRequest) -> None:
    about = [request.path or request.user_agent, request.client, request.group]
    subjects = sum(map(_is_given, about))
    if not subjects and not _is_given(request.user_agent):
        raise InputError("a lesson needs a path or a user_agent, or else a client or a group")
    if subjects > 1:
        raise InputError("a lesson is about one thing: a path, a user_agent, a client or a group")
    for name, limit in _LIMITS.items():
        if len(getattr(request, name) or "") > limit:
            raise InputError(f"{name} is longer than {limit:,} characters")
    if _SURROGATE.search(request.note):
        raise InputError("note is not valid Unicode")
    if request.expires is not None and not time.time() < request.expires < math.inf:
        raise InputError("expires must be a time in the future")


def _is_given(text: str | None) -> bool:
    return bool(text and text.strip())
