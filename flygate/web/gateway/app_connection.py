"""A visitor's connection to a wrapped app.

uvicorn's own protocols wait for a head, an upload or a reader without end, and drop a visitor who half-closes.
"""

import asyncio
from typing import Any

from starlette.types import ASGIApp, Scope
from uvicorn import Config
from uvicorn.server import ServerState

from flygate.web.gateway.headers import opens_websocket
from flygate.web.gateway.http.bodies import request_body
from flygate.web.gateway.http.connection import Connection
from flygate.web.gateway.http.exchange import Exchange
from flygate.web.gateway.http.heads import Request, lines


class AppConnection(Connection):
    def __init__(
        self, config: Config, server_state: ServerState, app_state: dict[str, Any], _loop: object = None
    ) -> None:
        super().__init__(config, server_state, app_state)
        self._config = config
        self._server_state = server_state
        self._app_state = app_state

    async def respond(self, request: Request, app: ASGIApp) -> bool:
        if self._config.ws_protocol_class and opens_websocket(request, request_body(request)) and not self.ended:
            self._hand_over(request, self._config.ws_protocol_class)
            return False
        return await super().respond(request, app)

    async def run_app(self, app: ASGIApp, scope: Scope, exchange: Exchange) -> None:
        """In a task of its own: the app may work on after its response, and its context must not reach the next."""
        scope["state"] = self._app_state.copy()
        is_answered = asyncio.Event()
        exchange.on_finish = is_answered.set
        task = self.spawn(super().run_app(app, scope, exchange))
        task.add_done_callback(lambda _: is_answered.set())
        await is_answered.wait()

    def _hand_over(self, request: Request, websocket_protocol: Any) -> None:
        """uvicorn speaks the websocket protocol, and its pings find a visitor who has stalled."""
        received = b"%s %s HTTP/1.1\r\n%s\r\n%s" % (request.method, request.target, lines(request.fields), self.buffer)
        self.resume_reading()
        self.connection_lost(None)
        self.is_handed_over = True
        protocol = websocket_protocol(config=self._config, server_state=self._server_state, app_state=self._app_state)
        self.transport.set_protocol(protocol)
        protocol.connection_made(self.transport)
        protocol.data_received(received)
