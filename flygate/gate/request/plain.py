"""Most paths need no decoding or resolving, and cannot be a named secret. One pass reads such a path."""

import numpy as np

from flygate.gate.request.flags import DEFAULT_DOCUMENT
from flygate.gate.request.ids import Masked, new_masked, write_masked
from flygate.gate.request.kinds import BY_ENDING, DEFAULT_NAMES, MEDIA
from flygate.gate.request.paths import MAX_PATTERN
from flygate.gate.request.secrets import NAMED_STARTS, PAGE_ENDINGS
from flygate.jit import Utf8, entry, inlined_step
from flygate.jit.results import from_latin1
from flygate.jit.texts import NOWHERE, find, has_at, lower, part

SLASH, DOT = b"/."
OTHER_ENDING = -1  # In place of the flags: the file is neither a page nor media, so its name needs a look.
MAX_ENDING = 7  # Letters, so that one is a number.

_IS_PLAIN = np.array([chr(byte).isprintable() and chr(byte) not in "%\\;@{}" for byte in range(128)] + [False] * 128)
_ENDINGS = sorted(each for each in MEDIA - {"ico"} | PAGE_ENDINGS if len(each) <= MAX_ENDING)  # No favicon.
_ENDING_NUMBERS = np.array([int.from_bytes(ending.encode()) for ending in _ENDINGS])
_ENDING_KINDS = np.array([BY_ENDING.get(ending, 0) for ending in _ENDINGS])
_DEFAULT_NAMES = tuple(name.encode() for name in DEFAULT_NAMES)


@inlined_step
def _is_plainly_spelled(path: bytes) -> bool:
    if not 0 < len(path) <= MAX_PATTERN or path[0] != SLASH:
        return False
    for at in range(len(path)):
        if not _IS_PLAIN[path[at]] or (path[at] == SLASH and _starts_odd_segment(path, at)):
            return False
    return True


@inlined_step
def _starts_odd_segment(path: bytes, slash: int) -> bool:
    is_odd = has_at(path, slash, b"//")
    for start in NAMED_STARTS:
        is_odd |= has_at(path, slash, start)
    return is_odd


@inlined_step
def _lower_case(masked: Masked) -> int:
    """Returns the place of the last dot, or 0."""
    dot = 0
    for at in range(masked.length):
        masked.text[at] = lower(masked.text[at])
        dot = at if masked.text[at] == DOT else dot
    return dot


@inlined_step
def _kind_of(pattern: bytes, dot: int) -> int:
    if len(pattern) - dot - 1 > MAX_ENDING:
        return OTHER_ENDING
    ending = 0
    for at in range(dot + 1, len(pattern)):
        ending = ending << 8 | pattern[at]
    kind = OTHER_ENDING
    for number in range(len(_ENDING_NUMBERS)):
        kind = max(kind, _ENDING_KINDS[number] if _ENDING_NUMBERS[number] == ending else OTHER_ENDING)
    for name in _DEFAULT_NAMES:
        if not kind and has_at(pattern, dot - len(name), name):
            kind = DEFAULT_DOCUMENT
    return kind


@entry
def read_plain(path: Utf8) -> tuple[str, int] | None:
    """The pattern and its flags, or None if it is not plain."""
    if not _is_plainly_spelled(path):
        return None
    has_closing_slash = len(path) > 1 and path[len(path) - 1] == SLASH
    masked = new_masked()
    write_masked(part(path, 0, len(path) - has_closing_slash), masked)
    dot = _lower_case(masked)
    pattern = part(masked.text, 0, masked.length)
    kind = _kind_of(pattern, dot) if dot else 0
    has_run_of_ids = dot and find(pattern, b"}.{", 0) != NOWHERE
    if has_run_of_ids or len(pattern) > MAX_PATTERN:
        return None
    return from_latin1(pattern), kind
