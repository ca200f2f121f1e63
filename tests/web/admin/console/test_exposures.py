"""Exposures, uses of Continue, and listed addresses."""

from playwright.sync_api import expect

from tests.servers import wait_until
from tests.web.admin.console.steps import FIREFOX, button, confirm, figure, sign_in
from tests.web.admin.traffic import SCANNER, expose, leak, list_scanner


def test_exposures_come_first_and_one_click_closes_one(page, token, gate):
    expose(gate, "/.git/config")
    expose(gate, "/.env", times=14)
    sign_in(page, token)
    first = page.locator("#console section").first
    expect(first.locator("li").first).to_contain_text("/.env suspected")
    expect(first.locator("li").first).to_contain_text("It was served 14 times")
    button(page, "Close /.env").dblclick()
    expect(first.locator(".state")).to_have_text(["closed", "open"])
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert gate.judge("/.env").reason == "punished"
    assert [lesson.author for lesson in gate.lessons()] == ["console"]
    page.reload()
    expect(first.locator(".state")).to_have_text(["open"])
    button(page, "Show all 2").click()
    expect(first.locator(".state")).to_have_text(["open", "closed"])


def test_the_worst_comes_first_and_says_what_it_is_and_that_it_was_stopped(page, token, gate):
    leak(gate, "/Settings.txt")
    expose(gate, "/.env")
    sign_in(page, token)
    worst = page.locator("#exposures li").first
    expect(worst).to_contain_text("/Settings.txt secret")
    expect(worst).to_contain_text(gate.exposures()[0].what)
    expect(worst).to_contain_text("The gate has seen nobody get it. The gate stopped it once.")
    assert "x7Kq2m" not in page.content()
    button(page, "Mark public /Settings.txt").click()
    expect(page.get_by_role("dialog")).to_contain_text("it holds a secret")


def test_mark_public_asks_first_and_enter_does_not_answer_yes(page, token, gate):
    expose(gate, "/.git/config")
    sign_in(page, token)
    button(page, "Mark public /.git/config").click()
    expect(page.get_by_role("dialog")).to_contain_text("every scanner, will be served /.git/config")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert gate.judge("/.git/config").denied
    button(page, "Mark public /.git/config").click()
    confirm(page, "Mark public")
    expect(page.locator("#exposures .state")).to_have_text("public")
    assert not gate.judge("/.git/config").denied
    expect(page.locator("#toast")).to_contain_text("Marked public: /.git/config")


def test_closed_and_public_exposures_have_undo_in_their_row(page, token, gate):
    expose(gate, "/.git/config")
    expose(gate, "/.env")
    gate.close_exposure("/.env")
    gate.publish_exposure("/.git/config")
    sign_in(page, token)
    button(page, "Show all 2").click()
    for path in "/.env", "/.git/config":
        button(page.locator("#exposures"), f"Undo {path}").click()
        confirm(page, "Undo")
        expect(button(page, f"Close {path}")).to_be_visible()
    assert not gate.lessons()


def test_a_use_of_continue_is_counted_and_its_page_can_be_rewarded(page, token, gate):
    gate.note_continue("/old/index.php", "", "611ef38bd0", FIREFOX)
    sign_in(page, token)
    expect(figure(page, "Continued")).to_have_text("1")
    expect(page.locator("#continues")).to_contain_text("611ef38bd0")
    button(page.locator("#continues"), "Reward /old/index.php").click()
    confirm(page, "Reward")
    assert gate.judge("/old/index.php").reason == "rewarded"


def test_a_listed_address_can_be_unlisted(page, token, gate):
    list_scanner(gate)
    sign_in(page, token)
    button(page, f"Unlist {SCANNER}").click()
    confirm(page, "Unlist")
    expect(page.locator("#addresses")).to_contain_text("No address")
    wait_until(lambda: not gate.listed_addresses())
