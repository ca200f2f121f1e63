"""A gate with several sites: each lesson lands on the one that was meant, and each figure is the chosen one's."""

import pytest
from playwright.sync_api import expect

from flygate import Gate
from tests.web.admin.console.steps import PROBE, ask_for_lesson, button, confirm, delayed, figure, look_up, sign_in

BLOG = "blog.example"
SHOP = "shop.example"


@pytest.fixture
def gate(memory):
    with Gate(memory=memory, sites=[BLOG, SHOP]) as gate:
        yield gate


def choose(page, site):
    page.get_by_label("Site", exact=True).select_option(label=site)
    expect(page.locator("#figures")).to_contain_text(f"on {site}")


def test_a_lesson_from_a_row_is_for_that_rows_site_and_lists_follow_the_chosen_site(page, token, gate):
    gate.judge("/post", host=BLOG)
    gate.judge("/cart", host=SHOP)
    sign_in(page, token)
    button(page, "Punish /cart").click()
    confirm(page, "Punish")
    assert [gate.judge("/cart", host=host).denied for host in (SHOP, BLOG)] == [True, False]
    ask_for_lesson(page, "Punish", "A path", PROBE)
    confirm(page, "Punish")
    assert [lesson.site for lesson in gate.lessons()] == [SHOP, None]
    choose(page, BLOG)
    expect(page.locator("#lessons code")).to_have_text([PROBE])
    expect(page.locator("#decisions")).not_to_contain_text(SHOP)
    expect(page.locator("#decisions")).to_contain_text("/post")


def test_a_url_names_its_own_site_and_the_dialog_and_the_result_say_so(page, token, gate):
    sign_in(page, token)
    choose(page, SHOP)
    dialog = ask_for_lesson(page, "Punish", "A path", f"https://{BLOG}{PROBE}")
    expect(dialog).to_contain_text(f"deny {PROBE} on {BLOG}")
    dialog.get_by_label("Lasts").select_option(label="a day")
    confirm(page, "Punish")
    expect(page.locator("#toast")).to_contain_text(f"Punished {PROBE} on {BLOG}, until")
    assert [lesson.site for lesson in gate.lessons()] == [BLOG]


def test_the_dialog_can_move_a_lesson_to_another_site(page, token, gate):
    sign_in(page, token)
    dialog = ask_for_lesson(page, "Punish", "A path", f"https://{BLOG}{PROBE}")
    dialog.locator("#for-site").select_option(label="all sites")
    expect(dialog).to_contain_text(f"deny {PROBE} on all sites")
    confirm(page, "Punish")
    assert [lesson.site for lesson in gate.lessons()] == [None]


def test_another_sites_denial_does_not_draw_the_next_lesson_there(page, token, gate):
    denial = gate.judge("/.env", host=BLOG)
    sign_in(page, token)
    choose(page, SHOP)
    expect(look_up(page, denial.id)).to_contain_text(f"on {BLOG}")
    page.locator("#path").fill(PROBE)
    expect(page.locator("#verdict")).to_contain_text(f"on {SHOP}")
    button(page.locator("#nose"), "Punish").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"deny {PROBE} on {SHOP}")
    confirm(page, "Punish")
    assert [lesson.site for lesson in gate.lessons()] == [SHOP]


def test_a_reload_keeps_the_choice_unless_the_site_is_gone(page, token, address):
    sign_in(page, token)
    choose(page, SHOP)
    page.reload()
    expect(page.locator("#site option:checked")).to_have_text(SHOP)
    expect(page.locator("#figures")).to_contain_text(f"on {SHOP}")
    page.goto(f"{address}/_flygate/?site=gone.example")
    sign_in(page, token)
    expect(page.locator("#figures")).to_contain_text("on all sites")


def test_nothing_of_the_old_site_is_shown_while_the_new_one_loads(page, token, gate):
    for _ in range(3):
        gate.judge("/.env", host=BLOG)
    gate.punish(PROBE, site=BLOG)
    sign_in(page, token)
    choose(page, BLOG)
    expect(figure(page, "Denied")).to_have_text("3")
    with delayed(page, "**/_flygate/*") as until_asked:
        page.get_by_label("Site", exact=True).select_option(label=SHOP)
        until_asked()
        for part in "#figures", "#chart", "#reasons", "#decisions", "#lessons", "#now":
            expect(page.locator(part)).to_be_empty()
    expect(figure(page, "Denied")).to_have_text("0")
