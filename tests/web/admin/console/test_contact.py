"""Signing in, and what the console says when it cannot reach the gate."""

import secrets

from playwright.sync_api import expect

from flygate import FlyGate
from server.demo_blog import blog
from tests import servers
from tests.web.admin.console.steps import button, delayed, figure, sign_in


def test_only_the_right_token_signs_in(tab, gate, serve):
    passphrase = "Süße Fliegen mögen Obst 🍌"
    tab.goto(f"{serve(FlyGate(blog, gate=gate, admin_token=passphrase))}/_flygate")
    tab.get_by_label("Admin token").fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.locator("#sign-in-error")).to_contain_text("does not accept")
    sign_in(tab, passphrase)


def test_a_reload_keeps_the_session_but_the_sites_own_pages_cannot_reach_it(page, token, address):
    sign_in(page, token)
    page.reload()
    expect(page.locator("#pulse")).to_contain_text("Live")
    assert token not in page.evaluate("JSON.stringify(history.state)")
    page.goto(f"{address}/about")
    assert page.evaluate("localStorage.length + sessionStorage.length") == len(page.context.cookies()) == 0
    assert page.evaluate("[history.state, ...navigation.entries().map((e) => e.getState())].filter(Boolean)") == []
    page.go_back()
    expect(page.locator("#pulse")).to_contain_text("Live")
    with page.expect_event("load"):
        button(page, "Sign out").click()
    expect(page.get_by_label("Admin token")).to_be_visible()
    assert page.evaluate("history.state") is None


def test_a_stopped_server_is_shown_as_lost_and_a_new_token_asks_to_sign_in(tab, memory, token):
    port, new_token = servers.free_port(), secrets.token_urlsafe(16)

    def server(token, mode):
        settings = {"FLYGATE_MEMORY": memory, "FLYGATE_ADMIN_TOKEN": token, "FLYGATE_MODE": mode}
        return servers.uvicorn("flygate.web.admin:create_app", port, "--factory", env=settings)

    pressed = tab.locator("#mode [aria-pressed=true]")
    with server(token, "enforce"):
        tab.goto(f"http://127.0.0.1:{port}/")
        sign_in(tab, token)
        expect(pressed).to_have_text("Enforce")
    tab.locator("#listed").scroll_into_view_if_needed()
    expect(tab.locator("#contact")).to_contain_text("No contact. What you see is from ")
    expect(tab.locator("#contact p")).to_be_in_viewport()
    expect(pressed).to_have_count(0)
    with server(new_token, "shadow"):
        expect(tab.locator("#sign-in-error")).to_contain_text("Sign in again")
        expect(tab.locator("#console")).to_be_hidden()
        sign_in(tab, new_token)
        expect(pressed).to_have_text("Shadow")
        expect(tab.locator("#contact")).to_be_empty()


def test_a_server_that_hangs_is_shown_as_lost_until_it_answers(page, token):
    sign_in(page, token)
    with delayed(page, "**/stats*"):
        expect(page.locator("#contact")).to_contain_text("slow to answer")
    expect(page.locator("#contact")).to_be_empty()


def test_after_an_outage_the_smell_panel_answers_again_by_itself(page, token):
    sign_in(page, token)
    page.route("**/_flygate/*", lambda route: route.abort())
    page.locator("#path").fill("/.env")
    expect(page.locator("#verdict")).to_have_text("The gate does not answer.")
    page.unroute("**/_flygate/*")
    expect(page.locator("#verdict")).to_contain_text("deny /.env")


def test_with_storage_down_it_says_so_and_dates_the_stale_list(page, token, site, damaged):
    site.get("/.env")
    sign_in(page, token)
    expect(page.locator("#decisions")).to_contain_text("/.env")
    with damaged():
        expect(page.locator("#warnings")).to_contain_text("Storage is down")
        expect(page.locator("#live .stale")).to_contain_text("What you see is from ")
        expect(figure(page, "Requests")).to_have_text("1")
    expect(page.locator("#live .stale")).to_be_hidden()


def test_it_says_that_the_memory_is_new(page, token, memory):
    sign_in(page, token)
    expect(page.locator("#warnings")).to_contain_text(f"{memory} is new")
