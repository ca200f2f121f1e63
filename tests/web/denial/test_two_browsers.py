"""Continue always leads somewhere, in Chromium and in Firefox."""

import pytest
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from flygate import FlyGate
from tests.servers import wait_until
from tests.web.admin.serving import in_a_thread
from tests.web.calls import new_gate
from tests.web.denial import browsers

# Each resembles a punished path, so it is denied on a guess, whoever asks.
PUNISHED = "/old-panel/setup.cfm"
PAGE = f"/site{PUNISHED}"
RECEIVER = f"/post{PUNISHED}"


def form(request):
    fields = f'<form method="post" action="{RECEIVER}"><input name="text"><button>Send</button></form>'
    return HTMLResponse(f"<h1>The form</h1>{fields}", headers={"referrer-policy": request.query_params["policy"]})


async def receive(request):
    return HTMLResponse(f"<h1>Received {(await request.body()).decode()}</h1>")


ROUTES = [
    Route("/form", form),
    Route("/site/{rest:path}", lambda _: HTMLResponse("<h1>The page</h1>")),
    Route("/post/{rest:path}", receive, methods=["POST"]),
]


@pytest.fixture
def site():
    """A new gate has a new key, so no pass from an earlier test holds."""
    gate = new_gate()
    gate.punish(PUNISHED)
    with in_a_thread(FlyGate(Starlette(routes=ROUTES), gate=gate)) as address:
        yield address


def opened(request, profile, keeps_cookies):
    if request.param == "firefox":
        return browsers.firefox(profile, keeps_cookies)
    return browsers.chromium(request.getfixturevalue("browser"), profile, keeps_cookies)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    with opened(request, tmp_path_factory.mktemp("profile"), keeps_cookies=True) as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def tab_without_cookies(request, tmp_path):
    with opened(request, tmp_path, keeps_cookies=False) as tab:
        yield tab


def press_and_see(tab, selector, heading):
    tab.click(selector)
    shown = "document.readyState === 'complete' && document.querySelector('h1')?.textContent"
    wait_until(lambda: tab.evaluate(shown) == heading, 30)


def send_the_form(tab, address):
    tab.go_to(address)
    tab.type("input", "hello")
    press_and_see(tab, "button", "One more step")


def test_the_whole_address_is_kept_with_its_fragment(tab, site):
    wanted = f"{site}{PAGE}?q=caf%C3%A9#part-2"
    tab.go_to(wanted)
    press_and_see(tab, "button", "The page")
    assert tab.evaluate("location.href") == wanted


@pytest.mark.parametrize("policy", ["no-referrer", "origin"])
def test_a_form_that_named_no_page_is_led_back_to_with_what_was_typed(tab, site, policy):
    send_the_form(tab, f"{site}/form?policy={policy}")
    press_and_see(tab, "button", "Now send the form again")
    press_and_see(tab, "button", "The form")
    wait_until(lambda: tab.evaluate("document.querySelector('input').value") == "hello", 30)
    press_and_see(tab, "button", "Received text=hello")


def test_a_form_that_named_its_page_is_led_straight_to_it(tab, site):
    send_the_form(tab, f"{site}/form?policy=same-origin")
    press_and_see(tab, "button", "The form")
    tab.type("input", "again")
    press_and_see(tab, "button", "Received text=again")


def test_with_cookies_off_the_person_is_told_what_to_do(tab_without_cookies, site):
    tab = tab_without_cookies
    tab.go_to(site + PAGE)
    press_and_see(tab, "button", "Cookies are off")
    assert "Allow cookies for this site" in tab.evaluate("document.body.innerText")
    press_and_see(tab, "a", "One more step")
