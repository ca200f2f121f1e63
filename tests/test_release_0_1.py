"""What the manual of release 0.1.0 showed still works. The changelog's upgrade steps name the exceptions."""

import gzip
import json
import logging
import shlex
import subprocess
from itertools import islice
from pathlib import Path

import pytest
import typer
from fastapi import FastAPI, Request
from starlette.testclient import TestClient

from flygate import FlyGate, Gate
from flygate.circuit.controls import degree_preserving, rewire
from flygate.circuit.wiring import load_circuit
from flygate.cli.main import app as commands
from flygate.errors import ConflictError, InputError
from tests.cli.commands import as_json, run
from tests.servers import free_port, need, uvicorn

ROOT = Path(__file__).parent.parent
TOKEN, PROBE, LOOKALIKE = "a-token-that-is-long-enough", "/old-panel/setup.cfm", "/site/old-panel/setup.cfm"

DECISION = "id time verdict reason explanation method pattern user_agent novelty client"
LESSON = "id kind pattern path robot note author time expires"
TAUGHT = f"{LESSON} dry_run conflicts known_pages recent_requests"
EXPLAINED = "verdict reason explanation pattern known_page reflex client nearest_lesson resemblance whiffs"
READ = "files malformed malformed_examples server_messages remarks"
TEACHING = "--user-agent --note --expires --expires-in --force --dry-run --memory --json"
OPTIONS = {
    "replay": "--html --verdicts --memory --allow --trusted-proxies --no-reflexes --no-circuit --no-client-records",
    "learn": "--memory --allow --trusted-proxies --follow --date-order --json",
    "anonymize": "--skip-ip --trusted-proxies --date-order --json",
    "serve": "--upstream --forward-auth --host --port --workers --timeout --grace --mode --memory --admin-token "
    "--allow --trusted-proxies",
    "punish": TEACHING,
    "reward": TEACHING,
    "forget": "--all --memory --json",
    "circuit build": "-o",
    "lab experiments": "--wiring --plots --reader --probe --json",
    "lab ising": "--study",
    "lab world-model": "--quick --traffic",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def has(answer, keys):
    assert set(keys.split()) - set(answer) == set()
    return answer


def home(request: Request):
    verdict = request.scope["flygate"]
    return {name: getattr(verdict, name) for name in ("denied", "reason", "explanation", "pattern", "id")}


@pytest.fixture
def site():
    app = FastAPI()
    app.get("/")(home)
    return app


def test_the_middleware_mounts_and_denies(site, caplog):
    site.add_middleware(FlyGate, memory=":memory:", allow=["192.0.2.0/24", "/hooks"], trusted_proxies="10.0.0.0/8")
    with TestClient(site) as client, caplog.at_level(logging.INFO, "flygate"):
        assert client.get("/").json().items() >= {"denied": False, "reason": "known-page", "pattern": "/"}.items()
        denial = client.get("/.env")
    assert (denial.status_code, denial.headers["Cache-Control"]) == (403, "no-store")
    assert denial.headers["Content-Type"].startswith("text/plain")
    assert denial.headers["X-Flygate-Id"] in denial.text
    assert denial.headers["X-Flygate-Id"] in caplog.text


@pytest.mark.parametrize(("mode", "status"), [("enforce", 403), ("shadow", 404), ("off", 404)])
def test_variables_set_the_options(site, monkeypatch, mode, status):
    for name, value in {"MODE": mode, "MEMORY": ":memory:", "ALLOW": "192.0.2.0/24 /hooks,/ping"}.items():
        monkeypatch.setenv(f"FLYGATE_{name}", value)
    with TestClient(FlyGate(site)) as client:
        assert client.get("/.env").status_code == status
    with pytest.raises(InputError):
        FlyGate(site, mode="loud")


def test_the_gate_without_asgi():
    with Gate(memory=":memory:") as gate:
        verdict = gate.judge("/about?from=feed", user_agent="Mozilla/5.0", client="203.0.113.7")
        assert not verdict.denied
        gate.observe(verdict, status=200, size=5120)

        lesson = gate.punish("/old-panel/setup.cfm")
        assert gate.judge("/site/old-panel/setup.cfm").reason == "lookalike"
        gate.undo(lesson.id)


def test_the_gates_methods_take_their_arguments_in_the_same_order():
    with Gate(mode="shadow", memory="memory.db", allow=[], trusted_proxies=["10.0.0.0/8"], background=False) as gate:
        assert gate.client_address("10.0.0.1", "203.0.113.7, 10.0.0.2") == "203.0.113.7"
        headers = [(b"accept", b"text/html")]
        gate.observe(gate.judge("/about", "Mozilla/5.0", "203.0.113.7", "GET", None, headers), 200, 5120, headers)
        with pytest.raises(ConflictError):
            gate.punish("/about")
        gate.reward(None, "GPTBot", note="Welcome", expires=4e9, force=True, dry_run=False)
        assert has(gate.explain("/about", "Mozilla/5.0", "203.0.113.7"), EXPLAINED)["known_page"]
        assert gate.mode == "shadow"
        gate.sync()


def test_reasons_keep_their_names():
    names = "allowed-network allowed-path too-long rewarded punished punished-robot lookalike secret known-page reader"
    with Gate(memory=":memory:") as gate:
        reasons = type(gate.judge("/").reason)
    has(list(reasons), f"{names} foreign-stack smell doubted suspect familiar trial unremarkable")


def test_the_admin_api(site):
    guarded = FlyGate(site, gate=Gate(memory="memory.db"), admin_token=TOKEN)
    with guarded.gate, TestClient(guarded, headers={"Authorization": f"Bearer {TOKEN}"}) as client:

        def api(route, body=None, status=200):
            method, path = route.split()
            answer = client.request(method, f"/_flygate/{path}", json=body)
            assert answer.status_code == status, answer.text
            return answer.text if path in ("metrics", "./") else answer.json()

        reference = client.get("/.env").headers["X-Flygate-Id"]
        query = f"id={reference}&verdict=deny&reason=secret&q=env&since=1700000000&limit=5"
        (decision,) = api(f"GET decisions?{query}")["decisions"]
        assert api(f"GET decisions?client={has(decision, DECISION)['client']}&review=novel")["decisions"] == []
        assert as_json("explain", "--id", reference, "--memory", "memory.db")["pattern"] == "/.env"

        assert has(api("POST punish?dry_run=true", {"path": PROBE}), TAUGHT)["id"] is None
        lesson = has(api("POST punish", {"path": PROBE, "note": "We never ran ColdFusion"}), TAUGHT)
        rewards = [{"user_agent": "GPTBot", "expires_in": 60}, {"path": "/a.php", "expires": "2100-01-01T00:00"}]
        assert [each["pattern"] for each in api("POST reward", rewards)] == ["gptbot", "/a.php"]
        page = has(api("GET lessons?kind=punish&q=panel&limit=1&offset=0"), "lessons total next_offset")
        assert has(page["lessons"][0], f"{LESSON} expired")["id"] == lesson["id"]
        question = {"path": LOOKALIKE, "user_agent": "Mozilla/5.0", "client": "203.0.113.7"}
        explained = has(api("POST explain", question), EXPLAINED)
        assert explained["reason"] == "lookalike"
        has(explained["whiffs"][0], "text memory receptors kenyon_cells response mbons")
        assert api(f"DELETE lessons/{lesson['id']}")["undone"] == lesson["id"]

        assert api("POST forget", {"client": decision["client"]})["found"]
        assert api("POST forget", {"all": True})["forgotten"] == "all"
        assert api("POST mode", {"mode": "shadow"}) == {"mode": "shadow"}
        counts = "requests allowed denied reasons denying_reasons timeline known_pages lessons"
        stats = has(api("GET stats"), f"time mode covers {counts} workers storage sees_responses fed")
        has(stats["storage"], "ok location error")
        has(stats["workers"][0], "id time requests synapses")
        has(api("GET circuit"), "receptors kenyon_cells")
        has(api("GET openapi.json")["paths"], "/punish /reward /explain")
        assert "<title>" in api("GET ./")
        metrics = [line.split("{")[0].split()[0].removeprefix("flygate_") for line in api("GET metrics").splitlines()]
        has(metrics, "requests_total storage_up enforcing fed known_pages lessons")

        has(api("POST punish", {"path": "/?author=1"}, 409), "error")
        has(api("POST punish", {"path": PROBE, "dryrun": True}, 422), "error")
        has(api(f"DELETE lessons/{lesson['id']}", None, 404), "error")
        assert client.get("/_flygate/stats", headers={"Authorization": ""}).status_code == 401


def test_curl_teaches_the_admin_app_by_itself():
    port = free_port()
    with uvicorn("flygate.web.admin:create_app", port, "--factory", env={"FLYGATE_ADMIN_TOKEN": TOKEN}):
        words = ["--noproxy", "*", "-H", f"Authorization: Bearer {TOKEN}", f"http://127.0.0.1:{port}/_flygate/punish"]
        words += ["--json", '{"path": "/old-panel/setup.cfm", "note": "We never ran ColdFusion"}']
        assert json.loads(subprocess.check_output([need("curl"), "-s", *words]))["pattern"] == PROBE
    assert f"deny {LOOKALIKE} (lookalike)" in run("explain", LOOKALIKE).stdout


def test_the_commands_that_teach():
    assert run("punish", PROBE).stdout.startswith(f"Punished {PROBE}")
    Path("own.jsonl").write_text('{"kind": "punish", "path": "/old.cfm"}\n')
    for line, keys in {
        f"explain {LOOKALIKE}": EXPLAINED,
        f'punish {PROBE} --note "We never ran ColdFusion" --dry-run': TAUGHT,
        "punish --user-agent GPTBot --expires-in 86400": TAUGHT,
        "reward /partner/callback.php": TAUGHT,
        "forget 203.0.113.7": "forgotten found",
        "forget --all": "forgotten found",
        "lessons export lessons.jsonl": "",
        "lessons import lessons.jsonl --memory other.db": "",
        "lessons import own.jsonl": "",
    }.items():
        has(as_json(*shlex.split(line)), keys)
    (lesson,) = as_json("lessons", "--search", "panel")
    assert as_json("lessons", "undo", lesson["id"])["undone"] == lesson["id"]
    assert [len(as_json("lessons", *words)) for words in ([], ["--memory", "other.db"])] == [3, 3]


def test_the_commands_that_read_logs():
    Path("logs").mkdir()
    with gzip.open(ROOT / "samples/blog-requests.tsv.gz", "rt") as sample:
        Path("logs/blog.tsv").write_text("".join(islice(sample, 2001)))
    assert "2,000 requests" in run("replay", "logs", "--html", "report.html", "--verdicts", "verdicts.tsv").stdout
    assert "<script" not in Path("report.html").read_text()
    header, *verdicts = Path("verdicts.tsv").read_text().splitlines()
    assert (header, len(verdicts)) == ("verdict\treason", 2000)

    learned = has(as_json("learn", "logs"), f"{READ} learned already_learned skipped_403 without_status")
    assert learned["learned"] > as_json("learn", "logs")["learned"] == 0
    has(as_json("anonymize", "logs", "sample.tsv.gz", "--skip-ip", "192.0.2."), f"{READ} written skipped")
    with gzip.open("sample.tsv.gz", "rt") as written:
        assert written.readline().startswith("time\tmethod\tpath\tcategory\tbot\tuser_agent\tstatus\tclient\tsize")

    report = has(as_json("replay", "sample.tsv.gz", "--memory", ".flygate/memory.db"), READ)
    has(report, "requests allowed denied served served_denied served_denied_paths first last timeline_step")
    has(report, "by_reason by_status by_category by_bot most_denied_is_exact")
    has(report["most_denied"][0], "path requests")
    has(report["timeline"][0], "start allowed denied")


@pytest.mark.parametrize("name", OPTIONS)
def test_commands_keep_their_options(name):
    command = typer.main.get_command(commands)
    for word in name.split():
        command = command.commands[word]
    has([option for each in command.params for option in each.opts + each.secondary_opts], OPTIONS[name])


def test_the_circuit_loads_and_can_be_rewired():
    circuit = load_circuit(ROOT / "circuits/malecns-right.circuit")
    assert rewire(circuit, degree_preserving, 0).pn_kc.shape == circuit.pn_kc.shape
    has(as_json("circuit", "stats")["layers"], "receptor_pn pn_kc kc_mbon")
