import itertools
import json
import re
from pathlib import Path

import pytest

from flygate import Gate
from flygate.logs import catch_all, losses, tally, timeline, visitors

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
ROBOT = "Mozilla/5.0 (compatible; OwlBot/1.0; ann@example.com)"
HOSTILE = "<img/src=x/onerror=alert(1)>[red]{{files}}\x1b"
TOO_LONG = "/old/" + "long/" * 4000  # A denial that is certain, and that nobody asked for.


@pytest.fixture
def readers(line):
    return "".join(line(n, f"/page-{chr(97 + n)}", client=f"198.51.100.{n}", agent=BROWSER) for n in range(9))


@pytest.fixture
def report_of(report):
    def report_of(text, *options):
        Path("log").write_text(text)
        return report("log", *options)

    return report_of


def requests_by_asker(result):
    return {kind: counts["requests"] for kind, counts in result["by_asker"].items() if counts["requests"]}


def test_the_first_sentence_is_the_answer(flygate, report_of, readers, line):
    result = report_of(readers + line(20, "/.env", 404))
    assert result["safe"] == "yes"
    assert flygate("replay", "log").startswith(result["answer"])


@pytest.mark.parametrize("text", ["path\n/a\n", "path,status\n/a,404\n/b,301\n", "path,status\n/.env,200\n"])
def test_a_log_without_a_served_reader_cannot_tell(report_of, text):
    assert report_of(text)["safe"] == "unknown"


def test_people_robots_and_exposures_are_counted_apart(report_of, readers, line):
    leak = line(20, "/.git/config", client="203.0.113.1") + line(21, "/.git/config?again", client="203.0.113.2")
    robot = line(22, f"/Robot{TOO_LONG}", agent=ROBOT)
    assert report_of(readers + leak)["safe"] == "yes"
    assert report_of(readers + leak + robot)["safe"] == "check"
    result = report_of(readers + leak + robot + line(23, TOO_LONG, agent=BROWSER))
    assert (result["safe"], result["served_denied"]) == ("no", 4)
    assert requests_by_asker(result) == {"people": 1, "robots": 1, "exposures": 2}
    assert [(each["path"], each["count"]) for each in result["exposures"]] == [("/.git/config", 2)]
    (entry,) = (each for each in result["served_denied_paths"] if each["asker"] == "robots")
    assert entry["logged_path"].startswith("/Robot/old/")
    assert entry["user_agent"] == "Mozilla/5.0 (compatible; OwlBot/1.0; [email])"


def test_a_denied_redirect_counts_if_a_person_followed_it(report_of, readers, line):
    def visit(number, status):
        asker = {"client": f"203.0.113.{number}", "agent": BROWSER}
        return line(30 * number, TOO_LONG, 301, **asker) + line(30 * number + 1, "/page-a", status, **asker)

    result = report_of(readers + "".join(visit(number, 200 if number <= 25 else 404) for number in range(1, 31)))
    assert (result["safe"], result["followed_denied"], result["redirects_denied"]) == ("no", 25, 30)
    assert "25 likely people" in result["answer"]


def test_a_redirect_that_led_nowhere_is_counted_and_needs_no_line(flygate, report_of, readers, line):
    assert report_of(readers * 30 + line(20, TOO_LONG, 301, agent=BROWSER))["redirects_denied"] == 1
    assert "redirect" not in flygate("replay", "log")


def test_a_leak_outranks_the_all_clear_and_the_worst_is_named(flygate, report_of, readers, line):
    paths = ["/.env", "/backup.sql", *["/.DS_Store"] * 9]
    result = report_of(readers + "".join(line(20 + n, path, client=f"203.0.113.{n}") for n, path in enumerate(paths)))
    headline = "Your site may have leaked /backup.sql, /.env and 1 other file."
    assert (result["safe"], result["exposures"][-1]["path"]) == ("yes", "/.DS_Store")
    assert result["answer"].startswith(headline)
    assert flygate("replay", "log", "--html", "out").startswith(headline)
    assert flygate("learn", "log").startswith(headline)
    assert f'<h1 class="no">{headline}' in Path("out").read_text()


def test_the_default_fits_a_screen_and_ends_with_a_command_and_an_option_gives_the_rest(flygate, readers, line):
    names = ["".join(letters) for letters in itertools.product("bdgk", "aeiou", "lmn")]
    leaks = [line(20, f"/{name * (n + 1)}"[:9] + "/.env", client=f"203.0.113.{n}") for n, name in enumerate(names)]
    denials = [line(30, f"/{name}{TOO_LONG}", agent=BROWSER) for name in names]
    Path("my log").write_text(readers + "".join(leaks + denials) + "junk\n" * 5)
    short = flygate("replay", "my log").splitlines()
    full = flygate("replay", "my log", "--full").splitlines()
    assert len(short) <= 30 < len(full)
    assert short[-1].startswith("  flygate replay 'my log'")
    assert full[-1] == short[-1]
    assert "By reason" in full


def test_a_mask_is_explained_where_it_appears(flygate, readers, line):
    Path("log").write_text(readers + line(20, "/item/42/.env", 404))
    assert "{id}" not in flygate("replay", "log")
    assert "{id} is any number" in flygate("replay", "log", "--full")
    Path("log").write_text(readers + line(20, "/x7Kq2mPz9LwB4vRt" + TOO_LONG, agent=BROWSER))
    assert "[token] is a hidden code" in flygate("replay", "log")


def test_guessing_and_word_lists_have_their_own_lines(flygate, readers, line, monkeypatch):
    guesses = [line(20 + n, "/login", 401, "203.0.113.1").replace("GET", "POST") for n in range(60)]
    words = ["".join(letters) for letters in itertools.product("bdgk", "aeiou", "lmnr", "aeiou")]
    tries = [line(100 + n // 20, f"/{word}", 404, "203.0.113.2") for n, word in enumerate(words)]
    Path("log").write_text(readers * 30 + "".join(guesses + tries))
    output = flygate("replay", "log")
    assert re.search(r"\d+  password-guessing +came from a client that kept failing to sign in", output)
    assert re.search(r"\d+  word-list +came from", output)
    monkeypatch.setenv("FLYGATE_HOLD_GUESSERS", "off")
    assert "password-guessing" not in flygate("replay", "log")


def test_a_scanner_that_follows_redirects_is_no_person(report_of, readers, line):
    probes = (f"/{name}/.env" for name in ("a", "b", "c"))
    text = "".join(line(20, path, 302, agent=BROWSER) + line(20, "/page-a", agent=BROWSER) for path in probes)
    result = report_of(readers + text)
    assert (result["safe"], requests_by_asker(result), result["exposures"]) == ("yes", {"scanners": 3}, [])


@pytest.mark.parametrize("home_size", [1500, 7000])
def test_a_catch_all_page_is_no_exposure(report_of, home_size):
    paths = ["/pricing", "/team", "/.env", "/.git/config", "/.aws/credentials", "/.env"]
    rows = [f"/,200,{home_size},c\n", *(f"{path},200,1500,c{n}\n" for n, path in enumerate(paths))]
    result = report_of("path,status,size,client\n" + "".join(rows) + "/.ssh/id_rsa,200,2602,c9\n")
    assert [each["path"] for each in result["exposures"]] == ["/.ssh/id_rsa"]
    assert (result["safe"], requests_by_asker(result)) == ("yes", {"scanners": 4, "exposures": 1})


def test_a_browsers_name_alone_makes_no_person(report_of, readers, line):
    result = report_of(readers + line(20, TOO_LONG, agent=BROWSER).replace("GET", "POST"))
    assert (result["safe"], requests_by_asker(result)) == ("check", {"robots": 1})


def test_an_operators_own_punishment_is_no_mistake(report_of, readers):
    with Gate(memory="memory.db", background=False) as gate:
        gate.punish("/page-a")
    result = report_of(readers, "--memory", "memory.db")
    assert result["by_asker"]["punished"]["requests"] == 1


def test_no_private_value_is_reported(flygate, readers, line):
    Path("log").write_text(
        readers + line(20, "/sms/+14155550123/.env?key=hunter", agent=ROBOT) + line(21, "/a?key=hunter")[:-25]
    )
    text = flygate("replay", "log", "--html", "out") + Path("out").read_text() + flygate("replay", "log", "--json")
    assert "malformed" in text
    assert not any(private in text for private in ("4155550123", "hunter", "ann@", "192.0.2.1"))


def test_stray_times_do_not_squeeze_the_timeline(report_of, readers, line):
    result = report_of(line(0).replace("2026", "1999") + readers * 2 + line(0).replace("2026", "2099"))
    assert (result["timeline_step"], len(result["timeline"]), result["timeline_strays"]) == (60, 1, 2)


def test_no_date_is_invented_and_the_options_are_recorded(flygate):
    Path("log").write_text("path,status\n/,200\n/.env,200\n")
    output = flygate("replay", "log", "--json", "--html", "out", "--allow", "/api", "--no-circuit")
    assert "2026" not in output + Path("out").read_text()
    assert json.loads(output)["options"]["allow"] == "/api"
    assert "--allow /api --no-circuit" in Path("out").read_text()


def test_tallies_stay_bounded_and_add_up(report_of, monkeypatch):
    monkeypatch.setattr(tally, "MAX_DENIED_PATHS", 100)
    monkeypatch.setattr(losses, "MAX_PATHS", 100)
    monkeypatch.setattr(losses, "MAX_WAITING", 100)
    monkeypatch.setattr(visitors, "MAX_VISITORS", 100)
    monkeypatch.setattr(catch_all, "MAX_BANDS", 100)
    names = ["-".join("aeioulmnrs"[int(digit)] for digit in str(number)) for number in range(5000)]
    paths = [f"/{name}/.env" if n % 2 else "/.env" for n, name in enumerate(names)]
    rows = (f"{1e9 + 600 * n},{paths[n]},200,{name},c{n},{n}\n" for n, name in enumerate(names))
    result = report_of("time,path,status,bot,client,size\n" + "".join(rows))
    assert result["most_denied"][0] == {"path": "/.env", "requests": 2500}
    assert not result["most_denied_is_exact"]
    assert len(result["served_denied_paths"]) <= 200
    assert len(result["by_bot"]) == tally.MAX_LABELS + 1
    assert len(result["timeline"]) <= timeline.MAX_BARS
    for counts in (result["timeline"], result["by_bot"].values()):
        assert sum(each["denied"] for each in counts) == result["served_denied"] == 5000


def test_the_page_draws_charts_fetches_nothing_and_keeps_text_as_text(flygate, browser):
    rows = [f"2026-03-01T00:0{n}:00Z\t/{HOSTILE}/.env\t200\t{HOSTILE}\n" for n in range(3)]
    Path("log").write_text("time\tpath\tstatus\tbot\n" + "".join(rows) + HOSTILE)
    output = flygate("replay", "log", "--full", "--html", "report.html")
    assert "\x1b" not in output
    assert "[red]" in output
    page, fetched = browser.new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(Path("report.html").resolve().as_uri())
    assert (len(fetched), page.locator("img").count(), page.locator("svg rect.denied").count()) == (1, 0, 3)
    assert page.locator("svg rect.denied").first.bounding_box()["height"] > 50
    assert {"0", "1", "00:01"} <= set(page.locator("svg text").all_text_contents())
    assert HOSTILE[:-1] in page.inner_text("body")


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("print", 700)])
def test_nothing_is_cut_off_on_a_phone_or_on_paper(flygate, browser, readers, line, media, width):
    denied = (line(n, f"/{'word' * n}{TOO_LONG}", agent=BROWSER) for n in range(1, 6))
    Path("log").write_text(readers * 200 + "".join(denied) + line(9, "/.env"))
    flygate("replay", "log", "--html", "report.html")
    page = browser.new_page(viewport={"width": width, "height": 600})
    page.emulate_media(media=media)
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator("td[data-label=Why]").count() == 5
    cut_off = """[...document.querySelectorAll('main :not(svg, svg *)')].filter(e =>
        e.getBoundingClientRect().right > innerWidth || getComputedStyle(e).overflow != 'visible'
    ).map(e => e.outerHTML)"""
    assert page.evaluate(cut_off) == []


@pytest.mark.parametrize("days", [1, 19, 1800])
def test_the_charts_dates_do_not_overlap_on_a_phone(flygate, browser, days):
    Path("log").write_text("time,path\n" + "".join(f"{1.78e9 + 864 * days * n},/\n" for n in range(100)))
    flygate("replay", "log", "--html", "report.html")
    page = browser.new_page(viewport={"width": 320, "height": 600})
    page.goto(Path("report.html").resolve().as_uri())
    boxes = [text.bounding_box() for text in page.locator("svg text[text-anchor=middle]").all()]
    top_line = [box for box in boxes if abs(box["y"] - boxes[0]["y"]) < 5]
    assert len(top_line) > 1
    assert all(left["x"] + left["width"] < right["x"] for left, right in itertools.pairwise(top_line))
