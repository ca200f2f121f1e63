"""Reads an answer's status and headers in one pass. Of a repeated header, the last counts."""

from collections.abc import Sequence

from flygate.gate.answers.grades import FIRST_BYTES
from flygate.gate.answers.head import Head, Medium
from flygate.jit import entry, inlined_step, step
from flygate.jit.lent_pairs import Pairs, count_pairs
from flygate.jit.results import as_bytes
from flygate.jit.texts import NOWHERE, find, has_at, is_among, is_word, name_at, part, skip_spaces, value_at

MAX_LENGTH_DIGITS = 18  # A longer Content-Length would not fit in 64 bits.
ZSTD_BLOCK = 132 * 1024  # Bytes, with room for its frame. It gives nothing before the end of its first block.
NO_NUMBER = -1
ZERO, NINE = b"09"

_TYPES = {  # The first that fits.
    Medium.PAGE: b"text/html application/xhtml",
    Medium.OTHER: b"video/mp2t",  # What servers call TypeScript.
    Medium.MEDIA: b"image/ video/ audio/ font/ text/css application/pdf application/wasm",
    Medium.SCRIPT: b"text/javascript application/javascript application/x-javascript",
    Medium.PROSE: b"text/markdown text/x-markdown text/x-rst text/calendar text/vtt text/x-component",
    Medium.EVENTS: b"text/event-stream multipart/x-mixed-replace application/grpc",
}
_STARTS = tuple(start for starts in _TYPES.values() for start in starts.split())
_MEDIA = tuple(int(medium) for medium, starts in _TYPES.items() for _ in starts.split())
_HAND_OFFS = (b"x-accel-redirect", b"x-sendfile", b"x-lighttpd-send-file")
_OTHER = int(Medium.OTHER)
_UNGRADED = (int(Medium.MEDIA), int(Medium.EVENTS))


@step
def _number_in(digits: bytes) -> int:
    number = 0 if 0 < len(digits) <= MAX_LENGTH_DIGITS else NO_NUMBER
    for at in range(len(digits)):
        if number == NO_NUMBER or not ZERO <= digits[at] <= NINE:
            return NO_NUMBER
        number = 10 * number + digits[at] - ZERO
    return number


@inlined_step
def _medium_of(content_type: bytes) -> int:
    place = skip_spaces(content_type, 0)
    for number in range(len(_STARTS)):
        if has_at(content_type, place, _STARTS[number]):
            return _MEDIA[number]
    return _OTHER


@step
def _lacks_start(content_range: bytes) -> bool:
    """Whether a range, such as `bytes 0-99/2000`, leaves out some of what is graded."""
    slash = find(content_range, b"/", 0)
    if slash == NOWHERE or not has_at(content_range, 0, b"bytes 0-"):
        return True
    last = _number_in(part(content_range, len(b"bytes 0-"), slash))
    total = _number_in(part(content_range, slash + 1, len(content_range)))
    return last == NO_NUMBER or (last + 1 < FIRST_BYTES and last + 1 != total)


@entry
def _scan_head(status: int, headers: Pairs) -> tuple[int | None, int, bool, int, bytes, bool, bool, bool]:
    """The fields of a `Head`, from `length` on."""
    content_type = content_range = encoding = part(b"/", 0, 0)
    declared = NO_NUMBER
    is_handed_off = is_download = is_file = False
    for number in range(count_pairs(headers)):
        name = name_at(headers, number)
        if is_word(name, b"content-length"):
            declared = _number_in(value_at(headers, number))
        elif is_word(name, b"content-type"):
            content_type = value_at(headers, number)
        elif is_word(name, b"content-encoding"):
            encoding = value_at(headers, number)
        elif is_word(name, b"content-range"):
            content_range = value_at(headers, number)
        elif is_word(name, b"content-disposition"):
            is_download = has_at(value_at(headers, number), 0, b"attachment")
        elif is_word(name, b"last-modified") or is_word(name, b"accept-ranges"):
            is_file = True
        elif is_among(name, _HAND_OFFS):
            is_handed_off = True
    is_success = 200 <= status < 300
    medium = _medium_of(content_type) if is_success else _OTHER
    is_graded = medium not in _UNGRADED
    is_partial = is_graded and status == 206 and _lacks_start(content_range)
    is_readable = is_success and not (is_handed_off or is_partial)
    wanted = 0
    if is_readable and is_graded:
        wanted = FIRST_BYTES if find(encoding, b"zstd", 0) == NOWHERE else ZSTD_BLOCK
    length = None if declared == NO_NUMBER else declared
    return length, medium, is_readable, wanted, as_bytes(encoding), is_handed_off, is_download, is_file or is_download


def read_head(status: int, headers: Sequence[tuple[bytes, bytes]]) -> Head:
    try:
        return Head(status, headers, *_scan_head(status, headers))
    except TypeError:  # ASGI asks for bytes, but some servers take more, and so some apps send it.
        headers = [(_encoded(name), _encoded(value)) for name, value in headers]
        return Head(status, headers, *_scan_head(status, headers))


def _encoded(text: object) -> bytes:
    return bytes(text) if isinstance(text, bytes | bytearray | memoryview) else str(text).encode()
