"""A reader has quoted a denial's id: the console says why, and offers what helps."""

import re

from playwright.sync_api import expect

from tests.web.admin.console.steps import FIREFOX, PROBE, ask_for_lesson, button, confirm, look_up, sign_in
from tests.web.admin.traffic import (
    SCANNER,
    SCANNERS_AGENT,
    SIGN_IN,
    caught_scanner,
    held_guesser,
    leak,
    word_list_runner,
)

NETWORK = "203.0.113.0/24"
READER = "203.0.113.9"


def test_a_reader_in_a_punished_network_is_shown_as_denied_and_undo_lets_them_in(page, token, gate):
    gate.punish(client=NETWORK, note="spam")
    denial = gate.judge("/about", FIREFOX, READER)
    sign_in(page, token)
    panel = look_up(page, denial.id)
    expect(page.locator("#then")).to_contain_text(f"You punished clients at {NETWORK}. Your note: spam")
    expect(panel.locator(".badge")).to_have_text(["deny", "deny"])
    expect(page.locator("#decisions .actions button")).to_have_text(["Undo lesson"])
    expect(button(page.locator("#nose"), "Reward")).to_be_disabled()
    button(panel, "Undo lesson").click()
    confirm(page, "Undo")
    expect(panel.locator(".badge")).to_have_text(["deny", "allow"])
    expect(button(panel, "Undo lesson")).to_have_count(0)
    assert not gate.judge("/about", FIREFOX, READER).denied


def test_a_reward_of_the_page_says_that_the_punished_network_stays_out(page, token, gate):
    gate.punish(client=NETWORK)
    gate.judge("/about", FIREFOX, READER)
    sign_in(page, token)
    expect(ask_for_lesson(page, "Reward", "A path", "/about").locator(".warning", has_text=NETWORK)).to_be_visible()
    confirm(page, "Reward")
    expect(page.locator("#toast")).to_contain_text(NETWORK)


def test_a_denial_names_its_lesson_in_words(page, token, gate):
    gate.punish(PROBE)
    gate.punish(group="ai-crawler")
    causes = {
        gate.judge(PROBE).id: f"You punished {PROBE}.",
        gate.judge(f"/site{PROBE}").id: f"It is like a path that you punished: {PROBE}.",
        gate.judge("/about", "GPTBot/1.2").id: "You punished the robots in ai-crawler.",
    }
    sign_in(page, token)
    for denial_id, cause in causes.items():
        panel = look_up(page, denial_id)
        expect(panel).to_contain_text(cause)
        expect(button(panel, "Undo lesson")).to_have_count(1)


def test_the_panel_leads_with_what_happened_then_and_shows_the_largest_terms(page, token, gate):
    denial = caught_scanner(gate)
    sign_in(page, token)
    panel = look_up(page, denial.id)
    expect(panel.locator("p").first).to_have_text(re.compile(f"^Then, at .*: deny {denial.pattern}$"))
    expect(panel.locator("p").nth(1)).to_have_text(denial.explanation)
    terms = gate.explain(denial.pattern, denial.user_agent, denial.client)["terms"]
    largest = max((term for term in terms if term["name"] != "base"), key=lambda term: term["share"])
    expect(page.locator("#largest li").first).to_contain_text(largest["label"])
    expect(page.locator("#score")).to_be_hidden()


def test_a_held_guesser_has_its_own_reason_and_the_hold_can_be_lifted(page, token, gate):
    held = held_guesser(gate)
    sign_in(page, token)
    expect(page.locator("#reasons")).to_contain_text(held.reason.sentence)
    panel = look_up(page, held.id)
    expect(panel.locator(".badge")).to_have_text(["hold", "hold"])
    expect(panel).to_contain_text("The hold ends in")
    expect(page.locator("#decisions .actions button")).to_have_text(["Lift hold"])
    button(panel, "Lift hold").click()
    confirm(page, "Lift hold")
    expect(panel.locator(".badge")).to_have_text(["hold", "allow"])
    assert not gate.judge(SIGN_IN, SCANNERS_AGENT, SCANNER, "POST").denied


def test_a_word_list_has_its_own_reason_and_its_client_can_be_forgotten(page, token, gate):
    denial = word_list_runner(gate)
    sign_in(page, token)
    expect(page.locator("#reasons")).to_contain_text(denial.reason.sentence)
    panel = look_up(page, denial.id)
    expect(panel).to_contain_text(denial.reason.sentence)
    expect(panel).to_contain_text("For the same reason.")
    button(page, "Forget client").click()
    confirm(page, "Forget")
    expect(panel.locator(".badge")).to_have_text(["deny", "allow"])


def test_a_secret_that_is_withheld_for_its_content_does_not_read_as_allowed(page, token, gate):
    leak(gate, "/settings.txt")
    sign_in(page, token)
    page.locator("#decisions .link").click()
    expect(page.locator("#verdict .badge")).to_have_text(["deny", "withhold"])
    expect(page.locator("#now")).to_contain_text(f"has answered this path with {gate.exposures()[0].what}")
