"""Running a gate without the console: status, mode and decisions."""

import pytest

from flygate import Gate
from flygate.errors import InputError
from tests.cli.commands import as_json, run
from tests.servers import wait_until
from tests.web.admin.traffic import SCANNER, SIGN_IN, expose, held_guesser

PROBE = "/old-panel/setup.cfm"


def report(gate):
    """The first sync takes the requests in, and the second stores their counts."""
    gate.sync()
    gate.sync()


def test_status_gives_mode_health_counts_and_open_exposures(live):
    live.judge("/about")
    live.judge("/.git/config")
    expose(live, "/.env", times=2)
    expose(live, "/backup.sql")
    live.close_exposure("/backup.sql")
    report(live)
    text = run("status").stdout
    assert text.startswith("Mode: enforce. ")
    for part in (
        "Health: ok.",
        "Workers: 1 busy",
        "Open exposures: 1\n  /.env (open, suspected)",
        "exposures close PATH",
    ):
        assert part in text
    assert "Requests: 5 (1 allowed, 1 denied, 3 let through only by shadow mode)" in text
    assert "/backup.sql" not in text
    status = as_json("status")
    assert (status["ok"], status["requests"], len(status["workers"])) == (True, 5, 1)
    assert [(each["path"], each["count"]) for each in status["exposures"]] == [("/.env", 2)]


def test_status_fits_a_screen_however_many_exposures_there_are(live):
    for depth in range(12):
        expose(live, f"{'/app' * depth}/.env")
    report(live)
    text = run("status").stdout
    assert "Open exposures: 12" in text
    assert text.count("(open, ") == 5


def test_status_says_when_no_gate_has_used_the_memory(empty_folder):
    run("punish", PROBE)
    assert "Workers: none has reported" in run("status").stdout


def test_status_says_when_a_forward_auth_gate_has_no_feed(empty_folder):
    with Gate(sees_responses=False) as gate:
        gate.judge("/about")
        report(gate)
        assert "no log is feeding this gate" in run("status").stdout
        assert not as_json("status")["ok"]


@pytest.mark.parametrize("command", [["status"], ["mode"], ["mode", "shadow"], ["decisions"]], ids=" ".join)
def test_a_missing_memory_is_an_error_and_none_is_made(empty_folder, tmp_path, command):
    with pytest.raises(InputError, match="there is no memory"):
        run(*command)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("configured", "other"), [("shadow", "enforce"), ("enforce", "shadow")])
def test_the_mode_is_the_servers_and_a_switch_outlasts_its_restart(empty_folder, configured, other):
    with Gate(mode=configured) as server:
        server.judge("/about")
        report(server)
        assert as_json("mode") == {"mode": configured}
        assert as_json("status")["mode"] == configured
        assert run("mode", other).stdout.startswith(f"Mode: {other}. ")
        wait_until(lambda: server.mode == other)
    with Gate(mode=configured) as restarted:
        assert restarted.mode == as_json("mode")["mode"] == other


def test_a_mode_that_cannot_be_switched_to_is_refused(live):
    with pytest.raises(InputError, match="'enforce' or 'shadow'"):
        run("mode", "off")


def test_decisions_are_listed_newest_first_and_filtered(live):
    def patterns(*options):
        return [decision["pattern"] for decision in as_json("decisions", *options)]

    assert "No recent decision" in run("decisions").stdout
    lesson = live.punish(PROBE)
    live.judge("/about", "Reader", "198.51.100.1")
    live.judge("/.env", "Scanner", "203.0.113.7")
    live.judge(PROBE, "Scanner", "203.0.113.8")
    report(live)
    assert patterns("--verdict", "deny") == patterns("--search", "scanner") == [PROBE, "/.env"]
    assert patterns("--limit", "1") == patterns("--lesson", lesson.id) == [PROBE]
    assert patterns("--reason", "secret") == patterns("--client", "203.0.113.7") == ["/.env"]
    assert len(patterns("--verdict", "allow")) == 1
    assert patterns("--since", "2100-01-01") == []
    with pytest.raises(InputError, match="verdict: "):
        run("decisions", "--verdict", "denied")


def test_a_denial_names_its_lesson_in_words_and_strangers_text_stays_text(live):
    lesson = live.punish(client="203.0.113.0/24", note="spam")
    denial = live.judge("/about", "Reader\x1b[2J", "203.0.113.9")
    report(live)
    listed = run("decisions").stdout
    assert "\x1b" not in listed
    assert f"id {denial.id}" in listed
    by_id = run("explain", "--id", denial.id).stdout
    by_address = run("explain", "/about", "--client", "203.0.113.9").stdout
    for text in listed, by_id, by_address:
        assert "You punished 203.0.113.0/24. Your note: spam" in text
    for text in by_id, by_address:
        assert f"flygate lessons undo {lesson.id}" in text
    live.undo(lesson.id)
    assert "has been undone" in run("explain", "--id", denial.id).stdout


def test_a_held_guesser_is_shown_under_its_reason_and_forget_lifts_the_hold(live):
    held = held_guesser(live)
    report(live)
    assert "1 password-guessing: " in run("status").stdout
    assert f"POST {SIGN_IN} (password-guessing)" in run("decisions").stdout
    question = "explain", SIGN_IN, "--method", "POST", "--user-agent", held.user_agent, "--client", SCANNER
    assert "The hold ends in" in run(*question).stdout
    advice = run("explain", "--id", held.id).stdout.partition("Lift the hold with: flygate ")[2]
    assert "Forgot" in run(*advice.split()).stdout
    wait_until(lambda: live.explain(SIGN_IN, held.user_agent, SCANNER, method="POST")["verdict"] == "allow")


def test_what_shadow_mode_let_through_never_reads_as_denied(live):
    live.switch_mode("shadow")
    live.judge("/.env")
    report(live)
    assert " would deny GET /.env (secret)" in run("decisions").stdout
