"""Teach a stored memory from logs, each request once."""

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, count, islice
from typing import TYPE_CHECKING

from flygate.errors import InputError
from flygate.logs.read import CLOCK_STEP, LogFile, Logs
from flygate.logs.replay import judge
from flygate.logs.row import Row
from flygate.logs.servers import FORMATS

if TYPE_CHECKING:
    from flygate.gate.gate import Gate

HEAD_ROWS = 4096


@dataclass
class Counts:
    learned: int = 0
    already_learned: int = 0
    skipped_403: int = 0
    without_status: int = 0


class Fingerprint:
    """A digest of a log's first row, and checksums of its first 1, 2, 4, ... rows."""

    def __init__(self) -> None:
        self.start = ""
        self.marks: list[int] = []
        self._rows = self._checksum = 0

    def extend(self, rows: list[Row]) -> None:
        for row in rows[: HEAD_ROWS + 1 - self._rows]:
            identity = f"{row.time:.0f} {row.client} {row.path}\n".encode()
            self.start = self.start or blake2b(identity, digest_size=12).hexdigest()
            if self._rows.bit_count() == 1:  # The newest row is left out, since it may be half written.
                self.marks.append(self._checksum)
            self._checksum = zlib.crc32(identity, self._checksum)
            self._rows += 1


class Bookmark:
    """How many of a log's rows have been learned.

    A log is known by its first rows, not by its name, so it is still known once it has grown,
    been renamed or been compressed.
    """

    def __init__(self, learned: int = 0, marks: Iterable[int] = ()) -> None:
        self.learned, self.marks = learned, list(marks)
        self.stored = learned
        self.taken = learned  # Runs ahead of `learned` while a row waits its turn among several logs.


class Learner:
    def __init__(self, gate: "Gate") -> None:
        self.gate = gate
        self.counts = Counts()
        self._bookmarks: dict[str, Bookmark] = {}

    def learn(self, logs: Logs) -> None:
        try:
            for row in logs.rows(self._new_rows_of):
                self.observe(row)
        finally:
            self.store()

    def observe(self, row: Row) -> None:
        if row.status == 403:  # It may be the gate's own denial, which must not confirm itself.
            self.counts.skipped_403 += 1
        elif not row.status:
            self.counts.without_status += 1
        else:
            self.gate.observe(judge(self.gate, row), row.status, row.size or None)
            self.counts.learned += 1

    def store(self) -> None:
        """Write the lessons and the bookmarks, in one transaction."""
        for name, bookmark in self._bookmarks.items():
            if bookmark.learned != bookmark.stored:
                self.gate.set_bookmark(name, json.dumps([bookmark.learned, bookmark.marks]))
                bookmark.stored = bookmark.learned
        self.gate.sync()

    def bookmark_for(self, rows: list[Row], fingerprint: Fingerprint) -> Bookmark:
        """The bookmark of the log that goes on with `rows`, after those that `fingerprint` has taken in."""
        fingerprint.extend(rows)
        for name in (f"log:{fingerprint.start}:{variant}" for variant in count()):  # Different logs may start alike.
            if name not in self._bookmarks:
                self._bookmarks[name] = Bookmark(*json.loads(self.gate.bookmark(name) or "[]"))
            bookmark = self._bookmarks[name]
            if all(ours == theirs for ours, theirs in zip(fingerprint.marks, bookmark.marks, strict=False)):
                break
        bookmark.marks = max(bookmark.marks, fingerprint.marks.copy(), key=len)
        return bookmark

    def new_rows(self, rows: Iterable[Row], bookmark: Bookmark, before: int = 0) -> Iterator[Row]:
        """Yield the rows past the bookmark, and move it as each is learned. The log has `before` earlier rows."""
        for number, row in enumerate(rows, before + 1):
            if number <= bookmark.taken:
                self.counts.already_learned += 1
                continue
            bookmark.taken = number
            yield row
            bookmark.learned = max(bookmark.learned, number)

    def _new_rows_of(self, file: LogFile) -> Iterator[Row]:
        rows = file.rows()
        if not (head := list(islice(rows, HEAD_ROWS + 1))):
            return
        if file.reader.format not in FORMATS and not any(row.status for row in head):
            raise InputError(f"{file.name} has no status column, and the gate learns from the site's answers")
        bookmark = self.bookmark_for(head, Fingerprint())
        new_rows = self.new_rows(chain(head, rows), bookmark)
        if any(row.time for row in head):
            yield from new_rows
            return
        # A stored memory lives in real time, so a log without times ends when it was last written.
        start = file.path.stat().st_mtime - CLOCK_STEP * sum(1 for _ in LogFile(file.path).rows())
        for row in new_rows:
            row.time = start + CLOCK_STEP * bookmark.taken
            yield row
