"""The gate in front of a WSGI app."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flygate.gate import MAX_USER_AGENT, Verdict
from flygate.web.answers import questions
from flygate.web.answers.inspection import Inspection
from flygate.web.answers.wsgi import WsgiAnswer
from flygate.web.answers.wsgi_questions import ask
from flygate.web.denial import CONTINUE_PATH
from flygate.web.exchange import Asked
from flygate.web.guard import OWN_NAME, Guard
from flygate.web.wsgi_request import EnvironHeaders, as_utf8, run_own_app, scope_of, start_answer

if TYPE_CHECKING:
    from flygate.gate import Gate


class FlyGateWSGI(Guard[WSGIApplication]):
    """`FlyGate` for Flask, Django or any WSGI app, which finds the verdict in `environ["flygate.verdict"]`."""

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        gate = self.gate
        if gate is None:
            return self.app(environ, start_response)
        if self._unread_app:
            self._read_app(gate)
        path = environ.get("PATH_INFO", "")
        if OWN_NAME in path:  # Never judged, so that neither a reader nor the operator is locked out.
            if path.endswith(CONTINUE_PATH):
                return start_answer(start_response, self.denials.redeem(self._asked(environ)))
            if own_app := self._own_app(path):
                return start_answer(start_response, run_own_app(own_app, environ))
        try:
            verdict = environ["flygate.verdict"] = self._judge(gate, path, environ)
        except Exception:
            self._note_failure_to_judge()
            return self.app(environ, start_response)
        if verdict.denied and self.denials.enforces(verdict):
            body = start_answer(start_response, self.denial(environ, verdict))
            is_asking = gate.sees_responses and self.tools.disclosure.note_denial(verdict)
            return self._asking_after(body, environ.copy(), verdict) if is_asking else body
        if verdict.html_only or (verdict.instructive and gate.sees_responses):
            if self._front_door.may_be_locked:
                self._front_door.note(verdict)
            return WsgiAnswer(Inspection(self.tools, verdict), self, environ.copy(), start_response).run(environ)
        return self.app(environ, start_response)

    def _judge(self, gate: "Gate", path: str, environ: WSGIEnvironment) -> Verdict:
        if not path.isascii():
            path = as_utf8(path)
        if "?" in path:  # The path is decoded, so this is no query.
            path = path.replace("?", "%3F")
        if query := environ.get("QUERY_STRING"):
            path = f"{path}?{query}"
        client = environ.get("REMOTE_ADDR", "")  # Empty on a Unix socket.
        if self._behind_proxies:
            client = gate.client_address(client, environ.get("HTTP_X_FORWARDED_FOR", ""))
        host = environ.get("HTTP_HOST", "") if self._has_sites else ""
        user_agent = environ.get("HTTP_USER_AGENT", "")[:MAX_USER_AGENT]
        method = environ["REQUEST_METHOD"]
        return gate.judge(path, user_agent, client, method, None, EnvironHeaders(environ), host, self._vouch)

    def _asked(self, request: WSGIEnvironment) -> Asked:
        return Asked.from_scope(scope_of(request), self._app_root)

    def _asking_after(self, denial: list[bytes], environ: WSGIEnvironment, verdict: Verdict) -> Iterator[bytes]:
        """The visitor has the whole denial first, so its timing says nothing about the file."""
        try:
            yield from denial
        finally:
            self.tools.disclosure.note_reply(verdict, ask(self.app, environ, questions.plain(verdict)))
