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

if TYPE_CHECKING:
    from flygate import Gate

HEAD_ROWS = 4096


@dataclass
class Counts:
    learned: int = 0
    already_learned: int = 0
    skipped_403: int = 0
    without_status: int = 0


class Reading:
    """One pass over a log: how many rows so far, and checksums of the first 1, 2, 4, ... of them."""

    def __init__(self) -> None:
        self.rows = self._checksum = 0
        self.marks: list[int] = []

    def add(self, row: Row) -> None:
        if self.rows <= HEAD_ROWS:
            if self.rows.bit_count() == 1:  # The newest row is left out, since it may be half written.
                self.marks.append(self._checksum)
            self._checksum = zlib.crc32(identity(row), self._checksum)
        self.rows += 1


def identity(row: Row) -> bytes:
    return f"{row.time:.0f} {row.client} {row.path}\n".encode()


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
        if self.counts.without_status and not (self.counts.learned or self.counts.skipped_403):
            raise InputError("the logs have no status column, and the gate learns from the site's answers")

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

    def bookmark_for(self, head: list[Row]) -> Bookmark:
        reading = Reading()
        for row in head:
            reading.add(row)
        stem = blake2b(identity(head[0]), digest_size=12).hexdigest()
        for name in (f"log:{stem}:{variant}" for variant in count()):  # Different logs may start alike.
            if name not in self._bookmarks:
                self._bookmarks[name] = Bookmark(*json.loads(self.gate.bookmark(name) or "[]"))
            bookmark = self._bookmarks[name]
            if all(ours == theirs for ours, theirs in zip(reading.marks, bookmark.marks, strict=False)):
                break
        bookmark.marks = max(bookmark.marks, reading.marks, key=len)
        return bookmark

    def new_rows(self, rows: Iterable[Row], bookmark: Bookmark, reading: Reading) -> Iterator[Row]:
        """Yield the rows past the bookmark, and move it as each is learned."""
        for row in rows:
            reading.add(row)
            if reading.rows <= bookmark.taken:
                self.counts.already_learned += 1
                continue
            bookmark.taken = reading.rows
            yield row
            if reading.rows > bookmark.learned:
                bookmark.learned = reading.rows
            if len(reading.marks) > len(bookmark.marks):
                bookmark.marks = reading.marks

    def _new_rows_of(self, file: LogFile) -> Iterator[Row]:
        rows, reading = file.rows(), Reading()
        if not (head := list(islice(rows, HEAD_ROWS + 1))):
            return
        new_rows = self.new_rows(chain(head, rows), self.bookmark_for(head), reading)
        if any(row.time for row in head):
            yield from new_rows
            return
        # A stored memory lives in real time, so a log without times ends when it was last written.
        start = file.path.stat().st_mtime - CLOCK_STEP * sum(1 for _ in LogFile(file.path).rows())
        for row in new_rows:
            row.time = start + CLOCK_STEP * reading.rows
            yield row
