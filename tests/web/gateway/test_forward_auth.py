import contextlib
import itertools
import signal
import socket
import time
from types import SimpleNamespace

import pytest
from websockets.sync.client import connect as open_websocket

from flygate import Gate
from flygate.logs.read import read_logs
from flygate.web.gateway.forward_auth import ForwardAuth
from flygate.web.gateway.http.heads import parse_request
from tests.servers import stop, wait_until
from tests.web.gateway.rig import (
    OPERATOR,
    PROXIES,
    TOKEN,
    ask,
    basic,
    feed,
    gateway,
    kind_of,
    probe,
    proxy,
    punish,
    read_pages,
)

VISITOR = "127.0.0.2"  # It asks for secrets.
READER = "127.0.0.10"
OFFICE = "127.0.0.3"
CONTAINER = "127.0.0.4"
STRANGER = "127.0.0.5"


@pytest.fixture(scope="module", params=PROXIES)
def rig(request, site, tmp_path_factory):
    program = request.param
    name = kind_of(program)
    folder = tmp_path_factory.mktemp(name)
    options = {"memory": folder / "memory.db", "allow": OFFICE, "trusted_proxies": CONTAINER, "admin_token": TOKEN}
    options["sites"] = "blog.example=www.blog.example"
    with gateway(forward_auth=name, **options) as gate, proxy(program, folder, gate.port, site) as port:
        uri_header = "X-Original-URI" if name == "nginx" else "X-Forwarded-Uri"
        yield SimpleNamespace(program=program, name=name, gate=gate, port=port, folder=folder, uri_header=uri_header)
        assert "Traceback" not in gate.output()


def visit(rig, target, headers=None, source=VISITOR, **options):
    return ask(rig.port, target, headers, source=source, **options)


def test_lets_readers_through_untouched(rig):
    report = visit(rig, "/notes/a%2Fb?next=/.env", method="POST", body=bytes(200_000), source=READER).json()
    assert (report["method"], report["target"], report["size"]) == ("POST", "/notes/a%2Fb?next=/.env", 200_000)
    assert visit(rig, "/forbidden", source=READER).body == b"members only"


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST"])
def test_a_denials_id_reaches_the_visitor_and_the_log(rig, method):
    response = visit(rig, "/.git/config", method=method)
    reference = response.headers["X-Flygate-Id"]
    assert response.status == 403
    assert (reference.encode() in response.body) == (method != "HEAD")
    [line] = [line for line in rig.gate.output().splitlines() if reference in line]
    assert f"Denied {method} /.git/config" in line


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Original-URI": "/", "X-Forwarded-Uri": "/"},
        {"X-Forwarded-For": OFFICE, "X-Real-IP": OFFICE, "Forwarded": f"for={OFFICE}"},
        {"Connection": "X-Original-URI, X-Forwarded-Uri, X-Forwarded-For"},
        {"Connection": "Upgrade", "Upgrade": "websocket"},
        {"Connection": "Upgrade", "Upgrade": "h2c"},
        {"Expect": "100-continue", "Content-Length": "0"},
        {"X-Flygate-Denial": "0:0"},
        {"Cookie": "flygate_pass=9999999999." + "0" * 32},
    ],
)
def test_a_visitors_headers_do_not_open_the_gate(rig, headers):
    assert visit(rig, "/.env", headers).status == 403


@pytest.mark.parametrize("user_agent", ["a\x01b", "a\x7fb", "\xff", "a" * 70_000, "a" * 900_000], ids=len)
def test_a_request_that_the_gate_cannot_read_does_not_count_as_the_gate_being_down(rig, user_agent):
    with contextlib.suppress(ConnectionError):
        assert visit(rig, "/.env", {"User-Agent": user_agent}).status >= 400


@pytest.mark.parametrize("target", ["/%2eenv", "/a/../.env", "/.env?/", "/_flygate/../.env", "/_flygate/health/.env"])
def test_a_visitors_path_does_not_open_the_gate(rig, target):
    assert visit(rig, target).status == 403


@pytest.mark.parametrize("target", ["/_flygate/", "/_flygate/health", "/_flygate/lessons"])
def test_the_gates_own_paths_are_the_sites_like_any_other(rig, target):
    assert visit(rig, target, OPERATOR, source="127.0.0.6").json()["target"] == target


def test_a_subrequest_is_judged_whatever_its_own_path(rig):
    assert ask(rig.gate.port, "/_flygate/health", {rig.uri_header: "/.env", "X-Forwarded-For": VISITOR}).status == 403


def test_the_operator_reaches_the_gates_own_pages_directly(rig):
    assert ask(rig.gate.port, "/_flygate/health").status == 200
    assert b"<html" in ask(rig.gate.port, "/_flygate/", OPERATOR).body


def test_the_gate_sees_the_real_client(rig):
    assert visit(rig, "/.env", source=OFFICE).status == 200


def test_a_proxy_on_another_address_must_be_trusted(rig):
    question = {rig.uri_header: "/.env", "X-Forwarded-For": OFFICE}
    assert ask(rig.gate.port, "/check", question, source=CONTAINER).status == 204
    assert ask(rig.gate.port, "/check", question, source=STRANGER).status == 403
    assert f"X-Forwarded-For from {STRANGER} is ignored" in rig.gate.output()


def test_a_missing_uri_header_is_an_error_in_the_answer_and_the_log(rig):
    other = "X-Forwarded-Uri" if rig.name == "nginx" else "X-Original-URI"
    response = ask(rig.gate.port, "/check", {other: "/"})
    assert response.status == 500
    assert rig.uri_header.lower() in response.body.decode()
    assert f"no {rig.uri_header.lower()} header" in rig.gate.output()


@pytest.mark.parametrize("length", [{"Content-Length": "10000000000"}, {"Transfer-Encoding": "chunked"}])
def test_a_denial_does_not_wait_for_the_upload(rig, length):
    response = visit(rig, "/.env", length, method="POST", body=b"fffff\r\n" + bytes(300_000))
    assert response.headers["X-Flygate-Id"].encode() in response.body


def echo_over_a_websocket(port):
    with open_websocket(f"ws://127.0.0.1:{port}/socket", proxy=None) as ws:
        ws.send("hello")
        return ws.recv()


def test_websockets_pass(rig):
    assert echo_over_a_websocket(rig.port) == "hello"


@pytest.mark.parametrize("program", PROXIES)
def test_the_site_stays_up_while_the_gate_hangs_and_once_it_has_stopped(program, site, tmp_path):
    as_shipped = {text: text for text in ("timeout 1s", "Timeout: 1s")}
    with gateway(forward_auth=kind_of(program)) as gate, proxy(program, tmp_path, gate.port, site, as_shipped) as port:
        gate.send_signal(signal.SIGSTOP)
        try:
            assert ask(port, "/about").status == 200
        finally:
            gate.send_signal(signal.SIGCONT)
        wait_until(lambda: ask(gate.port, "/_flygate/health").status == 200)
        assert ask(port, "/.env", source=VISITOR).status == 403
        stop(gate)
        report = ask(port, "/about?a=b", method="POST", body=b"a form").json()
        assert (report["method"], report["target"], report["size"]) == ("POST", "/about?a=b", 6)
        assert ask(port, "/missing.php").status == 404
        assert echo_over_a_websocket(port) == "hello"


@pytest.fixture(scope="module")
def fed(rig):
    """The feed starts after a scanner's visit. Yields the statuses that the scanner got."""
    read_pages(rig.port)
    statuses = probe(rig.port, {"User-Agent": "scanner"}, "127.0.1.1")
    with feed(rig.gate, rig.folder):
        yield statuses


def test_following_the_log_feeds_the_gate(rig, fed):
    assert "The gate is unfed" in rig.gate.output()
    assert set(fed) == {404}
    assert ask(rig.gate.port, "/_flygate/health").body == b"ok\n"
    wait_until(lambda: visit(rig, "/shell.php", {"User-Agent": "scanner"}, "127.0.1.1").status == 403)
    assert visit(rig, "/posts/three", {"User-Agent": "reader"}, "127.0.2.99").status == 200
    assert '"/check' not in (rig.folder / "site.log").read_text()


def test_a_reader_may_follow_a_link_to_a_secrets_name_at_once(rig, fed):
    linked = {"Referer": f"http://127.0.0.1:{rig.port}/posts/one"}
    assert visit(rig, "/examples/.htaccess", linked, "127.0.7.10").status == 403  # It has not read that page.
    assert visit(rig, "/posts/one", source="127.0.7.11").status == 200
    assert visit(rig, "/examples/.htaccess", linked, "127.0.7.11").status == 200


def try_password(rig, door, password, source, accept="*/*"):
    if door == "form":
        return visit(rig, "/login", {"Accept": accept}, source, method="POST", body=f"password={password}")
    return visit(rig, "/staff/rota", {"Accept": accept} | basic(password), source)


@pytest.mark.parametrize(("door", "guesser"), [("form", "127.0.7.1"), ("basic", "127.0.7.2")])
def test_a_guesser_is_held_at_that_door(rig, fed, door, guesser):
    guesses = itertools.count()

    def is_held():
        time.sleep(0.05)  # The feed must keep up.
        return try_password(rig, door, next(guesses), guesser).status == 429

    wait_until(is_held, 10)
    for kind in ("text/html", "application/json", "text/plain"):
        held = try_password(rig, door, "right", guesser, kind)
        assert (held.status, held.headers.get_content_type()) == (429, kind)
        assert 0 < int(held.headers["Retry-After"]) <= 60
        assert held.headers["X-Flygate-Id"].encode() in held.body
    assert visit(rig, "/about", source=guesser).status == 200
    assert try_password(rig, door, "right", "127.0.7.3").status in (200, 303)


def test_the_log_shows_the_referer_and_that_there_were_credentials(rig):
    headers = basic("not-for-the-log") | {"Cookie": "session=not-for-the-log", "Host": "blog.example"}
    visit(rig, "/signed-in", headers | {"Referer": "http://blog.example/about"})
    visit(rig, "/with-a-key", {"X-Api-Key": "not-for-the-log"})
    visit(rig, "/anonymous")
    log = rig.folder / "site.log"
    wait_until(lambda: "/anonymous" in log.read_text())
    rows = {row.path: row for row in read_logs([log])}
    assert rows["/signed-in"].referer.endswith("/about")
    assert {b"authorization", b"cookie"} <= dict(rows["/signed-in"].headers).keys()
    assert b"authorization" in dict(rows["/with-a-key"].headers)
    assert not rows["/anonymous"].headers
    assert "not-for-the-log" not in log.read_text()
    assert headers["Authorization"].split()[1] not in log.read_text()


def test_the_gate_is_told_the_site(rig):
    punish(rig.gate.port, "/bait", site="blog.example")
    wait_until(lambda: visit(rig, "/bait", {"Host": "www.blog.example:80"}, "127.0.3.1").status == 403)
    assert visit(rig, "/bait", {"Host": "blog.example", "X-Forwarded-Host": "other"}, "127.0.3.2").status == 403
    assert visit(rig, "/bait", {"Host": "shop.example"}, "127.0.3.3").status == 200


def test_the_log_shows_the_site_an_embedded_request_and_a_websocket(rig):
    embedded = {"Host": "blog.example", "Accept": "image/*", "Sec-Fetch-Site": "cross-site"}
    visit(rig, "/embedded.php", embedded, READER)
    echo_over_a_websocket(rig.port)
    wait_until(lambda: all(path in (rig.folder / "site.log").read_text() for path in ("/embedded.php", "/socket")))
    rows = {row.path: row for row in read_logs([rig.folder / "site.log"])}
    assert {(b"accept", b"image/*"), (b"sec-fetch-site", b"cross-site")} <= set(rows["/embedded.php"].headers)
    assert (rows["/embedded.php"].host, rows["/socket"].status) == ("blog.example", 101)


def test_traefik_behind_a_cdn_names_the_visitor_and_the_true_request(site, tmp_path):
    cdn = CONTAINER
    changes = {"trustedIPs: []": f"trustedIPs: [{CONTAINER}]"}
    with (
        gateway(forward_auth="traefik", allow="192.0.2.1", trusted_proxies=cdn) as gate,
        proxy("traefik", tmp_path, gate.port, site, changes) as port,
    ):
        assert ask(port, "/.env", {"X-Forwarded-For": "192.0.2.1"}, source=cdn).status == 200
        assert ask(port, "/.env", {"X-Forwarded-For": "192.0.2.1"}, source=STRANGER).status == 403
        claims = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Uri": "/", "X-Forwarded-Method": "PUT"}
        reference = ask(port, "/.env", claims, source=cdn).headers["X-Flygate-Id"]
        [line] = [line for line in gate.output().splitlines() if reference in line]
        assert "Denied GET /.env" in line
        assert "192.0.2.2" in line


def test_traefik_behind_a_cdn_lets_no_visitor_choose_the_site(site, tmp_path):
    cdn = CONTAINER
    changes = {"trustedIPs: []": f"trustedIPs: [{CONTAINER}]"}
    claim = {"Host": "blog.example", "X-Forwarded-Host": "shop.example"}
    with (
        gateway(forward_auth="traefik", sites="blog.example,shop.example", admin_token=TOKEN) as gate,
        proxy("traefik", tmp_path, gate.port, site, changes) as port,
    ):
        punish(gate.port, "/minutes", site="blog.example")
        assert ask(port, "/minutes", claim, source=cdn).status == 403
        assert dict(ask(port, "/about", claim, source=cdn).json()["headers"])["x-forwarded-host"] == "blog.example"


@pytest.mark.parametrize("packet_size", [1, 7, None], ids=["bytes", "pieces", "whole"])
def test_subrequests_of_any_form_share_a_connection(packet_size):
    forms = [
        b"",
        b"X: a\r\nX: b\r\n",
        b"X: \x01\r\n",
        b"Content-Length: 0\r\n",
        b"Connection: upgrade\r\nUpgrade: a\r\n",
    ]
    with (
        gateway(forward_auth="nginx") as gate,
        socket.create_connection(("127.0.0.1", gate.port), 20) as connection,
        connection.makefile("rb") as answers,
    ):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for form in [*forms, b""]:
            for uri, status in ((b"/", b"204"), (b"/.env", b"403")):
                head = b"HEAD /check HTTP/1.1\r\nX-Forwarded-For: 192.0.2.1\r\n%sX-Original-URI: %s\r\n\r\n" % (
                    form,
                    uri,
                )
                for at in range(0, len(head), packet_size or len(head)):
                    connection.sendall(head[at : at + (packet_size or len(head))])
                assert answers.readline().split()[1] == status
                assert b"Connection" not in b"".join(iter(answers.readline, b"\r\n"))


def status_for_a_secret(gate):
    request = parse_request(b"GET /check HTTP/1.1\r\nX-Original-URI: /.env\r\nX-Forwarded-For: 192.0.2.1\r\n")
    return ForwardAuth("nginx", gate).reply(request, "127.0.0.1").status


def test_only_mode_enforce_denies():
    gates = [Gate(mode=mode, memory=":memory:", background=False) for mode in ("enforce", "shadow")]
    assert [status_for_a_secret(gate) for gate in [*gates, None]] == [403, 204, 204]


def test_an_error_in_the_gate_lets_the_request_pass(monkeypatch, caplog):
    gate = Gate(memory=":memory:", background=False)
    monkeypatch.setattr(gate, "judge", lambda *_: 1 / 0)
    assert status_for_a_secret(gate) == 204
    assert "ZeroDivisionError" in caplog.text
