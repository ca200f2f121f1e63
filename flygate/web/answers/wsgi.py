"""Inspects a WSGI app's answer. Nothing can wake a waiting WSGI request, so only the start of a file is ever held."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec

from flygate.web.answers import questions
from flygate.web.answers.disclosure import Ruling
from flygate.web.answers.files import start_of_file
from flygate.web.answers.inspection import SERVE, Inspection
from flygate.web.answers.wsgi_questions import ask
from flygate.web.wsgi_request import as_pairs, start_answer

if TYPE_CHECKING:
    from flygate.web.wsgi import FlyGateWSGI

Write = Callable[[bytes], object]

_SEQUENCES = (list, tuple)


class WsgiAnswer(msgspec.Struct):
    _inspection: Inspection
    _guard: "FlyGateWSGI"
    _environ: WSGIEnvironment  # A copy, since the app may change its own.
    _start_response: StartResponse
    _body: Iterable[bytes] = ()
    _held: tuple[Any, ...] = ()  # The arguments of `start_response`, until they are passed on.
    _server_write: Write | None = None
    _is_through: bool = False  # The rest needs no look.
    _denial: list[bytes] | None = None

    def run(self, environ: WSGIEnvironment) -> Iterable[bytes]:
        """A list or a file is returned as it is, so that the server can count the one and `sendfile` the other."""
        body = self._body = self._guard.app(environ, self._start)
        is_untouched = self._held and not self._inspection.start
        if is_untouched and self._looks_ahead(body):
            self._pass_head_on()
        return body if self._is_through else self

    def __iter__(self) -> Iterator[bytes]:
        return itertools.chain.from_iterable(self._stretches())

    def close(self) -> None:
        if self._inspection.is_counting:
            self._inspection.end()
        if close := getattr(self._body, "close", None):
            close()

    def _stretches(self) -> Iterator[Iterable[bytes]]:
        """The rest of a download is one stretch, so that its pieces run no code of ours."""
        inspection = self._inspection
        pieces = iter(self._body)
        while not (self._is_through or inspection.is_withheld):
            piece = next(pieces, None)
            passed = self._take(piece or b"", is_last=piece is None)
            if passed or (passed is not None and piece is not None):
                yield [passed]
            if piece is None:
                break
        if not inspection.is_withheld:
            yield pieces
        elif self._denial is None:
            raise ConnectionAbortedError("flygate has broken off an answer that turned out to hold a secret")
        else:
            yield self._denial

    def _start(self, status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Write:
        inspection = self._inspection
        arguments = (status, headers, exc_info) if exc_info else (status, headers)
        if self._server_write:  # The server knows whether it is too late for an error.
            self._server_write = self._start_response(*arguments)
            self._is_through = True
        elif not inspection.is_withheld:
            self._held = arguments
            if exc_info:
                inspection.start_over()
            inspection.begin(int(status[:3]), as_pairs(headers))
        return self._write

    def _write(self, piece: bytes) -> None:
        passed = piece if self._is_through else self._take(piece, is_last=False)
        if passed is not None and self._server_write:
            self._server_write(passed)

    def _looks_ahead(self, body: Iterable[bytes]) -> bool:
        """Reads the start of the body, if that takes nothing from it. Returns whether that settles it."""
        inspection = self._inspection
        if isinstance(body, _SEQUENCES):
            _add_all(inspection, body)
            return True
        if inspection.has_enough and (inspection.head.length is not None or inspection.head.is_endless):
            return True
        if file := self._file_in(body):
            start = start_of_file(file, inspection.head.wanted)
            return start is not None and inspection.add_file(start)
        return False

    def _file_in(self, body: object) -> object:
        """PEP 3333 does not say where a wrapper keeps it. uWSGI's is a function, which returns the file itself."""
        if type(body) is self._environ.get("wsgi.file_wrapper"):
            return getattr(body, "filelike", None) or getattr(body, "file", None)
        return body if hasattr(body, "fileno") else None

    def _take(self, piece: bytes, is_last: bool) -> bytes | None:
        """What to send now. None while the start is held, and once the answer is withheld."""
        inspection = self._inspection
        if inspection.is_withheld:
            return None
        if self._is_through or not inspection.head.status:  # The server will complain of the latter.
            return piece
        earlier = inspection.start if self._held else b""
        if piece or is_last:
            inspection.add(piece, is_last)
        is_holding = self._held and inspection.head.wanted and not inspection.has_enough
        if is_holding and inspection.is_worth_waiting_for:
            return None
        self._pass_head_on()
        return None if inspection.is_withheld else earlier + piece

    def _pass_head_on(self) -> None:
        """Or start the denial in its place."""
        inspection = self._inspection
        held = self._held
        self._held = ()
        ruling = inspection.decide()
        if ruling is not SERVE:
            self._ask_if_needed(ruling)
        if not inspection.is_withheld:
            self._is_through = inspection.has_enough and not inspection.is_counting
            if held:
                self._server_write = self._start_response(*held)
        elif held:
            self._denial = start_answer(self._start_response, self._guard.denial(self._environ, inspection.verdict))

    def _ask_if_needed(self, ruling: Ruling) -> None:
        inspection = self._inspection
        verdict = inspection.verdict
        disclosure = inspection.tools.disclosure
        if ruling is Ruling.ASK:
            inspection.take_reply(ask(self._guard.app, self._environ, questions.without_credentials(verdict)))
        elif follow_up := disclosure.follow_up(verdict, ruling):
            question, on_reply = follow_up
            on_reply(ask(self._guard.app, self._environ, question))


def _add_all(inspection: Inspection, pieces: Sequence[bytes]) -> None:
    for piece in pieces:
        if inspection.add(piece, is_last=False):
            break
    inspection.add(b"", is_last=True)
    inspection.size = sum(map(len, pieces))
