"""What an answer's status and headers say about its body."""

import enum
from collections.abc import Iterable

import msgspec

from flygate.gate.answers.grades import FIRST_BYTES


class Medium(enum.IntEnum):
    """What the Content-Type claims. Servers guess it from a file's ending, so it is often wrong."""

    PAGE = enum.auto()
    SCRIPT = enum.auto()
    PROSE = enum.auto()
    MEDIA = enum.auto()
    EVENTS = enum.auto()
    OTHER = enum.auto()


class Head(msgspec.Struct, frozen=True, gc=False):
    status: int
    headers: Iterable[tuple[bytes, bytes]] = ()
    length: int | None = None
    medium: int = Medium.OTHER
    is_readable: bool = False  # It is a success, and we can tell what it is.
    wanted: int = 0  # Bytes of the body that grading needs. 0 if there is nothing to grade.
    encoding: bytes = b""
    is_handed_off: bool = False  # The server in front will put a file in the body's place.
    is_download: bool = False
    is_file: bool = False  # It comes from a disk, and was not made for this request.

    @property
    def fields(self) -> dict[bytes, bytes]:
        """By their names in lower case."""
        return {name.lower(): value for name, value in self.headers}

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
        return self.status == 101 or self.medium == Medium.EVENTS

    @property
    def is_json(self) -> bool:
        return b"json" in self.fields.get(b"content-type", b"").lower()

    def is_seen_whole(self, start: bytes) -> bool:
        """Whether nothing of the body lies beyond what is graded."""
        return self.wanted > 0 and not self.encoding and len(start) < FIRST_BYTES

    @property
    def is_private(self) -> bool:
        """The app has told caches that it is not for everyone."""
        caching = self.fields.get(b"cache-control", b"").lower()
        return b"private" in caching or b"no-store" in caching
