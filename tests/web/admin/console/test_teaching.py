"""Giving and undoing lessons."""

import time

import pytest
from playwright.sync_api import expect

from flygate.gate import Lesson
from tests.web.admin.console.steps import FIREFOX, PROBE, ask_for_lesson, button, confirm, sign_in
from tests.web.admin.traffic import read_the_blog


def test_a_live_decision_is_punished_after_a_preview_and_undone(page, token, site, gate):
    sign_in(page, token)
    site.get("/old-panel")
    expect(page.locator("#chart svg")).to_have_attribute("aria-label", "In 15 minutes, 1 request allowed and 0 denied")
    button(page, "Novel").click()
    button(page, "Punish /old-panel").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Recent requests that would change")
    assert not gate.lessons()
    dialog.get_by_label("Note").fill("not ours")
    dialog.get_by_label("Lasts").select_option(label="an hour")
    confirm(page, "Punish")
    expect(page.locator("#lessons")).to_contain_text("not ours")
    expect(page.locator("#decisions")).to_contain_text("Nothing new")
    assert gate.lessons()[0].expires
    assert site.get("/old-panel").status_code == 403
    button(page, "Undo /old-panel").click()
    expect(dialog).to_contain_text("It decided 1 recent request")
    confirm(page, "Undo")
    expect(page.locator("#lessons")).to_contain_text("No lessons yet")


def test_a_preview_shows_the_reader_who_would_be_hurt_though_a_stranger_is_denied_already(page, token, gate):
    read_the_blog(gate)
    read_the_blog(gate)
    probes = "/phpinfo.php", "/wp-admin/install.php", "/cgi-bin/php.cgi", "/backup/shell.php", "/old/admin/eval.php"
    strangers = [answer for probe in probes if (answer := gate.explain(probe, FIREFOX))["guessed"]]
    path = max(strangers, key=lambda answer: answer["score"])["pattern"]
    assert not gate.judge(path, FIREFOX, "198.51.100.0").denied
    sign_in(page, token)
    affected = ask_for_lesson(page, "Punish", "A path", path).locator(".affected li")
    expect(affected).to_contain_text(["Firefox"])


def test_undo_counts_every_request_that_the_lesson_decided(page, token, gate):
    gate.punish(PROBE)
    for _ in range(70):
        gate.judge(PROBE)
    sign_in(page, token)
    button(page, f"Undo {PROBE}").click()
    expect(page.get_by_role("dialog")).to_contain_text("It decided 70 recent requests")


def test_a_save_whose_answer_was_lost_can_be_tried_again(page, token, gate):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    sign_in(page, token)
    dialog = ask_for_lesson(page, "Punish", "A path", PROBE)
    dialog.get_by_label("Lasts").select_option(label="a day")
    page.route("**/punish", lose_the_answer, times=1)
    button(dialog, "Punish").click()
    expect(dialog).to_contain_text("does not answer")
    confirm(page, "Punish")
    expect(page.locator("#toast")).to_contain_text("already had this lesson")
    assert len(gate.lessons()) == 1


def test_an_overridden_lesson_looks_so_and_undo_says_what_then_holds(page, token, gate):
    punishment = gate.punish(PROBE)
    reward = gate.reward(PROBE)
    sign_in(page, token)
    expect(page.locator("#lessons .ended")).to_contain_text(f"no effect while lesson {reward.id} holds")
    button(page, f"Undo {PROBE}").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Lesson {punishment.id} still punishes {PROBE}")
    confirm(page, "Undo")
    expect(page.locator("#lessons .badge")).to_have_text(["punish"])


def test_enter_in_the_note_gives_a_safe_lesson_but_never_forces_one(page, token, site, gate):
    site.get("/about")
    sign_in(page, token)
    saves = []
    page.on("request", lambda request: request.url.endswith("/punish") and saves.append(request.post_data_json))
    for path in "/about", PROBE:
        ask_for_lesson(page, "Punish", "A path", path).get_by_label("Note").press("Enter")
        page.keyboard.press("Escape")
    expect(page.locator("#lessons")).to_contain_text(PROBE)
    assert [lesson["path"] for (lesson,) in saves] == [lesson.path for lesson in gate.lessons()] == [PROBE]


def test_robots_a_group_and_a_network_can_be_punished(page, token, gate):
    sign_in(page, token)
    expect(ask_for_lesson(page, "Punish", "Robots", "CCBot, ClaudeBot")).to_contain_text("ccbot, the robot claudebot")
    confirm(page, "Punish")
    assert [gate.judge("/", f"{robot}/2.0").denied for robot in ("CCBot", "ClaudeBot", "GPTBot")] == [True, True, False]
    page.get_by_label("What the lesson is about").select_option(label="A group of robots")
    page.get_by_label("Group", exact=True).select_option("ai-crawler")
    button(page.locator("#taught"), "Punish").click()
    confirm(page, "Punish")
    assert gate.judge("/", "GPTBot/1.2").denied
    gate.judge("/about", FIREFOX, "203.0.113.9")
    expect(ask_for_lesson(page, "Punish", "An address or network", "203.0.113.0/24")).to_contain_text("deny /about")
    page.locator("#confirm").click()
    expect(page.locator("#lessons")).to_contain_text("clients at 203.0.113.0/24")
    assert gate.judge("/about", FIREFOX, "203.0.113.9").reason == "punished-client"


def test_lessons_are_paged(page, token, gate):
    for letter in "abcdefghijk":
        gate.punish(f"/{letter}.cfm")
    sign_in(page, token)
    button(page, "Older").click()
    expect(page.locator("#page")).to_have_text("11–11 of 11")
    expect(page.locator("#lessons")).to_contain_text("/a.cfm")


def test_a_network_too_wide_to_preview_is_not_called_harmless(page, token, gate):
    gate.judge("/about", FIREFOX, "203.0.113.9")
    sign_in(page, token)
    dialog = ask_for_lesson(page, "Punish", "An address or network", "203.0.0.0/8")
    expect(dialog).to_contain_text("No preview")
    expect(dialog).not_to_contain_text("No recent request")


@pytest.mark.parametrize("lasted", [3600, 2 * 3600, None], ids=["an hour", "two hours", "for good"])
def test_an_hour_counts_from_now_for_an_address_that_is_blocked_already(page, token, gate, lasted):
    given = time.time() - 50 * 60
    gate.restore([Lesson("0" * 12, "punish", None, None, "", "cli", given, lasted and given + lasted, "203.0.113.9")])
    sign_in(page, token)
    dialog = ask_for_lesson(page, "Punish", "An address or network", "203.0.113.9")
    dialog.get_by_label("Lasts").select_option(label="an hour")
    confirm(page, "Punish")
    expect(page.locator("#toast")).to_contain_text("clients at 203.0.113.9, until")
    deciding = gate.lesson(gate.judge("/about", FIREFOX, "203.0.113.9").lesson)
    assert deciding.expires - time.time() == pytest.approx(3600, abs=120)


def test_the_preview_says_that_a_rewarded_page_lets_punished_robots_in(page, token, gate):
    gate.punish(group="ai-crawler")
    sign_in(page, token)
    dialog = ask_for_lesson(page, "Reward", "A path", "/pricing")
    expect(dialog.locator(".warning", has_text="ai-crawler")).to_be_visible()
    confirm(page, "Reward")
    assert not gate.judge("/pricing", "GPTBot/1.2").denied


def test_enter_in_the_lessons_field_opens_the_preview_and_the_lesson_is_the_consoles(page, token, gate):
    sign_in(page, token)
    page.get_by_label("The lesson's subject").fill(PROBE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"The gate will deny {PROBE}")
    assert not gate.lessons()
    confirm(page, "Punish")
    expect(page.locator("#lessons")).to_contain_text("by console")


def test_an_error_gives_the_consoles_advice_and_not_the_command_lines(page, token):
    sign_in(page, token)
    choices = {"203.0.113.9": "An address or network", "ai-crawler": "A group of robots", "GPTBot": "Robots"}
    for subject, choice in choices.items():
        ask_for_lesson(page, "Punish", "A path", subject)
        expect(page.locator("#toast")).to_contain_text(f"choose “{choice}”")
        expect(page.locator("#toast")).not_to_contain_text("--")
    button(page.locator("#nose"), "Punish").click()
    expect(page.locator("#toast")).to_have_text("Type the path or the User-Agent to punish.")
