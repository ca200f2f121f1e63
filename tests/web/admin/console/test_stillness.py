"""Nothing moves from under the pointer as panels load and refresh."""

import pytest
from playwright.sync_api import expect

from tests.web.admin.console.steps import button, delayed, figure, sign_in
from tests.web.admin.traffic import expose

REFRESH = "document.dispatchEvent(new Event('changed'))"


@pytest.mark.parametrize("width", [320, 375, 920, 1280])
def test_pointing_at_the_decisions_does_not_move_them(page, token, site, width):
    site.get("/about")
    page.set_viewport_size({"width": width, "height": 640})
    sign_in(page, token)
    decisions = page.locator("#decisions")
    expect(decisions).to_contain_text("/about")
    place = "list => list.getBoundingClientRect().top - list.closest('section').getBoundingClientRect().top"
    before = decisions.evaluate(place)
    decisions.hover()
    expect(page.locator("#held")).to_contain_text("point")
    assert decisions.evaluate(place) == before


def test_an_answer_that_was_on_its_way_does_not_move_the_decisions(page, token, site):
    site.get("/about")
    sign_in(page, token)
    expect(page.locator("#decisions li")).to_contain_text(["/about"])
    with delayed(page, "**/decisions*") as until_asked:
        until_asked()
        page.locator("#decisions .link").hover()
        site.get("/.env")
    expect(figure(page, "Denied")).to_have_text("1")
    page.wait_for_timeout(300)
    expect(page.locator("#decisions li")).to_have_count(1)


def test_scrolled_decisions_are_held_since_a_finger_does_not_hover(page, token, gate):
    for _ in range(30):
        gate.judge("/.env")
    sign_in(page, token)
    expect(page.locator("#decisions li")).to_have_count(30)
    page.evaluate("decisions.scrollTop = 300")
    expect(page.locator("#held")).to_have_text("Held while scrolled")
    gate.judge("/.env")
    expect(figure(page, "Denied")).to_have_text("31")
    expect(page.locator("#decisions li")).to_have_count(30)
    page.evaluate("decisions.scrollTop = 0")
    expect(page.locator("#decisions li")).to_have_count(31)


@pytest.mark.parametrize("width", [320, 1280])
def test_no_news_puts_another_exposure_under_the_pointer(page, token, gate, width):
    expose(gate, "/.env")
    page.set_viewport_size({"width": width, "height": 900})
    sign_in(page, token)
    expect(page.locator("#warnings")).to_contain_text("is new")
    publish = button(page, "Mark public /.env")
    publish.hover()
    place = pytest.approx(publish.bounding_box(), abs=1)
    for depth in range(5):
        expose(gate, f"{'/application' * depth}/.git/config")
    gate.switch_mode("shadow")
    expect(button(page, "Show all 6")).to_be_visible()
    expect(page.locator("#warnings")).to_contain_text("Shadow mode")
    assert publish.bounding_box() == place
    for url, notice in ("**/exposures*", "#exposed .stale"), ("**/stats*", "#contact p"):
        page.route(url, lambda route: route.abort())
        page.evaluate(REFRESH)
        expect(page.locator(notice)).to_be_visible()
        assert publish.bounding_box() == place


def test_a_warning_just_after_its_row_was_redrawn_does_not_move_the_button(page, token, gate):
    expose(gate, "/.env")
    sign_in(page, token)
    button(page, "Mark public /.env").hover()
    moved = page.evaluate("""async () => {
      const { update, warning } = await import("./dom.js");
      const top = () => exposures.getBoundingClientRect().top;
      const before = top();
      update(exposures, "again", () => [...exposures.children].map((row) => row.cloneNode(true)));
      update(warnings, "more", () => [...warnings.children, warning("News.")]);
      return top() - before;
    }""")
    assert abs(moved) <= 1


def test_a_click_is_not_lost_when_its_row_changes_while_the_button_is_down(page, token, gate):
    expose(gate, "/.env")
    page.clock.install(time=0)
    sign_in(page, token)
    button(page, "Close /.env").hover()
    page.clock.pause_at(3600)  # However slow the machine is, the press is short.
    page.mouse.down()
    expose(gate, "/.env")
    with page.expect_response("**/exposures*"):
        page.evaluate(REFRESH)
    page.wait_for_timeout(300)
    page.mouse.up()
    page.clock.resume()
    expect(page.locator("#exposures .state")).to_have_text("closed")


def test_the_panels_appear_together(page, token):
    with delayed(page, "**/exposures*") as until_asked:
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        page.get_by_label("Admin token").fill(token)
        page.keyboard.press("Enter")
        until_asked()
        expect(page.locator("#pulse")).to_contain_text("Live")
        expect(page.locator("#panels")).to_be_hidden()
    expect(page.locator("#panels")).to_be_visible()
