"""The parts of a pattern that the fly smells, one whiff each: its type, shape, name, directories and words."""

from typing import Annotated

import numpy as np

from flygate.brain.blocks import I8, Array, Record, as_i8, on_stack, record_at
from flygate.gate.tuning import MAX_WORDS, OUTER_DIRECTORIES, SHORTEST_WORD
from flygate.jit import entry, step

TYPE, SHAPE, NAME, PAGE, DIRECTORY, WORD, AGENT = range(7)  # A file has a NAME, and a PAGE has no ending.
KINDS = "type", "shape", "name", "page", "directory", "word", "agent"
MAX_WHIFFS = 3 + 2 * OUTER_DIRECTORIES + MAX_WORDS
MAX_BYTES = 800  # A pattern has at most 200 characters.
MAX_SHAPE = 64
MAX_ENDING = 12
SLASH, DOT, BRACE, SPACE, ZERO, NINE, A, Z = b"/.{ 09az"
LAST_ASCII = 127
LOWER_CASE_BIT = 32
ID_LENGTH = len("{id}")


class Whiffs(Record):
    text: Annotated[Array, "u1", MAX_BYTES + MAX_SHAPE]  # The pattern and then its shape. Each whiff is a span of it.
    count: I8
    kinds: Annotated[Array, "i8", MAX_WHIFFS]
    starts: Annotated[Array, "i8", MAX_WHIFFS]
    ends: Annotated[Array, "i8", MAX_WHIFFS]


new_whiffs = on_stack(Whiffs)
_whiffs_at = record_at(Whiffs)


@step
def split_name(pattern: bytes) -> tuple[int, int]:
    """Where the last segment starts, and where its ending does. Without an ending, that is the pattern's end."""
    length = name = ending = min(len(pattern), MAX_BYTES)
    while name and pattern[name - 1] != SLASH:
        name -= 1
        is_last_dot = pattern[name] == DOT and ending == length
        if is_last_dot and length - name <= MAX_ENDING:
            ending = name + 1
    return name, ending


@step
def split(pattern: bytes, whiffs: Whiffs) -> None:
    length = min(len(pattern), MAX_BYTES)
    name, ending = split_name(pattern)
    has_ending = ending < length
    stem_end = ending - has_ending
    for at in range(length):
        whiffs.text[at] = pattern[at]
    whiffs.count = 0
    _add(whiffs, TYPE, ending, length)
    _add(whiffs, SHAPE, length, _write_shape(whiffs, length, ending))
    _add(whiffs, NAME if has_ending else PAGE, name, stem_end)
    _add_directories(whiffs, pattern, name)
    _add_words(whiffs, pattern, stem_end)


@step
def _add(whiffs: Whiffs, kind: int, start: int, end: int) -> None:
    whiffs.kinds[whiffs.count] = kind
    whiffs.starts[whiffs.count] = start
    whiffs.ends[whiffs.count] = end
    whiffs.count += 1


@step
def _add_directories(whiffs: Whiffs, pattern: bytes, name: int) -> None:
    depth = 0
    for at in range(1, name):
        depth += pattern[at] == SLASH
    start = 1
    number = 0
    for at in range(1, name):
        if pattern[at] == SLASH:
            if number < OUTER_DIRECTORIES or number >= depth - OUTER_DIRECTORIES:
                _add(whiffs, DIRECTORY, start, at)
            start = at + 1
            number += 1


@step
def _add_words(whiffs: Whiffs, pattern: bytes, stem_end: int) -> None:
    """A word that fills its segment has been smelled as that."""
    most = min(whiffs.count + MAX_WORDS, MAX_WHIFFS)
    end = stem_end
    for at in range(stem_end - 1, -1, -1):
        if A <= pattern[at] <= Z:
            continue
        fills_segment = pattern[at] == SLASH and (end == stem_end or pattern[end] == SLASH)
        is_word = end - at > SHORTEST_WORD and pattern[at] != BRACE
        if is_word and not fills_segment and whiffs.count < most:
            _add(whiffs, WORD, at + 1, end)
        end = at


@step
def _write_shape(whiffs: Whiffs, length: int, ending: int) -> int:
    """`/my-post/{id}.html` has the shape `/a-a/0.html`. An archive at the top is no kin of one among downloads."""
    end = length
    last_mark = at = 0
    while at < length and end < length + MAX_SHAPE:
        byte = as_i8(whiffs.text[at])
        mark = _mark_of(byte)
        is_spelled = at >= ending and mark != ZERO
        whiffs.text[end] = byte if is_spelled else mark
        end += is_spelled or mark != last_mark
        at += ID_LENGTH if byte == BRACE else 1
        last_mark = mark
    return end


@step
def _mark_of(byte: int) -> int:
    if A <= byte <= Z or byte > LAST_ASCII:
        return A
    if ZERO <= byte <= NINE or byte == BRACE:
        return ZERO
    return byte


@step
def strip_versions(whiffs: Whiffs, length: int) -> int:
    """Keep only the words of `text`, in lower case, and return their length. Versions go out of date."""
    end = 0
    last_mark = SPACE
    for at in range(length):
        letter = as_i8(whiffs.text[at]) | LOWER_CASE_BIT
        mark = letter if A <= letter <= Z else SPACE
        whiffs.text[end] = mark
        end += mark != SPACE or last_mark != SPACE
        last_mark = mark
    ends_in_space = end > 0 and last_mark == SPACE
    return end - ends_in_space


@entry
def _split_into(pattern: bytes, out: int) -> None:
    split(pattern, _whiffs_at(out))


def whiffs_of(pattern: str) -> list[tuple[int, str]]:
    """Each whiff's kind and text."""
    whiffs = np.empty((), Whiffs.dtype)
    _split_into(pattern.encode(), whiffs.ctypes.data)
    text = whiffs["text"].tobytes()
    spans = [whiffs[name][: whiffs["count"]].tolist() for name in ("kinds", "starts", "ends")]
    return [(kind, text[start:end].decode(errors="replace")) for kind, start, end in zip(*spans, strict=True)]
