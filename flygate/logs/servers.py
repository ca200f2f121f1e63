"""The line formats of web servers and load balancers."""

import re
from collections import defaultdict
from contextlib import suppress

from flygate.logs.fields import address_in, split_request
from flygate.logs.row import FETCH_HEADERS, NotHttp, Row, ServerMessage, credential_headers, fetch_headers
from flygate.logs.times import TableTimes, common_log_time, iso_time

COMBINED = re.compile(
    r"""(?x) (?> ((?:[^ ]++[ ]++){0,8}?)         # a virtual host, forwarded addresses, or a logger's prefix
    "?([^ ]*+)[ ](?:-[ ](.{0,256}?)|([^ ]++)[ ]([^ ]++)) # client, identd and user, whose name may hold spaces
    [ ]\[(\d[^]]{19,39}+)\][ ]" )           # Once the time is found, there is no going back.
    ([A-Za-z-]++)[ ](?:([^"]+)[ ](?:HTTP/[\d.]++|\d(?:\.\d)?)|(/[^ "]*+))"  # HTTP/0.9 names no version
    [ ](\d\d\d)[ ](?:(\d{1,18}+)|-)
    (?:[ ]"([^"]*+)"(?:[ ]"([^"]*+)"(?:[ ]"([^"]*+)"(?:[ ]"[^"]*+")*+)?+)?+)?+(?![ ]")  # Referer, User-Agent, more
    """
)
ANSWERED = re.compile(r'\] "(?![A-Z]+ [^"]+ HTTP/)[^"]*" [345]\d\d [\d-]+(?:$| "-" "-")')
PAIR = re.compile(r'(?<!\S)([\w.-]++)=(?:"([^"]*+)"|(\S*+))')
FETCH_FIELDS = [name.replace("-", "_") for name in FETCH_HEADERS]
HOST = re.compile(r"(?:[\w-]+\.)+[A-Za-z][\w-]*(?::\d+)?")
ESCAPE = re.compile(rb"\\x([0-9a-fA-F]{2})")
ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)"
ENDS_IN_ADDRESS = re.compile(rf"(?:.*, ?)?\[?{ADDRESS}\]?(?::\d+)?")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
UVICORN_ANSWER = re.compile(r"\d{3}(?: [A-Za-z' -]*)?")
LEADING_TIME = re.compile(r"\[?(\d{4}-\d\d-\d\d[ T][\d:.,]+(?:Z| ?[+-][\d:]+)?)")
ANY_REQUEST = re.compile(r'"([A-Z-]+ [^"]+ HTTP/[\d.]+)"\s+"?(\d{3})\b"?(?:\s+"?(\d{1,18})(?![^\s"])"?)?')
ANY_TIME = re.compile(
    r"(?:\d{4}[-/]\d\d[-/]\d\d[ T]|\d\d/[A-Za-z]{3}/\d{4}[: ])\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d\b)?"
)
ANY_ADDRESS = re.compile(r"(?<![\w.:/])(?:\d{1,3}(?:\.\d{1,3}){3}|(?=[\da-f:]*::|(?:\w+:){7})[\da-f:]{3,45})(?![\w.])")
AGENT = re.compile(r"[A-Za-z][\w .!-]*+(?:/\d|/v\d| ?\()")
REFERER = re.compile(r"https?://\S+$")
read_time = TableTimes(bool).read


def parse_combined(line: str) -> Row:
    """Common, combined and vhost-combined, with any further fields."""
    has_escapes = "\\" in line
    if not (match := COMBINED.match(hide_quotes(line) if has_escapes else line)):
        raise NotHttp if ANSWERED.search(hide_quotes(line)) else ValueError("not a whole log line")
    before, client, user, ident, ident_user, stamp, method, target, old_target, status, size, referer, agent, extra = (
        match.groups("")
    )
    if has_escapes:
        target, referer, agent = map(unescape, (target, referer, agent))
    if ":" in client:
        client = address_in(client)
    row = Row(
        common_log_time(stamp),
        method,
        target or old_target,
        int(status),
        "" if client == "-" else client,
        "" if agent == "-" else agent,
        int(size) if size else 0,
        extra if len(extra) > 1 and ENDS_IN_ADDRESS.fullmatch(extra) else "",
        referer="" if referer == "-" else referer,
    )
    if before or ident:
        read_leading_words(row, [ident, *before.split()])  # lighttpd writes the host in identd's place.
    if match.end() < match.endpos and "=" in (rest := match.string[match.end() :]):
        read_trailing_pairs(row, rest, user or ident_user)
    elif user != "-":
        row.headers = credential_headers(user or ident_user)
    return row


def read_leading_words(row: Row, words: list[str]) -> None:
    while words[-1].endswith(",") and len(words) > 1:  # X-Forwarded-For stands in the client's place.
        row.forwarded_for = f"{words.pop()} {row.forwarded_for}".rstrip(", ")
    row.host = words[-1] if HOST.fullmatch(words[-1]) else ""


def read_trailing_pairs(row: Row, pairs: str, user: str) -> None:
    named = defaultdict(str, {name: stated(quoted or bare) for name, quoted, bare in PAIR.findall(pairs)})
    row.is_sites_answer = named.get("flygate_id") == ""
    row.host = named["host"] or row.host
    row.forwarded_for = named["x_forwarded_for"] or row.forwarded_for
    row.headers = fetch_headers(*[named[name] for name in FETCH_FIELDS])
    row.headers += credential_headers(user, named["authorization"], named["cookie"])


def parse_alb(line: str) -> Row:
    """AWS Application Load Balancer."""
    head, request, _, user_agent, _ = (hide_quotes(line) if "\\" in line else line).split('"', 4)
    _, stamp, _, peer, _, _, _, _, status, _, _, size = head.split()
    method, url = split_request(request)
    host, _, target = url.partition("://")[2].partition("/")
    client = without_port(peer)
    agent = unescape(stated(user_agent))
    return Row(iso_time(stamp), method, unescape(f"/{target}"), number(status), client, agent, number(size), host=host)


def parse_uvicorn(line: str) -> Row:
    """Also as gunicorn's worker, where it writes no level."""
    if "\x1b" in line:
        line = COLOUR.sub("", line)
    head, _, rest = line.partition(' - "')
    request, _, answer = rest.rpartition('" ')
    peer = head.rpartition(" ")[2]
    if request.startswith("WebSocket "):
        if answer != "[accepted]":
            raise ServerMessage
        request = request.replace("WebSocket", "GET", 1)
        answer = "101"
    if not (UVICORN_ANSWER.fullmatch(answer) and (":" in peer or not peer)):
        raise ValueError("not a whole log line")
    method, target = split_request(request)
    stamp = LEADING_TIME.match(head)
    return Row(read_time(stamp[1]) if stamp else 0.0, method, target, int(answer[:3]), without_port(peer))


def parse_other(line: str) -> Row:
    """Any line with a quoted request and then a status, such as Granian's, Django's and Werkzeug's."""
    with suppress(ValueError):
        return parse_combined(line)
    line = hide_quotes(COLOUR.sub("", line))
    if line.count('"') % 2 or not (match := ANY_REQUEST.search(line)):
        raise ValueError("not a whole log line")
    method, target = split_request(match[1])
    head = line[: match.start()]
    quoted = line[match.end() :].split('"')[1::2]
    stamp = ANY_TIME.search(head)
    address = ANY_ADDRESS.search(head)
    return Row(
        read_time(stamp[0]) if stamp else 0.0,
        "GET" if method == "-" else method,  # Granian's websockets
        unescape(target),
        int(match[2]),
        address[0] if address else "",
        unescape(next(filter(AGENT.match, quoted), "")),
        int(match[3] or 0),
        referer=unescape(next(filter(REFERER.match, quoted), "")),
    )


def hide_quotes(line: str) -> str:
    """Turn Apache's escapes into nginx's, which hold no quotation mark."""
    return line.replace("\\\\", r"\x5c").replace('\\"', r"\x22")


def unescape(field: str) -> str:
    if "\\" not in field:
        return field
    return ESCAPE.sub(lambda code: bytes([int(code[1], 16)]), field.encode()).decode(errors="replace")


def without_port(peer: str) -> str:
    return peer.rpartition(":")[0].strip("[]")


def stated(field: str) -> str:
    return "" if field == "-" else field


def number(field: str) -> int:
    return 0 if field == "-" else int(field)
