import asyncio
import logging

import pytest

from flygate import FlyGate, Gate
from flygate.errors import InputError

PAGES = {"/": b"home", "/about": b"about us", "/.env": b"PASSWORD=1"}


async def site(scope, receive, send):
    body = PAGES.get(scope["path"].removeprefix(scope.get("root_path", "")))
    await send({"type": "http.response.start", "status": 200 if body else 404, "headers": []})
    await send({"type": "http.response.body", "body": body or b""})


def guard(app=site, **options):
    return FlyGate(app, gate=Gate(memory=":memory:", background=False, **options))


class Exchange:
    """One request, with no more in its scope than ASGI demands."""

    def __init__(self, app, path, client=None, headers=(), **scope):
        self.scope = {"type": "http", "method": "GET", "path": path, "headers": list(headers), **scope}
        self.scope["client"] = client and (client, 1234)
        sent = []

        async def send(message):
            sent.append(message)

        asyncio.run(app(self.scope, None, send))
        self.status, self.headers, self.body = sent[0]["status"], dict(sent[0]["headers"]), sent[1]["body"]


def test_a_denial_echoes_nothing_and_carries_the_id_that_is_logged(caplog):
    caplog.set_level(logging.INFO, "flygate")
    denial = Exchange(guard(), "/<script>\n\x1b[2J/.env", headers=[(b"User-Agent", b"<b>")])
    reference = denial.headers[b"x-flygate-id"]
    assert (denial.status, denial.headers[b"cache-control"]) == (403, b"no-store")
    assert reference in denial.body
    assert b"<" not in denial.body
    assert f"[secret, id {reference.decode()}]" in caplog.messages[-1]
    assert caplog.messages[-1].isprintable()


def test_shadow_mode_judges_and_reports_but_denies_nothing(caplog):
    caplog.set_level(logging.INFO, "flygate")
    exchange = Exchange(guard(mode="shadow"), "/.env")
    assert (exchange.status, exchange.scope["flygate"].denied) == (200, True)
    assert caplog.messages[-1].startswith("Would deny GET /.env")


def test_off_touches_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLYGATE_MODE", "OFF")
    assert Exchange(FlyGate(site), "/.env").status == 200
    assert not list(tmp_path.iterdir())


def test_an_option_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("FLYGATE_MODE", "shadow")
    monkeypatch.setenv("FLYGATE_ALLOW", "192.0.2.0/24, /hooks")
    app = FlyGate(site, mode="enforce", memory=":memory:")
    assert [Exchange(app, "/.env", client).status for client in ("192.0.2.1", "192.0.3.1")] == [200, 403]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"mode": "block"}, "mode must be one of"),
        ({"allow": ["hooks"]}, "allow takes /prefixes and networks"),
        ({"trusted_proxies": "10.0.0.0/99"}, "trusted_proxies"),
        ({"memory": "postgres://db"}, "memory must be"),
    ],
)
def test_a_bad_option_is_refused_at_start_up(option, cause):
    with pytest.raises(InputError, match=cause):
        FlyGate(site, **{"memory": ":memory:", **option})


@pytest.mark.parametrize("path", ["/app/about", "/about"])
def test_the_root_path_is_no_part_of_the_pattern(path):
    assert Exchange(guard(), path, root_path="/app").scope["flygate"].pattern == "/about"


def test_an_encoded_question_mark_hides_no_secret():
    assert Exchange(guard(), "/about?/../.env").status == 403


@pytest.mark.parametrize(
    ("peer", "forwarded", "blamed"),
    [
        ("203.0.113.9", [b"198.51.100.1"], "203.0.113.9"),
        ("10.0.0.1", [b"198.51.100.1, 203.0.113.9"], "203.0.113.9"),
        ("10.0.0.1", [b"198.51.100.1", b"203.0.113.9, 10.0.0.2"], "203.0.113.9"),
        ("10.0.0.1", [], "10.0.0.1"),
    ],
)
def test_a_forged_forwarded_for_frames_nobody(peer, forwarded, blamed):
    app = guard(trusted_proxies=["10.0.0.0/8"])
    Exchange(app, "/.env", peer, [(b"X-Forwarded-For", value) for value in forwarded])
    addresses = "198.51.100.1", "203.0.113.9", "10.0.0.1"
    assert [each for each in addresses if app.gate.explain("/", "", each)["client"]["suspicion"]] == [blamed]


@pytest.mark.parametrize("broken", ["judge", "observe"])
def test_an_error_in_the_gate_is_logged_and_lets_the_request_through(broken, monkeypatch, caplog):
    app = guard()
    monkeypatch.setattr(app.gate, broken, lambda *_: 1 / 0)
    assert Exchange(app, "/about").body == b"about us"
    assert "ZeroDivisionError" in caplog.text


def test_the_apps_own_exception_passes_untouched(caplog):
    error = KeyError("the app's")

    async def failing(*_):
        raise error

    with pytest.raises(KeyError) as raised:
        Exchange(guard(failing), "/")
    assert raised.value is error
    assert not caplog.records


def test_a_huge_request_is_judged_on_bounded_text():
    app, huge = guard(), [(b"user-agent", b"\xff" * 1_000_000), (b"x-forwarded-for", b"," * 1_000_000)]
    assert Exchange(app, "/about", headers=huge).status == 200
    assert Exchange(app, "/a" * 1_000_000 + "/.env").scope["flygate"].reason == "too-long"


@pytest.mark.parametrize("declares_length", [True, False])
def test_the_catch_all_page_of_a_single_page_app_is_seen_for_what_it_is(declares_length):
    async def single_page(scope, receive, send):
        headers = [(b"Content-Length", b"6")] if declares_length else []
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"<html>"})

    app = guard(single_page)
    for number, path in enumerate(["/", "/orders", "/wp-login.php"]):
        Exchange(app, path, f"203.0.113.{number}")
    assert [app.gate.explain(path)["known_page"] for path in ("/orders", "/wp-login.php")] == [True, False]
