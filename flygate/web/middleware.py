"""The gate in front of an ASGI app."""

import functools
import operator
import sys
from typing import TYPE_CHECKING

from flygate.gate import Verdict
from flygate.web.answers import questions
from flygate.web.answers.asgi_plain import PlainAnswer
from flygate.web.answers.asgi_questions import AsgiQuestions
from flygate.web.denial import CONTINUE_PATH
from flygate.web.exchange import Asked, header, joined_header, send_answer
from flygate.web.guard import ADMIN_PREFIX, OWN_NAME, Guard

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

    from flygate.gate import Gate

__all__ = ["ADMIN_PREFIX", "FlyGate"]

_REQUESTS = ("http", "websocket")
# What is read of a scope, and what stands in where a server leaves it out.
_UNSAID = {"type": "", "path": "", "root_path": "", "query_string": b"", "method": "GET", "headers": (), "client": None}
_read_scope = operator.itemgetter(*_UNSAID)


class FlyGate(Guard["ASGIApp"]):
    """Denies probes with a 403, and learns from the app's answers. The app finds the verdict in `scope["flygate"]`."""

    @functools.cached_property
    def questions(self) -> AsgiQuestions:
        return AsgiQuestions(self.app)

    # Every request pays for each line here, so the rare cases are calls.
    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        app = self.app  # An attribute that is called as a method is first looked for in the class.
        gate = self.gate
        try:
            kind, path, root, query, method, headers, peer = _read_scope(scope)
        except KeyError:
            kind, path, root, query, method, headers, peer = _read_scope({**_UNSAID, **scope})
        if gate is None or kind not in _REQUESTS:
            return await self._pass_unjudged(scope, receive, send)
        if self._unread_app:
            await self._before_first_request(gate)
        if root and f"{path}/".startswith(f"{root}/"):
            path = path[len(root) :]
        if OWN_NAME in path and (own_app := self._own_asgi_app(path)):
            return await own_app(scope, receive, send)
        try:
            target = _target_of(path, query) if query or "?" in path else path
            client = peer[0] if peer else ""  # None on a Unix socket.
            read_user_agent = self._read_user_agent
            user_agent = read_user_agent(headers)
            if self._behind_proxies:
                client = gate.client_address(client, joined_header(headers, b"x-forwarded-for").decode("latin-1"))
            host = header(headers, b"host").decode("latin-1") if self._has_sites else ""
            judge = gate.judge
            verdict = judge(target, user_agent, client, method, None, headers, host, self._vouch)
        except Exception:
            self._note_failure_to_judge()
            return await app(scope, receive, send)
        scope["flygate"] = verdict
        if verdict.denied and self.denials.enforces(verdict):
            await send_answer(scope, send, self.denial(scope, verdict))
            is_asking = gate.sees_responses and self.tools.disclosure.note_denial(verdict)
            return self._ask_app(scope, verdict) if is_asking else None
        if verdict.html_only or (verdict.instructive and gate.sees_responses):
            if self._front_door.may_be_locked:
                self._front_door.note(verdict)
            return await PlainAnswer(self, verdict, {**scope}, send).run(scope, receive)
        return await app(scope, receive, send)

    def _asked(self, request: "Scope") -> Asked:
        return Asked.from_scope(request, self._app_root)

    def _ask_app(self, scope: "Scope", verdict: Verdict) -> None:
        on_reply = functools.partial(self.tools.disclosure.note_reply, verdict)
        self.questions.put(scope, questions.plain(verdict), on_reply)

    async def _pass_unjudged(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        """Such as the lifespan, or the scope of a Django Channels worker, which has no path."""
        if scope["type"] == "lifespan":
            self.questions.lifespan_state = scope.get("state")
        await self.app(scope, receive, send)

    def _own_asgi_app(self, path: str) -> "ASGIApp | None":
        """Never judged, so that neither a reader nor the operator is locked out."""
        return self._redeem if path.endswith(CONTINUE_PATH) else self._own_app(path)

    async def _redeem(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        await send_answer(scope, send, self.denials.redeem(self._asked(scope)))

    async def _before_first_request(self, gate: "Gate") -> None:
        """Django's URLs import the views, which may query a database, and Django forbids that in an event loop."""
        if "django" in sys.modules:
            from anyio import to_thread

            await to_thread.run_sync(self._read_app, gate)
        else:
            self._read_app(gate)


def _target_of(path: str, query: bytes | None) -> str:
    path = path.replace("?", "%3F")  # The path is decoded, so that starts no query.
    return f"{path}?{query.decode('latin-1')}" if query else path
