"""Loads the ASGI or WSGI app that `flygate serve MODULE:APP` names."""

import inspect
import os
import sys
from collections.abc import Awaitable
from typing import Any, cast

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.importer import ImportFromStringError, import_from_string

from flygate.errors import InputError
from flygate.gate import Networks, canonical
from flygate.web.exchange import joined_header
from flygate.web.gateway.wsgi import WSGIAdapter

_PLAIN = {"http": "http", "websocket": "ws"}
_SECURE = {"http": "https", "websocket": "wss"}
_SCHEMES = {b"http": _PLAIN, b"ws": _PLAIN, b"https": _SECURE, b"wss": _SECURE}


def load_app(name: str) -> ASGIApp:
    sys.path.insert(0, os.getcwd())
    try:
        app: Any = import_from_string(name)
    except (ImportFromStringError, ModuleNotFoundError) as error:
        raise InputError(f"cannot load {name}: {error}") from None
    if not _takes(app, "scope", "receive", "send"):
        if not _takes(app, "environ", "start_response"):
            raise InputError(f"{name} is not an ASGI app or a WSGI app. If it makes one, name its result instead")
        return WSGIAdapter(app)
    return cast(ASGIApp, app)


def _takes(app: Any, *arguments: str) -> bool:
    try:
        inspect.signature(app).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


class BehindProxies:
    """Shows the app the visitor's address and scheme. uvicorn's own middleware cannot trust a Unix socket."""

    def __init__(self, app: ASGIApp, trusted_proxies: Networks) -> None:
        self.app = app
        self._trusted_proxies = trusted_proxies

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        peer = scope["client"][0] if scope.get("client") else ""
        if scope["type"] != "lifespan" and self._trusted_proxies.trusts(peer):
            hops = joined_header(scope["headers"], b"x-forwarded-for").decode("latin-1")
            if hops and (client := canonical(self._trusted_proxies.first_outside(peer, hops))):
                scope["client"] = (client, 0)
            scheme = joined_header(scope["headers"], b"x-forwarded-proto")
            if schemes := _SCHEMES.get(scheme):
                scope["scheme"] = schemes[scope["type"]]
        return self.app(scope, receive, send)
