"""Who must never be listed for the firewall, and who must be whatever it tries."""

import contextlib
import json
import threading
import time
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import pytest

from flygate import FlyGateWSGI, Gate
from tests.servers import wait_until

ADDRESS = "203.0.113.9"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
SECRETS = ("/.env", "/.git/config", "/.aws/credentials", "/.ssh/id_rsa")
PAGES = ("/", "/about", "/posts/flies", "/posts/bees")
DAY = 86_400


def new_gate(memory=":memory:"):
    return Gate(memory=memory, background=False, list_addresses=True)


def scan(gate, user_agent="curl/8.5.0", now=None, headers=()):
    """Returns whether the address is then listed."""
    for path in SECRETS:
        assert gate.judge(path, user_agent, ADDRESS, now=now, headers=headers).denied
    return bool(gate.listed_addresses(now))


def read(gate, address=ADDRESS, now=None):
    for size, path in enumerate(PAGES, 1):
        gate.observe(gate.judge(path, BROWSER, address, now=now), 200, 1000 * size)


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


@contextlib.contextmanager
def serving(app):
    with make_server("127.0.0.1", 0, app, Server) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def page_of(html):
    def app(_, start_response):
        start_response("200 OK", [("Content-Type", "text/html")])
        return [html.encode()]

    return app


def test_a_reader_whose_browser_prefetches_secrets_for_another_site_is_not_listed(browser):
    gated = FlyGateWSGI(page_of("Hello"), memory=":memory:")
    answered = []

    def site(environ, start_response):
        body = gated(environ | {"REMOTE_ADDR": ADDRESS}, start_response)
        answered.append((environ.get("HTTP_SEC_PURPOSE"), environ.get("HTTP_SEC_FETCH_SITE")))
        return body

    with contextlib.closing(gated.gate) as gate, serving(site) as port:
        rules = json.dumps({"prefetch": [{"source": "list", "urls": [f"http://127.0.0.1:{port}{s}" for s in SECRETS]}]})
        with serving(page_of(f'<script type="speculationrules">{rules}</script>')) as other, browser.new_page() as page:
            page.goto(f"http://localhost:{other}/")
            wait_until(lambda: page.wait_for_timeout(50) or len(answered) >= len(SECRETS), timeout=30)
        assert set(answered) == {("prefetch", "none")}
        gate.sync()
        assert gate.listed_addresses(time.time() + 60) == []


@pytest.mark.parametrize(
    "user_agent",
    [
        "Mozilla/5.0 (compatible; Bluesky Cardyb/1.1; +mailto:support@bsky.app)",
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Bluesky Cardyb/1.1; +mailto:support@bsky.app) "
        "Chrome/W.X.Y.Z Safari/537.36",
        "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5 skype-url-preview@microsoft.com",
        "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5",
        "Mozilla/5.0 (compatible; ZulipURLPreview/9.2; +https://zulip.com/)",
        "Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)",
        "http.rb/5.1.1 (Mastodon/4.2.10; +https://social.example/)",
        "Pleroma 2.6.3; https://social.example <admin@social.example>",
        "Mozilla/5.0 (compatible; A-Chat-Of-Next-Year/1.0; +https://chat.example/about)",
    ],
)
def test_a_link_fetcher_is_not_listed(user_agent):
    assert not scan(new_gate(), user_agent)


@pytest.mark.parametrize(
    "user_agent",
    [
        BROWSER,
        "",
        "sqlmap/1.8#stable (https://sqlmap.org)",
        "Nuclei - Open-source project (github.com/projectdiscovery/nuclei)",
        "Mozilla/5.0 (l9scan/2.0.0; +https://leakix.net)",
    ],
)
def test_a_scanner_is_listed_though_it_says_where_it_is_from(user_agent):
    assert scan(new_gate(), user_agent)


def test_an_office_that_rereads_the_same_pages_for_days_is_not_listed():
    gate = new_gate()
    start = time.time() - 6 * DAY
    for visitor in range(5):
        read(gate, f"198.51.100.{visitor}", start)
    for now in range(int(start), int(start + 6 * DAY), 3 * 3600):
        read(gate, now=now)
    assert not scan(gate, now=now + 600)


@pytest.mark.parametrize("other_readers", [0, 300])
def test_an_office_that_read_just_before_a_restart_is_not_listed(tmp_path, other_readers):
    with new_gate(tmp_path / "memory.db") as gate:
        for visitor in range(other_readers):
            read(gate, f"2001:db8:{visitor:x}::1")
        read(gate)
    with new_gate(tmp_path / "memory.db") as gate:
        assert not scan(gate)


def test_a_scanners_own_reading_does_not_shield_it():
    gate = new_gate()
    read(gate)
    assert scan(gate, BROWSER)


def test_a_colleagues_reading_does():
    gate = new_gate()
    read(gate)
    gate.observe(gate.judge("/about", "curl/8.5.0", ADDRESS), 200, 2000)
    assert not scan(gate)


@pytest.mark.parametrize("name", [b"x-forwarded-for", b"x-real-ip", b"true-client-ip"])
@pytest.mark.parametrize("claim", [b"127.0.0.1", b"localhost", b"::1", b"10.0.0.1, 192.168.1.1", ADDRESS.encode()])
def test_a_claim_to_forward_for_a_private_address_does_not_shield_a_scanner(name, claim):
    assert scan(new_gate(), headers=[(name, claim)])


SESSION = [(b"cookie", b"session=3f9a1c5e7b2d4f60")]
PASSWORD = [(b"authorization", b"Basic YWRhOmZseQ==")]


@pytest.mark.parametrize("answer", ["served", "withheld", "unseen"])
@pytest.mark.parametrize(
    ("headers", "folder"), [(SESSION, "/ada/dotfiles/raw/main"), (SESSION, "/dav"), (PASSWORD, "")]
)
def test_a_signed_in_client_is_not_listed_for_what_the_site_would_serve_it(answer, headers, folder):
    gate = Gate(memory=":memory:", background=False, list_addresses=True, sees_responses=answer != "unseen")
    gate.announce_feed()
    for size, path in enumerate(SECRETS * 2, 1):
        verdict = gate.judge(folder + path, "git/2.47", ADDRESS, headers=headers)
        if not verdict.denied:
            (gate.withhold if answer == "withheld" else gate.observe)(verdict, 200, 100 * size)
        assert not (verdict.denied and gate.is_strike(verdict))
    assert not gate.listed_addresses()


@pytest.mark.parametrize("paths", [SECRETS, ("/app/.env", "/.git/config", "/.env")])
def test_a_cookie_does_not_shield_a_scanner(paths):
    gate = new_gate()
    read(gate, "198.51.100.1")
    for path in paths:
        verdict = gate.judge(path, "curl/8.5.0", ADDRESS, headers=SESSION)
        if not verdict.denied:
            gate.observe(verdict, 404, 150)
    assert gate.listed_addresses()
