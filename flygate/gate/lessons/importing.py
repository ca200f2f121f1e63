"""Lessons from a file: exported ones as they are, and written ones with the checks of any new lesson."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Mapping

import msgspec

from flygate.errors import ConflictError, InputError
from flygate.gate import tuning
from flygate.gate.addresses.groups import group_name
from flygate.gate.addresses.networks import canonical_network
from flygate.gate.lessons.lesson import OPTIONAL_FIELDS, Kind, Lesson, LessonRequest
from flygate.gate.lessons.review import Reviewer
from flygate.gate.request.hosts import is_site_name
from flygate.gate.request.paths import MAX_PATTERN, normalise

_ROBOT_NAME = re.compile(r"[\w.-]+(?: [\w.-]+)*")


@dataclasses.dataclass(frozen=True)
class LessonLine:
    """One line of a file. An exported one has an `id` and a `time`, and its robot as the request's `user_agent`."""

    kind: Kind
    request: LessonRequest
    id: str | None = None
    author: str = "import"
    time: float | None = None
    normalised: bool = False  # The path is a pattern, though normalising it again would change it.


def export_lesson(lesson: Lesson) -> dict[str, object]:
    if lesson.path and normalise(lesson.path) != lesson.path:  # Such as one with a decoded question mark.
        return lesson.as_stored() | {"normalised": True}
    return lesson.as_stored()


def lessons_of(lines: Mapping[int, LessonLine], reviewer: Reviewer, force: bool) -> Iterator[Lesson]:
    """`lines` are by their numbers, which errors name."""
    start = reviewer.next_time()
    for position, (number, line) in enumerate(lines.items()):
        try:
            yield _as_exported(line) or _reviewed(line, reviewer, start + tuning.LESSON_STEP * position, force)
        except (InputError, ConflictError) as error:
            raise type(error)(f"line {number}: {error}") from None


def _as_exported(line: LessonLine) -> Lesson | None:
    """The lesson, if the line is a whole one in its stored spelling. That was reviewed when it was given."""
    asked = line.request
    if line.id is None or line.time is None or not is_site_name(asked.site or ""):
        return None
    lesson = Lesson(
        id=line.id,
        kind=line.kind,
        path=asked.path or None,
        robot=asked.user_agent,
        note=asked.note,
        author=line.author,
        time=line.time,
        expires=asked.expires,
        client=asked.client,
        group=asked.group,
        site=asked.site,
    )
    subjects = sum(each is not None for each in (lesson.path, lesson.robot, lesson.client, lesson.group))
    return lesson if subjects == 1 and _is_spelled_as_stored(lesson, line.normalised) else None


def _is_spelled_as_stored(lesson: Lesson, is_normalised: bool) -> bool:
    if path := lesson.path:
        return path[0] == "/" and len(path) <= MAX_PATTERN and (is_normalised or normalise(path) == path)
    if robot := lesson.robot:
        return robot == robot.lower() and bool(_ROBOT_NAME.fullmatch(robot))
    if client := lesson.client:
        return canonical_network(client) == client
    return group_name(lesson.group or "") == lesson.group


def _reviewed(line: LessonLine, reviewer: Reviewer, at: float, force: bool) -> Lesson:
    outcome = reviewer.draft(line.kind, dataclasses.replace(line.request, expires=None), line.author, at)
    draft = outcome.lesson._replace(id="", time=0, expires=line.request.expires)
    lesson_id = line.id or _id_from_content(draft)
    held = reviewer.book.by_id.get(lesson_id)
    if line.time is not None:
        at = line.time
    elif held:
        at = held.time
    lesson = draft._replace(id=lesson_id, time=at)
    if outcome.conflicts and not (force or line.request.force or lesson == held):
        raise ConflictError(f"{'; '.join(outcome.conflicts)}. Use force to give the lesson anyway")
    return lesson


def _id_from_content(draft: Lesson) -> str:
    """So that a second import finds the first one's lesson, also if release 0.1.0 made the first."""
    is_plain = all(getattr(draft, name) is None for name in OPTIONAL_FIELDS)
    content = draft[: -len(OPTIONAL_FIELDS)] if is_plain else draft
    return hashlib.blake2b(msgspec.json.encode([*content]), digest_size=6).hexdigest()
