"""The JSON lines of Caddy and Traefik."""

import re

import msgspec

from flygate.logs.row import FETCH_HEADERS, Row, ServerMessage, credential_headers, fetch_headers
from flygate.logs.servers import COLOUR, read_time, without_port
from flygate.logs.times import iso_time, numeric_time

CADDY_FETCH_HEADERS = [name.title() for name in FETCH_HEADERS]
CREDENTIAL_HEADER = re.compile(r"(?:^| )Authorization\b|Token\b|Api-?[Kk]ey\b")


class CaddyAnswerHeaders(msgspec.Struct, gc=False):
    upgrade: tuple[str, ...] | str = msgspec.field(default="", name="Upgrade")
    denial_id: tuple[str, ...] | str = msgspec.field(default="", name="X-Flygate-Id")


class CaddyRequest(msgspec.Struct, gc=False):
    method: str
    uri: str
    host: str = ""
    client_ip: str = ""
    remote_ip: str = ""
    remote_addr: str = ""  # before Caddy 2.5
    headers: dict[str, tuple[str, ...] | str] = {}


class ProxyLine(msgspec.Struct, gc=False):
    """The fields that matter, first Caddy's and then Traefik's. The decoder skips the others."""

    logger: str = ""
    ts: float | str = 0.0
    request: CaddyRequest | None = None
    status: int = 0
    size: int = 0
    resp_headers: CaddyAnswerHeaders | None = None
    StartUTC: str = ""
    time: str = ""
    RequestMethod: str = "GET"
    RequestPath: str = ""
    RequestHost: str = ""
    DownstreamStatus: int | None = None
    DownstreamContentSize: int = 0
    ClientAddr: str = ""
    ClientHost: str = ""
    user_agent: str = msgspec.field(default="", name="request_User-Agent")
    forwarded_for: str = msgspec.field(default="", name="request_X-Forwarded-For")
    fetch_site: str = msgspec.field(default="", name="request_Sec-Fetch-Site")
    fetch_mode: str = msgspec.field(default="", name="request_Sec-Fetch-Mode")
    fetch_dest: str = msgspec.field(default="", name="request_Sec-Fetch-Dest")
    accept: str = msgspec.field(default="", name="request_Accept")
    purpose: str = msgspec.field(default="", name="request_Sec-Purpose")
    referer: str = msgspec.field(default="", name="request_Referer")
    authorization: str = msgspec.field(default="", name="request_Authorization")
    api_key: str = msgspec.field(default="", name="request_X-Api-Key")
    cookie: str = msgspec.field(default="", name="request_Cookie")
    ClientUsername: str = ""
    denial_id: str = msgspec.field(default="", name="downstream_X-Flygate-Id")


DECODER = msgspec.json.Decoder(ProxyLine, strict=False)


def decode_proxy_line(line: str) -> ProxyLine:
    try:
        return DECODER.decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def parse_proxy_json(line: str) -> Row:
    """Caddy and Traefik, whose long lines are worth a decoder of their own."""
    entry = decode_proxy_line(line)
    return traefik_row(entry) if entry.RequestPath else caddy_row(entry)


def parse_caddy_console(line: str) -> Row:
    """The time, level, logger and message come first, parted by tabs."""
    stamp, _, logger, _, fields = COLOUR.sub("", line).split("\t", 4)
    entry = decode_proxy_line(fields)
    entry.ts = stamp
    entry.logger = logger
    return caddy_row(entry)


def traefik_row(entry: ProxyLine) -> Row:
    stamp = entry.StartUTC or entry.time
    # Behind a trusted proxy, ClientHost is the whole of X-Forwarded-For.
    peer = without_port(entry.ClientAddr) or entry.ClientHost.rpartition(",")[2].strip()
    fetch = fetch_headers(entry.accept, entry.fetch_site, entry.fetch_mode, entry.fetch_dest, entry.purpose)
    return Row(
        iso_time(stamp) if stamp else 0.0,
        entry.RequestMethod,
        entry.RequestPath,
        101 if entry.DownstreamStatus == 0 else entry.DownstreamStatus or 0,  # A client that hung up gets 499.
        peer,
        joined(entry.user_agent),
        entry.DownstreamContentSize,
        joined(entry.forwarded_for) if entry.ClientHost in (peer, "") else entry.ClientHost,
        host=entry.RequestHost,
        referer=joined(entry.referer),
        headers=fetch + credential_headers(entry.ClientUsername, entry.authorization or entry.api_key, entry.cookie),
        # Traefik logs only the headers that it is told to. The shipped file names both of these.
        is_sites_answer=bool(entry.authorization and not entry.denial_id),
    )


def caddy_row(entry: ProxyLine) -> Row:
    if not (request := entry.request):
        raise ValueError("no request")
    # Caddy's error and proxy loggers repeat requests that the access logger also writes.
    if entry.logger and not entry.logger.startswith("http.log.access"):
        raise ServerMessage
    headers = request.headers
    fetch = fetch_headers(*[joined(headers.get(name, "")) for name in CADDY_FETCH_HEADERS])
    # Caddy empties or redacts these, so the name is all that there is.
    credentials = credential_headers(
        authorization="sent" if CREDENTIAL_HEADER.search(" ".join(headers)) else "",
        cookie="sent" if "Cookie" in headers else "",
    )
    return Row(
        read_time(entry.ts) if isinstance(entry.ts, str) else numeric_time(entry.ts),
        request.method,
        request.uri,
        # Status 0 is a websocket, or a client that hung up.
        entry.status or (101 if entry.resp_headers and entry.resp_headers.upgrade else 0),
        request.client_ip or request.remote_ip or without_port(request.remote_addr),
        joined(headers.get("User-Agent", "")),
        entry.size,
        joined(headers.get("X-Forwarded-For", "")),
        host=request.host,
        referer=joined(headers.get("Referer", "")),
        headers=fetch + credentials,
        is_sites_answer=bool(entry.resp_headers and not entry.resp_headers.denial_id),
    )


def joined(header: tuple[str, ...] | str) -> str:
    text = header if isinstance(header, str) else ", ".join(header)
    return "" if text == "REDACTED" else text
