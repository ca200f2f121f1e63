import gzip
import json
import random
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from flygate import Gate
from flygate.errors import FlygateError, InputError
from flygate.logs import order, survey
from flygate.logs.read import read_logs
from tests.logs.test_sample import SAMPLE


@pytest.fixture
def log(line):
    Path("access.log").write_text(line(0) + line(1, "/.env", 404, "192.0.2.2") + "garbage\n" + line(2, "/about"))
    return "access.log"


def test_verdicts_has_a_row_for_each_request_in_order(flygate, log):
    output = flygate("replay", log, "--verdicts", "verdicts.tsv")
    header, *rows = (row.split("\t") for row in Path("verdicts.tsv").read_text().splitlines())
    assert header == ["verdict", "reason"]
    assert ([row[0] for row in rows], rows[1][1]) == (["allow", "deny", "allow"], "secret")
    assert "2 allowed, 1 denied" in output
    assert "access.log:3" in output


def test_standard_input_may_be_compressed(report, log):
    assert report("-", stdin=gzip.compress(Path(log).read_bytes()))["requests"] == 3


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
    assert "--trusted-proxies" in report("log")["remarks"][0]
    assert not report("log", "--trusted-proxies", "10.0.0.0/8")["remarks"]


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


@pytest.mark.parametrize("run_rows", [50, 10_000])
def test_lines_out_of_order_get_the_verdicts_of_sorted_ones(flygate, monkeypatch, run_rows):
    monkeypatch.setattr(order, "RUN_ROWS", run_rows)
    monkeypatch.setattr(order, "PLAIN_BYTES", 20_000)
    monkeypatch.setattr("flygate.logs.read.BATCH", 25)
    rows = islice(read_logs([SAMPLE]).rows(), 600)
    lines = [f"{1.7e9 + n}\t{row.path}\t{row.status}\t{row.client}\n" for n, row in enumerate(rows)]

    def verdicts(lines):
        Path("log").write_text("time\tpath\tstatus\tclient\n" + "".join(lines))
        flygate("replay", "log", "--verdicts", "out")
        return dict(zip(lines, Path("out").read_text().splitlines()[1:], strict=True))

    expected = verdicts(lines)
    assert len(set(expected.values())) > 3
    assert verdicts(random.Random(0).sample(lines, len(lines))) == verdicts(lines[::-1]) == expected


def test_a_log_that_is_newest_first_is_read_from_the_bottom(line):
    Path("log").write_text(line(2, "/d") + line(1, "/c") + line(1, "/b") + line(0, "/a"))
    assert [row.path for row in read_logs(["log"])] == ["/a", "/b", "/c", "/d"]


def test_the_command_reads_in_a_child_process_and_hears_of_its_errors(log):
    command = [sys.executable, "-c", "from flygate.cli.main import main; main()", "replay", "--json", "-"]
    done = subprocess.run(command, input=Path(log).read_text(), capture_output=True, text=True, check=True)
    assert [json.loads(done.stdout)[key] for key in ("requests", "malformed")] == [3, 1]
    failed = subprocess.run(command, input="Dear diary", capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "Dear diary" in failed.stderr


def test_hosts_are_judged_apart_and_strangers_make_no_site(report, line):
    lines = [f"{host} {line(n, '/about')}" for n, host in enumerate(["a.example", "WWW.a.example:443", "b.example"])]
    lines += [f"x{n}.example {line(9)}" for n in range(300)] + [
        f"y{n}.example {line(9, '/x', 404)}" for n in range(300)
    ]
    Path("log").write_text("".join(lines))

    def sites(*options):
        return {name: sum(counts.values()) for name, counts in report("log", *options)["by_site"].items()}

    assert sites() == {"a.example": 2, "b.example": 1, "(other hosts)": 600}
    assert sites("--sites", "b.example=x1.example") == {"b.example": 2, "(other hosts)": 601}
    assert sites("--no-find-sites") == {}
    Path("log").write_text("".join(f"x{n}.example {line(n, '/about')}" for n in range(300)))
    assert len(sites()) == survey.MAX_SITES + 1


def test_the_continue_button_is_never_judged(flygate, line):
    Path("log").write_text(line(0, "/.env", 404) + line(1, "/_flygate/continue?ticket=x", 303))
    assert "1 allowed, 1 denied" in flygate("replay", "log", "--verdicts", "out")
    assert Path("out").read_text().endswith("secret\nallow\tallowed-path\n")


def test_a_logged_continue_is_honoured_and_counts_as_a_denied_person(report, line):
    browser = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
    pages = [line(n, f"/posts/{'abcd'[n % 4] * (n % 4 + 3)}", client=f"192.0.2.{n // 4}") for n in range(40)]
    asked = {"client": "198.51.100.7", "agent": browser}
    press = line(101, "/_flygate/continue?ticket=x", 303, **asked).replace("GET", "POST")
    wanted = "/wp-admin/install.php"
    # After a logged denial, the gate lets the second request through to check its guess, pass or no pass.
    for denial in line(100, wanted, 403, **asked), "":
        Path("log").write_text("".join([*pages, denial, press, line(101, wanted, **asked)]))
        found = report("log")
        assert (found["exposures"], found["safe"], found["own_requests"]) == ([], "no", 1)
        assert found["served_denied_paths"][0]["evidence"] == "pressed Continue"
    assert found["by_reason"]["continued"] == {"allowed": 1, "denied": 0}


def test_a_log_without_clients_says_so(report):
    assert "from one address" in report("-", stdin="visitor_no,path,status\n7,/about,200\n")["remarks"][0]
    assert not report("-", stdin="client,path,status\n7,/about,200\n")["remarks"]
