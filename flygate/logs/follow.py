"""Keep learning from logs as the server writes and rotates them."""

import logging
import os
import re
import select
import stat
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Event

from flygate.errors import FlygateError, InputError
from flygate.logs.account import Account
from flygate.logs.learn import Fingerprint, Learner
from flygate.logs.lines import LineReader, Splitter
from flygate.logs.log_format import LogFormat
from flygate.logs.read import NoRequests, name_of
from flygate.logs.row import Row
from flygate.text import printable

BLOCK = 1 << 20
POLL_SECONDS = 0.2
SYNC_SECONDS = 1.0
LINGER_SECONDS = 60.0
START_BYTES = 256
MAX_LINES_WITHOUT_A_FORMAT = 50
ARCHIVES = (".gz", ".bz2", ".xz", ".zst", ".parquet")
ROTATED = re.compile(r"(.+?)[._-]\d[\d._T-]*")  # access.log.1, access.log-20260301

logger = logging.getLogger("flygate")


class Tail:
    """One open file, or a pipe."""

    def __init__(self, path: Path, learner: Learner, day_first: bool | None, log_format: LogFormat | None) -> None:
        self.name = name_of(path)
        self.descriptor = os.dup(sys.stdin.fileno()) if str(path) == "-" else os.open(path, os.O_RDONLY)
        self.opened = os.fstat(self.descriptor)
        self.ended = False
        self.last_read = time.monotonic()
        self._is_file = stat.S_ISREG(self.opened.st_mode) and str(path) != "-"
        self._learner = learner
        self._day_first = day_first
        self.reader = LineReader(self.name, self._is_day_first, log_format)
        self._unread_before = 0  # at the last request
        self._start_over()

    def _start_over(self) -> None:
        self._splitter = Splitter()
        self._fingerprint = Fingerprint()
        self._rows = 0
        self._start = b""

    def _is_day_first(self, date: str) -> bool:
        if self._day_first is None:
            raise InputError(f"{self.name} has dates such as {printable(date)}: add --date-order dmy or mdy")
        return self._day_first

    def _was_truncated(self) -> bool:
        """The file may have grown past the old position again, so look at its start as well as its size."""
        is_shorter = os.fstat(self.descriptor).st_size < os.lseek(self.descriptor, 0, os.SEEK_CUR)
        return is_shorter or os.pread(self.descriptor, len(self._start), 0) != self._start

    @property
    def is_understood(self) -> bool:
        """False once the server has changed to a format that is not known."""
        unread = self.reader.skipped.unread - self._unread_before
        return unread <= (MAX_LINES_WITHOUT_A_FORMAT if self.reader.format else 0)

    def poll(self) -> bool:
        """Learn the lines that have arrived. False if there was nothing to read."""
        if self._is_file and self._was_truncated():
            os.lseek(self.descriptor, 0, os.SEEK_SET)
            self.reader.number = 0
            self._start_over()
        if self.ended or not select.select([self.descriptor], [], [], 0)[0]:
            return False
        block = os.read(self.descriptor, BLOCK)
        self.ended = not block and not self._is_file
        self._start += block[: START_BYTES - len(self._start)]
        if rows := self.reader.read(self._splitter.feed(block, final=self.ended)):
            self._learn(rows)
        most_unread = 0 if self.ended else MAX_LINES_WITHOUT_A_FORMAT
        if not self.reader.format and self.reader.skipped.unread > most_unread:
            raise NoRequests(self.reader.why_unread())
        if block:
            self.last_read = time.monotonic()
        return bool(block)

    def _learn(self, rows: list[Row]) -> None:
        self._learner.own_hosts.strip_referers(rows)
        bookmark = self._learner.bookmark_for(rows, self._fingerprint)
        for row in self._learner.new_rows(rows, bookmark, self._rows):
            row.time = row.time or time.time()
            self._learner.observe(row)
        self._learner.survey.add(rows)
        self._rows += len(rows)
        bookmark.learned = bookmark.taken
        self._unread_before = self.reader.skipped.unread


class Follower:
    def __init__(
        self,
        paths: Sequence[Path],
        learner: Learner,
        account: Account,
        day_first: bool | None = None,
        log_format: LogFormat | None = None,
    ) -> None:
        self.account = account
        self._learner = learner
        self._open = partial(Tail, learner=learner, day_first=day_first, log_format=log_format)
        self._current = {path: self._open(path) for path in paths}
        self._missing: set[Path] = set()
        self._said: set[str] = set()
        self._trouble = ""
        # A server goes on writing to the renamed file until it is told to open the new one.
        self._rotated: list[Tail] = []
        self._reported = 0

    def run(self, stop: Event) -> None:
        next_sync = 0.0
        try:
            while not stop.is_set() and not all(tail.ended for tail in self._current.values()):
                is_busy = self.poll()
                if time.monotonic() >= next_sync:
                    self._sync()
                    next_sync = time.monotonic() + SYNC_SECONDS
                if not is_busy:
                    time.sleep(POLL_SECONDS)
            self.poll()
        finally:
            for tail in [*self._rotated, *self._current.values()]:
                self._close(tail)
            self._learner.store()

    def poll(self) -> bool:
        if any([tail.poll() for tail in [*self._rotated, *self._current.values()]]):  # noqa: C419 (poll them all)
            return True
        for tail in [tail for tail in self._rotated if time.monotonic() - tail.last_read > LINGER_SECONDS]:
            self._rotated.remove(tail)
            self._close(tail)
        is_busy = False
        self._missing.clear()
        for path, tail in self._current.items():
            try:
                if str(path) == "-" or os.path.samestat(path.stat(), tail.opened):
                    continue
                self._current[path] = self._open(path)
            except (FileNotFoundError, PermissionError):  # The new file is not ready yet.
                self._missing.add(path)
                continue
            tail.last_read = time.monotonic()
            is_busy = True
            self._rotated.append(tail)
        return is_busy

    def trouble(self) -> str:
        for path, tail in self._current.items():
            if not tail.is_understood:
                return f"the lines of {tail.name} cannot be read"
            if path in self._missing and time.monotonic() - tail.last_read > LINGER_SECONDS:
                return f"{tail.name} is gone, or may not be opened"
        counts = self._learner.counts
        return "the log has no statuses" if counts.without_status and not counts.learned else ""

    def _sync(self) -> None:
        tails = self._current.values()
        malformed = self.account.malformed + sum(tail.reader.skipped.malformed for tail in [*self._rotated, *tails])
        if malformed > 2 * self._reported:  # ever more seldom, so that garbage cannot flood our own log
            self._reported = malformed
            logger.warning("Malformed lines so far: %d", malformed)
        for remark in self._learner.remarks():
            if (topic := remark.lstrip("0123456789,")[:12]) not in self._said:
                self._said.add(topic)
                logger.warning("%s", remark)
        # Gates must not rely on a feed that teaches nothing, and their health checks say when it has stopped.
        if not (trouble := self.trouble()):
            self._learner.gate.announce_feed()
        elif trouble != self._trouble:
            logger.warning("The feed has stopped: %s", trouble)
        self._trouble = trouble
        try:
            self._learner.store()
        except FlygateError as error:
            logger.warning("Cannot store what was learned, and will try again: %s", error)

    def _close(self, tail: Tail) -> None:
        os.close(tail.descriptor)
        self.account.add(tail.name, tail.reader.format, tail.reader.skipped)


def live_files(paths: Sequence[Path]) -> list[Path]:
    """Those that may still grow. The others are history, and are read once."""
    live = [path for path in paths if not path.is_dir() and path.suffix not in ARCHIVES]
    # A rotated file will be deleted, which would look like the end of the feed.
    live = [path for path in live if not ((base := ROTATED.fullmatch(path.name)) and path.parent / base[1] in live)]
    if not live:
        raise InputError("--follow needs the file that the server is writing, such as access.log")
    return live
