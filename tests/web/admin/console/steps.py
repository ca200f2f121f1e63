"""What an operator does in the console, and what visitors do to the gate."""

import contextlib

from playwright.sync_api import expect

from server.demo_blog import BROWSERS
from tests.servers import wait_until

PROBE = "/old-panel/setup.cfm"
FIREFOX = BROWSERS[0]


def sign_in(page, token):
    page.get_by_label("Admin token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#pulse")).to_contain_text("Live")
    expect(page.locator("#panels")).to_be_visible()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def confirm(page, name):
    button(page.get_by_role("dialog"), name).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def ask_for_lesson(page, verb, about, subject):
    page.get_by_label("What the lesson is about").select_option(label=about)
    page.get_by_label("The lesson's subject").fill(subject)
    button(page.locator("#taught"), verb).click()
    return page.get_by_role("dialog")


def look_up(page, denial_id):
    """As when a reader has quoted the id. Returns the panel that explains it."""
    page.get_by_label("Find decisions").fill(denial_id)
    expect(page.locator("#then")).to_contain_text(denial_id)
    expect(page.locator("#now")).to_contain_text("Now:")
    return page.locator("#verdict")


def figure(page, name):
    return page.locator("#figures .card").filter(has=page.get_by_text(name, exact=True)).locator("dd").first


@contextlib.contextmanager
def delayed(page, url):
    """The gate's answers wait until the context ends. Yields a function that waits for one to be asked for."""
    waiting = []

    def until_asked():
        wait_until(lambda: page.wait_for_timeout(1) or waiting)

    page.route(url, lambda route: waiting.append(route))
    yield until_asked
    page.route(url, lambda route: route.continue_())
    for route in waiting:
        route.continue_()
