"""Puts a question to an ASGI app, in a task of its own."""

import asyncio
import contextvars
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flygate.gate import Head
from flygate.web.answers.files import start_of_path
from flygate.web.answers.questions import FAILED, REFUSED, TIMEOUT, Question, Reply

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Scope

logger = logging.getLogger("flygate")

# What a server sets. An outer layer may have added the visitor's user or session, which must stay behind.
_OF_THE_SERVER = ("asgi", "http_version", "server", "client", "root_path", "path", "raw_path", "app", "flygate")


class AsgiQuestions:
    def __init__(self, app: "ASGIApp") -> None:
        self._app = app
        self.lifespan_state: dict[str, Any] | None = None
        self._tasks: set[asyncio.Task[None]] = set()  # The event loop holds its tasks only weakly.

    def put(self, scope: "Scope", question: Question, on_reply: Callable[[Reply | None], None]) -> None:
        """`scope` is the visitor's. `on_reply` is called once, with None if the app takes too long."""
        if not (loop := running_loop()):
            return on_reply(None)
        asking = _Asking(question, on_reply).run(self._app, self._scope_for(scope, question))
        task = loop.create_task(asking, context=contextvars.Context())  # The visitor's may hold their user.
        self._tasks.add(task)
        return task.add_done_callback(self._tasks.discard)

    async def ask(self, scope: "Scope", question: Question) -> Reply | None:
        if getattr(scope.get("user"), "is_authenticated", False) is True:  # By a layer outside the gate.
            return REFUSED
        if not running_loop():
            return None
        replies: asyncio.Queue[Reply | None] = asyncio.Queue()
        self.put(scope, question, replies.put_nowait)
        return await replies.get()

    def _scope_for(self, scope: "Scope", question: Question) -> "Scope":
        state = scope.get("state", {}) if self.lifespan_state is None else self.lifespan_state
        own = {name: scope[name] for name in _OF_THE_SERVER if name in scope}
        if question.page:
            own |= {"path": question.page, "raw_path": question.page.encode()}
        return own | {
            "type": "http",
            "method": "GET",
            "scheme": "https" if scope.get("scheme") in ("https", "wss") else "http",
            "query_string": question.query.encode("latin-1"),
            "headers": question.headers,
            "state": dict(state),
        }


class _Asking:
    """Plays the server, and hangs up once it has enough."""

    def __init__(self, question: Question, on_reply: Callable[[Reply | None], None]) -> None:
        self._question = question
        self._on_reply = on_reply
        self._head: Head | None = None
        self._start = bytearray()
        self._has_sent_request = False
        self._is_over = asyncio.Event()

    async def run(self, app: "ASGIApp", scope: "Scope") -> None:
        try:
            async with asyncio.timeout(TIMEOUT):
                await app(scope, self._receive, self._send)
        except TimeoutError:
            pass
        except Exception as error:
            logger.debug("The app answered the gate's own request with a %s.", type(error).__name__)
            self._end(self._reply)
        else:
            self._end(self._reply)
        finally:
            self._end(None)

    @property
    def _reply(self) -> Reply:
        return Reply(self._head, bytes(self._start)) if self._head else FAILED

    async def _receive(self) -> "Message":
        if not self._has_sent_request:
            self._has_sent_request = True
            return {"type": "http.request", "body": b"", "more_body": False}
        await self._is_over.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: "Message") -> None:
        if self._is_over.is_set():
            if message.get("more_body"):
                raise ConnectionResetError("flygate has read enough")
        elif message["type"] == "http.response.start":
            self._head = self._question.read_head(message["status"], message.get("headers") or ())
        elif self._head:
            wanted = self._head.wanted - len(self._start)
            is_path = message["type"] == "http.response.pathsend"
            self._start += start_of_path(message["path"], wanted) if is_path else message.get("body", b"")[:wanted]
            if len(self._start) == self._head.wanted or not message.get("more_body"):
                self._end(self._reply)

    def _end(self, reply: Reply | None) -> None:
        if not self._is_over.is_set():
            self._is_over.set()
            self._on_reply(reply)


def running_loop() -> asyncio.AbstractEventLoop | None:
    """None under Trio."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
