"""How much harm an answer does in a stranger's hands."""

from enum import IntEnum
from typing import NamedTuple

FIRST_BYTES = 4096  # Of a body, which are all that is graded. Files say what they are at their start.


class Grade(IntEnum):
    """Higher is worse."""

    UNSEEN = 0
    """Nobody looked at the body, as in logs and forward auth."""
    ORDINARY = 1
    REVEALING = 2
    """A log, status page, listing or archive at an address that scanners guess."""
    SECRET = 3
    """Whoever gets it holds passwords, keys or the site's data."""


class Content(NamedTuple):
    """What an answer is. `what` is in our own words, and never quotes the answer."""

    grade: Grade
    what: str = ""


UNSEEN = Content(Grade.UNSEEN)
ORDINARY = Content(Grade.ORDINARY)


def secret(what: str) -> Content:
    return Content(Grade.SECRET, what)


def revealing(what: str) -> Content:
    return Content(Grade.REVEALING, what)
