"""What the ASGI and the WSGI middleware share: the options, and all that is built from them."""

import abc
import logging
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack

from flygate.errors import InputError
from flygate.gate import Verdict, note_mode_off
from flygate.gate.options import GateOptions, PathOption, check_names, flag_setting, mode_setting, setting
from flygate.memory.ledger import DEFAULT_LOCATION
from flygate.web.answers.disclosure import Disclosure
from flygate.web.answers.inspection import Tools
from flygate.web.denial import Denials
from flygate.web.exchange import Answer, Asked
from flygate.web.routes import declared_root, literal_routes

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from flygate.gate import Gate

ADMIN_PREFIX = "/_flygate/"
OWN_NAME = ADMIN_PREFIX.rstrip("/")

App = TypeVar("App")

logger = logging.getLogger("flygate")


class Guard(abc.ABC, Generic[App]):
    def __init__(
        self,
        app: App,
        *,
        admin_token: str | None = None,
        bouncer_key: str | None = None,
        webhook: str | None = None,
        contact: str | None = None,
        denial_template: PathOption = None,
        ask_app: bool | None = None,
        gate: "Gate | None" = None,
        **gate_options: Unpack[GateOptions],
    ) -> None:
        asks_app = flag_setting("ask_app", ask_app, True)
        self.app = app
        self.gate = gate = _gate(gate, gate_options)
        if gate is None:
            return
        from flygate.gate import read_user_agent  # Only now, since it loads the kernels.

        self._read_user_agent = read_user_agent
        self.denials = Denials(gate, contact, denial_template)
        self._vouch = self.denials.vouch
        disclosure = Disclosure(gate, asks_app)
        self.tools = Tools(gate, self.denials, disclosure, gate.inspector.read_head, gate.inspector.grade)
        self._front_door = disclosure.front_door
        self._behind_proxies = bool(gate.trusted_proxies)
        self._has_sites = bool(gate.sites)
        self._unread_app = True
        self._reading_app = threading.Lock()
        self._app_root = ""
        self._own_apps = list(_own_apps(gate, setting("admin_token", admin_token), setting("bouncer_key", bouncer_key)))
        if url := setting("webhook", webhook):
            from flygate.web.webhook import Webhook

            self._webhook = Webhook(gate, url)

    def _own_app(self, path: str) -> "ASGIApp | None":
        return next((app for prefix, app in self._own_apps if f"{path}/".startswith(prefix)), None)

    def _read_app(self, gate: "Gate") -> None:
        """Not done before the first request, since routes are often added after the app is wrapped."""
        with self._reading_app:
            try:
                if self._unread_app:
                    self._app_root = declared_root(self.app)
                    for host, paths in literal_routes(self.app).items():
                        gate.add_routes(paths, host)
            except Exception:
                logger.exception("The app's routes could not be read, so the gate learns them as they are served.")
            self._unread_app = False

    def denial(self, request: Any, verdict: Verdict) -> Answer:
        """`request` is the scope or the environ. It never fails, or whoever could break the page would get a secret."""
        try:
            return self.denials.brief(verdict, verdict.method) or self.denials.answer(verdict, self._asked(request))
        except Exception:
            logger.exception("The gate failed after its verdict, so the denial has no page.")
            return Answer(403, [(b"content-length", b"0"), (b"cache-control", b"no-store")], b"")

    @abc.abstractmethod
    def _asked(self, request: Any) -> Asked: ...

    def _note_failure_to_judge(self) -> None:
        logger.exception("The gate failed, so the request passes.")


def _gate(given: "Gate | None", options: GateOptions) -> "Gate | None":
    check_names(options)
    if given is None:
        if mode_setting(options.get("mode")) == "off":
            note_mode_off(setting("memory", options.get("memory"), DEFAULT_LOCATION))
            return None
        from flygate.gate import Gate  # Only now, since it loads the kernels.

        return Gate(**options)
    if ignored := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{', '.join(ignored)} cannot be given together with gate=: give that to the Gate instead")
    return None if given.mode == "off" else given


def _own_apps(gate: "Gate", admin_token: str, bouncer_key: str) -> Iterator[tuple[str, "ASGIApp"]]:
    """Each with its prefix. Starlette and pydantic load only for those who use them."""
    if bouncer_key:
        from flygate.web.bouncer import BOUNCER_PREFIX, BouncerApp

        yield BOUNCER_PREFIX, BouncerApp(gate, bouncer_key, admin_token)
    if admin_token:
        from flygate.web.admin import admin_app

        yield ADMIN_PREFIX, admin_app(gate, admin_token)
