"""From bytes to lines, and from lines to rows, with an account of what was left out."""

import codecs
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from flygate.logs.row import Parser, Row, ServerMessage
from flygate.logs.servers import FORMATS, w3c_parser
from flygate.logs.tables import OpenQuote, Table, table_under
from flygate.text import printable

MAX_LINE = 1 << 20
MAX_EXAMPLES = 5
MAX_TITLE_LINES = 20
MAX_LINES_IN_A_CELL = 20


@dataclass
class Skipped:
    """The lines that gave no request."""

    malformed: int = 0
    server_messages: int = 0
    examples: list[dict[str, str | int]] = field(default_factory=list)

    def note(self, file: str, line: int, problem: str, text: str) -> None:
        self.malformed += 1
        if len(self.examples) < MAX_EXAMPLES:
            self.examples.append({"file": file, "line": line, "problem": printable(problem), "text": printable(text)})


class Splitter:
    """Cuts blocks of bytes into lines. `rest` is the line that has not ended yet."""

    def __init__(self) -> None:
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
        self.rest = ""

    def feed(self, block: bytes, final: bool = False) -> list[str]:
        lines = (self.rest + self._decoder.decode(block, final)).split("\n")
        self.rest = "" if final else lines.pop()[: MAX_LINE + 1]
        return lines


def no_format_yet(line: str) -> Row:
    raise ValueError("not in a known format")


class LineReader:
    """Parses one log. A line that the current format cannot read may announce, or be in, another."""

    def __init__(self, name: str, is_day_first: Callable[[str], bool]) -> None:
        self.name = name
        self.format = ""
        self.first_line = ""
        self.skipped = Skipped()
        self.table: Table | None = None
        self.number = 0
        self._is_day_first = is_day_first
        self._parse: Parser = no_format_yet
        self._open: list[str] = []  # the lines of a CSV row whose quoted cell has not closed yet

    def read(self, lines: Iterable[str]) -> list[Row]:
        rows = []
        for line in lines:
            self.number += 1
            if not line:
                continue
            try:
                if len(line) > MAX_LINE:
                    self.skipped.note(self.name, self.number, f"longer than {MAX_LINE:,} characters", line)
                    continue
                row = self._go_on(line) if self._open else self._parse(line)
            except OpenQuote:
                self._open.append(line)
                continue
            except ValueError as error:
                row = self._recover(line, error)
            if row is not None:
                rows.append(row)
        return rows

    def finish(self) -> None:
        for back, line in enumerate(self._open, -len(self._open)):
            self.skipped.note(self.name, self.number + back, "a quoted cell is never closed", line)
        self._open.clear()

    def why_nothing(self) -> str:
        message = (
            f"{self.name}: no line is a request in a known format. The first line is: {printable(self.first_line)}"
        )
        if self.format and self.skipped.examples:
            return message + " (line {line}: {problem}: {text})".format_map(self.skipped.examples[0])
        return message + " (a table needs a column named path, and UTF-8 text)"

    def _go_on(self, line: str) -> Row | None:
        """Continue a cell that holds line breaks, unless this line is a row of its own."""
        assert self.table
        if not self.table.is_whole(line) and len(self._open) < MAX_LINES_IN_A_CELL:
            row = self._parse(" ".join([*self._open, line]))
            self._open.clear()
            return row
        self.finish()
        return self._parse(line)

    def _recover(self, line: str, error: ValueError) -> Row | None:
        self.finish()
        if not line.strip(' \t,;|"\0'):
            return None
        self.first_line = self.first_line or line
        if line.startswith("#Fields:"):
            self.format, self._parse, self.table = "w3c", w3c_parser(line), None
            return None
        if line.startswith(("#Software:", "#Version:", "#Date:", "#Remark:")):
            return None
        if self.format not in ("table", "w3c"):
            for name, parse in FORMATS.items():
                try:
                    row = parse(line.lstrip("\0"))  # Rotation by truncating can leave a hole of zeros.
                except ServerMessage:
                    self.skipped.server_messages += 1
                    return None
                except ValueError:
                    continue
                self.format, self._parse = name, parse
                return row
        if (self.table or not self.format) and (table := table_under(line.lstrip("\ufeff"), self._is_day_first)):
            if not self.format and self.skipped.malformed <= MAX_TITLE_LINES:
                self.skipped = Skipped()
            self.format, self._parse, self.table = "table", table.parse, table
            return None
        self.skipped.note(self.name, self.number, explain(error), line)
        return None


def explain(error: ValueError) -> str:
    problem = str(error)
    return "not a whole log line" if "unpack" in problem or "literal" in problem else problem


@dataclass
class Account:
    """What was read and what was left out, for reports."""

    files: list[dict[str, str]] = field(default_factory=list)
    malformed: int = 0
    malformed_examples: list[dict[str, str | int]] = field(default_factory=list)
    server_messages: int = 0
    remarks: list[str] = field(default_factory=list)

    def add(self, reader: LineReader) -> None:
        self.files.append({"name": reader.name, "format": reader.format or "empty"})
        self.malformed += reader.skipped.malformed
        self.malformed_examples = (self.malformed_examples + reader.skipped.examples)[:MAX_EXAMPLES]
        self.server_messages += reader.skipped.server_messages
