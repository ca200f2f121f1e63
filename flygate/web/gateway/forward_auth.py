"""Answers a proxy that asks whether to let a request in: 204 for yes, 403 for no."""

import functools
from typing import NamedTuple

from starlette.types import Receive, Scope, Send

from flygate.gate import Gate, Networks, Verdict
from flygate.web.denial import CONTINUE_PATH, Denials
from flygate.web.exchange import Answer, Asked
from flygate.web.gateway.answers import Complaint, UntrustedProxyWatch, answer, logger
from flygate.web.gateway.http.heads import Request


class HeaderNames(NamedTuple):
    """Where a proxy puts the parts of the visitor's request."""

    uri: bytes
    method: bytes
    host: bytes


# Each proxy passes on a visitor's copy of the others' headers, so only its own are read.
PROXIES = {
    "nginx": HeaderNames(b"x-original-uri", b"x-original-method", b"x-forwarded-host"),
    "caddy": HeaderNames(b"x-forwarded-uri", b"x-forwarded-method", b"host"),
    "traefik": HeaderNames(b"x-forwarded-uri", b"x-forwarded-method", b"x-forwarded-host"),
}
MAX_METHOD = 32
MAX_VISITORS = 4096  # whose address is remembered
MAX_VISITOR_KEY = 512  # bytes of User-Agent and X-Forwarded-For, for one that is

YES = Answer(204, [], b"")

_EMPTY = (b"content-length", b"0")


class ForwardAuth:
    """Caddy and Traefik hand the visitor any answer but a yes.

    nginx takes only a status and headers, so after a 403 it asks again for the answer itself, with
    `X-Flygate-Denial: ID:TICKET`. That second request is not judged.
    """

    def __init__(self, proxy: str, gate: Gate | None) -> None:
        self._names = PROXIES[proxy]
        self._asks_twice = proxy == "nginx"
        self._returns_host = proxy == "traefik"
        self._gate = gate
        self._complain = Complaint()
        if gate:
            self._denials = Denials(gate)
            self._watch = UntrustedProxyWatch(gate.trusted_proxies)
            self._vouch = self._denials.vouch

    def reply(self, request: Request, peer: str) -> Answer | None:
        """None for a request that is no subrequest."""
        if not (uri := request.values.get(self._names.uri)):
            return None
        try:
            reply = self._reply(self._gate, request, uri, peer) if self._gate else YES
        except Exception:
            logger.exception("The gate failed, so the request passes.")
            reply = YES
        # Traefik names the true host only once it has dropped a visitor's claim, and the site needs the header back.
        if self._returns_host and reply is YES and (host := request.values.get(self._names.host)):
            return Answer(204, [(self._names.host, host)], b"")
        return reply

    def _reply(self, gate: Gate, request: Request, uri: bytes, peer: str) -> Answer:
        values = request.values
        # nginx ends a path at "#" too. The gate decodes what is left.
        target = uri.decode("utf-8", "replace").partition("#")[0]
        method = values.get(self._names.method, b"GET")[:MAX_METHOD].decode("latin-1")
        host = values.get(self._names.host, b"").decode("latin-1")
        denial = values.get(b"x-flygate-denial") if self._asks_twice else None
        if target.partition("?")[0] == CONTINUE_PATH:
            if self._asks_twice and not denial:
                return Answer(403, [_EMPTY], b"")
            return self._denials.redeem(_asked(request, method, uri, host))
        if denial:
            denial_id, _, ticket = denial.decode("latin-1").partition(":")
            return self._denials.page(denial_id, ticket, _asked(request, method, uri, host))
        user_agent, client = self._who_asks(gate, request, peer)
        verdict = gate.judge(target, user_agent, client, method, None, request.headers, host, self._vouch)
        if not (verdict.denied and self._denials.enforces(verdict)):
            return YES
        if self._asks_twice:
            return self._brief_denial(verdict)
        return self._denials.answer(verdict, _asked(request, method, uri, host))

    def _who_asks(self, gate: Gate, request: Request, peer: str) -> tuple[str, str]:
        """The visitor's User-Agent and address."""
        hops = request.values.get(b"x-forwarded-for", b"")
        if not hops:
            self._complain("The proxy does not set X-Forwarded-For, so a visitor can claim any address. Set it.")
        elif self._watch.is_on:
            self._watch.see(peer, request.headers)
        agent = request.values.get(b"user-agent", b"")
        find = _known_visitor if len(agent) + len(hops) <= MAX_VISITOR_KEY else _visitor
        return find(gate.trusted_proxies, agent, peer, hops)

    def _brief_denial(self, verdict: Verdict) -> Answer:
        ticket = self._denials.ticket(verdict).encode()
        return Answer(403, [_EMPTY, (b"x-flygate-id", verdict.id.encode()), (b"x-flygate-ticket", ticket)], b"")


def _asked(request: Request, method: str, uri: bytes, host: str) -> Asked:
    """The proxy asks with GET about a HEAD too, and waits for the body."""
    secure = request.values.get(b"x-forwarded-proto") == b"https"
    return Asked("GET" if method == "HEAD" else method, uri, request.headers, b"", secure, host)


def _visitor(trusted_proxies: Networks, user_agent: bytes, peer: str, forwarded_for: bytes) -> tuple[str, str]:
    return user_agent.decode("latin-1"), trusted_proxies.first_outside(peer, forwarded_for.decode("latin-1"))


_known_visitor = functools.lru_cache(MAX_VISITORS)(_visitor)  # Finding the address costs more than judging.


class MissingUri:
    """Neither yes nor no: the proxy does whatever it does when the gate fails, and both logs show it."""

    def __init__(self, proxy: str) -> None:
        header = PROXIES[proxy].uri.decode()
        self._message = f"Nothing was judged: the request has no {header} header, which --forward-auth {proxy} reads."
        self._complain = Complaint()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._complain("%s Check the proxy's configuration.", self._message)
        await answer(send, 500, self._message)
