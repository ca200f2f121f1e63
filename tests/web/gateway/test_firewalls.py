"""The list of addresses and the webhook, in each kind of gateway."""

import contextlib
import sys
import threading

import pytest

from flygate.web.gateway.options import Options, export
from flygate.web.gateway.server import check
from tests.servers import free_port, running, wait_until
from tests.web.gateway.rig import ROOT, ask, feed, gateway, proxy
from tests.web.test_webhook import receiver  # noqa: F401

KEY = "a-key-that-is-long-enough-for-a-bouncer"
CDN = "127.0.0.4"
SCANNER = "203.0.113.9"
READER = "203.0.113.10"
BEHIND_A_CDN = {
    "    satisfy all;": f"    satisfy all; set_real_ip_from {CDN}; real_ip_header X-Forwarded-For;",
    "uri /check?": f"uri /check?\n\t\t\ttrusted_proxies {CDN}",
    "trustedIPs: []": f"trustedIPs: [{CDN}]",
}
IN_A_HURRY = """
from flygate.cli.main import main
from flygate.web import webhook
webhook.CHECK_EVERY = webhook.TURN_SETTLES = webhook.FAILING_FOR = 0.05
main()"""


@pytest.mark.parametrize("name", ["reverse proxy", "nginx", "caddy", "traefik"])
def test_a_scanner_behind_a_cdn_is_listed_and_a_reader_whom_a_page_sent_is_not(name, site, tmp_path):
    target = f"--upstream=http://127.0.0.1:{site}" if name == "reverse proxy" else f"--forward-auth={name}"
    with contextlib.ExitStack() as stack:
        options = {"bouncer_key": KEY, "trusted_proxies": CDN, "memory": tmp_path / "memory.db"}
        gate = stack.enter_context(gateway(target, "--list-addresses", **options))
        port = gate.port
        if name != "reverse proxy":
            port = stack.enter_context(proxy(name, tmp_path, gate.port, site, BEHIND_A_CDN))
            stack.enter_context(feed(gate, tmp_path, f"--trusted-proxies={CDN}"))
        browser = {"X-Forwarded-For": READER, "User-Agent": "Mozilla/5.0", "Accept-Language": "en"}
        for headers in (browser, {"X-Forwarded-For": SCANNER}):
            for path in ("/.env", "/.git/config", "/.aws/credentials", "/.ssh/id_rsa"):
                assert ask(port, path, headers, source=CDN).status == 403
        stream = wait_until(lambda: ask(gate.port, "/_flygate/v1/decisions", {"X-Api-Key": KEY}).json())
        assert [decision["value"] for decision in stream] == [SCANNER]
        assert ask(gate.port, "/_flygate/v1/addresses").status == 403


@pytest.mark.parametrize("name", ["nginx", "caddy", "traefik"])
def test_the_gate_is_shown_who_is_asking(name, site, tmp_path):
    """The origin stands in for the gate, to report the subrequest."""
    evidence = {"referer": "http://a/", "cookie": "a=b", "authorization": "Bearer c", "sec-purpose": "prefetch"}
    evidence["origin"] = "http://a"
    with proxy(name, tmp_path, site, site) as port:
        ask(port, "/", evidence | {"X-Api-Key": "d"})
    asked = dict(ask(site, "/checks").json()[-1])
    assert evidence.items() <= asked.items()
    assert asked["x-api-key"]


@pytest.mark.parametrize("name", ["nginx", "caddy"])
def test_the_gate_is_shown_that_an_unknown_proxy_named_a_visitor(name, site, tmp_path):
    """Here the origin stands in for the gate, to report the subrequest. The gate never lists such an address."""
    with proxy(name, tmp_path, site, site) as port:
        ask(port, "/", {"X-Forwarded-For": READER}, source=CDN)
    asked = dict(ask(site, "/checks").json()[-1])
    assert (asked["x-forwarded-for"], asked["forwarded"]) == (CDN, f"for={READER}")


def test_the_webhook_announces_a_missing_feed(receiver):  # noqa: F811
    port = free_port()
    options = ["--forward-auth=nginx", "--memory=:memory:", f"--webhook={receiver.url}"]
    with running([sys.executable, "-c", IN_A_HURRY, "serve", f"--port={port}", *options], port, cwd=ROOT):
        assert wait_until(lambda: receiver.heard)[0]["events"] == [{"event": "feed_failing"}]


def test_checking_the_options_leaves_no_webhook_running(receiver, monkeypatch):  # noqa: F811
    monkeypatch.setattr("os.environ", {})
    before = set(threading.enumerate())
    export({"forward_auth": "nginx", "memory": ":memory:", "webhook": receiver.url})
    check(Options.from_environment())
    wait_until(lambda: set(threading.enumerate()) <= before)
