import gzip
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from flygate import Gate
from flygate.errors import InputError
from flygate.logs import follow
from flygate.logs.account import Account
from flygate.logs.follow import Follower
from flygate.logs.learn import STEP_ROWS, Learner
from flygate.logs.read import read_logs
from flygate.logs.replay import judge
from tests.servers import free_port, wait_until


@pytest.fixture
def learn(flygate):
    return lambda *words, **options: json.loads(flygate("learn", "--json", *words, **options))


@pytest.fixture
def pages(line):
    return lambda start, stop: "".join(line(n, f"/page-{chr(97 + n)}") for n in range(start, stop))


def knows(path):
    return Gate.copy_of(".flygate/memory.db").judge(path).reason == "known-page"


def append(name, text):
    with open(name, "a") as file:
        file.write(text)


def test_a_site_starts_out_trained_and_a_second_run_changes_nothing(learn, pages):
    Path("log").write_text(pages(0, 5))
    assert learn("log")["learned"] == 5
    assert knows("/page-c")
    stored = Path(".flygate/memory.db").read_bytes()
    again = learn("log")
    assert (again["learned"], again["already_learned"]) == (0, 5)
    assert Path(".flygate/memory.db").read_bytes() == stored


def test_only_new_requests_are_learned_after_growth_and_rotation(learn, pages):
    Path("logs").mkdir()
    Path("logs/access.log").write_text(pages(0, 5))
    learn("logs")
    Path("logs/access.log.1.gz").write_bytes(gzip.compress(pages(0, 8).encode()))
    Path("logs/access.log.1").write_text(pages(0, 8))  # not yet removed by the compressor
    Path("logs/access.log").write_text(pages(8, 10))
    assert learn("logs")["learned"] == 5
    assert learn("-", stdin=pages(0, 6))["learned"] == 0


def test_a_half_written_last_row_does_not_make_the_log_new(learn):
    Path("log").write_text("status,path\n200,/a\n200,/bi")
    learn("log")
    append("log", "rds\n200,/c\n")
    assert learn("log")["learned"] == 1


def test_logs_that_only_start_alike_are_both_learned(learn, pages):
    Path("one").write_text(pages(0, 6))
    Path("two").write_text(pages(0, 1) + pages(10, 15))
    assert learn("one", "two")["learned"] == 12
    assert learn("two", "one")["learned"] == 0


def test_a_403_teaches_nothing(learn, line):
    Path("log").write_text(line(0, "/a", 403) + line(1, "/b"))
    result = learn("log")
    assert (result["learned"], result["skipped_403"]) == (1, 1)


def test_a_429_may_be_the_gates_own_too(learn, line):
    Path("log").write_text(line(0, "/login", 429) + line(1, "/b"))
    assert learn("log")["skipped_429"] == 1


def refusal_logged_by(server, denial_id):
    if server == "nginx":
        return f'192.0.2.1 - - [01/Mar/2026:00:00:00 +0000] "GET /a HTTP/1.1" 403 9 "-" "-" flygate_id="{denial_id}"'
    if server == "caddy":
        headers = {"X-Flygate-Id": [denial_id]} if denial_id else {}
        return json.dumps(
            {"ts": 1.7e9, "request": {"method": "GET", "uri": "/a"}, "status": 403, "resp_headers": headers}
        )
    request = {"StartUTC": "2026-03-01T00:00:00Z", "RequestPath": "/a", "request_Authorization": "REDACTED"}
    return json.dumps(request | {"DownstreamStatus": 403, "downstream_X-Flygate-Id": denial_id})


@pytest.mark.parametrize("server", ["nginx", "caddy", "traefik"])
@pytest.mark.parametrize(("denial_id", "learned"), [("", 1), ("0a1b2c3d4e", 0)])
def test_a_403_is_learned_where_the_log_shows_that_it_was_the_sites(learn, server, denial_id, learned):
    Path("log").write_text(refusal_logged_by(server, denial_id))
    assert learn("log")["learned"] == learned


def test_a_log_without_statuses_is_refused_and_not_marked_as_learned(learn):
    Path("log").write_text("path\n/a\n")
    for _ in range(2):
        with pytest.raises(InputError, match="status"):
            learn("log")
    Path("log").write_text("path,status\n/a,200\n")
    assert learn("log")["learned"] == 1


def test_a_log_that_cannot_be_read_leaves_the_others_unmarked(learn, pages):
    Path("log").write_text(pages(0, 3))
    Path("junk").write_text("junk")
    with pytest.raises(InputError):
        learn("log", "junk")
    assert learn("log")["learned"] == 3


def test_an_interrupted_run_loses_no_request(learn, line):
    Path("log").write_text("".join(line(second ^ 1) for second in range(5000)))

    def interrupt(share):
        if share > 0.8:
            raise KeyboardInterrupt

    with Gate(background=False) as gate, pytest.raises(KeyboardInterrupt):
        (learner := Learner(gate)).learn(read_logs(["log"]), interrupt)
    assert 5000 <= learner.counts.learned + learn("log")["learned"] <= 5000 + STEP_ROWS + 1


def test_hosts_are_learned_apart_once_sites_are_named(learn, line):
    Path("log").write_text(f"a.example:443 {line(0, '/ants')}b.example:443 {line(1, '/bees')}")
    assert "--sites a.example=www.a.example,b.example=www.b.example" in learn("log")["remarks"][0]
    assert knows("/ants")
    assert learn("log", "--sites", "a.example,b.example")["learned"] == 2
    gate = Gate.copy_of(".flygate/memory.db", sites="a.example,b.example")
    assert gate.judge("/ants", host="a.example").reason == "known-page" != gate.judge("/ants", host="b.example").reason


def test_the_gates_own_addresses_teach_nothing(learn, line):
    Path("log").write_text(line(0, "/app/_flygate/continue?ticket=x", 303) + line(1, "/_flygate/stats") + line(2))
    assert learn("log")["learned"] == 1


def test_an_embedded_request_reaches_the_gate_with_its_headers(line):
    extra = ' host="a.example" accept="image/*" sec_fetch_site="cross-site" sec_fetch_mode="-" sec_fetch_dest="image"'
    Path("log").write_text(line(0, "/shell.php", 404, extra=extra))
    with Gate(memory=":memory:", background=False, sites="a.example") as gate:
        verdict = judge(gate, next(read_logs(["log"]).rows()))
    assert verdict.site == "a.example"
    assert dict(verdict.headers) == {
        b"accept": b"image/*",
        b"sec-fetch-site": b"cross-site",
        b"sec-fetch-dest": b"image",
    }


def test_a_feed_that_teaches_nothing_says_so(pages, monkeypatch):
    log = Path("access.log")
    log.write_text(pages(0, 2))
    follower = Follower([log], Learner(Gate(memory=":memory:", background=False)), Account())

    def trouble():
        while follower.poll():
            pass
        return follower.trouble()

    assert not trouble()
    append(log, "GET|/a|200\n" * 100)
    assert "cannot be read" in trouble()
    append(log, pages(2, 3))
    assert not trouble()
    log.unlink()
    monkeypatch.setattr(follow, "LINGER_SECONDS", -1)
    assert "is gone" in trouble()


def test_following_survives_half_lines_renaming_and_truncating(pages):
    log = Path("access.log")
    log.write_text(pages(0, 2) + pages(2, 3)[:30])
    learner = Learner(Gate(memory=":memory:", background=False))
    follower = Follower([log], learner, Account())

    def learned():
        while follower.poll():
            pass
        return learner.counts.learned

    assert learned() == 2
    append(log, pages(2, 3)[30:])
    log.rename("access.log.1")
    assert learned() == 3
    log.write_text(pages(5, 7))
    assert learned() == 5
    append("access.log.1", pages(3, 4))  # The server had not reopened its log yet.
    assert learned() == 6
    log.write_text(pages(10, 15))  # truncated, and already longer than before
    assert learned() == 11


def test_a_followed_log_that_starts_like_an_old_one_is_told_apart():
    log, request = Path("app.log"), 'INFO:     192.0.2.1:1 - "GET /{} HTTP/1.1" 200 OK\n'.format
    log.write_text(request("health") + request("old") * 20)
    learner = Learner(Gate(memory=":memory:", background=False))
    follower = Follower([log], learner, Account())
    follower.poll()
    log.write_text(request("health"))
    follower.poll()
    append(log, request("new") * 3)
    follower.poll()
    assert learner.counts.learned == 21 + 3


def test_rotated_files_are_read_once_and_not_followed():
    names = "site2.log site2.log.1 site2.log-20260301 site2.log.2026-03-01 site2.log.2.gz other.log-1".split()
    assert follow.live_files(list(map(Path, names))) == [Path("site2.log"), Path("other.log-1")]


def test_following_a_pipe_ends_with_it(pages):
    command = [sys.executable, "-c", "from flygate.cli.main import main; main()", "learn", "--follow", "--json", "-"]
    done = subprocess.run(command, input=pages(0, 3), capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["learned"] == 3


def test_following_something_that_is_no_log_is_an_error():
    Path("notes").write_text("Dear diary\n" * 100)
    with pytest.raises(InputError, match="Dear diary"):
        Follower([Path("notes")], Learner(Gate(memory=":memory:", background=False)), Account()).poll()


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_following_nginx_through_a_rotation(learn, tmp_path):
    port = free_port()
    folders = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {folders} access_log access.log;"
        f"server {{ listen 127.0.0.1:{port}; return 200 ok; }} }}"
    )
    Path("access.log").touch()
    command = [sys.executable, "-c", "from flygate.cli.main import main; main()", "learn", "--follow", "--json"]
    nginx = subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
    with nginx, subprocess.Popen([*command, "access.log"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as follower:
        try:
            assert b"Following" in follower.stderr.readline()
            wait_until(Path("nginx.pid").exists)
            httpx.get(f"http://127.0.0.1:{port}/before", trust_env=False, timeout=60)
            Path("access.log").rename("access.log.1")
            nginx.send_signal(signal.SIGUSR1)
            follower.send_signal(signal.SIGHUP)
            wait_until(Path("access.log").exists)
            httpx.get(f"http://127.0.0.1:{port}/after", trust_env=False, timeout=60)
            wait_until(lambda: knows("/before") and knows("/after"))
            with Gate(background=False, sees_responses=False) as gate:
                assert gate.is_fed(time.time())
        finally:
            follower.terminate()
            nginx.terminate()
        assert json.load(follower.stdout)["learned"] == 2
    assert follower.returncode == 0
    assert learn("access.log", "access.log.1")["learned"] == 0
