"""A reverse proxy that streams both ways."""

from collections.abc import Callable
from urllib.parse import quote

from starlette.types import Receive, Scope, Send

from flygate.gate import Networks
from flygate.web.gateway.answers import answer
from flygate.web.gateway.headers import request_fields
from flygate.web.gateway.http.bodies import NO_BODY
from flygate.web.gateway.http.exchange import EXCHANGE, Exchange
from flygate.web.gateway.http.heads import Fields, Request, lines, parse_request
from flygate.web.gateway.relay import Relay
from flygate.web.gateway.upstream import Upstream

MAX_DIGITS = 19

_PRINTABLE = bytes(range(0x21, 0x7F))


class ReverseProxy:
    """`upstreams` are by site, and "" has the one for all the rest."""

    def __init__(
        self, upstreams: dict[str, Upstream], site_of: Callable[[str], str], trusted_proxies: Networks
    ) -> None:
        self._upstreams = upstreams
        self._default = upstreams.get("")
        self._site_of = site_of
        self._trusted_proxies = trusted_proxies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange: Exchange | None = scope.get(EXCHANGE)
        request = exchange.request if exchange else _own_request(scope)
        # An upstream may cut the path at "#", and serve what the gate has not judged.
        if b"#" in request.target.partition(b"?")[0] or request.method == b"CONNECT":
            return await answer(send, 400, "The request must name a path.")
        site = self._site_of(request.values.get(b"host", b"").decode("latin-1"))
        upstream = self._upstreams.get(site, self._default)
        if not upstream:
            return await answer(send, 421, "No site has this name.")
        peer = scope["client"][0] if scope.get("client") else ""
        body = exchange.body if exchange else NO_BODY
        fields = request_fields(request, body, upstream.authority, peer, self._trusted_proxies)
        forwards_left = _forwards_left(request)
        if forwards_left == 0:
            return await answer(send, 200 if request.method == b"OPTIONS" else 501, "Max-Forwards is used up.")
        if forwards_left:
            fields = _with_forwards(fields, forwards_left - 1)
        head = b"%s %s HTTP/1.1\r\n%s\r\n" % (request.method, request.target, lines(fields))
        return await Relay(upstream, request, exchange, receive, send).run(head)


def _own_request(scope: Scope) -> Request:
    """The gate asks the site whether it would serve a path. That request has no connection and no body."""
    target = scope.get("raw_path") or quote(scope["path"]).encode()
    if query := scope.get("query_string"):
        target += b"?" + query
    first_line = f"{scope['method']} {quote(target, _PRINTABLE)} HTTP/1.1\r\n"
    return parse_request(first_line.encode() + lines(scope["headers"]))


def _forwards_left(request: Request) -> int | None:
    """RFC 9110, section 7.6.2."""
    if request.method not in (b"OPTIONS", b"TRACE"):
        return None
    value = request.values.get(b"max-forwards", b"")
    return int(value) if value.isdigit() and len(value) <= MAX_DIGITS else None


def _with_forwards(fields: Fields, forwards: int) -> Fields:
    return [(name, b"%d" % forwards if name.lower() == b"max-forwards" else value) for name, value in fields]
