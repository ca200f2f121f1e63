"""Answers a proxy that asks whether to let a request in: 204 for yes, 403 for no."""

import functools
from collections.abc import Awaitable

from starlette.types import ASGIApp, Receive, Scope, Send

from flygate.gate.networks import Networks
from flygate.web.gateway.answers import Complaint, answer

# Each proxy passes on a visitor's copy of the others' headers, so only its own pair is read.
PROXIES = {
    "nginx": (b"x-original-uri", b"x-original-method"),
    "caddy": (b"x-forwarded-uri", b"x-forwarded-method"),
    "traefik": (b"x-forwarded-uri", b"x-forwarded-method"),
}
MAX_METHOD = 32
MAX_CLIENTS, MAX_CLIENT_KEY = 8192, 128

_YES = {"type": "http.response.start", "status": 204, "headers": ()}
_END = {"type": "http.response.body"}


async def let_in(scope: Scope, receive: Receive, send: Send) -> None:
    await send(_YES)
    await send(_END)


class ForwardAuth:
    """Any request with the proxy's URI header goes to `judge`, which has no admin app and no health check.

    So nothing that a visitor asks for can reach `own_pages`, even if the proxy repeats the visitor's path.
    """

    def __init__(self, proxy: str, trusted_proxies: Networks, judge: ASGIApp, own_pages: ASGIApp) -> None:
        self._uri_header, self._method_header = PROXIES[proxy]
        self._judge, self._own_pages = judge, own_pages
        self._trusted_proxies = trusted_proxies
        self._known_visitor = functools.lru_cache(MAX_CLIENTS)(self._visitor)  # Finding one costs more than judging.
        self._complain = Complaint()

    def _visitor(self, peer: str, forwarded_for: bytes) -> tuple[str, int]:
        return self._trusted_proxies.first_outside(peer, forwarded_for.decode("latin-1")), 0

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        headers = dict(scope["headers"])
        if not (uri := headers.get(self._uri_header)):
            return self._own_pages(scope, receive, send)
        if (hops := headers.get(b"x-forwarded-for")) is None:
            self._complain("The proxy does not set X-Forwarded-For, so a visitor can claim any address. Set it.")
        elif peer := scope["client"]:
            scope["client"] = (self._known_visitor if len(hops) <= MAX_CLIENT_KEY else self._visitor)(peer[0], hops)
        # nginx ends a path at "#" too. The gate decodes what is left.
        scope["path"] = uri.decode("utf-8", "replace").partition("?")[0].partition("#")[0]
        method = headers.get(self._method_header, b"GET")
        if method != b"GET" or scope["method"] != "GET":
            # A copy, since uvicorn frames the answer by the original. As HEAD, a denial would lack its body.
            scope = {**scope, "method": "GET" if method == b"HEAD" else method[:MAX_METHOD].decode("latin-1")}
        return self._judge(scope, receive, send)


class MissingUri:
    """Neither yes nor no: the proxy does whatever it does when the gate fails, and both logs show it."""

    def __init__(self, proxy: str) -> None:
        header = PROXIES[proxy][0].decode()
        self._message = f"Nothing was judged: the request has no {header} header, which --forward-auth {proxy} reads."
        self._complain = Complaint()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._complain("%s Check the proxy's configuration.", self._message)
        await answer(scope, send, 500, self._message)
