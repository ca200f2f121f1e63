"""Teach a stored memory from logs, each request once."""

import json
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, count, islice
from typing import TYPE_CHECKING

from flygate.errors import InputError
from flygate.logs.order import SortedRows
from flygate.logs.own_hosts import OwnHosts
from flygate.logs.passes import Passes
from flygate.logs.read import CLOCK_STEP, LogFile, Logs
from flygate.logs.replay import OWN_PREFIX, is_own, judge
from flygate.logs.row import Row
from flygate.logs.survey import Survey, spell_sites

if TYPE_CHECKING:
    from flygate.gate import Gate

HEAD_ROWS = 4096
STEP_ROWS = 1024


@dataclass
class Counts:
    learned: int = 0
    already_learned: int = 0
    skipped_403: int = 0
    skipped_429: int = 0
    without_status: int = 0


class Fingerprint:
    """A digest of a log's first row, and checksums of its first 1, 2, 4, ... rows."""

    def __init__(self) -> None:
        self.start = ""
        self.has_hosts = False
        self.marks: list[int] = []
        self._rows = 0
        self._checksum = 0

    def extend(self, rows: list[Row]) -> None:
        for row in rows[: HEAD_ROWS + 1 - self._rows]:
            identity = f"{row.time:.0f} {row.client} {row.path}\n".encode()
            if not self.start:
                self.has_hosts = bool(row.host)
                self.start = blake2b(identity, digest_size=12).hexdigest()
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
        self.learned = learned
        self.marks = list(marks)
        self.stored = learned
        self.taken = learned  # Runs ahead of `learned` while rows wait for their turn in time.
        self.steps: list[tuple[float, int]] = []  # So many rows are no later than this time.


class Learner:
    def __init__(self, gate: "Gate") -> None:
        self.gate = gate
        self.counts = Counts()
        self.survey = Survey()
        self.own_hosts = OwnHosts()
        self._bookmarks: dict[str, Bookmark] = {}
        self._passes = Passes(gate)
        # What other sites have learned from a log, these have not.
        self._sites = f":{zlib.crc32(' '.join(sorted(gate.sites)).encode()):x}" if any(gate.sites) else ""

    def learn(self, logs: Logs, on_progress: Callable[[float], None] = lambda share: None) -> None:
        """Read all, and then learn in time order. After an interruption, the next run goes on from there."""
        reached = 0.0
        logs.own_hosts = self.own_hosts
        logs.on_progress = lambda share: on_progress(share / 2)
        try:
            with SortedRows() as rows:
                rows.fill(self.survey.watch(logs.batches(self._new_rows_of)))
                for number, row in enumerate(rows):
                    reached = row.time
                    self.observe(row)
                    if not number % STEP_ROWS:
                        on_progress((1 + number / len(rows)) / 2)
                reached = math.inf
        finally:
            for bookmark in self._bookmarks.values():
                done = (count for latest, count in bookmark.steps if latest < reached)
                bookmark.taken = bookmark.learned = max(done, default=bookmark.learned)
                bookmark.steps.clear()
            self.store()

    def observe(self, row: Row) -> None:
        # The gate's own denial must not confirm itself, and most logs do not show whose a refusal was.
        if row.status == 403 and not row.is_sites_answer:
            self.counts.skipped_403 += 1
        elif row.status == 429 and not row.is_sites_answer:
            self.counts.skipped_429 += 1
        elif not row.status:
            self.counts.without_status += 1
        elif OWN_PREFIX not in row.path or not is_own(row):
            verdict = judge(self.gate, row, self._passes.vouch_for(row))
            self.gate.observe(verdict, row.status, row.known_size)
            self.counts.learned += 1
        else:
            self._passes.note(row)

    def remarks(self) -> list[str]:
        remarks = self.survey.forwarding_remarks(self.gate.trusted_proxies.__contains__)
        if not self._sites and (sites := self.survey.sites()):
            remarks.append(
                f"The log has {len(sites)} hosts, which were learned as one site, as a gate without `sites` sees them. "
                f"To keep them apart, give the gate and this command the same sites: --sites {spell_sites(sites)}"
            )
        return remarks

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
        start = fingerprint.start + (self._sites if fingerprint.has_hosts else "")
        for name in (f"log:{start}:{variant}" for variant in count()):  # Different logs may start alike.
            if name not in self._bookmarks:
                self._bookmarks[name] = Bookmark(*json.loads(self.gate.bookmark(name) or "[]"))
            bookmark = self._bookmarks[name]
            if all(ours == theirs for ours, theirs in zip(fingerprint.marks, bookmark.marks, strict=False)):
                break
        bookmark.marks = max(bookmark.marks, fingerprint.marks.copy(), key=len)
        return bookmark

    def new_rows(self, rows: Iterable[Row], bookmark: Bookmark, before: int = 0) -> Iterator[Row]:
        """Yield the rows past the bookmark, and take them. The log has `before` earlier rows."""
        for number, row in enumerate(rows, before + 1):
            if number <= bookmark.taken:
                self.counts.already_learned += 1
                continue
            bookmark.taken = number
            yield row

    def _new_rows_of(self, file: LogFile) -> Iterator[Row]:
        rows = file.rows()
        if not (head := list(islice(rows, HEAD_ROWS + 1))):
            return
        if file.reader.format not in ("json", "alb") and not any(row.status for row in head):
            raise InputError(f"{file.name} has no status field, and the gate learns from the site's answers")
        bookmark = self.bookmark_for(head, Fingerprint())
        has_times = any(row.time for row in head)
        start = 0.0 if has_times else made_up_start(file)
        latest = 0.0
        for row in self.new_rows(chain(head, rows), bookmark):
            if not has_times:
                row.time = start + CLOCK_STEP * bookmark.taken
            latest = max(latest, row.time)
            if not bookmark.taken % STEP_ROWS:
                bookmark.steps.append((latest, bookmark.taken))
            yield row
        bookmark.steps.append((latest, bookmark.taken))


def made_up_start(file: LogFile) -> float:
    """A stored memory lives in real time, so a log without times ends when it was last written."""
    rows = sum(1 for _ in LogFile(file.path, None, file.log_format).rows())
    return file.path.stat().st_mtime - CLOCK_STEP * rows
