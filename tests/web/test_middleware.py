"""What FlyGate and FlyGateWSGI do alike, and then what only ASGI has."""

import asyncio
import json
import logging

import pytest

from flygate import FlyGate
from flygate.errors import InputError
from tests.web.apps import TOKEN
from tests.web.calls import BROWSER, SITES, asgi_site, call, each_interface, guarded, new_gate


def answering(interface, status, headers, body):
    async def asgi(scope, receive, send):
        pairs = ((name.encode(), value.encode()) for name, value in headers)
        await send({"type": "http.response.start", "status": status, "headers": pairs})
        await send({"type": "http.response.body", "body": body, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    def wsgi(environ, start_response):
        start_response(f"{status} Fine", list(headers))
        yield body

    return asgi if interface is FlyGate else wsgi


def only_html(gate, monkeypatch):
    """Have the gate let each request in on that condition."""
    judge = gate.judge

    def conditionally(*request):
        verdict = judge(*request)
        verdict.html_only = True
        return verdict

    monkeypatch.setattr(gate, "judge", conditionally)
    return gate


@each_interface
def test_shadow_mode_judges_and_reports_but_denies_nothing(interface, caplog):
    caplog.set_level(logging.INFO, "flygate")
    reply = call(guarded(interface, gate=new_gate(mode="shadow")), "/.env")
    assert (reply.status, reply.verdict.denied) == (200, True)
    assert "Would deny GET /.env" in caplog.text


@each_interface
def test_off_touches_nothing(interface, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLYGATE_MODE", "OFF")
    assert call(interface(SITES[interface]), "/.env").status == 200
    assert not list(tmp_path.iterdir())


@each_interface
def test_an_option_wins_over_its_variable(interface, monkeypatch):
    monkeypatch.setenv("FLYGATE_MODE", "shadow")
    monkeypatch.setenv("FLYGATE_ALLOW", "192.0.2.0/24, /hooks")
    app = interface(SITES[interface], mode="enforce", memory=":memory:")
    assert [call(app, "/.env", client).status for client in ("192.0.2.1", "192.0.3.1")] == [200, 403]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"mode": "block"}, "mode must be one of"),
        ({"allow": ["hooks"]}, "allow takes /prefixes and networks"),
        ({"trusted_proxies": "10.0.0.0/99"}, "trusted_proxies"),
        ({"webhook": "ftp://127.0.0.1"}, "webhook"),
        ({"user_content": "files"}, "user_content"),
        ({"memory": "postgres://db"}, "memory must be"),
    ],
)
def test_a_bad_option_is_refused_at_start_up(option, cause):
    with pytest.raises(InputError, match=cause):
        FlyGate(asgi_site, **{"memory": ":memory:", **option})


@each_interface
@pytest.mark.parametrize("option", [{"mode": "off"}, {"allow": []}, {"sites": ["a.example"]}, {"memory": ":memory:"}])
def test_an_option_that_a_given_gate_would_ignore_is_refused(interface, option):
    with pytest.raises(InputError, match=f"{next(iter(option))} cannot be given together with gate="):
        guarded(interface, **option)


@each_interface
def test_the_host_picks_the_site(interface):
    app = interface(SITES[interface], memory=":memory:", sites={"blog.example": ["www.blog.example"]})
    hosts = "WWW.blog.example:8443", "other.example"
    assert [call(app, "/", headers={"Host": host}).verdict.site for host in hosts] == ["blog.example", ""]


@each_interface
@pytest.mark.parametrize("path", ["/app/caf%C3%A9", "/café"])
def test_the_pattern_is_decoded_and_has_no_root_path(interface, path):
    assert call(guarded(interface), path, root="/app").verdict.pattern == "/café"


@each_interface
def test_an_encoded_question_mark_hides_no_secret(interface):
    assert call(guarded(interface), "/about%3F/../.env").status == 403


@each_interface
def test_our_own_prefix_hides_no_secret(interface):
    app = guarded(interface)
    assert call(app, "/_flygate/continue/../../.env").status == 403
    assert call(app, "/.env/_flygate/continue").status == 303


@each_interface
@pytest.mark.parametrize(
    ("peer", "forwarded", "blamed"),
    [
        ("203.0.113.9", ["198.51.100.1"], "203.0.113.9"),
        ("10.0.0.1", ["198.51.100.1, 203.0.113.9"], "203.0.113.9"),
        ("10.0.0.1", ["198.51.100.1", "203.0.113.9, 10.0.0.2"], "203.0.113.9"),
        ("10.0.0.1", [], "10.0.0.1"),
        ("", ["198.51.100.1, 203.0.113.9"], "203.0.113.9"),
    ],
)
def test_a_forged_forwarded_for_frames_nobody(interface, peer, forwarded, blamed):
    app = guarded(interface, gate=new_gate(trusted_proxies=["10.0.0.0/8"]))
    assert call(app, "/.env", peer, [("X-Forwarded-For", value) for value in forwarded]).verdict.client == blamed


@each_interface
@pytest.mark.parametrize("broken", ["judge", "observe"])
def test_an_error_in_the_gate_is_logged_and_lets_the_request_through(interface, broken, monkeypatch, caplog):
    app = guarded(interface)
    monkeypatch.setattr(app.gate, broken, lambda *_, **__: 1 / 0)
    assert b"The page /about" in call(app, "/about").body
    assert "ZeroDivisionError" in caplog.text


@each_interface
def test_an_error_in_the_page_opens_no_secret(interface, monkeypatch, caplog):
    app = guarded(interface)
    monkeypatch.setattr(app.denials, "answer", lambda *_: 1 / 0)
    assert call(app, "/.env", headers=BROWSER).status == 403
    assert "ZeroDivisionError" in caplog.text


@each_interface
def test_the_bouncers_key_opens_its_list_and_not_the_console(interface):
    key = "a-key-for-bouncers-0123456789"
    alone, both = guarded(interface, bouncer_key=key), guarded(interface, bouncer_key=key, admin_token=TOKEN)
    headers = {"x-api-key": key, "authorization": f"Bearer {key}"}
    for app, without_token in (alone, 404), (both, 401):
        assert "new" in json.loads(call(app, "/_flygate/v1/decisions/stream?startup=true", headers=headers).body)
        assert call(app, "/_flygate/v1/decisions").status == 403
        assert call(app, "/_flygate/stats", headers=headers).status == without_token


@each_interface
def test_the_apps_own_exception_passes_untouched(interface, caplog):
    error = KeyError("the app's")

    def failing(*_):
        raise error

    with pytest.raises(KeyError) as raised:
        call(guarded(interface, failing), "/")
    assert raised.value is error
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


@each_interface
def test_a_huge_request_is_judged_on_bounded_text(interface):
    app, huge = guarded(interface), {"user-agent": "\xff" * 1_000_000, "x-forwarded-for": "," * 1_000_000}
    assert call(app, "/about", headers=huge).status == 200
    assert call(app, "/a" * 1_000_000 + "/.env", headers=BROWSER).verdict.reason == "too-long"


@each_interface
@pytest.mark.parametrize(
    ("status", "headers", "size"), [(200, [], 6), (422, [], 6), (404, [("Content-Length", "6")], 6)]
)
def test_the_gate_hears_the_status_and_size_once(interface, status, headers, size, monkeypatch):
    app, heard = guarded(interface, answering(interface, status, headers, b"<html>")), []
    monkeypatch.setattr(
        app.gate, "observe", lambda verdict, *answer, grade: heard.append((*answer, dict(verdict.headers)[b"accept"]))
    )
    assert call(app, "/orders", headers={"accept": "image/*"}).body == b"<html>"
    assert heard == [(status, size, b"image/*")]


@each_interface
@pytest.mark.parametrize(
    ("status", "headers", "passes"),
    [
        (200, [("Content-Type", "Text/HTML; charset=utf-8")], True),
        (404, [("Content-Type", "text/plain")], True),
        (302, [("Location", "/")], True),
        (200, [], False),
        (200, [("Content-Type", "text/plain")], False),
        (206, [("Content-Type", "application/octet-stream")], False),
        (200, [("Content-Type", "text/html"), ("Content-Type", "text/plain")], False),
        (200, [("Content-Type", "text/html"), ("Content-Disposition", "attachment; filename=x")], False),
        (200, [("Content-Type", "text/html"), ("X-Accel-Redirect", "/files/x")], False),
    ],
)
def test_a_page_about_a_secret_passes_and_the_file_does_not(interface, status, headers, passes, monkeypatch):
    app = guarded(interface, answering(interface, status, headers, b"CONTENT"), only_html(new_gate(), monkeypatch))
    reply = call(app, "/wiki/page", headers=BROWSER)
    assert (reply.status, b"CONTENT" in reply.body) == ((status, True) if passes else (403, False))
    if not passes:
        assert (reply.action, reply.headers["x-flygate-id"]) == (None, reply.verdict.id)
        assert int(reply.headers["content-length"]) == len(reply.body)
        assert not app.gate.explain("/wiki/page")["known_page"]


@each_interface
@pytest.mark.parametrize("method", ["PUT", "DELETE", "PROPFIND", "OPTIONS", "PATCH", "POST"])
@pytest.mark.parametrize("kind", ["text/plain", "text/html"])
def test_an_app_that_answers_any_method_with_the_file_leaks_no_secret(interface, method, kind):
    app = guarded(interface, answering(interface, 200, [("Content-Type", kind)], b"PASSWORD=1"))
    assert [call(app, "/.env", method=each).status for each in (method, "GET")] == [403, 403]


@each_interface
@pytest.mark.parametrize(
    ("name", "status", "headers", "passes"),
    [
        (".env", 201, [("Content-Type", "text/html")], True),
        (".env", 200, [("Content-Length", "0")], True),
        (".env", 200, [("Content-Type", "application/json")], True),
        (".env", 200, [("Content-Type", "application/json"), ("Accept-Ranges", "bytes")], False),
        (".env", 200, [("Content-Length", "0"), ("X-Sendfile", "/files/x")], False),
        ("credentials.json", 200, [("Content-Type", "application/json")], False),
    ],
)
def test_the_receipt_for_an_upload_with_a_secrets_name_passes(interface, name, status, headers, passes, monkeypatch):
    app = guarded(interface, answering(interface, status, headers, b""), only_html(new_gate(), monkeypatch))
    assert call(app, f"/files/{name}", method="PUT").status == (status if passes else 403)


@each_interface
def test_shadow_mode_withholds_nothing(interface, monkeypatch):
    gate = only_html(new_gate(mode="shadow"), monkeypatch)
    assert call(guarded(interface, answering(interface, 200, [], b"CONTENT"), gate), "/wiki/page").body == b"CONTENT"


def run(app, scope):
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope, None, send))
    return sent


def test_a_scope_needs_no_more_than_asgi_demands():
    app = guarded(FlyGate)
    scope = {"type": "http", "method": "GET", "headers": [(b"accept", b"text/html")]}
    assert [run(app, scope | {"path": path})[0]["status"] for path in ("/", "/.env")] == [200, 403]


@pytest.mark.parametrize("path", ["/.env", "/wiki/page", "/_flygate/continue"])
def test_a_websocket_is_refused_before_it_is_accepted(path, monkeypatch):
    async def chat(scope, receive, send):
        await send({"type": "websocket.accept"})
        await send({"type": "websocket.send", "text": "CONTENT"})

    app = guarded(FlyGate, chat, only_html(new_gate(), monkeypatch))
    assert run(app, {"type": "websocket", "path": path, "headers": []}) == [{"type": "websocket.close", "code": 1008}]


def test_a_switch_given_as_a_word_means_what_it_says():
    with FlyGate(None, memory=":memory:", list_addresses="off").gate as gate:
        assert not gate.lists_addresses
    with pytest.raises(InputError, match="list_addresses"):
        FlyGate(None, memory=":memory:", list_addresses="maybe")
