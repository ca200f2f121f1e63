"""What a store is: the latest entry for each key, in the order written. docs/memory.md describes the format."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

FORMAT_VERSION = 1
DEFAULT_LOCATION = ".flygate/memory.db"
IN_PROCESS = ":memory:"
TIMEOUT = 2.0

# Reports are for the operator, so workers do not follow them.
REPORTS = ("denial", "pass", "worker")
# Compaction keeps the newest entries of these kinds. The gate bounds pages and lessons itself.
LIMITS = {"probe": 5_000, "client": 40_000, "denial": 10_000, "pass": 1_000, "worker": 1_000}


class Entry(NamedTuple):
    kind: str
    key: str
    value: Any  # JSON. None tells followers that the key is gone.
    expires: float | None = None


class Changes(NamedTuple):
    identity: str  # Random, and new whenever the store starts empty.
    cursor: int
    entries: list[Entry]


class Store(Protocol):
    """Every method raises StorageError when the store is down, full, read-only or damaged."""

    location: str  # Safe to log.

    def write(self, entries: Sequence[Entry], clear: Collection[str] = ()) -> None:
        """Durably and at once, drop all entries of the kinds in `clear` and then write these."""

    def read(self, after: int) -> Changes:
        """What has been written since the cursor `after`, apart from reports."""

    def scan(self, kind: str) -> list[Entry]:
        """The reports of one kind, newest first."""

    def compact(self, now: float) -> None:
        """Drop what has expired or is over its limit."""

    def close(self) -> None: ...
