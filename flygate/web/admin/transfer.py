"""Lessons as JSON Lines, for backups and for moving them between gates."""

import dataclasses
import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, BinaryIO, Self

import orjson
from pydantic import ConfigDict, Field, model_validator

from flygate.errors import ConflictError, InputError
from flygate.gate.gate import Gate
from flygate.gate.lessons import Kind, Lesson
from flygate.gate.paths import MAX_PATTERN, normalise
from flygate.gate.teacher import MAX_LESSONS, Outcome
from flygate.web.admin.inputs import AgentText, Time, Wish, validating

MAX_LINE = 128 << 10
MAX_FILE = 256 << 20
LAST_LESSON_TIME = 1 << 33  # The year 2242. Later, a float could not tell the next lesson's time from this one's.

_ROBOT_NAME = re.compile(r"[\w.-]+(?: [\w.-]+)*")


class Line(Wish):
    """A lesson as it was exported, or as `POST punish` takes it, with its `kind`."""

    model_config = ConfigDict(populate_by_name=True)

    kind: Kind
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")] | None = None
    user_agent: AgentText | None = Field(None, validation_alias="robot")
    author: Annotated[str, Field(max_length=256)] = "import"
    time: Annotated[Time, Field(le=LAST_LESSON_TIME)] | None = None
    normalised: bool = False

    @model_validator(mode="after")
    def _has_no_relative_expiry(self) -> Self:
        if self.expires_in is not None:
            raise ValueError("a file needs expires, not expires_in, so that it means the same on any day")
        return self

    def as_exported(self) -> Lesson | None:
        """The lesson, if the line is a whole one in its stored spelling. That was reviewed when it was given."""
        if self.id is None or self.time is None:
            return None
        path, robot = self.path, self.user_agent
        if path:
            fits = path[0] == "/" and len(path) <= MAX_PATTERN
            is_stored = robot is None and fits and (self.normalised or normalise(path) == path)
        else:
            is_stored = bool(robot and robot == robot.lower() and _ROBOT_NAME.fullmatch(robot))
        lesson = Lesson(self.id, self.kind, path or None, robot, self.note or "", self.author, self.time, self.expires)
        return lesson if is_stored else None


def export_lines(lessons: Iterable[Lesson]) -> Iterator[bytes]:
    for lesson in lessons:
        line = lesson._asdict()
        if lesson.path and normalise(lesson.path) != lesson.path:  # Such as one with a decoded question mark.
            line["normalised"] = True
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def read_lines(file: BinaryIO) -> dict[int, Line]:
    """By line number."""
    lines: dict[int, Line] = {}
    first_seen: dict[str, int] = {}
    size = 0
    for number, raw in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
        size += len(raw)
        if len(raw) > MAX_LINE:
            raise InputError(f"line {number}: it is longer than {MAX_LINE:,} bytes")
        if size > MAX_FILE or number > MAX_LESSONS:
            raise InputError(f"line {number}: a file holds at most {MAX_LESSONS:,} lines in {MAX_FILE:,} bytes")
        if text := raw.removeprefix(b"\xef\xbb\xbf").strip():
            with validating(f"line {number}: "):
                line = lines[number] = Line.model_validate_json(text)
            if line.id and lines[first := first_seen.setdefault(line.id, number)] != line:
                raise InputError(f"line {number}: line {first} has the same id, {line.id}, for another lesson")
    return lines


def import_lines(gate: Gate, lines: dict[int, Line], force: bool = False) -> int:
    """Store all of them or none, and return how many were new."""
    exported = {number: line.as_exported() for number, line in lines.items()}
    written = {number: lines[number] for number, lesson in exported.items() if lesson is None}
    return gate.teacher.restore([*filter(None, exported.values()), *_reviewed(gate, written, force)])


def _reviewed(gate: Gate, lines: dict[int, Line], force: bool) -> Iterator[Lesson]:
    """Lines that someone wrote or edited get the normalising and the checks of any new lesson."""
    drafts: dict[int, Outcome] = {}
    for kind in sorted({line.kind for line in lines.values()}):
        numbers = [number for number, line in lines.items() if line.kind == kind]
        requests = [dataclasses.replace(lines[number].as_request(), expires=None) for number in numbers]
        drafts |= dict(zip(numbers, gate.teacher.teach(kind, requests, dry_run=True), strict=True))
    start = max((draft.lesson.time for draft in drafts.values()), default=0)
    for position, (number, line) in enumerate(lines.items()):
        draft = drafts[number].lesson._replace(author=line.author, expires=line.expires)
        # The id comes from the content, so that a second import finds the first one's lesson.
        key = line.id or hashlib.blake2b(orjson.dumps([*draft._replace(id="", time=0)]), digest_size=6).hexdigest()
        held = gate.mind.lessons.get(key)
        time = line.time if line.time is not None else held.time if held else start + 1e-5 * position
        lesson = draft._replace(id=key, time=time)
        if (conflicts := drafts[number].conflicts) and not (force or line.force or lesson == held):
            raise ConflictError(f"line {number}: {'; '.join(conflicts)}. Use force to give the lesson anyway")
        yield lesson
