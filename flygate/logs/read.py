"""Read access logs of any known format: files, folders and standard input."""

import heapq
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Literal

from xopen import xopen

from flygate.errors import InputError
from flygate.logs.account import Account
from flygate.logs.fields import Fields
from flygate.logs.lines import LineReader, Splitter
from flygate.logs.log_format import LogFormat
from flygate.logs.order import SortedRows
from flygate.logs.own_hosts import OwnHosts
from flygate.logs.row import Row
from flygate.logs.tables import parquet_cells
from flygate.logs.times import AmbiguousDate, shown_day_first
from flygate.text import printable

BLOCK = 1 << 16
MAX_UNREAD_LINES = 100_000
BATCH = 512
CLOCK_START = 1_767_225_600.0  # 2026-01-01, for logs without times
CLOCK_STEP = 1.0
ROTATION = re.compile(r"[._-]\d[\d._T-]*|\.(?:gz|bz2|xz|zst)$")

# "either" is for callers to whom only the time between requests matters.
DateOrder = Literal["dmy", "mdy", "either"] | None


class NoRequests(InputError):
    """A file in which no line is a request."""


class MostlyUnread(InputError):
    """A log of which too little was understood to say anything about it."""


class LogFile:
    """One log, which can be read more than once. Its account is that of the last reading."""

    def __init__(self, path: Path, date_order: DateOrder = None, log_format: LogFormat | None = None) -> None:
        self.name = name_of(path)
        self.path = path
        if str(path) == "-" or not path.is_file():  # A pipe can be read only once.
            self._copy = tempfile.NamedTemporaryFile(prefix="flygate-")  # noqa: SIM115 (lives as long as this object)
            with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as pipe:
                shutil.copyfileobj(pipe, self._copy)
            self._copy.flush()
            self.path = Path(self._copy.name)
        self.size = self.path.stat().st_size
        self.position = 0
        self.remark = ""
        self.has_requests = False
        self._date_order = date_order
        self.log_format = log_format
        self.reader = LineReader(self.name, self.is_day_first)

    def rows(self) -> Iterator[Row]:
        """The requests in file order. Where the log has no time, `time` is 0."""
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Row]]:
        reader = self.reader = LineReader(self.name, self.is_day_first, self.log_format)
        with self.path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        for rows in self._parquet_batches() if is_parquet else map(reader.read, self._lines()):
            self.has_requests = self.has_requests or bool(rows)
            if reader.is_mostly_unread and reader.skipped.unread > MAX_UNREAD_LINES:
                break
            yield rows
        reader.finish()
        if not self.has_requests and (reader.skipped.malformed or reader.skipped.server_messages):
            raise NoRequests(reader.why_unread())
        if reader.is_mostly_unread:
            raise MostlyUnread(reader.why_unread())

    def _lines(self) -> Iterator[list[str]]:
        splitter = Splitter()
        with self.path.open("rb") as raw:
            try:
                # Given a descriptor, which has no name, xopen goes by the content.
                with open(raw.fileno(), "rb", closefd=False) as nameless, xopen(nameless, "rb", threads=0) as file:
                    while block := file.read1(BLOCK):  # type: ignore[attr-defined]
                        self.position = nameless.tell()
                        yield splitter.feed(block)
            except EOFError:
                self.reader.skipped.note(self.name, self.reader.number + 1, "the archive is cut off", splitter.rest)
                return
            except Exception as error:  # Each decompressor has an error class of its own.
                raise InputError(f"{self.name} is damaged: {error}") from error
        yield splitter.feed(b"", final=True)

    def _parquet_batches(self) -> Iterator[list[Row]]:
        table = parquet_cells(self.path)
        header = next(table)
        reader = self.reader
        reader.format = "parquet"
        reader.first_line = ",".join(header)
        make_row = Fields(header, self.is_day_first).row
        while batch := list(islice(table, 1024)):
            rows = []
            for cells in batch:
                reader.number += 1
                try:
                    rows.append(make_row(cells))
                except ValueError as error:
                    reader.skipped.note(self.name, reader.number, str(error), " ".join(cells))
            yield reader.accept(rows)
        self.position = self.size

    def is_day_first(self, date: str) -> bool:
        if self._date_order in ("dmy", "mdy"):
            return self._date_order == "dmy"
        if (shown := shown_day_first(chain([date], self._time_cells()))) is not None:
            return shown
        problem = f"{self.name}, line {self.reader.number}: {printable(date)} may have the day or the month first"
        if self._date_order is None:
            raise AmbiguousDate(f"{problem}. Say which with --date-order dmy or --date-order mdy.")
        self.remark = f"{problem}. It was read as month first; --date-order dmy changes that."
        return False

    def _time_cells(self) -> Iterator[str]:
        if table := self.reader.table:
            places = [place for name in ("date", "time") if (place := table.fields.places[name]) >= 0]
            for line in chain.from_iterable(self._lines()):
                with suppress(ValueError, IndexError):
                    yield table.split(line)[places[0]]


class Logs:
    """The requests of several logs. Iterating gives them in time order, as the gate would have met them."""

    def __init__(
        self, paths: Iterable[str | Path], date_order: DateOrder = None, log_format: str | None = None
    ) -> None:
        self._date_order = date_order
        self.log_format = LogFormat(log_format) if log_format and log_format not in ("combined", "common") else None
        self._ignored: list[str] = []
        self._groups: list[list[tuple[float, LogFile]]] = []
        for _, named in groupby(map(Path, paths), lambda path: (path.parent, ROTATION.sub("", path.name))):
            self._groups.append(self._in_time_order(list(named)))
        self.files = [file for group in self._groups for _, file in group]
        self.untimed = 0
        self.own_hosts = OwnHosts()
        self.on_progress: Callable[[float], None] = lambda share: None

    def __iter__(self) -> Iterator[Row]:
        with SortedRows() as rows:
            rows.fill(self.batches())
            yield from rows

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def batches(
        self, read: Callable[[LogFile], Iterator[Row]] = LogFile.rows, clock: float = CLOCK_START
    ) -> Iterator[list[Row]]:
        """All requests as they are read: named files in the order given, a folder's files and rotations merged.

        Requests without a time are taken to come a second apart, from `clock` on.
        """
        self.untimed = 0
        previous = None
        size = sum(file.size for file in self.files)
        groups = (merged(group, read) if len(group) != 1 else read(group[0][1]) for group in self._groups)
        rows = chain.from_iterable(groups)
        while batch := list(islice(rows, BATCH)):
            if not all(map(attrgetter("time"), batch)):
                first_time = next((row.time for row in batch if row.time), clock)
                self._make_up_times(batch, previous or Row(first_time, "", ""))
            previous = batch[-1]
            self.own_hosts.strip_referers(batch)
            yield batch
            self.on_progress(sum(file.position for file in self.files) / size)
        with_requests = [file for file in self.files if file.has_requests]
        if not with_requests:
            raise NoRequests(self._ignored[0] if self._ignored else "the logs hold no requests")
        if not any(file.reader.format for file in with_requests):  # Only combined lines, beside --log-format.
            raise NoRequests(with_requests[0].reader.why_unread())

    def account(self) -> Account:
        account = Account(remarks=[f"Skipped {why}" for why in self._ignored])
        for file in self.files:
            account.add(file.name, file.reader.format, file.reader.skipped)
            account.remarks += [file.remark] if file.remark else []
        return account

    def _make_up_times(self, batch: list[Row], previous: Row) -> None:
        for row in batch:
            if not row.time:  # A single one stays beside its neighbour.
                row.time = previous.time + (0 if previous.timed else CLOCK_STEP)
                row.timed = False
                self.untimed += 1
            previous = row

    def _in_time_order(self, paths: list[Path]) -> list[tuple[float, LogFile]]:
        if len(paths) == 1 and not paths[0].is_dir():
            return [(0.0, LogFile(paths[0], self._date_order, self.log_format))]
        started = []
        for path in paths:
            for each in files_in(path) if path.is_dir() else [path]:
                file = LogFile(each, self._date_order, self.log_format)
                try:
                    first = next(file.rows(), None)
                except NoRequests as error:
                    if not path.is_dir():
                        raise
                    self._ignored.append(str(error))  # such as the error log beside the access log
                else:
                    started.append((first.time if first else 0.0, file))
        return sorted(started, key=lambda entry: (entry[0], age(entry[1].path)))


def name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else printable(str(path), 4096)


def files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def age(path: Path) -> tuple[int, float]:
    """Orders logs whose times do not: access.log.2 before access.log.1, and otherwise by last change."""
    number = re.search(r"\.(\d{1,3})(?:\.\w+)?$", path.name)
    return -int(number[1]) if number else 0, path.stat().st_mtime


def merged(group: Sequence[tuple[float, LogFile]], read: Callable[[LogFile], Iterator[Row]]) -> Iterator[Row]:
    # An empty row holds each file's place, so that only files whose times overlap are open together.
    streams = [chain([Row(start, "", "")], read(file)) for start, file in group]
    return filter(attrgetter("method"), heapq.merge(*streams, key=attrgetter("time")))


def read_logs(paths: Iterable[str | Path], date_order: DateOrder = None, log_format: str | None = None) -> Logs:
    """Iterate over the result for its `Row`s; afterwards its `account()` tells of malformed lines."""
    return Logs(paths, date_order, log_format)
