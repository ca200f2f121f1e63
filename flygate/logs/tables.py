"""Tables with named columns: TSV, CSV and Parquet, clean or as a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from flygate.errors import InputError
from flygate.logs.row import Row
from flygate.logs.times import NUMBER, TableTimes

# Names are compared in lower case, without spaces, dashes or underscores. The first name that is present wins.
COLUMNS = {
    "time": ("time", "timestamp", "datetime", "ts", "timelocal", "timeiso8601"),
    "date": ("date",),
    "method": ("method", "requestmethod", "httpmethod"),
    "path": ("path", "requesturi", "requestpath", "uri", "url"),
    "status": ("status", "statuscode", "httpstatus"),
    "client": ("client", "clientip", "ip", "ipaddress", "remoteaddr", "remoteip"),
    "user_agent": ("useragent", "httpuseragent", "ua"),
    "size": ("size", "bytes", "bodybytessent"),
    "forwarded_for": ("forwardedfor", "xforwardedfor", "httpxforwardedfor"),
    "category": ("category",),
    "bot": ("bot",),
}
DELIMITERS = "\t,;|"
MAX_HEADER = 16_384
GROUPING = re.compile(r"[.,'\s](?=\d{3}(?![\deE]))")
QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


class OpenQuote(ValueError):
    """The line ends inside a quoted cell, which may go on in the next."""


class Columns:
    """Makes rows from cells, by the names in a header."""

    def __init__(self, header: Sequence[str], is_day_first: Callable[[str], bool]) -> None:
        names = [re.sub(r"[\s_$@-]+", "", name).lower() for name in header]
        self.places = {
            column: next((names.index(name) for name in choices if name in names), -1)
            for column, choices in COLUMNS.items()
        }
        self._pick = itemgetter(*self.places.values())
        self._read_time = TableTimes(is_day_first).read

    def row(self, cells: list[str]) -> Row:
        cells.append("")  # stands in for the columns that the table lacks
        time, date, method, path, status, client, agent, size, forwarded, category, bot = map(
            str.strip, self._pick(cells)
        )
        if not path or (path[0].isalpha() and "/" not in path and not (time or date or method)):  # such as "Total"
            raise ValueError("no path")
        if date and date not in time and ":" in time[:3]:
            time = f"{date} {time}"
        return Row(
            self._read_time(time or date) if time not in ("", "-") or date else 0.0,
            method or "GET",
            path,
            int(status) if len(status) == 3 and status.isdigit() else status_in(status),
            "" if client == "-" else client,
            "" if agent == "-" else agent,
            whole_number(size) if size else 0,
            "" if forwarded == "-" else forwarded,
            category,
            bot,
        )


def whole_number(cell: str) -> int:
    """Read `200.0`, `200,00`, `12,345`, `2.0E+02` or `404 Not Found`. Anything else is 0."""
    if cell.isdigit():
        return int(cell[:18])
    number = NUMBER.match(GROUPING.sub("", cell))
    return int(min(float(number[0].replace(",", ".")), 1e18)) if number else 0


def status_in(cell: str) -> int:
    status = whole_number(cell)
    while status >= 1000:  # 200.000 was not two hundred thousand.
        status //= 1000
    return status


class Table:
    """The parser for the lines under a header."""

    def __init__(self, header: str, delimiter: str, is_day_first: Callable[[str], bool]) -> None:
        self._header, self._delimiter = header, delimiter
        self._feed: list[str] = []
        self._csv = csv.reader(iter(self._feed.pop, None), delimiter=delimiter, skipinitialspace=True)
        self._width = 0
        names = self.split(header)
        self.columns = Columns(names, is_day_first)
        self._width = len(names)
        places = self.columns.places
        # Editors drop empty cells at the end of a row, but a row without these was cut off.
        self._least = 1 + max(places[name] for name in ("time", "path", "status", "client"))

    def split(self, line: str) -> list[str]:
        if self._delimiter == "\t":  # Logs do not quote, and a stray mark must not swallow the cells after it.
            cells = line.split("\t")
            if len(cells) == self._width:
                return [cell[1:-1].replace('""', '"') if QUOTED.fullmatch(cell) else cell for cell in cells]
        self._feed.append(line)
        try:
            return next(self._csv)
        except IndexError:
            raise OpenQuote("a quoted cell is never closed") from None
        except csv.Error as error:
            raise ValueError(str(error)) from None

    def is_whole(self, line: str) -> bool:
        try:
            return line.count('"') % 2 == 0 and len(self.split(line)) == self._width
        except ValueError:
            return False

    def parse(self, line: str) -> Row | None:
        cells = self.split(line) if '"' in line else line.split(self._delimiter)
        if len(cells) != self._width:
            if len(cells) < self._least or any(cell.strip() for cell in cells[self._width :]):
                raise ValueError(f"{len(cells)} cells where the header has {self._width}")
            cells += [""] * (self._width - len(cells))
        return None if line == self._header else self.columns.row(cells)


def table_under(line: str, is_day_first: Callable[[str], bool]) -> Table | None:
    """The table that `line` is the header of, if it names a path column."""
    if len(line) > MAX_HEADER or not re.search(r"path|ur[il]", line, re.IGNORECASE):
        return None
    for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
        try:
            table = Table(line, delimiter, is_day_first)
        except ValueError:
            continue
        if table.columns.places["path"] >= 0:
            return table
    return None


def parquet_cells(path: Path) -> Iterator[list[str]]:
    """Yield the names of the columns that matter, and then each row's cells as text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            names = file.schema_arrow.names
            places = Columns(names, bool).places
            if places["path"] < 0:
                raise InputError(f"{path} has no column named path, only: {', '.join(names)}")
            wanted = [names[place] for place in places.values() if place >= 0]
            yield wanted
            for batch in file.iter_batches(4096, columns=wanted, use_threads=False):
                # Without its zone a timestamp is in UTC, and far quicker to spell.
                arrays = (
                    a.cast(pa.timestamp(a.type.unit)) if pa.types.is_timestamp(a.type) else a for a in batch.columns
                )
                texts = (array.cast(pa.string()).fill_null("") for array in arrays)
                columns = (text.to_numpy(zero_copy_only=False).tolist() for text in texts)  # to_pylist is slower.
                yield from map(list, zip(*columns, strict=True))
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
