import json
import random

import pytest
from typer.testing import CliRunner

from flygate.circuit.wiring import load_circuit
from flygate.cli.main import app
from flygate.errors import InputError
from flygate.lab.world import traffic
from flygate.lab.world.machine import Setup
from flygate.lab.world.visits import read_visits, traits_of
from flygate.logs.row import Row

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
START = 1_750_000_000


def site(visits=400, labelled=True):
    """Readers, crawlers and scanners, and one Googlebot that POSTs. The last visit is a scanner's."""
    rng, rows = random.Random(0), []
    for number in range(visits + 1):
        agent, requests = rng.choice([BROWSER, GOOGLEBOT]), [(f"/posts/{rng.choice('abcdef')}{n}", 200) for n in "xyz"]
        if number % 10 == 0:
            agent, requests = "curl/8", [("/", 200), ("/old.php", 404), ("/.env", 404)]
        elif number == 101:
            agent = GOOGLEBOT
        for step, (path, status) in enumerate(requests):
            category = "" if not labelled else "probe:php" if agent == "curl/8" else "reader"
            method = "POST" if number == 101 else "GET"
            rows.append(Row(START + 900 * number + step, method, path, status, f"c{number}", agent, category=category))
    return rows


def write_log(path, rows):
    columns = ("time", "method", "path", "status", "client", "user_agent")
    lines = [columns, *([str(getattr(row, name)) for name in columns] for row in rows)]
    path.write_text("".join("\t".join(line) + "\n" for line in lines))
    return str(path)


@pytest.fixture(scope="module")
def report():
    return traffic.run(load_circuit(), read_visits(site()), Setup(updates=300))


def test_a_googlebot_that_posts_fits_least_and_would_fit_with_get(report):
    oddest = report["oddest"][0]
    assert (oddest["client"], oddest["traits"]["agent"]) == ("c101", "crawler")
    assert oddest["changes"] == [{"trait": "method", "from": "POST", "to": "GET"}]
    assert oddest["ordinary_after"]


def test_a_visit_that_is_odd_in_several_ways_gets_a_change_for_each():
    rows = [*site(), *(Row(START + n, "PUT", f"/posts/a{n}", 500, "odd", BROWSER) for n in range(3))]
    oddest = traffic.run(load_circuit(), read_visits(rows), Setup("dense", updates=300))["oddest"][0]
    assert (oddest["client"], oddest["ordinary_after"]) == ("odd", True)
    assert {(change["trait"], change["to"]) for change in oddest["changes"]} >= {("method", "GET"), ("refused", "no")}


def test_probing_is_forecast_from_the_first_requests_beside_the_baselines(report):
    aucs = report["from_first_requests"]["auc"]
    assert list(aucs)[1:] == ["free energy", "α'3 novelty", "isolation forest", "belief head", "logistic regression"]
    assert aucs["belief head"] > 0.95
    assert [visit["client"] for visit in report["likely_to_probe"]] == ["c400"]


def test_categories_never_reach_the_machine():
    setup = Setup("dense", updates=20)
    labelled, bare = (traffic.run(load_circuit(), read_visits(site(100, flag)), setup) for flag in (True, False))
    assert labelled["oddest"] == bare["oddest"] != []
    assert (labelled["labels"], bare["labels"]) == ("category", "verdicts")
    assert bare["whole_visit"]["probing"] == 11


def test_a_pause_or_another_user_agent_starts_a_new_visit():
    requests = [(0, BROWSER), (1000, BROWSER), (1001, "curl/8"), (2000, BROWSER), (4000, BROWSER)]
    visits = read_visits(Row(START + time, "GET", "/a", 200, "c", agent) for time, agent in requests)
    assert [len(visit.steps) for visit in visits] == [3, 1, 1]
    assert [traits_of(visit.user_agent, visit.steps)["agent"] for visit in visits] == ["browser", "program", "browser"]
    assert visits[0].steps[0].novelty > 2 * visits[0].steps[1].novelty


def test_logs_without_clients_or_with_few_visits_are_refused():
    with pytest.raises(InputError, match="which client"):
        read_visits([Row(START, "GET", "/")])
    with pytest.raises(InputError, match=r"11 visits, .* at least 50"):
        traffic.run(load_circuit(), read_visits(site(10)), Setup())


def test_a_site_where_every_visit_is_alike_has_nothing_odd(tmp_path):
    log = write_log(tmp_path / "log.tsv", [Row(START, "GET", "/", 200, f"c{n}", BROWSER) for n in range(60)])
    result = CliRunner().invoke(app, ["lab", "world-model", "--traffic", log, "--quick", "--wiring", "dense", "--json"])
    report = json.loads(result.stdout)
    assert (report["oddest"], report["likely_to_probe"], report["whole_visit"]["auc"]) == ([], [], {})


def test_the_command_shows_strangers_text_as_text_and_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = write_log(tmp_path / "log.tsv", [*site(100), Row(START, "PUT", "/x", 500, "odd", "\x1b[2J[red]")])
    output = CliRunner().invoke(app, ["lab", "world-model", "--traffic", log, "--quick", "--wiring", "dense"]).stdout
    assert r"\x1b[2J[red]" in output
    assert "\x1b" not in output
    assert [path.name for path in tmp_path.iterdir()] == ["log.tsv"]
