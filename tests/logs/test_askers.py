"""Whether the report is right about who would have been denied, also when the gate is wrong."""

import shlex
import subprocess
from pathlib import Path

import pytest

from flygate.gate import Reason
from flygate.logs import replay
from flygate.logs.replay import judge
from tests.logs.test_report import BROWSER, requests_by_asker

ORIGIN = "https://site.example"
HOME_SIZE = 5000
COLUMNS = "time\tclient\tmethod\tpath\tstatus\treferer\tsize\tuser_agent\tauthorization\n"


def ask(path, status=200, referer="", method="GET", size=None, agent=BROWSER, client="ann", authorization="-"):
    size = size or (HOME_SIZE if path == "/" else 900 + sum(path.encode()) * 37 % 4000)
    return "\t".join(
        map(str, [client, method, path, status, ORIGIN + referer if referer else "-", size, agent, authorization])
    )


def page(path, status=200, referer="", **who):
    return [ask(path, status, referer, **who), ask("/site.js", referer=path, **who)]


def probes(**who):
    return [ask(path, 404, **who) for path in ("/.env", "/.git/config", "/.aws/credentials", "/wso.php")]


@pytest.fixture
def visit(report, monkeypatch):
    """Replays some readers and then these requests, before a gate that also denies the paths in `denying`."""

    def visit(*requests, denying=(), reason=Reason.SMELL):
        def judge_harshly(gate, row, vouch=None):
            verdict = judge(gate, row, vouch)
            if row.path in denying:
                verdict.denied = True
                verdict.reason = reason
            return verdict

        monkeypatch.setattr(replay, "judge", judge_harshly)
        readers = [each for n in range(12) for path in ("/", "/about", "/repo") for each in page(path, client=f"r{n}")]
        lines = [f"{1.78e9 + n}\t{request}\n" for n, request in enumerate([*readers, *requests])]
        Path("log").write_text(COLUMNS + "".join(lines))
        return report("log")

    return visit


def commands(result):
    return [command for step in result["next_steps"] for command in step["commands"]]


@pytest.mark.parametrize("agent", ["Mozilla/5.0 zgrab/0.x", BROWSER])
def test_a_scanner_on_a_catch_all_page_is_no_person(visit, agent):
    paths = ["/version", "/phpmyadmin/index.php", "/owa/"]
    scans = [ask(path, size=HOME_SIZE, agent=agent, client=f"s{n}") for n, path in enumerate(paths)]
    result = visit(*scans, denying=paths)
    assert (result["safe"], requests_by_asker(result), result["exposures"]) == ("yes", {"scanners": 3}, [])
    assert not any("reward" in command for command in commands(result))


def test_a_catch_all_page_may_repeat_the_address(visit):
    paths = [f"/{name}.php" for name in ("up", "wso", "shell", "adminer", "installer")] + ["/.env"]
    result = visit(*[ask(path, size=9000 + len(path), client=path) for path in paths], denying=paths)
    assert (result["safe"], result["exposures"]) == ("yes", [])


def test_copies_of_a_secret_are_no_catch_all_page(visit):
    result = visit(*[ask(path, size=412, client=path) for path in ("/.env", "/.env.bak", "/.env.old")])
    assert "/.env" in result["answer"]


def test_a_file_whose_name_is_no_secrets_is_reported_more_softly(visit):
    result = visit(*probes(), ask("/phpinfo.php"))
    assert result["answer"].startswith("Your site gave scanners /phpinfo.php, which may not be meant for them.")


def test_an_empty_answer_is_no_leak_but_one_of_unknown_size_may_be(visit, report):
    assert visit(ask("/wp-config.php", size="0"))["exposures"] == []
    assert report("-", stdin="path,status\n/wp-config.php,200\n")["exposures"]


def test_a_scanner_that_changes_its_address_is_known_by_its_name(visit):
    stray = ask("/wp-content/index.php", agent="Mozlila/5.0", client="edge")
    assert visit(stray, denying=["/wp-content/index.php"])["safe"] == "check"
    assert visit(*probes(agent="Mozlila/5.0"), stray, denying=["/wp-content/index.php"])["safe"] == "yes"


def test_a_person_on_a_catch_all_page_is_one(visit):
    result = visit(ask("/console", size=HOME_SIZE), ask("/site.js", referer="/console"), denying=["/console"])
    assert result["safe"] == "no"


@pytest.mark.parametrize("reason", [Reason.SUSPECT, Reason.GUESSING])
def test_a_password_guesser_is_no_person(visit, reason):
    guess = [ask("/wp-login.php"), ask("/wp-login.php", method="POST", referer="/wp-login.php")]
    result = visit(*guess * 39, denying=["/wp-login.php"], reason=reason)
    assert (result["safe"], list(requests_by_asker(result))) == ("yes", ["guessers"])


def test_a_monitor_of_the_sign_in_page_is_no_guesser_unless_its_name_also_probes(visit):
    look = ask("/wp-login.php", agent="Owl/1")
    assert visit(look, denying=["/wp-login.php"])["safe"] == "check"
    assert visit(ask("/.env", 404, agent="Owl/1", client="edge"), look, denying=["/wp-login.php"])["safe"] == "yes"


def test_a_person_who_is_held_at_the_door_is_one(visit):
    attempts = [ask("/login", method="POST", referer="/login")] * 8
    result = visit(*page("/about"), *attempts, denying=["/login"], reason=Reason.GUESSING)
    assert (result["safe"], commands(result)) == ("no", ["FLYGATE_HOLD_GUESSERS=off flygate replay log"])


def test_people_who_follow_links_to_a_code_hosts_files_are_people(visit):
    paths = [f"/ann/tool/src/main/{name}" for name in (".env", ".htaccess", "id_rsa", "db/schema.sql")]
    clicks = [ask(path, referer=before) for before, path in zip(["/repo", *paths], paths, strict=False)]
    result = visit(*page("/repo"), *clicks, denying=paths, reason=Reason.SECRET)
    assert (result["safe"], requests_by_asker(result), result["exposures"]) == ("no", {"people": 4}, [])
    assert {each["evidence"] for each in result["served_denied_paths"]} == {"followed a link on your site"}
    assert commands(result)[0].startswith("flygate replay log --user-content /ann/tool/src/main")


def test_an_app_whose_routes_answer_404_has_people(visit):
    result = visit(*page("/dashboard", 404), ask("/api/labels", referer="/dashboard"), denying=["/dashboard"])
    assert (result["safe"], result["served_denied_paths"][0]["status"]) == ("no", 404)
    members = [each for name in "abc" for each in page("/dashboard", 404, client=name)]
    assert "3 likely people" in visit(*members, denying=["/dashboard"])["answer"]


def test_a_page_that_says_not_found_is_no_loss(visit):
    assert visit(*page("/wp-admin", 404), denying=["/wp-admin"])["safe"] == "yes"


def test_a_link_that_redirects_to_another_host_is_a_loss(visit):
    assert visit(*page("/about"), ask("/out.php", 302, "/about"), denying=["/out.php"])["safe"] == "no"


def test_a_probe_that_is_redirected_home_is_none(visit):
    assert visit(ask("/shell.php", 302), ask("/"), denying=["/shell.php"])["safe"] == "yes"


def test_a_forged_referer_makes_no_person_and_hides_no_leak(visit):
    result = visit(*page("/about"), ask("/.env", referer="/about"), ask("/backup.sql", referer="/backup.sql"))
    assert (result["safe"], requests_by_asker(result)) == ("yes", {"exposures": 2})
    assert len(result["exposures"]) == 2


def test_a_reader_who_shares_a_scanners_address_and_browser_is_a_person(visit):
    requests = [*probes(), *page("/about"), ask("/new-post", referer="/about")]
    assert visit(*requests, denying=["/new-post"])["safe"] == "no"


def test_a_program_that_was_refused_and_then_accepted_is_no_scanner(visit):
    refusals = [ask(f"/api/{name}.json", 422, method="POST", agent="node") for name in "abcde"]
    posts = [ask("/posts.json", method="POST", size=900 + n, agent="node") for n in range(20)]
    result = visit(*refusals, *posts, denying=[*(f"/api/{name}.json" for name in "abcde"), "/posts.json"])
    assert (result["safe"], requests_by_asker(result)) == ("check", {"robots": 20})


def test_a_signed_in_program_is_no_scanner(visit):
    result = visit(ask("/dav/.ssh/config", agent="rclone/1", authorization="sent"), denying=["/dav/.ssh/config"])
    assert (result["safe"], result["served_denied_paths"][0]["evidence"]) == ("check", "was signed in")


def test_both_reports_show_the_method_and_the_evidence(visit, flygate):
    visit(*page("/about"), ask("/mailer.php", method="POST", referer="/about"), denying=["/mailer.php"])
    for text in flygate("replay", "log", "--html", "out"), flygate("replay", "log", "--full"), Path("out").read_text():
        assert "POST /mailer.php" in text
        assert "followed a link" in text
        assert "flygate reward /mailer.php" in text


def test_the_commands_also_work_for_a_log_of_several_sites(visit, flygate, report):
    visit(*page("/about"), ask("/mailer.php", referer="/about"), denying=["/mailer.php"])
    header, *lines = Path("log").read_text().splitlines()
    lines = [f"{line}\t{host}\n" for line in lines for host in ("site.example", "shop.example")]
    Path("log").write_text(f"{header}\thost\n" + "".join(lines))
    reward, again = map(shlex.split, commands(report("log")))
    flygate(*reward[1:])
    assert "--sites" in again
    assert "shop.example" in report(*again[2:])["by_site"]


@pytest.mark.parametrize("path", ["/mailer.php", "/item/42/edit.php", "/a'$(touch%20x)`touch%20x`&é%0a%1b!.php"])
def test_the_pasted_commands_let_the_person_in_and_run_nothing_else(visit, flygate, report, monkeypatch, path):
    reward, again = commands(visit(*page("/about"), ask(path, referer="/about"), denying=[path]))
    script = f'flygate() {{ printf "%s\\n" "$@"; }}\n{reward}'
    words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()
    assert (len(words), Path("x").exists()) == (2, False)
    monkeypatch.setattr(replay, "judge", judge)
    flygate(*words)
    assert report(*shlex.split(again)[2:])["by_reason"]["rewarded"] == {"allowed": 1, "denied": 0}
