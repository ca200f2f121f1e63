"""The line formats of web servers and load balancers."""

import re
from functools import lru_cache
from operator import itemgetter
from urllib.parse import unquote

import msgspec

from flygate.logs.row import Parser, Row, ServerMessage
from flygate.logs.times import common_log_time, iso_time, numeric_time

COMBINED = re.compile(
    r"""(?x) (?> (?:[^ ]++[ ]++){0,8}?           # a virtual host, or a prefix from syslog or Docker
    ([^ ]++)[ ](?:-[ ].{0,256}?|[^ ]++[ ][^ ]++) # client, identd and user, whose name may hold spaces
    [ ]\[(\d[^]]{19,39}+)\][ ]" )           # Once the time is found, there is no going back.
    ([A-Za-z-]++)[ ](?:([^"]+)[ ]HTTP/[\d.]++|(/[^ "]*+))"  # HTTP/0.9 names no version
    [ ](\d\d\d)[ ](?:(\d{1,18}+)|-)
    (?:[ ]"[^"]*+"(?:[ ]"([^"]*+)"(?:[ ]"([^"]*+)")?+)?+)?+(?![ ]")  # referrer, User-Agent, and one more
    """
)
ANSWERED = re.compile(r'" \d\d\d [\d-]+(?:$| "-" "-")')
ESCAPE = re.compile(rb"\\x([0-9a-fA-F]{2})")
ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)"
ENDS_IN_ADDRESS = re.compile(rf"(?:.*, ?)?{ADDRESS}")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
UVICORN_MESSAGE = re.compile(r"(?:DEBUG|INFO|WARNING|ERROR|CRITICAL): +(?!\S* - \")")
LEADING_TIME = re.compile(r"\[?(\d{4}-\d\d-\d\d[ T][\d:.,]+(?:Z|[+-][\d:]+)?)")


def parse_combined(line: str) -> Row:
    """Common, combined and vhost-combined, with any further fields."""
    has_escapes = "\\" in line
    if not (match := COMBINED.match(hide_quotes(line) if has_escapes else line)):
        raise ValueError("not an HTTP request" if ANSWERED.search(line) else "not a whole log line")
    client, stamp, method, target, old_target, status, size, agent, extra = match.groups("")
    if has_escapes:
        target, agent = unescape(target), unescape(agent)
    return Row(
        common_log_time(stamp),
        method,
        target or old_target,
        int(status),
        "" if client == "-" else client,
        "" if agent == "-" else agent,
        int(size) if size else 0,
        extra if len(extra) > 1 and ENDS_IN_ADDRESS.fullmatch(extra) else "",
    )


def parse_alb(line: str) -> Row:
    """AWS Application Load Balancer."""
    head, request, _, user_agent, _ = (hide_quotes(line) if "\\" in line else line).split('"', 4)
    _, stamp, _, peer, _, _, _, _, status, _, _, size = head.split()
    method, url = split_request(request)
    target = "/" + url.partition("://")[2].partition("/")[2]
    client, agent = without_port(peer), unescape(stated(user_agent))
    return Row(iso_time(stamp), method, unescape(target), number(status), client, agent, number(size))


def parse_uvicorn(line: str) -> Row:
    if "\x1b" in line:
        line = COLOUR.sub("", line)
    head, _, rest = line.partition(' - "')
    request, _, answer = rest.rpartition('" ')
    if "INFO" not in head or not answer[:3].isdigit() or request.startswith("WebSocket "):
        if UVICORN_MESSAGE.match(line) or rest.startswith("WebSocket "):
            raise ServerMessage
        raise ValueError("not a whole log line")
    method, target = split_request(request)
    stamp = None if head[0] == "I" else LEADING_TIME.match(head)
    client = without_port(head.rpartition(" ")[2])
    return Row(iso_time(stamp[1]) if stamp else 0.0, method, target, int(answer[:3]), client)


class CaddyHeaders(msgspec.Struct, gc=False):
    user_agent: tuple[str, ...] | str = msgspec.field(default=(), name="User-Agent")
    forwarded_for: tuple[str, ...] | str = msgspec.field(default=(), name="X-Forwarded-For")


class CaddyRequest(msgspec.Struct, gc=False):
    method: str
    uri: str
    client_ip: str = ""
    remote_ip: str = ""
    remote_addr: str = ""  # before Caddy 2.5
    headers: CaddyHeaders = msgspec.field(default_factory=CaddyHeaders)


class JsonLine(msgspec.Struct, gc=False):
    """The fields that matter, first Caddy's and then Traefik's. The decoder skips the others."""

    logger: str = ""
    ts: float | str = 0.0
    request: CaddyRequest | None = None
    status: int = 0
    size: int = 0
    StartUTC: str = ""
    time: str = ""
    RequestMethod: str = "GET"
    RequestPath: str = ""
    DownstreamStatus: int = 0
    DownstreamContentSize: int = 0
    ClientHost: str = ""
    user_agent: str = msgspec.field(default="", name="request_User-Agent")
    forwarded_for: str = msgspec.field(default="", name="request_X-Forwarded-For")


decode_json = msgspec.json.Decoder(JsonLine).decode


def parse_json(line: str) -> Row:
    """Caddy and Traefik."""
    try:
        entry = decode_json(line)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    if entry.RequestPath:
        stamp = entry.StartUTC or entry.time
        return Row(
            iso_time(stamp) if stamp else 0.0,
            entry.RequestMethod,
            entry.RequestPath,
            entry.DownstreamStatus,
            entry.ClientHost.rpartition(",")[2].strip(),
            joined(entry.user_agent),
            entry.DownstreamContentSize,
            joined(entry.forwarded_for),
        )
    # Caddy's error and proxy loggers repeat requests that the access logger also writes.
    if not (request := entry.request) or (entry.logger and not entry.logger.startswith("http.log.access")):
        raise ServerMessage
    return Row(
        caddy_time(entry.ts) if isinstance(entry.ts, str) else numeric_time(entry.ts),
        request.method,
        request.uri,
        entry.status,
        request.client_ip or request.remote_ip or without_port(request.remote_addr),
        joined(request.headers.user_agent),
        entry.size,
        joined(request.headers.forwarded_for),
    )


def caddy_time(text: str) -> float:
    return common_log_time(text) if text[2:3] == "/" else iso_time(text.replace("/", "-"))


def joined(header: tuple[str, ...] | str) -> str:
    text = header if isinstance(header, str) else ", ".join(header)
    return "" if text == "REDACTED" else text


def w3c_parser(directive: str) -> Parser:
    """The parser for the lines that follow a `#Fields:` directive, from IIS or CloudFront."""
    names = directive.lower().split()[1:]
    from_cloudfront = "x-edge-location" in names or "\t" in directive

    def place(*choices: str) -> int:
        return next((names.index(name) for name in choices if name in names), -1)

    plain = map(place, ("date", "time", "cs-method", "cs-uri-query", "sc-status", "c-ip", "cs(user-agent)", "sc-bytes"))
    pick = itemgetter(*plain, place("cs-uri-stem", "cs-uri"), place("x-forwarded-for", "cs(x-forwarded-for)"))

    def parse(line: str) -> Row | None:
        if line[0] == "#" and not line.startswith("#Fields:"):
            return None
        tabs = from_cloudfront or "\t" in line
        cells = line.split("\t") if tabs else line.split()
        if len(cells) != len(names):
            raise ValueError(f"{len(cells)} fields where #Fields names {len(names)}")
        cells.append("-")
        date, clock, method, query, status, client, agent, size, target, forwarded = pick(cells)
        if target == "-":
            raise ValueError("no path")
        if query != "-":
            target = f"{target}?{query}"
        if tabs:  # CloudFront encodes the percent sign once more.
            target = target.replace("%25", "%")
        decode = w3c_text if len(agent) + len(forwarded) < 1024 else w3c_text.__wrapped__
        time = iso_time(f"{date}T{clock}Z") if date != "-" else 0.0
        row = Row(time, stated(method) or "GET", target, number(status), stated(client), decode(agent, tabs))
        row.size, row.forwarded_for = number(size), decode(forwarded, tabs)
        return row

    return parse


@lru_cache(4096)
def w3c_text(field: str, percent_encoded: bool) -> str:
    if not percent_encoded:  # IIS writes a space as "+", so "++http" was " +http".
        return stated(field).replace("+", " ").replace("  http", " +http").replace("( http", "(+http")
    field = stated(field).replace("%2520", " ").replace("%20", " ")
    return unquote(unquote(field))


def hide_quotes(line: str) -> str:
    """Turn Apache's escapes into nginx's, which hold no quotation mark."""
    return line.replace("\\\\", r"\x5c").replace('\\"', r"\x22")


def unescape(field: str) -> str:
    if "\\" not in field:
        return field
    return ESCAPE.sub(lambda code: bytes([int(code[1], 16)]), field.encode()).decode(errors="replace")


def split_request(request: str) -> tuple[str, str]:
    method, _, rest = request.partition(" ")
    target, _, protocol = rest.rpartition(" ")
    if not (target and protocol.startswith("HTTP/") and method.isascii() and method.replace("-", "").isalpha()):
        raise ValueError("not an HTTP request")
    return method, target


def without_port(peer: str) -> str:
    return peer.rpartition(":")[0].strip("[]")


def stated(field: str) -> str:
    return "" if field == "-" else field


def number(field: str) -> int:
    return 0 if field == "-" else int(field)


FORMATS: dict[str, Parser] = {
    "combined": parse_combined,
    "alb": parse_alb,
    "uvicorn": parse_uvicorn,
    "json": parse_json,
}
