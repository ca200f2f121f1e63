"""What the manual of release 0.2.0 added still works. The changelog's upgrade steps name the exceptions."""

import logging
import re
import shlex
import time
from pathlib import Path

import pytest
import typer
from fastapi import FastAPI, Request
from flask import Flask, request
from starlette.testclient import TestClient

from flygate import FlyGate, FlyGateWSGI, Gate
from flygate.cli.main import app as commands
from tests.cli.commands import as_json, run
from tests.gate.site import CHROME
from tests.memory.traffic import SECRETS
from tests.test_release_0_1 import DECISION, LESSON, LOOKALIKE, PROBE, TAUGHT, TOKEN, has

SCANNER = "203.0.113.9"
VERDICT = (
    "denied reason explanation pattern shown_path id guessed enforced html_only score lesson site client user_agent "
    "method time headers visitor instructive"
)
EXPOSURE = "site path count first last state"
REASONS = "punished-client exposure user-content continued true-robot"
METRICS = (
    "exposures continues_total requests_total site_requests_total unenforced_total storage_up storage_durable "
    "enforcing fed known_pages lessons listed_addresses"
)
TEMPLATE = """<!doctype html>
<html lang="de">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Anfrage abgelehnt</title>
<h1>Anfrage abgelehnt</h1>
{{continue Weiter}}
<p><a href="{{home}}">Zur Startseite</a>
<p>Kennung: {{id}}. {{contact Kontakt:}}
"""
OPTIONS = {
    "replay": "--log-format --weights --sites --user-content --json",
    "learn": "--log-format --weights --sites --user-content",
    "serve": "--sites --user-content --weights --contact --denial-template --bouncer-key --webhook",
    "punish": "--client --group --site",
    "reward": "--client --group --site",
    "explain": "--id --site --method --client --user-agent",
    "addresses": "--plain --json",
    "circuit train": "-o --probes --links --afresh",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    app = FastAPI()

    @app.get("/")
    def home(request: Request):
        return [name for name in VERDICT.split() if not hasattr(request.scope["flygate"], name)]

    return app


def serve_by_mistake(gate, *paths):
    for path in paths:
        gate.audit(gate.judge(path, "Scanner", SCANNER), 200, 5000 * len(path))
    gate.sync()


def test_flask_is_wrapped():
    app = Flask(__name__)
    app.get("/")(lambda: str(request.environ["flygate.verdict"].reason))
    app.wsgi_app = FlyGateWSGI(app.wsgi_app, memory=":memory:")
    with app.test_client() as client:
        assert (client.get("/").text, client.get("/.env").status_code) == ("known-page", 403)


def test_every_option_is_taken_and_the_verdict_has_its_attributes(site):
    Path("denied.html").write_text(TEMPLATE)
    Path("crawlers.json").write_text('{"prefixes": [{"ipv4Prefix": "192.0.2.0/27"}]}')
    guarded = FlyGate(
        site,
        memory=":memory:",
        sites={"blog.example": ["www.blog.example"], "shop.example": ["*.shop.example"]},
        user_content="/files",
        weights=Path(__file__).parent / "memory/innate-0.2.0.weights",
        contact="owner@blog.example",
        denial_template="denied.html",
        verify_robots=False,
        robot_ranges="googlebot=crawlers.json",
        dns_servers="127.0.0.1:5353",
        list_addresses=True,
        bouncer_key="a-key-that-only-bouncers-have",
        webhook=None,
    )
    with guarded.gate, TestClient(guarded, headers={"Accept": "text/html", "User-Agent": CHROME}) as client:
        assert client.get("/").json() == []
        assert (guarded.gate.sites, guarded.gate.site_of("a.shop.example")) == (
            ("blog.example", "shop.example"),
            "shop.example",
        )
        guarded.gate.punish(PROBE)
        page = client.get(LOOKALIKE)
        assert (page.status_code, "Weiter" in page.text, "mailto:owner@blog.example" in page.text) == (403, True, True)
        assert f"Kennung: {page.headers['X-Flygate-Id']}" in page.text
        stream = client.get("/_flygate/v1/decisions/stream", headers={"X-Api-Key": "a-key-that-only-bouncers-have"})
        has(stream.json(), "new deleted")


def test_a_denial_as_json_and_in_the_log(site, caplog):
    with TestClient(FlyGate(site, memory=":memory:"), client=(SCANNER, 1)) as client, caplog.at_level(logging.INFO):
        denial = has(client.get("/.env", headers={"Accept": "application/json"}).json(), "error message id contact")
    line = rf"Denied GET /\.env \[secret, id {denial['id']}\] .+ \[flygate (scanner|certain), client {SCANNER}\]"
    assert [message for message in caplog.messages if re.fullmatch(line, message)]


def test_the_gates_methods_take_their_arguments_in_the_same_order():
    with Gate(memory="memory.db", sites=["blog.example"], background=False) as gate:
        has(list(type(gate.judge("/").reason)), REASONS)
        gate.add_routes(["/plans"], "blog.example")
        assert gate.explain("/plans", CHROME, "192.0.2.1", "blog.example", "GET")["known_page"]
        gate.punish(PROBE, None, site="blog.example", note="Not ours", expires=4e9, force=False, dry_run=False)
        vouched = gate.judge(LOOKALIKE, CHROME, "192.0.2.1", "GET", time.time(), (), "blog.example", lambda _: True)
        assert (vouched.reason, bool(vouched.reason.sentence)) == ("continued", True)

        withheld = gate.judge("/files/report.pdf", CHROME, "192.0.2.2")
        gate.withhold(withheld, 200, 5120)
        assert withheld.denied
        serve_by_mistake(gate, "/.env", "/.git/config")
        gate.close_exposure("/.env", "")
        gate.publish_exposure("/.git/config", "")
        states = {has(each._asdict(), EXPOSURE)["path"]: each.state for each in gate.exposures("")}
        assert (states["/.env"], states["/.git/config"]) == ("closed", "public")

        gate.reward(client="2001:db8:7::/48")
        gate.punish(group="ai-crawler")
        assert (len(gate.lessons("blog.example")), gate.continues(""), gate.decisions(site="")) == (3, [], [])
        assert (gate.stats("blog.example")["site"], gate.health()["ok"]) == ("blog.example", True)
        assert (gate.forget(SCANNER), gate.listed_addresses()) == (True, [])
        gate.switch_mode("shadow")
        assert gate.mode == "shadow"


def test_the_admin_api(site):
    guarded = FlyGate(site, memory="memory.db", sites="blog.example", admin_token=TOKEN)
    with guarded.gate, TestClient(guarded, headers={"Authorization": f"Bearer {TOKEN}"}) as client:

        def api(route, body=None):
            method, path = route.split()
            return client.request(method, f"/_flygate/{path}", json=body).raise_for_status().json()

        serve_by_mistake(guarded.gate, "/.env", "/.git/config")
        has(api("GET exposures?state=open&site=")["exposures"][0], EXPOSURE)
        closed = has(api("POST exposures/close", {"path": "/.env"}), f"{TAUGHT} warnings")
        assert api("POST exposures/publish", {"path": "/.git/config", "site": ""})["kind"] == "reward"
        assert api(f"DELETE lessons/{closed['id']}?dry_run=true")["remaining"] == []
        lessons = [{"client": "198.51.100.0/24", "expires_in": 60}, {"group": "ai-crawler", "site": "blog.example"}]
        network, _ = api("POST punish", lessons)
        has(api("GET lessons?site=blog.example")["lessons"][0], f"{LESSON} client group site expired overridden_by")

        guarded.gate.judge("/about", CHROME, "198.51.100.9")
        (decision,) = api(f"GET decisions?lesson={network['id']}&site=")["decisions"]
        has(decision, f"{DECISION} site score lesson enforced visitor")
        question = {"path": "/a.php", "method": "POST", "site": "blog.example", "client": "192.0.2.1"}
        has(api("POST explain", question), "verdict reason sentence score threshold terms")
        for name in "continues", "addresses":
            has(api(f"GET {name}?limit=5"), name)
        assert "ai-crawler" in [group["name"] for group in api("GET groups")["groups"]]
        has(re.findall(r"(?m)^flygate_(\w+)", client.get("/_flygate/metrics").text), METRICS)


def test_the_commands():
    with Gate(sites="blog.example") as gate:
        reference = gate.judge("/.env").id
        serve_by_mistake(gate, *SECRETS, "/backup.sql", "/phpinfo.php")
    has(as_json("exposures")[0], EXPOSURE)
    for line in (
        "exposures close /backup.sql",
        "exposures publish /phpinfo.php",
        "punish --group ai-crawler --site blog.example",
        "punish --client 203.0.113.0/24 --dry-run",
        "punish --client 203.0.113.0/24 --expires-in 86400",
        "reward --client 2001:db8:7::/48",
    ):
        has(as_json(*shlex.split(line)), TAUGHT)
    assert "(secret): GET /.env" in run("explain", "--id", reference).stdout
    assert (as_json("continues"), "ai-crawler" in run("groups").stdout) == ([], True)
    assert [each["address"] for each in as_json("addresses")] == run("addresses", "--plain").stdout.split()
    assert as_json("forget", SCANNER)["found"]


def test_a_log_in_a_format_of_ones_own():
    Path("access.log").write_text(f"2027-01-05T09:12:00+00:00|{SCANNER}|GET /.env HTTP/1.1|404|Scanner\n")
    log_format = "$time_iso8601|$remote_addr|$request|$status|$http_user_agent"
    assert as_json("replay", "access.log", "--log-format", log_format)["denied"] == 1


@pytest.mark.parametrize("name", OPTIONS)
def test_commands_keep_their_options(name):
    command = typer.main.get_command(commands)
    for word in name.split():
        command = command.commands[word]
    has([option for each in command.params for option in each.opts + each.secondary_opts], OPTIONS[name])
