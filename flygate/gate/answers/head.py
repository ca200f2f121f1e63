"""What an answer's status and headers say about its body."""

import enum
import functools
import re
from collections.abc import Iterable

import msgspec

from flygate.gate.answers.grades import FIRST_BYTES

MAX_LENGTH_DIGITS = 18  # A longer Content-Length would not fit in 64 bits.
ZSTD_BLOCK = 132 * 1024  # Bytes, with room for its frame. It gives nothing before the end of its first block.


class Medium(enum.IntEnum):
    """What the Content-Type claims. Servers guess it from a file's ending, so it is often wrong."""

    PAGE = enum.auto()
    SCRIPT = enum.auto()
    PROSE = enum.auto()
    MEDIA = enum.auto()
    EVENTS = enum.auto()
    OTHER = enum.auto()


_UNGRADED = (Medium.MEDIA, Medium.EVENTS)
_TYPES = {  # The first that fits.
    Medium.OTHER: (b"video/mp2t",),  # What servers call TypeScript.
    Medium.PAGE: (b"text/html", b"application/xhtml"),
    Medium.SCRIPT: (b"text/javascript", b"application/javascript", b"application/x-javascript"),
    Medium.PROSE: (
        b"text/markdown",
        b"text/x-markdown",
        b"text/x-rst",
        b"text/calendar",
        b"text/vtt",
        b"text/x-component",
    ),
    Medium.MEDIA: (b"image/", b"video/", b"audio/", b"font/", b"text/css", b"application/pdf", b"application/wasm"),
    Medium.EVENTS: (b"text/event-stream", b"multipart/x-mixed-replace", b"application/grpc"),
}
_FROM_THE_START = re.compile(rb"bytes 0-(?P<last>\d{1,18})/(?P<total>.*)")
_HAND_OFFS = frozenset({b"x-accel-redirect", b"x-sendfile", b"x-lighttpd-send-file"})


class Head(msgspec.Struct, frozen=True, gc=False):
    status: int
    fields: dict[bytes, bytes]  # By their names in lower case.
    length: int | None
    medium: Medium = Medium.OTHER
    is_readable: bool = False  # It is a success, and we can tell what it is.
    wanted: int = 0  # Bytes of the body that grading needs. 0 if there is nothing to grade.
    encoding: bytes = b""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def version(self) -> tuple[bytes | None, ...]:
        """The same for each range of one file, until that changes."""
        return self.fields.get(b"content-range", b"").partition(b"/")[2], self.fields.get(b"last-modified")

    @property
    def is_endless(self) -> bool:
        """A websocket, or a stream of events."""
        return self.status == 101 or self.medium is Medium.EVENTS

    @property
    def is_json(self) -> bool:
        return b"json" in self.fields.get(b"content-type", b"").lower()

    def is_seen_whole(self, start: bytes) -> bool:
        """Whether nothing of the body lies beyond what is graded."""
        return self.wanted > 0 and not self.encoding and len(start) < FIRST_BYTES

    @property
    def is_handed_off(self) -> bool:
        """The server in front will put a file in the body's place."""
        return not _HAND_OFFS.isdisjoint(self.fields)

    @property
    def is_download(self) -> bool:
        return self.fields.get(b"content-disposition", b"").lower().startswith(b"attachment")

    @property
    def is_file(self) -> bool:
        """It comes from a disk, and was not made for this request."""
        return b"last-modified" in self.fields or b"accept-ranges" in self.fields or self.is_download

    @property
    def is_private(self) -> bool:
        """The app has told caches that it is not for everyone."""
        caching = self.fields.get(b"cache-control", b"").lower()
        return b"private" in caching or b"no-store" in caching


def read_head(status: int, headers: Iterable[tuple[bytes, bytes]]) -> Head:
    fields = dict(headers)
    if not b"".join(fields).islower():
        fields = {name.lower(): value for name, value in fields.items()}
    declared = fields.get(b"content-length", b"")
    length = int(declared) if declared.isdigit() and len(declared) <= MAX_LENGTH_DIGITS else None
    if not 200 <= status < 300:
        return Head(status, fields, length)
    medium = _medium_of(fields.get(b"content-type", b""))
    is_handed_off = not _HAND_OFFS.isdisjoint(fields)
    if is_handed_off or medium in _UNGRADED:
        return Head(status, fields, length, medium, not is_handed_off)
    if status == 206 and _lacks_start(fields.get(b"content-range", b"")):
        return Head(status, fields, length, medium)
    encoding = fields.get(b"content-encoding", b"")
    wanted = ZSTD_BLOCK if encoding and b"zstd" in encoding else FIRST_BYTES
    return Head(status, fields, length, medium, True, wanted, encoding)


def _lacks_start(content_range: bytes) -> bool:
    """Whether a range leaves out some of what is graded."""
    found = _FROM_THE_START.fullmatch(content_range)
    if not found:
        return True
    length = int(found["last"]) + 1
    return length < FIRST_BYTES and found["total"] != b"%d" % length


@functools.lru_cache(256)
def _medium_of(content_type: bytes) -> Medium:
    content_type = content_type.strip().lower()
    return next((medium for medium, starts in _TYPES.items() if content_type.startswith(starts)), Medium.OTHER)
