"""Followed, signed in, unguessable: what each opens, and what it does not."""

import gc
import random
import weakref

import pytest

from flygate.gate import Grade
from tests.gate.site import BLOG, CHROME, NAMES, SCAN, Site

ORIGIN = "https://blog.example"
COOKIE = [(b"cookie", b"session=4f1c9a7e2b")]
ODD = ["/mailer.php", "/files/backup.sql", "/types/credentials.json", "/repo/.htaccess", "/admin/config.php"]
NEVER_OPENED = ["/.env", "/.git/config", "/.aws/credentials", "/files/../.env", "/a/%2e%2e/%2e%2e/win.ini"]


def linked_from(page, origin=ORIGIN):
    return [(b"Host", b"blog.example:8443"), (b"Referer", f"{origin}{page}".encode())]


@pytest.fixture
def site():
    site = Site().settle()
    site.publish(*ODD, *NEVER_OPENED)
    return site


def served(site, *pages):
    client = site.stranger()
    assert {site.get(page, client) for page in pages} == {200}
    return client


@pytest.mark.parametrize("path", ODD)
@pytest.mark.parametrize(("pages", "referer"), [(["/about"], "/about"), (["/", "/css/site.css"], "/")])
def test_a_link_on_a_page_that_the_client_was_served_always_works(site, path, pages, referer):
    assert site.get(path, served(site, *pages), headers=linked_from(referer)) == 200
    assert (site.verdict.followed, site.verdict.invited, site.verdict.html_only) == (True, True, False)


@pytest.mark.parametrize(
    ("pages", "headers"),
    [
        ([], linked_from("/about")),
        (["/"], linked_from("/")),
        (["/", "/about"], linked_from(BLOG[5])),
        (["/about"], linked_from("/files/backup.sql")),
        (["/about"], linked_from("/about", "https://other.example")),
    ],
    ids=["nothing served", "home without its style", "a page not served", "itself", "another site"],
)
def test_a_referer_alone_proves_nothing(site, pages, headers):
    client = served(site, *pages) if pages else None
    assert site.get("/files/backup.sql", client, headers=headers) == "denied"
    assert not site.verdict.followed


def test_a_browser_whose_referer_a_policy_drops_still_follows_links(site):
    browser = served(site, "/about", "/css/site.css")
    assert site.get("/files/backup.sql", browser, headers=[(b"sec-fetch-site", b"same-origin")]) == 200


@pytest.mark.parametrize("path", NEVER_OPENED)
def test_nothing_opens_a_secret_at_the_top(site, path):
    browser = served(site, "/about", "/css/site.css")
    target = f"{path}?signature=Xk29dPq7LmZ3vBn8"
    assert site.get(target, browser, headers=linked_from("/about") + COOKIE) == "denied"


@pytest.mark.parametrize("seed", range(5))
def test_nothing_speaks_for_a_caught_client(site, seed):
    dice = random.Random(seed)
    scanner = served(site, "/about", "/css/site.css")
    site.scan(client=scanner)
    target = dice.choice(ODD[1:4]) + dice.choice(["", "?token=Xk29dPq7LmZ3vBn8"])
    assert site.get(target, scanner, headers=linked_from("/about") + COOKIE) == "denied"
    assert (site.verdict.caught, site.verdict.invited) == (True, False)


def test_a_link_does_not_open_what_an_operator_closed(site):
    site.gate.close_exposure("/files/backup.sql")
    assert site.get("/files/backup.sql", served(site, "/about"), headers=linked_from("/about")) == "denied"


def test_a_listing_that_is_an_exposure_vouches_for_nothing(site):
    browser = served(site, "/about", "/css/site.css")
    listing = site.gate.judge("/files/", CHROME, browser, now=site.now)
    site.gate.observe(listing, 200, 900, grade=Grade.REVEALING)
    assert site.get("/files/backup.sql", browser, headers=linked_from("/files/")) == "denied"
    assert (site.get("/files/", site.scan()), site.verdict.reason) == ("denied", "exposure")


def test_a_file_that_a_reader_followed_a_link_to_opens_for_strangers_but_not_for_scanners(site):
    assert site.get("/files/backup.sql") == "denied"
    site.get("/files/backup.sql", served(site, "/about"), headers=linked_from("/about"))
    assert [site.get("/files/backup.sql"), site.get("/files/backup.sql", site.scan())] == [200, "denied"]
    assert not site.is_known("/files/backup.sql")


def test_a_followed_link_never_opens_a_named_secret_to_strangers(site):
    site.publish("/app/.env")
    assert site.get("/app/.env", served(site, "/about"), headers=linked_from("/about")) == 200
    assert site.get("/app/.env") == "denied"


@pytest.mark.parametrize("name", [b"Cookie", b"Authorization", b"X-Api-Key", b"Private-Token"])
def test_credentials_let_a_secrets_name_reach_the_app_only_to_have_its_answer_checked(site, name):
    assert site.get("/files/backup.sql", headers=[(name, b"a=b")]) == 200
    assert (site.verdict.signed_in, site.verdict.html_only, site.verdict.invited) == (True, True, False)


@pytest.mark.parametrize("header", [(b"cookie", b"flygate_pass=1.x"), (b"sec-websocket-key", b"x"), (b"cookie", b"")])
def test_these_are_no_credentials(site, header):
    assert site.get("/files/backup.sql", headers=[header]) == "denied"


def test_credentials_open_no_secret_where_no_answer_can_be_withheld():
    gate = Site(sees_responses=False).gate
    assert gate.judge("/files/backup.sql", CHROME, "192.0.2.1", headers=COOKIE).denied


@pytest.mark.parametrize(
    ("target", "is_unguessable"),
    [
        ("/s/Xk29dPq7LmZ3vBn8/backup.sql", True),
        ("/s/550e8400-e29b-41d4-a716-446655440000/.env", True),
        ("/backups/shop.sql?X-Amz-Signature=3f9a1c2e7b5d4f60718293a4", True),
        ("/kim/garden/raw/branch/main/.env.test", True),
        ("/backups/shop.sql?cb=Xk29dPq7LmZ3vBn8", False),
        ("/backups/backup20260101120000.sql", False),
        ("/app/.git/objects/3f/9a1c2e7b5d4f60718293a4b5c6d7e8f9012345", False),
        ("/wp-content/plugins/backup/admin/.env", False),
    ],
)
def test_an_address_that_nobody_could_guess_is_no_probe(site, target, is_unguessable):
    verdict = site.gate.judge(target, "curl/8.5.0", site.stranger(), now=site.now)
    assert (verdict.unguessable, verdict.denied) == (is_unguessable, not is_unguessable)


def test_a_route_that_answers_404_is_a_page_once_a_browser_loads_its_scripts(site):
    site.get("/admin/users", browser := site.stranger(), headers=COOKIE)
    assert not site.is_known("/admin/users")
    site.get("/css/site.css", browser, headers=linked_from("/admin/users"))
    assert site.is_known("/admin/users")


def test_a_script_does_not_make_a_page_of_what_its_client_never_asked_for(site):
    site.get("/gone", client := site.stranger())
    site.get("/css/site.css", client, headers=linked_from("/phpmyadmin/"))
    assert not site.is_known("/phpmyadmin/")


def test_broken_links_catch_no_reader(site):
    browser = served(site, "/about", "/css/site.css")
    assert {site.get(f"/{name}/admin.php", browser, headers=linked_from("/about")) for name in NAMES[:5]} == {404}


@pytest.mark.parametrize("name", [b"Sec-Purpose", b"Purpose", b"X-Moz"])
def test_a_prefetch_catches_nobody(site, name):
    reader = site.stranger()
    for path in SCAN:
        site.get(path, reader, headers=[(name, b"prefetch")])
    assert site.explain("/x", reader)["client"]["standing"] == "new"


def test_refused_writes_do_not_spoil_their_path(site):
    clients = [site.stranger() for _ in range(3)]
    for status in 403, 422, 200:
        site.answers["/entries.json"] = status
        assert {site.get("/entries.json", each, "node", "POST") for each in clients * 10} == {status}


def test_a_text_file_gets_a_look_only_where_answers_are_graded(site):
    site.publish("/docker-compose.yml")
    assert site.get("/docker-compose.yml", agent="curl/8.5.0") == "denied"
    site.gate.observe(site.gate.judge("/pricing", CHROME, site.stranger(), now=site.now), 200, grade=Grade.ORDINARY)
    assert site.get("/docker-compose.yml", agent="curl/8.5.0") == 200
    assert site.get("/docker-compose.yml", site.scan()) == "denied"


def test_headers_that_lead_back_to_their_verdict_are_collected(site):
    class Headers(list):
        pass

    headers = Headers()
    headers.verdict = site.gate.judge("/about", CHROME, site.stranger(), now=site.now, headers=headers)
    alive = weakref.ref(headers)
    del headers
    for _ in range(50):  # The sample of recent passes moves on.
        site.get("/about")
    gc.collect()
    assert alive() is None
