"""Puts a question to a WSGI app."""

import contextlib
import io
import logging
import queue
import threading
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from flygate.gate import Head
from flygate.web.answers.questions import FAILED, REFUSED, TIMEOUT, Question, Reply
from flygate.web.wsgi_request import as_pairs

logger = logging.getLogger("flygate")

_OF_THE_VISITOR = ("HTTP_", "CONTENT_", "AUTH_", "SSL_CLIENT_")


def ask(app: WSGIApplication, environ: WSGIEnvironment, question: Question) -> Reply | None:
    """`environ` is the visitor's. None if the app takes too long.

    It runs in a new thread, since this one's locals may hold the visitor's user and an open database cursor.
    """
    if environ.get("REMOTE_USER"):  # The server has checked their password, and would let no stranger this far.
        return REFUSED
    replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
    arguments = (app, _environ_for(environ, question), replies.put)
    try:
        threading.Thread(target=_Asking(question).run, args=arguments, name="flygate-question", daemon=True).start()
        return replies.get(timeout=TIMEOUT)
    except (RuntimeError, queue.Empty):  # The first says that no more threads can be had.
        return None


def _environ_for(environ: WSGIEnvironment, question: Question) -> WSGIEnvironment:
    """A name with a dot is that of a layer's own object, such as the visitor's session."""
    own = {
        name: value
        for name, value in environ.items()
        if name.startswith(("wsgi.", "flygate.")) or not ("." in name or name.startswith(_OF_THE_VISITOR))
    }
    if question.page:
        own["PATH_INFO"] = question.page.removeprefix(own.get("SCRIPT_NAME", ""))
    for name in ("RAW_URI", "REQUEST_URI"):
        if name in own:
            own[name] = f"{question.page or own[name].partition('?')[0]}?{question.query}".removesuffix("?")
    for header, value in question.headers:
        own[f"HTTP_{header.decode().upper().replace('-', '_')}"] = value.decode("latin-1")
    own.pop("wsgi.file_wrapper", None)  # uWSGI's would send the file to the visitor.
    return own | {
        "REQUEST_METHOD": "GET",
        "QUERY_STRING": question.query,
        "wsgi.input": io.BytesIO(),
    }


class _Asking:
    """Plays the server, and hangs up once it has enough."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._head: Head | None = None
        self._start = bytearray()

    def run(self, app: WSGIApplication, environ: WSGIEnvironment, on_reply: Callable[[Reply], None]) -> None:
        try:
            with contextlib.ExitStack() as stack:
                body = app(environ, self._start_response)
                if hasattr(body, "close"):
                    stack.callback(body.close)
                for piece in body:
                    self._write(piece)
                    if self._has_enough:
                        break
        except Exception as error:
            logger.debug("The app answered the gate's own request with a %s.", type(error).__name__)
        on_reply(Reply(self._head, bytes(self._start)) if self._head else FAILED)

    @property
    def _has_enough(self) -> bool:
        return self._head is not None and len(self._start) == self._head.wanted

    def _start_response(self, status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Callable[..., None]:
        self._head = self._question.read_head(int(status[:3]), as_pairs(headers))
        return self._write

    def _write(self, piece: bytes) -> None:
        if self._head:
            self._start += piece[: self._head.wanted - len(self._start)]
