"""What a store is: the latest entry for each key, in the order written. docs/reference/memory.md has the format."""

import numbers
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec

from flygate.errors import StorageError

FORMAT_VERSION = 1
DEFAULT_LOCATION = ".flygate/memory.db"
IN_PROCESS = ":memory:"
TIMEOUT = 5.0  # On an overloaded host, a worker can wait two seconds for its turn.

# Reports are for the operator, so workers do not follow them.
REPORTS = ("denial", "pass", "worker", "continue")
# Compaction keeps the newest entries of these kinds. Pages include those that were taken back.
LIMITS = {
    "page": 60_000,
    "sighting": 20_000,
    "probe": 5_000,
    "visitors": 10_000,
    "records": 10_000,
    "exposure": 20_000,
    "address": 30_000,
    "denial": 10_000,
    "pass": 1_000,
    "worker": 1_000,
    "continue": 1_000,
}
# A cursor is the number of a write's last entry. Numbers follow the clock, in microseconds, so a store that returns to
# an older copy does not hand them out again, and it can tell a cursor that it never gave from this many recent ones.
CURSORS_KEPT = 10_000
DAMAGED = object()  # In place of the value of an entry that is no JSON.


class Entry(NamedTuple):
    kind: str
    key: str
    value: Any  # JSON. None tells followers that the key is gone.
    expires: float | None = None


def _plain(value: object) -> object:
    """Callers hand the gate numpy's numbers, and subclasses of `str` such as Django's."""
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"a value of type {type(value).__name__} is no JSON")


UNSTORABLE = (TypeError, ValueError, OverflowError, RecursionError)  # What `as_stored` raises.
_ENCODER = msgspec.json.Encoder(enc_hook=_plain)
_ENTRY = msgspec.json.Decoder(Entry)
_ENTRIES = msgspec.json.Decoder(list[Entry])
_KIND = re.compile(rb'\["([\w@.-]+)",')


class Changes(NamedTuple):
    identity: str  # Random, and new whenever the store starts empty.
    cursor: int
    entries: list[Entry]
    set_back: bool  # The store has lost the write that the follower last saw.


class Store(Protocol):
    """Every method raises StorageError when the store is down, full, read-only or damaged."""

    location: str  # Safe to log.

    def write(self, entries: Sequence[Entry], clear: Collection[str] = ()) -> None:
        """Durably and at once, drop all entries of the kinds in `clear` and then write these."""

    def read(self, after: int) -> Changes:
        """What has been written since the cursor `after`, apart from reports."""

    def scan(self, kind: str, limit: int) -> list[Entry]:
        """The newest entries of one kind, newest first."""

    def compact(self, now: float, limits: Mapping[str, int] = LIMITS) -> None:
        """Drop what has expired, and the oldest entries of each kind that is over its limit."""

    def risk_of_loss(self) -> str | None:
        """A sentence for the operator, if an acknowledged write may not survive a crash."""

    def after_fork(self) -> None:
        """Let go of whatever another thread of the parent may have been using."""

    def close(self) -> None: ...


def unusable(location: str, cause: object) -> StorageError:
    return StorageError(f"cannot use the memory {location}: {str(cause).removesuffix('.')}")


def as_stored(entries: Sequence[Entry]) -> list[Entry]:
    """The entries as another worker will read them, in plain types. A store takes only such."""
    return _ENTRIES.decode(_ENCODER.encode(entries))


def parse_entries(lines: bytes, location: str) -> list[Entry]:
    """Both stores keep each entry as JSON, and hand over many with a line for each."""
    try:
        return _ENTRY.decode_lines(lines)
    except (ValueError, RecursionError):
        return [_salvage(line, location) for line in lines.split(b"\n") if line]


def _salvage(line: bytes, location: str) -> Entry:
    """A damaged entry keeps its kind, so that the reader can tell whether it can do without it."""
    try:
        return _ENTRY.decode(line)
    except (ValueError, RecursionError):
        if kind := _KIND.match(line):
            return Entry(kind[1].decode(), f"#{zlib.crc32(line):08x}", DAMAGED)
        raise unusable(location, "an entry is damaged") from None
