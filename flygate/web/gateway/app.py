"""Puts a worker's ASGI app together, and sees to its start and its end."""

import asyncio
import contextlib
import gc
from collections.abc import Awaitable
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flygate.errors import StorageError
from flygate.gate import Gate, Networks
from flygate.gate.options import mode_setting
from flygate.signals import survive_hangup
from flygate.web.gateway.answers import UntrustedProxyWatch
from flygate.web.gateway.forward_auth import ForwardAuth, MissingUri
from flygate.web.gateway.health import answer_health, report_feed
from flygate.web.gateway.options import Options
from flygate.web.gateway.proxy import ReverseProxy
from flygate.web.gateway.upstream import Upstream
from flygate.web.gateway.wrapped import BehindProxies, load_app
from flygate.web.middleware import ADMIN_PREFIX, FlyGate

HEALTH_PATH = f"{ADMIN_PREFIX}health"


class Gateway:
    """`gate_options` go to the `Gate`, which takes the rest from the environment."""

    def __init__(self, options: Options | None = None, **gate_options: Any) -> None:
        options = options or Options.from_environment()
        trusted_proxies = Networks(options.trusted_proxies, "trusted_proxies")
        self._wrapped = load_app(options.app) if options.app else None
        self._upstreams = {site: Upstream(origin, options.timeout) for site, origin in options.upstreams.items()}
        self._watch = UntrustedProxyWatch(trusted_proxies)
        self.timeout = options.timeout  # Each connection reads it.
        self.gate = gate = _open_gate(options, gate_options)
        if proxy := options.forward_auth:
            self.forward_auth = ForwardAuth(proxy, gate)  # `ProxyConnection` asks it directly.
            pages = FlyGate(MissingUri(proxy), gate=gate)
            self._guarded: ASGIApp = _admin_only(pages, pages.app)
        elif app := self._wrapped:
            # Inside the gate, so that the app sees the visitor's address and scheme, and the gate the true peer.
            self._guarded = FlyGate(BehindProxies(app, trusted_proxies) if trusted_proxies else app, gate=gate)
        else:
            self._guarded = FlyGate(ReverseProxy(self._upstreams, options.sites.site_of, trusted_proxies), gate=gate)

    # Not a coroutine itself, which saves making one for each request.
    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "lifespan":
            return self._live(scope, receive, send)
        if self._watch.is_on:
            self._watch.see(scope["client"][0] if scope.get("client") else "", scope["headers"])
        if scope["path"] == HEALTH_PATH and scope["type"] == "http":
            return answer_health(self.gate, scope, send)
        return self._guarded(scope, receive, send)

    async def _live(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Run the wrapped app's lifespan, or stand in for it. Exit handlers do not run after a worker's SIGTERM."""
        gc.freeze()  # Or each full collection would stall requests while it walks the compiler's objects.
        reporter = None
        if self.gate and not self.gate.sees_responses:
            reporter = asyncio.create_task(report_feed(self.gate))
        answered = False

        async def tell(message: Message) -> None:
            nonlocal answered
            answered = True
            if message["type"] != "lifespan.startup.complete":
                if reporter:
                    reporter.cancel()
                self._close()
            await send(message)

        try:
            if self._wrapped:
                await self._wrapped(scope, receive, tell)
        except Exception:
            if answered:  # Otherwise this is how an app, such as Django, says that it has no lifespan.
                raise
        if not answered:
            await tell({"type": "lifespan.startup.complete"})
            while (await receive())["type"] != "lifespan.shutdown":
                pass
            await tell({"type": "lifespan.shutdown.complete"})

    def _close(self) -> None:
        for upstream in self._upstreams.values():
            upstream.close()
        if self.gate:
            with contextlib.suppress(StorageError):  # The gate has logged it.
                self.gate.close()


def _open_gate(options: Options, gate_options: dict[str, Any]) -> Gate | None:
    mode = mode_setting(None)
    if mode == "off":
        return None
    return Gate(
        mode=mode,  # This is no script, so even the default is the operator's choice.
        trusted_proxies=options.trusted_proxies,
        sites=options.sites.aliases or None,
        sees_responses=not options.forward_auth,
        **gate_options,
    )


def _admin_only(admin: ASGIApp, otherwise: ASGIApp) -> ASGIApp:
    """Keeps a subrequest's own path, such as /check, from being judged as if a visitor had asked for it."""

    def route(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return (admin if f"{scope['path']}/".startswith(ADMIN_PREFIX) else otherwise)(scope, receive, send)

    return route


def start_worker() -> Gateway:
    survive_hangup()
    return Gateway()
