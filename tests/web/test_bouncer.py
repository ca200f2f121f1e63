import contextlib
import subprocess
import time

import httpx
import pytest
from a2wsgi import ASGIMiddleware

from flygate import FlyGateWSGI, Gate
from flygate.errors import InputError
from flygate.gate.addresses import listing
from flygate.web import bouncer
from flygate.web.bouncer import BouncerApp
from tests.servers import FLYGATE, free_port, need, stop, uvicorn, wait_until

KEY, TOKEN = "bouncer-0123456789abcdef", "admin-0123456789abcdef"
SCANNER, OTHER = "203.0.113.9", "2001:db8::9"
SECRETS = ("/.env", "/.git/config", "/.aws/credentials")


@pytest.fixture
def new_gate(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(Gate(memory=tmp_path / "memory.db", background=False, list_addresses=True))


def scan(gate, address):
    for path in SECRETS:
        gate.judge(path, "curl/8.5.0", address)
    gate.sync()


def client_of(gate):
    transport = httpx.WSGITransport(ASGIMiddleware(BouncerApp(gate, KEY)))
    return httpx.Client(transport=transport, base_url="http://site/_flygate/v1/", headers={"x-api-key": KEY})


def poll(client, **query):
    answer = client.get("decisions/stream", params=query).json()
    return tuple({decision["value"] for decision in answer[part] or ()} for part in ("new", "deleted"))


def test_the_list_as_text_and_as_decisions(new_gate):
    client = client_of(gate := new_gate())
    assert client.get("addresses").text == ""
    assert client.get("decisions").text == "null"
    scan(gate, SCANNER), scan(gate, OTHER)
    assert set(client.get("addresses").text.splitlines()) == {SCANNER, OTHER}
    (decision,) = client.get("decisions?ip=2001:DB8:0::9").json()
    assert (decision["value"], decision["scope"], decision["type"]) == (OTHER, "Ip", "ban")
    assert decision["duration"].startswith(("4h0m", "3h5"))
    assert client.get("decisions?ip=203.0.113.10").text == "null"
    assert client.get("decisions?ip=nonsense").status_code == client.get("decisions?range=x").status_code == 400


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("type=ban&scope=Ip&value=203.0.113.9", True),
        ("scopes=ip,range&origins=crowdsec,flygate&scenarios_containing=ssh,http", True),
        ("range=203.0.113.0/24&contains=false", True),
        ("range=203.0.113.9/32", True),
        ("range=203.0.113.0/24", False),
        ("type=captcha", False),
        ("scope=country&value=203.0.113.9", False),
        ("origins=cscli", False),
        ("scenarios_not_containing=http", False),
    ],
)
def test_filters(new_gate, query, found):
    scan(gate := new_gate(), SCANNER)
    assert bool(client_of(gate).get(f"decisions?{query}").json()) is found


def test_only_the_key_reads_and_nothing_writes(new_gate):
    client = client_of(gate := new_gate())
    for route in ("addresses", "decisions", "decisions/stream"):
        assert client.get(route, headers={"x-api-key": KEY + "x"}).status_code == 403
        assert client.get(route, headers={"x-api-key": "", "authorization": f"Bearer {KEY}"}).status_code == 200
        assert client.delete(route).status_code == 405
    with pytest.raises(InputError, match="bouncer_key is too short"):
        BouncerApp(gate, "short")
    with pytest.raises(InputError, match="must differ"):
        BouncerApp(gate, KEY, KEY)


def test_a_bouncer_misses_nothing_whichever_worker_answers(new_gate, monkeypatch):
    monkeypatch.setattr(bouncer, "OVERLAP", 0)
    gates = new_gate(), new_gate()
    first, second = map(client_of, gates)
    scan(gates[0], SCANNER)
    assert poll(first, startup="true") == ({SCANNER}, set())
    assert poll(first) == (set(), set())
    scan(gates[1], OTHER)
    gates[1].forget(SCANNER)
    assert poll(second) == ({OTHER}, {SCANNER})
    gates[0].sync()
    first.head("decisions/stream")
    assert poll(first) == ({OTHER}, {SCANNER})
    assert poll(first, startup="true")[0] == {OTHER}


def test_bouncers_that_look_alike_each_hear_of_a_change(new_gate):
    client = client_of(gate := new_gate())
    poll(client, startup="true"), poll(client, startup="true")
    scan(gate, SCANNER)
    assert poll(client) == poll(client) == ({SCANNER}, set())


def test_a_listing_that_expires_is_deleted(new_gate, monkeypatch):
    monkeypatch.setattr(listing, "LISTED_FOR", 0.05)
    client = client_of(gate := new_gate())
    poll(client, startup="true")
    scan(gate, SCANNER)
    time.sleep(0.06)
    assert poll(client) == (set(), {SCANNER})


@pytest.mark.parametrize("end", ["expiry", "expiry while stopped", "forget", "forget all"])
def test_a_ban_that_ends_just_before_a_restart_is_deleted(new_gate, monkeypatch, end):
    if end.startswith("expiry"):
        monkeypatch.setattr(listing, "LISTED_FOR", 0.2)
    with new_gate() as gate:
        client = client_of(gate)
        poll(client, startup="true")
        scan(gate, SCANNER)
        if end == "expiry":
            time.sleep(0.25)
            scan(gate, "10.0.0.1")  # Any denial lets it notice the time.
        elif end.startswith("forget"):
            gate.forget(SCANNER if end == "forget" else None)
    time.sleep(0.25 if end == "expiry while stopped" else 0)
    assert poll(client_of(new_gate())) == (set(), {SCANNER})


@contextlib.contextmanager
def custom_bouncer(folder, url):
    """CrowdSec's own bouncer, whose script only notes its orders. Yields a function that reads them."""
    program = need("crowdsec-custom-bouncer")
    folder.mkdir()
    (orders := folder / "orders").touch()
    (script := folder / "note").write_text(f'#!/bin/sh\necho "$1 $2 $3" >> {orders}\n')
    script.chmod(0o700)
    (config := folder / "bouncer.yaml").write_text(
        f"bin_path: {script}\npiddir: {folder}\nupdate_frequency: 200ms\ndaemonize: false\nlog_mode: stdout\n"
        f"log_level: error\napi_url: {url}\napi_key: {KEY}\nprometheus:\n  enabled: false\n"
    )
    process = subprocess.Popen([program, "-c", config], env={})
    try:
        yield lambda: {tuple(words[:2]): int(words[2]) for words in map(str.split, orders.read_text().splitlines())}
    finally:
        stop(process)


def test_real_bouncers_follow_two_workers(tmp_path):
    (tmp_path / "site_app.py").write_text(
        "from starlette.applications import Starlette\nfrom flygate import FlyGate\napp = FlyGate(Starlette())\n"
    )
    port, memory = free_port(), tmp_path / "memory.db"
    site, env = f"http://127.0.0.1:{port}", {"FLYGATE_MEMORY": memory, "FLYGATE_BOUNCER_KEY": KEY}
    options = "--workers=2", "--timeout-worker-healthcheck=60", f"--app-dir={tmp_path}"
    with uvicorn("site_app:app", port, *options, env=env):
        with httpx.Client(base_url=site, headers={"x-forwarded-for": SCANNER}, timeout=120) as scanner:
            assert {scanner.get(path).status_code for path in SECRETS} == {403}
        with (
            custom_bouncer(tmp_path / "one", f"{site}/_flygate/") as one,
            custom_bouncer(tmp_path / "two", f"{site}/_flygate/") as two,
        ):
            wait_until(lambda: ("add", SCANNER) in one() and ("add", SCANNER) in two())
            assert 3 * 3600 < one()["add", SCANNER] <= 4 * 3600
            listed = subprocess.check_output([*FLYGATE, "addresses", "--plain", "--memory", memory], text=True)
            assert listed == f"{SCANNER}\n"
            subprocess.run([*FLYGATE, "forget", SCANNER, "--memory", memory], check=True)
            wait_until(lambda: ("del", SCANNER) in one() and ("del", SCANNER) in two())


def test_each_key_opens_only_its_own_routes():
    site = FlyGateWSGI(None, memory=":memory:", admin_token=TOKEN, bouncer_key=KEY)
    client = httpx.Client(transport=httpx.WSGITransport(site), base_url="http://site")
    as_bouncer = {"x-api-key": KEY, "authorization": f"Bearer {KEY}"}
    assert client.get("/_flygate/v1/decisions", headers=as_bouncer).status_code == 200
    assert client.get("/_flygate/lessons", headers=as_bouncer).status_code == 401
    assert client.get("/_flygate/v1/%2e%2e/lessons", headers=as_bouncer).status_code == 404
    assert client.get("/_flygate/v1/decisions", headers={"x-api-key": TOKEN}).status_code == 403
