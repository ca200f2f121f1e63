"""From bytes to lines, and from lines to rows."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property

from flygate.logs.account import Skipped, quoted
from flygate.logs.log_format import KNOWN_FORMATS, LogFormat, haproxy_parser
from flygate.logs.named_lines import NamedLines
from flygate.logs.proxies import parse_caddy_console, parse_proxy_json
from flygate.logs.row import NotHttp, Parser, Row, ServerMessage
from flygate.logs.servers import parse_alb, parse_combined, parse_other, parse_uvicorn
from flygate.logs.tables import DELIMITERS, OpenQuote, Table, table_under
from flygate.logs.times import AmbiguousDate
from flygate.logs.w3c import w3c_parser
from flygate.logs.whole_urls import WholeUrls
from flygate.logs.wrappers import unwrap, unwrapping

MAX_LINE = 1 << 20
MAX_TITLE_LINES = 20
MAX_LINES_IN_A_CELL = 20
FEW_UNREAD = 5
METHOD = re.compile(r"\b(?:GET|HEAD|POST|PUT|DELETE|PATCH|OPTIONS)\b")
ERROR_LOG = re.compile(r"[\d/]{10} [\d:]{8} \[\w+\] \d+#|\[\w{3} \w{3} [^]]+\] \[\w*:?\w+\] ")  # nginx's, Apache's
MESSAGE = re.compile(
    r"\s|Traceback |[\w.]*(?:Error|Exception)\b|\{.*\}$|.{0,80}\b(?:debug|info|notice|warn|warning|error|critical)\b",
    re.I,
)
ASK_FOR_A_FORMAT = "If the server has a format of its own, give it with --log-format."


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


@cache
def known_format(name: str) -> LogFormat:
    return LogFormat(KNOWN_FORMATS[name])


class LineReader:
    """Parses one log. A line that the current format cannot read may announce, or be in, another."""

    def __init__(self, name: str, is_day_first: Callable[[str], bool], log_format: LogFormat | None = None) -> None:
        self.name = name
        self.requests = 0
        self.format = ""
        self.first_line = ""
        self.skipped = Skipped()
        self.table: Table | None = None
        self.number = 0
        self._is_day_first = is_day_first
        self._log_format = log_format
        self._parse: Parser = no_format_yet
        self._is_wrapped = False
        self._has_sizes = False
        self._open: list[str] = []  # the lines of a CSV row whose quoted cell has not closed yet
        self._whole_urls = WholeUrls()

    def read(self, lines: list[str]) -> list[Row]:
        return self.accept(self._read_clean_table(lines) or self._read_each(lines))

    def accept(self, rows: list[Row]) -> list[Row]:
        """The last step for the rows of any format."""
        self._whole_urls.shorten(rows)
        self._has_sizes = self._has_sizes or any(row.size for row in rows)
        if self._has_sizes:
            for row in rows:
                if not row.size and row.status == 200:
                    row.is_empty = True
        self.requests += len(rows)
        return rows

    def _read_clean_table(self, lines: list[str]) -> list[Row]:
        are_plain_lines = lines and not self._open and not self._is_wrapped
        if self.table and are_plain_lines and max(map(len, lines)) <= MAX_LINE:
            with suppress(ValueError, AmbiguousDate):
                rows = self.table.parse_clean(lines)
                self.number += len(rows)
                return rows
        return []

    def _read_each(self, lines: list[str]) -> list[Row]:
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

    @property
    def is_mostly_unread(self) -> bool:
        return self.skipped.unread > max(self.requests, FEW_UNREAD)

    def why_unread(self) -> str:
        skipped = self.skipped
        if self.requests and self.format:
            lines = self.requests + skipped.malformed + skipped.server_messages
            cause = f"{skipped.unread:,} of {lines:,} lines cannot be read. The first is {skipped.first_unread}"
        else:
            expected = "matches --log-format" if self._log_format else "is a request in a known format"
            cause = f"no line {expected}. The first line is: {quoted(self.first_line)}"
            if skipped.first_unread and (self.format or self.first_line[:1] == "{"):
                cause += f" -- {skipped.first_unread}"
        return f"{self.name}: {cause}{self._hint()}"

    def _hint(self) -> str:
        if "\0" in self.first_line or "\ufffd" in self.first_line:
            return " -- It is not UTF-8 text."
        if self.first_line.strip() in ("[", "{") or self.first_line.startswith("[{"):
            return " -- JSON needs one object on each line, as `jq -c '.[]'` writes it."
        if self.table or self._log_format or not self.skipped.unread:
            return ""
        is_header = any(map(self.first_line.count, DELIMITERS)) and re.fullmatch(r"(?:[^\d/{]|\B\d)+", self.first_line)
        return " -- " + ("A table needs a column named path." if is_header and not self.format else ASK_FOR_A_FORMAT)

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
        line = line.lstrip("\0\ufeff")  # Rotation by truncating can leave a hole of zeros.
        inner = unwrap(line)[0]
        is_wrapped = inner != line
        if inner.startswith("#Fields:"):
            self._adopt("w3c", w3c_parser(inner), is_wrapped)
        elif not inner.strip() or inner.startswith(("#Software:", "#Version:", "#Date:", "#Remark:")):
            pass
        elif self.format in ("table", "w3c"):
            if not (self.table and self._adopt_header(line, inner)):
                self.skipped.note(self.name, self.number, explain(error), line)
        else:
            return self._try_formats(line, inner, error)
        return None

    def _try_formats(self, line: str, inner: str, error: ValueError) -> Row | None:
        for name, parse, is_wrapped in self._ways_to_read(line, inner):
            try:
                row = (unwrapping(parse) if is_wrapped else parse)(line)
            except ServerMessage:
                self.skipped.server_messages += 1
                return None
            except ValueError as refusal:
                is_unknown_json = name == "json-lines" and inner[0] == "{" and not self.format
                if name == "custom" or is_unknown_json or isinstance(refusal, NotHttp):
                    error = refusal
                continue
            if name == "custom" or not self._log_format:  # A format that was given always has the first try.
                self._adopt(name, parse, is_wrapped)
            return row
        if self.format or not self._adopt_header(line, inner):
            self._skip(line, inner, error)
        return None

    def _ways_to_read(self, line: str, inner: str) -> Iterator[tuple[str, Parser, bool]]:
        """Each format's name and parser, and whether to take a wrapper off first."""
        if inner == line:
            wrappings = [False]
        elif line[0] == "{":  # It may have a message beside its fields, so it is tried as it is first.
            wrappings = [False, True]
        else:
            wrappings = [True, False]
        is_format_strict = self.format not in ("", "other", "uvicorn")
        for is_wrapped in wrappings:
            for name, parse in self._formats.items():
                if not (name == "other" and is_format_strict):  # It would take cut-off lines.
                    yield name, parse, is_wrapped

    def _skip(self, line: str, inner: str, error: ValueError) -> None:
        is_message = ERROR_LOG.match(inner) or (MESSAGE.match(inner) and not METHOD.search(inner))
        if isinstance(error, NotHttp):
            self.skipped.note(self.name, self.number, str(error), line, is_http=False)
        elif is_message:
            self.skipped.server_messages += 1
        else:
            self.skipped.note(self.name, self.number, explain(error), line)

    @cached_property
    def _formats(self) -> dict[str, Parser]:
        if self._log_format:  # A server's other blocks may write to the same file, in its default format.
            return {"custom": self._log_format.parser(self._is_day_first), "combined": parse_combined}
        named = NamedLines(self._is_day_first)
        return {
            "combined": parse_combined,
            "alb": parse_alb,
            "uvicorn": parse_uvicorn,
            "json": parse_proxy_json,
            "json-lines": named.parse_json,
            "caddy-console": parse_caddy_console,
            "haproxy": haproxy_parser(),
            **{name: known_format(name).parser(bool) for name in KNOWN_FORMATS},
            "logfmt": named.parse_logfmt,
            "other": parse_other,
        }

    def _adopt(self, name: str, parse: Parser, is_wrapped: bool, table: Table | None = None) -> None:
        self.format = name
        self.table = table
        self._is_wrapped = is_wrapped
        self._parse = unwrapping(parse) if is_wrapped else parse

    def _adopt_header(self, line: str, inner: str) -> bool:
        for header in () if self._log_format or inner[0] == "{" else (line, inner):
            if table := table_under(header, self._is_day_first):
                if not self.format and self.skipped.malformed <= MAX_TITLE_LINES:
                    self.skipped = Skipped()
                self._adopt("table", table.parse, header != line, table)
                return True
        return False


def explain(error: ValueError) -> str:
    problem = str(error)
    return "not a whole log line" if "unpack" in problem or "literal" in problem else problem
