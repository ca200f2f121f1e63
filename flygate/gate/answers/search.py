"""Searches in the start of an answer, many times as fast as `bytes.find` or a regular expression would."""

from flygate.gate.answers.grades import FIRST_BYTES
from flygate.jit import entry
from flygate.jit.results import as_bytes
from flygate.jit.texts import NOWHERE, find, has_at, part, skip_spaces

MAX_TITLE = 128  # Bytes. What tells of a server's own page is at its start.


@entry
def has_word(text: bytes, word: bytes) -> bool:
    """`word` is given in lower case, and is found in either."""
    return find(part(text, 0, FIRST_BYTES), word, 0) != NOWHERE


@entry
def is_page(text: bytes) -> bool:
    """Whether it begins as HTML does."""
    text = part(text, 0, FIRST_BYTES)
    place = skip_spaces(text, 0)
    if has_at(text, place, b"<?xml"):
        place = skip_spaces(text, find(text, b">", place) + 1)
    has_root = has_at(text, place, b"<!doctype html") or has_at(text, place, b"<html")
    return has_root or has_at(text, place, b"<head") or has_at(text, place, b"<body")


@entry
def title_of(page: bytes) -> bytes:
    page = part(page, 0, FIRST_BYTES)
    tag = find(page, b"<title>", 0)
    start = len(page) if tag == NOWHERE else tag + len(b"<title>")
    title = part(page, start, start + MAX_TITLE)
    end = find(title, b"<", 0)
    return as_bytes(title if end == NOWHERE else part(title, 0, end))
