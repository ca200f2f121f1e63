"""Lessons as JSON Lines, for backups and for moving them between gates."""

from collections.abc import Iterable, Iterator
from typing import Annotated, BinaryIO, Self

import msgspec
from pydantic import ConfigDict, Field, model_validator

from flygate.errors import InputError
from flygate.gate import MAX_LESSONS, Gate, Kind, Lesson, LessonLine, export_lesson
from flygate.web.admin.inputs import AgentText, LessonFields, Time, validating

MAX_LINE = 128 << 10
MAX_FILE = 256 << 20
LAST_LESSON_TIME = 1 << 33  # The year 2242. Later, a float could not tell the next lesson's time from this one's.


class Line(LessonFields):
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

    def as_lesson_line(self) -> LessonLine:
        request = self.as_request()
        return LessonLine(self.kind, request, self.id, self.author, self.time, self.normalised)


def export_lines(lessons: Iterable[Lesson]) -> Iterator[bytes]:
    return (msgspec.json.encode(export_lesson(lesson)) + b"\n" for lesson in lessons)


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
                line = Line.model_validate_json(text)
            lines[number] = line
            first = first_seen.setdefault(line.id, number) if line.id else number
            if lines[first] != line:
                raise InputError(f"line {number}: line {first} has the same id, {line.id}, for another lesson")
    return lines


def import_lines(gate: Gate, lines: dict[int, Line], force: bool = False) -> int:
    """Store all of them or none, and return how many were new."""
    return gate.import_lessons({number: line.as_lesson_line() for number, line in lines.items()}, force)
