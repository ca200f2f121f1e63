"""What an answer's status and headers say about its body."""

import enum
import functools
from collections.abc import Iterable

import msgspec

MAX_LENGTH_DIGITS = 18  # A longer Content-Length would not fit in 64 bits.


class Medium(enum.Enum):
    """What the Content-Type claims. Servers guess it from a file's ending, so it is often wrong."""

    PAGE = enum.auto()
    SCRIPT = enum.auto()
    PROSE = enum.auto()
    MEDIA = enum.auto()
    EVENTS = enum.auto()
    OTHER = enum.auto()


_TYPES = {
    Medium.PAGE: (b"text/html", b"application/xhtml"),
    Medium.SCRIPT: (b"text/javascript", b"application/javascript", b"application/x-javascript"),
    Medium.PROSE: (b"text/markdown", b"text/x-markdown", b"text/x-rst", b"text/calendar", b"text/vtt"),
    Medium.MEDIA: (b"image/", b"video/", b"audio/", b"font/", b"text/css", b"application/pdf", b"application/wasm"),
    Medium.EVENTS: (b"text/event-stream", b"multipart/x-mixed-replace", b"application/grpc"),
}
# Nothing else in a head matters here.
_NAMES = (
    "content-type content-length content-encoding content-range content-disposition cache-control last-modified "
    "accept-ranges x-accel-redirect x-sendfile x-lighttpd-send-file"
)
_WANTED = frozenset(_NAMES.encode().split())


class Head(msgspec.Struct, gc=False):
    status: int
    fields: dict[bytes, bytes]
    medium: Medium
    length: int | None

    @property
    def encoding(self) -> bytes:
        return self.fields.get(b"content-encoding", b"")

    @property
    def is_part(self) -> bool:
        """A range that leaves out some of the file."""
        if self.status != 206:
            return False
        return not self.length or self.fields.get(b"content-range") != b"bytes 0-%d/%d" % (self.length - 1, self.length)

    @property
    def is_handed_off(self) -> bool:
        """The server in front will put a file in the body's place."""
        fields = self.fields
        return b"x-accel-redirect" in fields or b"x-sendfile" in fields or b"x-lighttpd-send-file" in fields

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
    fields = {}
    for name, value in headers:
        name = name.lower()
        if name in _WANTED:
            fields[name] = value
    length = fields.get(b"content-length", b"")
    has_length = length.isdigit() and len(length) <= MAX_LENGTH_DIGITS
    return Head(status, fields, _medium_of(fields.get(b"content-type", b"")), int(length) if has_length else None)


@functools.lru_cache(256)
def _medium_of(content_type: bytes) -> Medium:
    content_type = content_type.strip().lower()
    return next((medium for medium, starts in _TYPES.items() if content_type.startswith(starts)), Medium.OTHER)
