"""Continue, its ticket and its pass."""

import re
import time
from urllib.parse import quote, urljoin, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flygate import FlyGate, FlyGateWSGI
from flygate.web.denial import passes
from flygate.web.denial.targets import on_this_site
from flygate.web.exchange import Asked
from tests.web.calls import BROWSER, call, each_interface, guarded, new_gate, suspicious


def press(app, denial, headers=BROWSER, **request):
    return call(app, denial.action, headers=headers, method="POST", **request)


def follow(app, pressed, headers=BROWSER, **request):
    """As a browser that keeps cookies does."""
    assert (pressed.status, pressed.headers["cache-control"]) == (303, "no-store")
    return call(app, pressed.headers["location"], headers=headers | pressed.cookie, **request)


def earn_pass(app, headers=BROWSER):
    return headers | press(app, call(app, "/first/shell.php", headers=headers), headers).cookie


@each_interface
@pytest.mark.parametrize("root", ["", "/blog"])
def test_one_click_leads_to_the_address_that_was_wanted(interface, root):
    app, wanted = suspicious(guarded(interface), root), f"{root}/caf%C3%A9/a%2Fb/shell.php?q=a+b%26c&to=/x;y"
    denial = call(app, wanted, headers=BROWSER, root=root)
    assert denial.status == 403
    assert f'href="{root}/"'.encode() in denial.body
    assert denial.action.startswith(f"{root}/_flygate/continue?")
    pressed = press(app, denial, root=root, scheme="https")
    led_on = follow(app, pressed, root=root)
    assert (led_on.status, led_on.headers["location"], led_on.headers["cache-control"]) == (303, wanted, "no-store")
    assert {f"Path={root or '/'}", "HttpOnly", "SameSite=Lax", "Secure"} < set(
        pressed.headers["set-cookie"].split("; ")
    )
    headers = [*BROWSER.items(), ("Cookie", "theme=dark; flygate_pass=stale"), *pressed.cookie.items()]
    other = call(app, f"{root}/uploads/shell.php", headers=headers, root=root)
    assert (other.status, other.verdict.reason) == (200, "continued")
    assert call(app, wanted, headers=headers, root=root).status == 200
    assert len(app.gate.continues()) == 1
    assert denial.verdict.id in str(app.gate.continues())


@each_interface
def test_a_prefix_that_a_proxy_strips_is_put_back(interface):
    app, headers = suspicious(guarded(interface)), BROWSER | {"x-forwarded-prefix": "/blog/"}
    denial = call(app, "/shell.php", headers=headers)
    assert denial.action.startswith("/blog/_flygate/continue?")
    pressed = call(app, denial.action.removeprefix("/blog"), headers=headers, method="POST")
    assert pressed.headers["location"].startswith("/blog/_flygate/continue?")
    checked = call(app, pressed.headers["location"].removeprefix("/blog"), headers=headers | pressed.cookie)
    assert checked.headers["location"] == "/blog/shell.php"
    assert "Secure" not in pressed.headers["set-cookie"]


@each_interface
def test_a_pass_opens_no_secret_and_no_punishment(interface):
    app = suspicious(guarded(interface))
    headers = earn_pass(app)
    app.gate.punish("/old-panel/setup.cfm", force=True)
    for path in "/.env", "/old-panel/setup.cfm":
        denial = call(app, path, headers=headers)
        assert (denial.status, denial.action) == (403, None)
    app.gate.punish(user_agent="Firefox", force=True)
    assert call(app, "/uploads/shell.php", headers=headers).status == 403


@each_interface
def test_keeping_cookies_and_following_links_earns_nothing(interface):
    app = suspicious(guarded(interface))
    denial = call(app, "/shell.php", headers=BROWSER)
    links = [denial.action, *re.findall(r'href="(/[^"]*)"', denial.body.decode())]
    replies = [denial, *(call(app, link, headers=BROWSER, method=each) for link in links for each in ("GET", "HEAD"))]
    assert not any("set-cookie" in reply.headers for reply in replies)
    assert not app.gate.continues()


def test_a_ticket_that_is_altered_stale_or_anothers_earns_nothing_but_leads_on(monkeypatch):
    app = suspicious(guarded(FlyGate))
    denial = call(app, "/shell.php", headers=BROWSER)
    refused = [
        call(app, denial.action.replace("ticket=", "ticket=A"), headers=BROWSER, method="POST"),
        call(app, "/_flygate/continue?ticket=%FF%00.&to=/shell.php", headers=BROWSER, method="POST"),
        press(app, denial, BROWSER | {"user-agent": "another"}),
        press(guarded(FlyGate), denial),
    ]
    later = time.time() + passes.TICKET_LASTS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    for reply in *refused, press(app, denial):
        assert (reply.status, reply.headers["location"], reply.headers.get("set-cookie")) == (303, "/shell.php", None)


def test_a_pass_is_for_one_browser_on_one_site_for_a_time():
    key = b"k" * 32
    agent = [(b"user-agent", b"Firefox")]
    cookie = passes.pass_cookie(key, "blog", agent, 1000, "/", False).partition(b";")[0]
    holder = [*agent, (b"cookie", cookie)]
    assert passes.holds_pass(key, "blog", holder, 999 + passes.PASS_LASTS)
    assert not passes.holds_pass(key, "blog", holder, 1000 + passes.PASS_LASTS)
    assert not passes.holds_pass(key, "shop", holder, 1000)
    assert not passes.holds_pass(b"x" * 32, "blog", holder, 1000)
    assert not passes.holds_pass(key, "blog", [(b"user-agent", b"curl"), (b"cookie", cookie)], 1000)
    assert not passes.holds_pass(key, "blog", [*agent, (b"cookie", cookie.replace(b"=", b"=9"))], 1000)


def test_ticket_and_pass_hold_on_another_worker_and_from_another_address(tmp_path):
    one, two, three = (
        guarded(each, gate=new_gate(memory=tmp_path / "m.db")) for each in (FlyGate, FlyGate, FlyGateWSGI)
    )
    denial = call(suspicious(one), "/shell.php", headers=BROWSER)
    headers = BROWSER | press(two, denial, client="192.0.2.200").cookie
    assert call(suspicious(three), "/shell.php", headers=headers).verdict.reason == "continued"


def test_each_site_has_its_own_pass():
    app, blog, shop = (
        guarded(FlyGate, gate=new_gate(sites={"blog.example": ["www.blog.example"], "shop.example": []})),
        BROWSER | {"Host": "www.blog.example:8000"},
        BROWSER | {"Host": "shop.example"},
    )
    headers = earn_pass(suspicious(suspicious(app, headers=shop), headers=blog), blog)
    at_blog, at_shop = (call(app, "/uploads/shell.php", headers=headers | each).verdict for each in (blog, shop))
    assert (at_blog.site, at_blog.denied, at_shop.site, at_shop.denied) == ("blog.example", False, "shop.example", True)


@each_interface
@pytest.mark.parametrize(
    ("referer", "leads_to"),
    [
        ("https://blog.example/about?x=1", "/about?x=1"),
        ("https://blog.example//evil.example/", "/evil.example/"),
    ],
)
def test_a_denied_form_leads_back_to_its_page_and_can_be_sent_again(interface, referer, leads_to):
    app, headers = suspicious(guarded(interface)), BROWSER | {"host": "blog.example", "referer": referer}
    denial = call(app, "/shell.php", headers=headers, method="POST")
    assert b"send it again" in denial.body
    pressed = press(app, denial)
    assert follow(app, pressed).headers["location"] == leads_to
    assert call(app, "/shell.php", headers=headers | pressed.cookie, method="POST").status == 200


@each_interface
@pytest.mark.parametrize("referer", ["", "https://blog.example/", "https://evil.example/about", "http://[\xff"])
def test_a_form_whose_page_is_not_known_ends_on_the_advice_to_go_back(interface, referer):
    app, headers = suspicious(guarded(interface)), BROWSER | {"host": "blog.example", "referer": referer}
    pressed = press(app, call(app, "/shell.php", headers=headers, method="POST"))
    advice = follow(app, pressed)
    assert (advice.status, b"keeps what you typed" in advice.body) == (403, True)
    assert call(app, "/shell.php", headers=headers | pressed.cookie, method="POST").status == 200


@each_interface
@pytest.mark.parametrize("template", [None, "Nein. {{continue Weiter}}", "{{message}} {{id}} {{continue Weiter}}"])
def test_without_cookies_the_next_page_says_what_to_do(interface, template, tmp_path):
    if template:
        (tmp_path / "page.html").write_text(template)
    app = suspicious(guarded(interface, denial_template=template and tmp_path / "page.html"))
    denial = call(app, "/shell.php?a=1", headers=BROWSER)
    advice = call(app, press(app, denial).headers["location"], headers=BROWSER)
    assert (advice.status, advice.action, advice.headers.get("set-cookie")) == (403, None, None)
    for words in "Allow cookies for this site", '<a href="/shell.php?a=1">Try again', denial.verdict.id:
        assert words in advice.body.decode()


@pytest.mark.parametrize("length", range(3400, 4000, 100))
def test_the_headers_of_a_long_address_fit_the_buffer_of_nginx(length):
    app = suspicious(guarded(FlyGate))
    pressed = press(app, call(app, f"/shell.php?{'a' * length}", headers=BROWSER))
    assert sum(len(f"{name}: {value}\r\n") for name, value in pressed.headers.items()) < 3900


def test_an_address_too_long_to_carry_loses_its_query():
    app = suspicious(guarded(FlyGate))
    denial = call(app, f"/shell.php?{'a' * 5000}", headers=BROWSER)
    assert follow(app, press(app, denial)).headers["location"] == "/shell.php"


PIECES = [
    "/",
    "\\",
    "%2f",
    "%5C",
    "%09",
    "\t",
    "\n",
    "\r",
    " ",
    ".",
    "..",
    "%2e",
    "evil.example",
    "http:",
    "@",
    "?",
    "#",
]
tricks = st.lists(st.sampled_from([*PIECES, "／", "\0", ";"]), max_size=8).map("".join)


def is_local(location):
    resolved = urlsplit(urljoin("https://blog.example/_flygate/continue", location))
    plain = re.fullmatch(r"/(?!/|%2f|%5c)[!-\[\]-~]*", location, re.I)
    return plain and resolved.netloc == "blog.example" and not resolved.path.startswith("//")


@pytest.fixture(scope="module")
def denials():
    return guarded(FlyGate).denials


@given(target=tricks, root=tricks, method=st.sampled_from(["GET", "POST"]))
def test_it_never_leads_off_the_site(denials, target, root, method):
    asked = Asked(method, f"/_flygate/continue?to={quote(target)}".encode(), [(b"accept", b"text/html")], root.encode())
    assert is_local(dict(denials.redeem(asked).headers)[b"location"].decode())
    page = denials.page("a", f"a.{'0' * 32}", asked._replace(target=target.encode())).body.decode()
    links = re.findall(r'(?:<a href|action)="([^"]*)"', page)
    assert len(links) == 2
    assert all(map(is_local, links))


@given(target=tricks, root=tricks)
def test_the_check_for_cookies_never_leads_off_the_site(denials, target, root):
    asked = Asked("GET", f"/_flygate/continue?check=<b>&to={quote(target)}".encode(), [], root.encode())
    page = denials.redeem(asked).body.decode()
    assert "<b>" not in page
    assert [bool(is_local(link)) for link in re.findall(r'<a href="([^"]*)"', page)] == [True, True]
    with_cookie = asked._replace(headers=[(b"cookie", b"flygate_pass=1." + b"0" * 32)])
    assert is_local(dict(denials.redeem(with_cookie).headers)[b"location"].decode())


@given(st.from_regex(r"(/[a-z0-9~_-][a-z0-9~_.:@,;=-]*(%20)?)+/?(\?[a-z0-9=&+/?.\[\]]*)?", fullmatch=True))
def test_an_ordinary_address_is_unchanged(target):
    assert on_this_site(target.encode()) == target
