import gzip
import json
import shutil
from pathlib import Path

import pytest

from flygate import Gate
from flygate.errors import FlygateError, InputError
from flygate.logs import replay
from flygate.logs.row import Row

HOSTILE = "<img/src=x/onerror=document.title=1>[red]$files\x1b"


@pytest.fixture
def log(line):
    Path("access.log").write_text(line(0) + line(1, "/.env", 404, "192.0.2.2") + "garbage\n" + line(2, "/about"))
    return "access.log"


@pytest.fixture
def report(flygate):
    return lambda *words, **options: json.loads(flygate("replay", "--json", *words, **options))


def test_verdicts_has_a_row_for_each_request_in_order(flygate, log):
    output = flygate("replay", log, "--verdicts", "verdicts.tsv")
    header, *rows = (row.split("\t") for row in Path("verdicts.tsv").read_text().splitlines())
    assert header == ["verdict", "reason"]
    assert ([row[0] for row in rows], rows[1][1]) == (["allow", "deny", "allow"], "secret")
    assert "2 allowed, 1 denied" in output
    assert "access.log:3" in output


def test_standard_input_may_be_compressed(report, log):
    assert report("-", stdin=gzip.compress(Path(log).read_bytes()))["requests"] == 3


def test_a_denied_request_that_the_site_served_is_named(flygate, report, line):
    Path("log").write_text(line(0, "/.git/config") + line(1, "/.git/config?again") + line(2, "/.env", 404))
    result = report("log")
    assert (result["denied"], result["served_denied"]) == (3, 2)
    assert [(each["path"], each["requests"]) for each in result["served_denied_paths"]] == [("/.git/config", 2)]
    assert "/.git/config" in flygate("replay", "log").partition("though the site served them")[2]


def test_labels_are_tallied_and_change_no_verdict(report):
    Path("log").write_text("path,category,bot\n/about,probe:x,\n/.env,reader,Googlebot\n")
    result = report("log")
    assert result["by_category"] == {"reader": {"allowed": 0, "denied": 1}, "probe:x": {"allowed": 1, "denied": 0}}
    assert (list(result["by_bot"]), result["first"]) == (["Googlebot"], None)


def test_replay_ignores_the_live_settings_and_stores_nothing(report, log, monkeypatch):
    monkeypatch.setenv("FLYGATE_MODE", "off")
    monkeypatch.setenv("FLYGATE_MEMORY", "live.db")
    assert report(log)["denied"] == 1
    assert [path.name for path in Path().iterdir()] == [log]


def test_a_stored_memory_is_used_and_not_changed(report, log):
    with Gate(memory="memory.db", background=False) as gate:
        gate.punish("/about")
    before = Path("memory.db").read_bytes()
    assert report(log, "--memory", "memory.db")["denied"] == 2
    assert Path("memory.db").read_bytes() == before
    with pytest.raises(FlygateError, match=r"missing\.db"):
        report(log, "--memory", "missing.db")


def test_forwarded_addresses_count_only_from_trusted_proxies(report, line):
    Path("log").write_text(line(0, "/.env", 404, "10.0.0.1", extra=' "198.51.100.7"'))
    assert report("log", "--allow", "198.51.100.0/24")["denied"] == 1
    assert report("log", "--allow", "198.51.100.0/24", "--trusted-proxies", "10.0.0.0/8")["denied"] == 0


def test_reflexes_can_be_switched_off(report, log):
    assert report(log, "--no-reflexes", "--no-circuit", "--no-client-records")["denied"] == 0


@pytest.mark.parametrize("option", ["--verdicts", "--html"])
def test_an_output_never_replaces_a_log(flygate, log, option):
    before = Path(shutil.copy(log, "other.log")).read_text()
    for out in (log, "other.log"):
        with pytest.raises(InputError, match="destroy"):
            flygate("replay", log, option, out)
        assert Path(out).read_text() == before


def test_a_failed_run_leaves_the_old_output(flygate, log):
    Path("out.tsv").write_text("old")
    Path("junk").write_text("junk")
    with pytest.raises(InputError, match="junk"):
        flygate("replay", log, "junk", "--verdicts", "out.tsv")
    assert Path("out.tsv").read_text() == "old"
    assert len(list(Path().iterdir())) == 3


def test_tallies_stay_bounded_and_add_up(monkeypatch):
    monkeypatch.setattr(replay, "MAX_DENIED_PATHS", 100)
    names = ["".join(chr(103 + int(digit)) for digit in str(number)) for number in range(5000)]
    rows = [
        Row(1e9 + 600 * n, "GET", f"/{name}/.env" if n % 2 else "/.env", 200, bot=name) for n, name in enumerate(names)
    ]
    result = replay.replay(Gate(memory=":memory:", background=False), rows)
    assert result["most_denied"][0] == {"path": "/.env", "requests": 2500}
    assert not result["most_denied_is_exact"]
    assert len(result["served_denied_paths"]) == replay.MAX_SERVED_PATHS
    assert len(result["by_bot"]) == replay.MAX_LABELS + 1
    assert len(result["timeline"]) <= replay.MAX_BARS + 1
    for counts in (result["timeline"], result["by_bot"].values()):
        assert sum(each["denied"] for each in counts) == result["served_denied"] == 5000


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_draws_charts_fetches_nothing_and_keeps_text_as_text(flygate):
    from playwright.sync_api import sync_playwright

    rows = [f"2026-03-01T00:0{n}:00Z\t/{HOSTILE}/.env\t200\t{HOSTILE}\n" for n in range(3)]
    Path("log").write_text("time\tpath\tstatus\tbot\n" + "".join(rows) + HOSTILE)
    output = flygate("replay", "log", "--html", "report.html")
    assert "\x1b" not in output
    assert "[red]" in output
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(Path("report.html").resolve().as_uri())
        assert (len(fetched), page.locator("img").count(), page.locator("svg rect.denied").count()) == (1, 0, 3)
        assert page.locator("svg rect.denied").first.bounding_box()["height"] > 50
        assert HOSTILE[:-1] in page.inner_text("body")
