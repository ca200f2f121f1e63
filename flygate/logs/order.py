"""Rows in time order, however long the log: sorted runs in a private temporary file, merged as they are read."""

import heapq
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from operator import attrgetter, ge, le
from typing import Self

import msgspec

from flygate.logs.row import Row

RUN_ROWS = 32_768
RUN_CHARACTERS = 1 << 25
CHUNK_ROWS = 256
PLAIN_BYTES = 1 << 26  # Past this, disk space matters more than time.

time_of = attrgetter("time")
encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(list[Row]).decode


@dataclass
class Run:
    first: float
    last: float
    is_newest_first: bool
    offsets: list[int]  # of each chunk, and of the end


@dataclass
class Index:
    """Where the runs are in the file."""

    runs: list[Run] = field(default_factory=list)
    rows: int = 0


def are_newest_first(runs: list[Run]) -> bool:
    if not runs or runs[0].last <= runs[-1].first:
        return False
    return all(run.is_newest_first for run in runs) and all(a.first >= b.last for a, b in pairwise(runs))


class SortedRows:
    """Rows of the same time keep their order, which in a log that is newest first is from the bottom up."""

    def __init__(self) -> None:
        self.index = Index()
        self._file = tempfile.TemporaryFile(prefix="flygate-")  # noqa: SIM115 (closed on exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self.index.rows

    def __iter__(self) -> Iterator[Row]:
        runs = self.index.runs
        if are_newest_first(runs):
            runs = runs[::-1]
        streams = [chain.from_iterable(self._chunks(run)) for run in runs]
        if all(earlier.last <= later.first for earlier, later in pairwise(runs)):
            return chain.from_iterable(streams)
        return iter(heapq.merge(*streams, key=time_of))

    def fill(self, batches: Iterable[list[Row]]) -> None:
        """Take in the rows, and give each its `number`."""
        run: list[Row] = []
        characters = 0
        for batch in batches:
            for number, row in enumerate(batch, self.index.rows):
                row.number = number
                characters += len(row.path) + len(row.user_agent)
            self.index.rows += len(batch)
            run += batch
            if len(run) >= RUN_ROWS or characters >= RUN_CHARACTERS:
                self._write(run)
                run = []
                characters = 0
        if run:
            self._write(run)
        self._file.flush()

    def _write(self, rows: list[Row]) -> None:
        times = list(map(time_of, rows))
        is_newest_first = all(map(ge, times, islice(times, 1, None)))
        if is_newest_first and times[0] > times[-1]:
            rows.reverse()
        elif not all(map(le, times, islice(times, 1, None))):
            rows.sort(key=time_of)
        offsets = [self._file.tell()]
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = encode(rows[start : start + CHUNK_ROWS])
            if offsets[-1] >= PLAIN_BYTES:
                chunk = zlib.compress(chunk, 1)
            offsets.append(offsets[-1] + self._file.write(chunk))
        self.index.runs.append(Run(rows[0].time, rows[-1].time, is_newest_first, offsets))

    def _chunks(self, run: Run) -> Iterator[list[Row]]:
        for start, end in pairwise(run.offsets):
            self._file.seek(start)
            chunk = self._file.read(end - start)
            yield decode(chunk if start < PLAIN_BYTES else zlib.decompress(chunk))
