"""What containers and syslog put around a server's line, whatever the line's own format."""

import re

import msgspec

from flygate.logs.row import Parser, Row
from flygate.logs.servers import COLOUR
from flygate.logs.times import iso_time, numeric_time

MAX_LAYERS = 5
TIME = r"(\d{4}-\d\d-\d\dT[\d:.]++(?:Z|[+-][\d:]++))"
TAG = r"(?:\S++ )?[\w./@-]++(?:\[[\w.]++\])?: "
PREFIX = re.compile(
    rf"""(?x) [\w.@-]++[ ]++\|[ ]                                   # docker compose, docker service logs
    | [\w./-]*[._-]log(?:[._-][\w.-]*+)?:(?!\d*+[ ])               # grep, over several files
    | \d++:(?=\d++\.\d++\.|\{{)                                     # grep -n, unless it could begin an IPv6 address
    | \[pod/\S+\][ ]                                                # kubectl logs --prefix
    | (?:\d++[ ])?<\d++>1[ ]{TIME}(?:[ ]\S++){{4}}[ ](?:-[ ]|(?:\[[^]]*+\])++[ ])?\ufeff?  # RFC 5424
    | (?:<\d++>)?[A-Z][a-z]{{2}}[ ][ \d]\d[ ][\d:.]{{8,}}+[ ](?-x:{TAG})  # RFC 3164 and journalctl
    | {TIME}[ ][a-z]++\[\w++\][ ][a-z]{{3}}[ ]\[[a-z]++\][ ]?         # fly logs
    | (?:<\d++>)?{TIME}[ ](?:std(?:out|err)[ ][FP][ ]|(?!INFO:)(?-x:{TAG}))?  # CRI, rsyslog, Heroku, docker logs -t
    """
)


class Envelope(msgspec.Struct, gc=False):
    """Docker's json-file, `journalctl -o json`, and shippers that keep the line as a message."""

    log: str = ""
    time: str | float = ""
    MESSAGE: str | list[int] = ""  # bytes, if it has colours
    microseconds: str = msgspec.field(default="0", name="__REALTIME_TIMESTAMP")
    message: str = ""


decode_envelope = msgspec.json.Decoder(Envelope).decode


def unwrap(line: str) -> tuple[str, float]:
    """The server's own line, and the time at which it was collected, or 0."""
    time = 0.0
    for _ in range(MAX_LAYERS):
        if "\x1b" in line:
            line = COLOUR.sub("", line)
        try:
            inner, collected = _open_envelope(line) if line[:1] == "{" else _cut_prefix(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            break
        if inner == line:
            break
        line = inner
        time = collected or time
    return line, time


def _open_envelope(line: str) -> tuple[str, float]:
    envelope = decode_envelope(line)
    journal = envelope.MESSAGE
    text = envelope.log or (journal if isinstance(journal, str) else bytes(journal).decode(errors="replace"))
    text = text or envelope.message
    if not text:
        return line, 0.0
    time = envelope.time or float(envelope.microseconds)
    return text.rstrip("\r\n"), iso_time(time) if isinstance(time, str) else numeric_time(time)


def _cut_prefix(line: str) -> tuple[str, float]:
    if not (prefix := PREFIX.match(line)):
        return line, 0.0
    stamp = prefix[1] or prefix[2] or prefix[3]
    return line[prefix.end() :], iso_time(stamp) if stamp else 0.0


def unwrapping(parse: Parser) -> Parser:
    def parse_wrapped(line: str) -> Row | None:
        inner, collected = unwrap(line)
        if inner and (row := parse(inner)):
            row.time = row.time or collected
            return row
        return None

    return parse_wrapped
