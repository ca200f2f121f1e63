"""Lessons as ledger entries, and back."""

from typing import Any

import msgspec

from flygate.errors import InputError
from flygate.gate import tuning
from flygate.gate.addresses.groups import group_name
from flygate.gate.addresses.networks import canonical_network
from flygate.gate.lessons.lesson import OPTIONAL_FIELDS, Lesson
from flygate.memory.ledger import UNSTORABLE, Entry, as_stored
from flygate.text import printable

# Release 0.1.0 passes over a kind that it does not know, but stops at a lesson with a field that it does not know.
PLAIN_LESSON = "lesson"
SCOPED_LESSON = "scoped-lesson"
LESSON_KINDS = (PLAIN_LESSON, SCOPED_LESSON)

# msgspec reads a named tuple only from an array, and a lesson is stored as an object.
_FIELDS: list[Any] = [
    (name, kind, None) if name in OPTIONAL_FIELDS else (name, kind) for name, kind in Lesson.__annotations__.items()
]
_StoredLesson = msgspec.defstruct("Lesson", _FIELDS, gc=False)


def lesson_entry(lesson: Lesson) -> Entry:
    stored = lesson.as_stored()
    kind = PLAIN_LESSON if stored.keys().isdisjoint(OPTIONAL_FIELDS) else SCOPED_LESSON
    return Entry(kind, lesson.id, stored)


def checked_entry(lesson: Lesson) -> Entry:
    """A damaged lesson stops every worker from reading the memory, so none may be written that cannot be read."""
    try:
        (entry,) = as_stored([lesson_entry(lesson)])
        read_lesson(entry.value)
    except UNSTORABLE as error:
        raise InputError(f"lesson {printable(str(lesson.id))} cannot be stored: {error}") from None
    return entry


def removal_entry(lesson: Lesson, now: float) -> Entry:
    return lesson_entry(lesson)._replace(value=None, expires=now + tuning.REMOVALS_LAST)


def read_lesson(value: Any) -> Lesson:
    """The gate computes with it long after it has taken it in, so it is checked on the way."""
    lesson = Lesson._make(msgspec.structs.astuple(msgspec.convert(value, _StoredLesson)))
    if lesson.client:
        canonical_network(lesson.client)
    elif lesson.group:
        group_name(lesson.group)
    elif not lesson.pattern.strip():
        raise ValueError("a lesson is about nothing")
    return lesson
