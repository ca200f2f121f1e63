"""Chromium and Firefox behind the same few verbs. Playwright drives no stock Firefox, so we speak WebDriver BiDi."""

import contextlib
import itertools
import json
import socket

from websockets.sync.client import connect

from tests.conftest import QUIET
from tests.servers import free_port, need, running

BLOCK_ALL_COOKIES = 2  # In both browsers' settings.

# Firefox sends all but loopback to its proxy, which is a port of ours that takes no connection. It resolves no name.
OFFLINE = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.startup.page": 0,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Chromium:
    def __init__(self, page):
        self.page = page

    def go_to(self, url):
        self.page.goto(url)

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def click(self, selector):
        with self.page.expect_navigation():
            self.page.click(selector)

    def type(self, selector, text):
        self.page.type(selector, text)


class Firefox:
    def __init__(self, connection):
        self.connection = connection
        self.ids = itertools.count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        command = next(self.ids)
        self.connection.send(json.dumps({"id": command, "method": method, "params": params}))
        while (reply := json.loads(self.connection.recv(timeout=60))).get("id") != command:
            pass
        if reply["type"] == "error":
            raise BidiError(reply["message"])
        return reply["result"]

    def go_to(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        """None while one page gives way to the next."""
        with contextlib.suppress(BidiError):
            return self._result_of(expression).get("value")

    def click(self, selector):
        element = {"sharedId": self._result_of(f"document.querySelector({selector!r})")["sharedId"]}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self._perform("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, selector, text):
        self.click(selector)
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _result_of(self, expression):
        target = {"context": self.context}
        return self.send("script.evaluate", expression=expression, target=target, awaitPromise=False).get("result", {})

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])


class BidiError(Exception):
    pass


@contextlib.contextmanager
def chromium(browser, profile, keeps_cookies):
    (profile / "Default").mkdir()
    settings = {} if keeps_cookies else {"default_content_setting_values": {"cookies": BLOCK_ALL_COOKIES}}
    (profile / "Default/Preferences").write_text(json.dumps({"profile": settings}))
    launch = browser.browser_type.launch_persistent_context
    with launch(profile, executable_path=need("chromium"), args=QUIET) as context:
        yield Chromium(context.pages[0])


@contextlib.contextmanager
def firefox(profile, keeps_cookies):
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        proxy_ports = dict.fromkeys(["network.proxy.http_port", "network.proxy.ssl_port"], dead_end.getsockname()[1])
        cookies = {} if keeps_cookies else {"network.cookie.cookieBehavior": BLOCK_ALL_COOKIES}
        settings = (OFFLINE | proxy_ports | cookies).items()
        (profile / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(on)});\n' for name, on in settings))
        port = free_port()
        command = [need("firefox-esr"), "--headless", "--no-remote", "--profile", profile]
        env = {"HOME": profile, "MOZ_CRASHREPORTER_DISABLE": 1}
        with (
            running([*command, "--remote-debugging-port", port], port, env),
            connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=60) as connection,
        ):
            yield Firefox(connection)
