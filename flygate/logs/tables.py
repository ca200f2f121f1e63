"""Tables with named columns: TSV, CSV and Parquet, clean or as a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path

from flygate.errors import InputError, missing_extra
from flygate.logs.encodings import SHOW_THE_ENCODING
from flygate.logs.fields import Fields, plain_name
from flygate.logs.row import Row

DELIMITERS = "\t,;|"
MAX_HEADER = 16_384
QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


class OpenQuote(ValueError):
    """The line ends inside a quoted cell, which may go on in the next."""


class Table:
    """The parser for the lines under a header."""

    def __init__(self, header: str, delimiter: str, is_day_first: Callable[[str], bool]) -> None:
        self._header = header
        self._delimiter = delimiter
        self._feed: list[str] = []
        self._csv = csv.reader(iter(self._feed.pop, None), delimiter=delimiter, skipinitialspace=True)
        self._width = 0
        names = self.split(header)
        self.fields = Fields(names, is_day_first)
        self._width = len(names)
        places = self.fields.places
        # Editors drop empty cells at the end of a row, but a row without these was cut off.
        self._least = 1 + max(places[name] for name in ("time", "path", "request", "status", "client"))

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
        return None if line == self._header else self.fields.row(cells)

    def parse_clean(self, lines: list[str]) -> list[Row]:
        """Many lines at once, three times as fast. Raises ValueError unless all are whole and unquoted."""
        text = self._delimiter.join(lines)
        if '"' in text or set(map(str.count, lines, repeat(self._delimiter))) != {self._width - 1}:
            raise ValueError("not clean")
        cells = text.split(self._delimiter)
        return self.fields.clean_rows([cells[place :: self._width] for place in range(self._width)])


def table_under(line: str, is_day_first: Callable[[str], bool]) -> Table | None:
    """The table that `line` is the header of, if it names a path column."""
    if len(line) > MAX_HEADER or '":' in line or not re.search(r"path|ur[il]|request", line, re.IGNORECASE):
        return None
    for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
        try:
            table = Table(line, delimiter, is_day_first)
        except ValueError:
            continue
        if table.fields.has_path:
            return table
    return None


def parquet_cells(path: Path) -> Iterator[list[str]]:
    """Yield the names of the columns that matter, and then each row's cells as text."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ModuleNotFoundError:
        raise missing_extra(f"{path} is Parquet, and reading it", "pyarrow", "arrow") from None

    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            names = file.schema_arrow.names
            fields = Fields(names, bool)
            if not fields.has_path:
                raise InputError(f"{path} has no column named path, only: {', '.join(names)}")
            wanted = [names[place] for place in fields.places.values() if place >= 0]
            wanted += [name for name in names if plain_name(name) in SHOW_THE_ENCODING and name not in wanted]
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
