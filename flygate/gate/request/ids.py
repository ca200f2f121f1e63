"""Finds the ids in a path. They are masked between slashes and dots, which leaves `{id}.php` its extension."""

import re
from typing import Annotated

import numpy as np

from flygate.brain.blocks import I8, Array, Record, as_i8, as_u8, on_stack
from flygate.gate import tuning
from flygate.jit import Utf8, entry, inlined_step, step
from flygate.jit.results import from_utf8
from flygate.jit.texts import part

MAX_BYTES = 4000  # A longer path has been shortened.
SLASH, DOT = b"/."

# What a byte can be part of, one bit each. CHARACTER is any byte that begins one.
SMALL, CAPITAL, DIGIT, IN_HEX, IN_NUMBER, IN_WORDS, COLON, CHARACTER = (1 << bit for bit in range(8))
LETTER = SMALL | CAPITAL
ALL_KINDS = -1
_SPELLINGS = rb"[a-z]", rb"[A-Z]", rb"[0-9]", rb"[0-9a-fA-F:-]", rb"[0-9_:,-]", rb"[a-z_-]", rb":", rb"[^\x80-\xbf]"
_KINDS = np.array(
    [sum(1 << bit for bit, each in enumerate(_SPELLINGS) if re.match(each, bytes([byte]))) for byte in range(256)],
    np.uint8,
)
_ID = np.frombuffer(b"{id}", np.uint8)


class Masked(Record):
    text: Annotated[Array, "u1", 3 * MAX_BYTES]  # `/1` grows to `/{id}`.
    length: I8


new_masked = on_stack(Masked)


@inlined_step
def _kind_at(path: bytes, at: int, end: int) -> int:
    return as_i8(_KINDS[path[as_u8(at)]]) if at < end else 0


@step
def _count_turns(path: bytes, start: int, end: int) -> int:
    """Random text keeps turning between digits, capitals and small letters. Words, even in camelCase, do not."""
    turns = 0
    at = start
    while at < end - 1:
        first = _kind_at(path, at, end)
        second = _kind_at(path, at + 1, end)
        third = _kind_at(path, at + 2, end)
        meets_digit = (first & LETTER and second & DIGIT) or (first & DIGIT and second & LETTER)
        starts_word = third & _kind_at(path, at + 3, end) & SMALL
        if first & second & CAPITAL and third & SMALL:
            turns += 1
            at += 3
        elif meets_digit or (first & SMALL and second & CAPITAL and not starts_word):
            turns += 1
            at += 2
        else:
            at += 1
    return turns


@step
def _longest_run(path: bytes, start: int, end: int) -> tuple[int, bool]:
    """Of letters and digits, and whether any run is too long for a word."""
    longest = run = 0
    shared = ALL_KINDS
    is_random = False
    for at in range(start, end + 1):
        kind = _kind_at(path, at, end)
        if kind & (LETTER | DIGIT):
            run += 1
            shared &= kind | (SMALL if kind & CAPITAL else 0)
            continue
        if run >= tuning.RANDOM_RUN and not shared & DIGIT:
            may_be_word = run < tuning.LONGEST_WORD and shared & (IN_HEX | SMALL) == SMALL
            is_random |= not may_be_word
        longest = max(longest, run)
        run = 0
        shared = ALL_KINDS
    return longest, is_random


@inlined_step
def _is_id(path: bytes, start: int, end: int) -> bool:
    """A number, also a date or a piece of an address, or else a token."""
    shared = ALL_KINDS
    characters = colons = 0
    for at in range(start, end):
        kind = _kind_at(path, at, end)
        shared &= kind
        characters += kind & CHARACTER > 0
        colons += kind & COLON > 0
    if shared & IN_NUMBER and _kind_at(path, start, end) & DIGIT:
        return True
    if characters < tuning.SHORTEST_TOKEN:
        return False
    longest, has_random_run = _longest_run(path, start, end)
    if has_random_run:
        return True
    if shared & IN_WORDS and longest < tuning.RANDOM_RUN:
        return False
    turns = _count_turns(path, start, end)
    if shared & IN_HEX:
        return colons > 1 or turns > 0
    return turns >= tuning.TURNS_OF_A_TOKEN + (characters >= tuning.LONG_NAME) + (characters >= tuning.VERY_LONG_NAME)


@inlined_step
def _append(masked: Masked, text: Array | bytes, start: int, end: int) -> None:
    for at in range(start, end):
        masked.text[masked.length + at - start] = text[at]
    masked.length += end - start


@step
def write_masked(path: bytes, masked: Masked) -> None:
    """`path` begins with a slash."""
    masked.length = 0
    length = min(len(path), MAX_BYTES)
    start = 1
    for end in range(1, length + 1):
        if end < length and path[end] != SLASH and path[end] != DOT:
            continue
        if _is_id(path, start, end):
            _append(masked, path, start - 1, start)
            _append(masked, _ID, 0, len(_ID))
        else:
            _append(masked, path, start - 1, end)
        start = end + 1


@entry
def mask_ids(path: Utf8) -> str:
    masked = new_masked()
    write_masked(path, masked)
    return from_utf8(part(masked.text, 0, masked.length))
