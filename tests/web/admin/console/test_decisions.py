"""The live list, the figures, and the panel that explains a request."""

import pytest
from playwright.sync_api import expect

from tests.web.admin.console.steps import FIREFOX, PROBE, button, confirm, figure, sign_in
from tests.web.admin.traffic import caught_scanner


def test_the_page_stays_where_it_was_scrolled_after_a_click_in_a_row(page, token, site):
    site.get("/about")
    sign_in(page, token)
    page.locator("#decisions .link").click()
    expect(page.locator("#verdict")).to_contain_text("/about")
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 1e6)")
    expect(page.locator("#decisions .link")).not_to_be_in_viewport()
    site.get("/.env")
    expect(page.locator("#decisions li")).to_have_count(2)
    expect(page.locator("#decisions .link").last).to_be_focused()
    expect(page.locator("#decisions .link").last).not_to_be_in_viewport()


def test_the_list_says_when_the_pointer_holds_it(page, token, site):
    site.get("/about")
    sign_in(page, token)
    page.locator("#decisions .link").hover()
    expect(page.locator("#held")).to_have_text("Held while you point at it")
    site.get("/.env")
    expect(figure(page, "Denied")).to_have_text("1")
    expect(page.locator("#decisions li")).to_have_count(1)
    page.mouse.move(0, 0)
    expect(page.locator("#held")).to_be_hidden()
    expect(page.locator("#decisions li")).to_have_count(2)


def test_an_id_is_found_under_any_tab_and_as_it_was_printed(page, token, site):
    denial = site.get("/.env")
    site.get("/.git/config")
    sign_in(page, token)
    for pasted in denial.text, f"id {denial.headers['x-flygate-id'].upper()}.":
        page.get_by_label("Find decisions").fill("")
        button(page, "Novel").click()
        expect(page.locator("#decisions")).to_contain_text("Nothing new")
        page.get_by_label("Find decisions").fill(pasted)
        expect(page.locator("#decisions code")).to_have_text(["/.env"])


def test_what_shadow_mode_let_through_never_reads_as_denied(page, token, site, gate):
    gate.switch_mode("shadow")
    site.get("/.env")
    sign_in(page, token)
    expect(figure(page, "Would deny")).to_have_text("1")
    button(page, "Enforce").click()
    confirm(page, "Switch")
    page.mouse.move(0, 0)
    assert site.get("/.git/config").status_code == 403
    expect(page.locator("#decisions .badge")).to_have_text(["deny", "would deny"])
    expect(page.locator("#figures")).to_contain_text("1 only in shadow mode")
    label = "In 15 minutes, 0 requests allowed and 1 denied, and 1 let through in shadow mode"
    expect(page.locator("#chart svg")).to_have_attribute("aria-label", label)


def test_the_reasons_are_sentences_and_add_up_to_their_figure(page, token, gate):
    gate.punish(PROBE)
    gate.punish(user_agent="GPTBot")
    caught_scanner(gate)
    verdicts = [gate.judge(PROBE), gate.judge("/", "GPTBot"), gate.judge("/.env"), gate.judge("/" + "a" * 20_000)]
    sign_in(page, token)
    for verdict in verdicts:
        expect(page.locator("#reasons")).to_contain_text(verdict.reason.sentence)
    denied = int(figure(page, "Denied").inner_text())
    assert sum(map(int, page.locator("#reasons .number").all_inner_texts())) == denied
    page.locator("#side").get_by_text("Passes").click()
    allowed = sum(map(int, page.locator("#reasons .number").all_inner_texts()))
    assert allowed + denied == int(figure(page, "Requests").inner_text())


def test_a_row_is_explained_for_its_own_client_who_can_be_forgotten_where_that_helps(page, token, gate):
    denial = caught_scanner(gate)
    secret = gate.judge("/.env", FIREFOX, "198.51.100.200")
    sign_in(page, token)
    page.get_by_label("Find decisions").fill(secret.id)
    expect(page.locator("#verdict")).to_contain_text("deny /.env")
    expect(button(page, "Forget client")).to_be_hidden()
    page.get_by_label("Find decisions").fill(denial.id)
    expect(page.locator("#verdict")).to_contain_text(f"deny {denial.pattern}")
    button(page, "Forget client").click()
    confirm(page, "Forget")
    expect(page.locator("#verdict")).to_contain_text(f"allow {denial.pattern}")
    expect(page.locator("#then")).to_contain_text(f"deny {denial.pattern}")
    assert not gate.judge(denial.pattern, denial.user_agent, denial.client).denied


def test_a_typed_path_shows_its_score_and_its_way_through_the_circuit(page, token, gate):
    gate.punish(PROBE)
    sign_in(page, token)
    page.locator("#path").fill(f"/site{PROBE}")
    expect(page.locator("#verdict")).to_contain_text(f"deny /site{PROBE}")
    answer = gate.explain(f"/site{PROBE}")
    whiff = answer["whiffs"][0]
    shares = [*(term["share"] for term in answer["terms"]), answer["score"]]
    expect(page.locator("#score")).to_be_hidden()
    expect(page.locator("#cells")).to_be_hidden()
    page.get_by_text("The whole score").click()
    expect(page.locator("#cells")).to_be_visible()
    expect(page.locator("#score")).to_contain_text(answer["terms"][-1]["label"])
    shown = [float(text.replace("−", "-")) for text in page.locator("#score .number").all_inner_texts()]
    assert shown == pytest.approx(shares, abs=0.06)
    page.locator("#whiffs button").first.click()
    expect(page.locator("#receptors rect")).to_have_count(len(whiff["receptors"]))
    expect(page.locator("#cells circle")).to_have_count(len(whiff["kenyon_cells"]))
    expect(page.locator("#mbons rect")).to_have_count(len(whiff["mbons"]))


def test_a_path_with_a_private_part_is_offered_no_lesson(page, token, gate):
    gate.judge("/sms/+14155550123")
    sign_in(page, token)
    page.locator("#decisions .link").click()
    expect(page.locator("#verdict")).to_contain_text("Type it as it was sent")
    expect(page.locator("#decisions .actions button")).to_have_count(0)
