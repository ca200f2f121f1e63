"""What an operator does to the gate: give lessons, take them back, and make it forget."""

import copy
import math
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from flygate.errors import ConflictError, InputError
from flygate.gate.clients import Record
from flygate.gate.keeper import Keeper
from flygate.gate.lessons import Kind, Lesson, Lessons, in_order
from flygate.gate.mind import REMOVALS_LAST, SELF_TAUGHT
from flygate.gate.paths import ID, MAX_PATH, decode, normalise, resolve
from flygate.gate.reflexes import names_secret
from flygate.gate.robots import MAX_USER_AGENT, may_be_browser, robot_name, words_of
from flygate.gate.route import Route
from flygate.memory.ledger import Entry

MAX_LESSONS = 250_000
MAX_NOTE = 1000
MAX_SHOWN = 50


@dataclass(frozen=True)
class Request:
    """A lesson as it is asked for. With a path, the User-Agent is not learned: scanners borrow them."""

    path: str | None = None
    user_agent: str | None = None
    note: str = ""
    expires: float | None = None  # Seconds since the epoch.
    force: bool = False


@dataclass
class Outcome:
    lesson: Lesson
    conflicts: list[str]  # Why it needs `force`.
    known_pages: list[str] = field(default_factory=list)  # Those that it denies.
    recent_requests: list[dict[str, Any]] = field(default_factory=list)  # Those it would change. Dry runs only.

    @property
    def id(self) -> str:
        return self.lesson.id

    @property
    def pattern(self) -> str:
        return self.lesson.pattern


class Teacher:
    """Each change is durable when its method returns. Otherwise the method raises StorageError."""

    def __init__(self, keeper: Keeper, route: Callable[[str], Route]) -> None:
        self._keeper, self._mind, self._route = keeper, keeper.mind, route

    def teach(
        self, kind: Kind, requests: Sequence[Request], author: str = "api", dry_run: bool = False
    ) -> list[Outcome]:
        """Give all of these lessons, or none."""
        with self._keeper.lock:
            self._keeper.sync()
            # Lessons are ordered by time, so a clock that was set back must not date this one before the last.
            now = max(time.time(), max((lesson.time for lesson in self._mind.lessons.values()), default=0) + 1e-5)
            outcomes = [self._review(kind, request, author, now + 1e-5 * at) for at, request in enumerate(requests)]
            if dry_run:
                self._preview(outcomes)
                return outcomes
            unforced = [
                c for o, request in zip(outcomes, requests, strict=True) if not request.force for c in o.conflicts
            ]
            if unforced:
                raise ConflictError(f"{'; '.join(unforced[:MAX_SHOWN])}. Use force to give the lesson anyway")
            self.restore([outcome.lesson for outcome in outcomes])
        return outcomes

    def restore(self, lessons: Iterable[Lesson]) -> int:
        """Store lessons as they are, and return how many were new."""
        with self._keeper.lock:
            new = {lesson.id: lesson for lesson in lessons if self._mind.lessons.get(lesson.id) != lesson}
            if len(self._mind.lessons) + sum(key not in self._mind.lessons for key in new) > MAX_LESSONS:
                raise InputError(f"the memory holds at most {MAX_LESSONS:,} lessons: undo some first")
            self._keeper.sync([Entry("lesson", key, lesson._asdict()) for key, lesson in new.items()])
        return len(new)

    def lessons(self) -> list[Lesson]:
        """Oldest first, with those that have expired."""
        with self._keeper.lock:
            return in_order(self._mind.lessons.values())

    def undo(self, lesson_id: str) -> bool:
        with self._keeper.lock:
            self._keeper.sync()
            if found := lesson_id in self._mind.lessons:
                self._keeper.sync([Entry("lesson", lesson_id, None, time.time() + REMOVALS_LAST)])
        return found

    def forget_client(self, client: str) -> bool:
        """`client` is an address, or the `client` of a decision. Returns whether it had a record."""
        if not client.strip():
            raise InputError("the client to forget is empty")
        with self._keeper.lock:
            self._keeper.sync()
            keys = {client[:16].ljust(16, "-"), self._mind.clients.address_key(client)}
            records, now = [record for key in keys if (record := self._mind.clients.get(key))], time.time()
            # The clock that dated the record may have been ahead of ours.
            self._keeper.sync([Entry("forgotten", r.key, max(now, r.scored_at), now + REMOVALS_LAST) for r in records])
        return bool(records)

    def forget_experience(self) -> None:
        """Drop all that was self-taught. The operator's lessons stay."""
        self._keeper.sync([Entry("forgotten", "", time.time(), time.time() + REMOVALS_LAST)], clear=SELF_TAUGHT)

    def _review(self, kind: Kind, request: Request, author: str, now: float) -> Outcome:
        _check(request)
        path = normalise(request.path.strip()) if request.path and request.path.strip() else None
        agent = request.user_agent or ""
        robot = None if path else " ".join(sorted(robot_name(agent) or words_of(agent)))
        lesson = Lesson(secrets.token_hex(6), kind, path, robot, request.note, author, now, request.expires)
        outcome = Outcome(lesson, [])
        if not path or not request.path:
            if may_be_browser(agent):
                outcome.conflicts.append(
                    f"this User-Agent names no robot, so it would {kind} common browsers ({robot})"
                )
        elif kind == "reward":
            if names_secret(path):
                outcome.conflicts.append(f"{path} names a secret, which anyone could then fetch")
        else:
            if path == "/" or self._mind.decider.is_known(path):
                outcome.known_pages.append(path)
                outcome.conflicts.append(f"it would deny {path}, a page that the site serves")
            given, _, query = request.path.strip().partition("?")
            if "*" in given:
                outcome.conflicts.append(f"* is no wildcard, so it would deny only {path} and its lookalikes")
            if query:
                outcome.conflicts.append(f"queries are not judged, so it would deny {path} with any query or none")
            if path != resolve(decode(given)).lower():
                outcome.conflicts.append(f"it would deny {path}, where {ID} or … stands for anything of that kind")
        return outcome

    def _preview(self, outcomes: list[Outcome]) -> None:
        """Judge recent requests again, as a new client's, with and without the lessons."""
        mind, now = self._mind, time.time()
        mind.learn(now)
        before, after = mind.decider, copy.copy(mind.decider)
        lessons = [*mind.lessons.values(), *(outcome.lesson for outcome in outcomes)]
        after.lessons = Lessons(lessons, mind.experience, now, before.lessons.likeness.bank)
        by_id = {outcome.id: outcome for outcome in outcomes}
        recent = [entry.value for kind in ("pass", "denial") for entry in self._keeper.reports(kind, 2000)]
        for decision in {(d["pattern"], d["user_agent"]): d for d in reversed(recent)}.values():
            asked = self._route(decision["pattern"].replace("?", "%3F")), decision["user_agent"], Record(""), now
            finding = after.decide(*asked)
            outcome = next((by_id[blank] for blank in finding.blanks if blank in by_id), None)
            was_denied = decision["verdict"] == "deny" or before.decide(*asked).denied
            if outcome and finding.denied != was_denied and len(outcome.recent_requests) < MAX_SHOWN:
                outcome.recent_requests.append({**decision, "would": "deny" if finding.denied else "allow"})
                if decision["reason"] == "known-page" and decision["pattern"] not in outcome.known_pages:
                    outcome.known_pages.append(decision["pattern"])


def _check(request: Request) -> None:
    if not (request.path or "").strip() and not (request.user_agent or "").strip():
        raise InputError("a lesson needs a path or a user_agent")
    for name, limit in ("path", MAX_PATH), ("user_agent", MAX_USER_AGENT), ("note", MAX_NOTE):
        if len(getattr(request, name) or "") > limit:
            raise InputError(f"{name} is longer than {limit:,} characters")
    if any("\ud800" <= char <= "\udfff" for char in request.note):
        raise InputError("note is not valid Unicode")
    if request.expires is not None and not time.time() < request.expires < math.inf:
        raise InputError("expires must be a time in the future")
