"""Whatever strangers send, readers get in and secrets stay shut."""

import random
import sys

import pytest

from flygate import Gate
from tests.gate.site import BLOG, CHROME, GOOGLEBOT, NAMES, SCAN, Site

WORDPRESS = ["/", "/hello-world/", "/wp-content/themes/plain/style.css", "/wp-includes/js/jquery.js", "/feed/"]
SHOP = ["/", "/css/shop.css", "/cart.php", "/checkout.php", "/product.php", "/account/login.php"]

AS_AN_IMAGE = [(b"Sec-Fetch-Site", b"cross-site"), (b"Accept", b"image/avif,image/webp,*/*")]


@pytest.fixture
def site():
    return Site().settle()


@pytest.mark.parametrize("page", ["/pricing", "/blog/launch", "/launch.html", "/files/report.pdf"])
def test_asking_for_a_page_before_it_exists_spoils_nothing(site, page):
    site.scan([*SCAN[:3], page, *SCAN[3:]], scanners=40)
    site.publish(page)
    assert site.get(page) == 200


def test_a_spoiled_directory_opens_for_all(site):
    site.scan([*SCAN[:2], *(f"/launch/{name}" for name in NAMES[:6])], scanners=2)
    site.scan([*SCAN[:2], *(f"/launch/{name}" for name in NAMES[6:12])], scanners=2)
    for name in NAMES[12:24]:
        site.scan([f"/launch/{name}", "/.env"])
    site.publish("/launch/today", "/launch/tomorrow")
    assert [site.get("/launch/today"), site.get("/launch/tomorrow")] == [200, 200]


def test_a_reader_gets_into_a_spoiled_directory_at_once(site):
    reader = site.reader()
    for name in NAMES[:30]:
        site.scan([f"/launch/{name}", f"/launch/{name}.php", "/.env"])
    site.publish("/launch/today", "/launch/sign-up.php")
    assert [site.get("/launch/today", reader), site.get("/launch/sign-up.php", reader)] == [200, 200]


@pytest.mark.parametrize("agent", [CHROME, GOOGLEBOT])
def test_a_borrowed_user_agent_harms_nobody(site, agent):
    site.scan(scanners=30, agent=agent)
    site.publish("/pricing")
    assert site.get("/pricing", agent=agent) == 200


@pytest.mark.parametrize("headers", [AS_AN_IMAGE, []])
def test_probes_embedded_in_another_site_do_not_lock_a_reader_out(site, headers):
    reader = site.reader()
    for path in SCAN * 3:
        site.get(path, reader, headers=headers)
    site.publish("/pricing", "/launch/today", "/data/table.csv")
    assert [site.get(path, reader) for path in ("/pricing", "/launch/today", "/data/table.csv")] == [200] * 3


def test_embedded_probes_do_not_count_against_a_first_visit(site):
    person = site.stranger()
    assert site.get("/.env", person, headers=AS_AN_IMAGE) == "denied"
    site.publish("/pricing")
    assert site.get("/pricing", person) == 200


def test_logins_work(site):
    site.answers |= {"/account": 302, "/login": 200, "/auth/callback": 302, "/api/me": 401, "/session": 401}
    person = site.stranger()
    steps = [("/api/me", "GET"), ("/account", "GET"), *[("/session", "POST")] * 10, ("/auth/callback", "GET")]
    assert "denied" not in [site.get(path, person, method=method) for path, method in [*steps, ("/login", "GET")]]


def test_the_owner_signs_in_to_wordpress_however_it_was_scanned():
    site = Site(WORDPRESS).read_all()
    site.answers |= {"/wp-admin/": 302, "/wp-login.php": 200}
    site.scan(scanners=20)
    for name in NAMES[:20]:
        site.scan([f"/wp-admin/{name}.php", f"/{name}.php", "/.env"])
    owner = site.stranger()
    assert [site.get("/wp-admin/", owner), site.get("/wp-login.php", owner)] == [302, 200]
    pages = "/wp-admin/", "/wp-admin/load-styles.php", "/wp-admin/edit.php", "/wp-admin/admin-ajax.php"
    site.publish(*pages)
    assert [site.get(path, owner) for path in pages] == [200] * 4


@pytest.mark.parametrize("pages", [WORDPRESS, SHOP])
def test_a_php_site_that_scanners_meet_first_still_serves_everybody(pages):
    site = Site(pages)
    site.scan(scanners=20)
    first = site.stranger()
    assert [site.get(path, first) for path in pages[:3]] == [200] * 3
    assert [site.get(path) for path in pages] == [200] * len(pages)


def test_old_wordpress_uploads_are_served_and_say_nothing_of_the_stack(site):
    site.publish("/wp-content/uploads/2019/05/photo.jpg", "/wp-content/uploads/2019/05/paper.pdf")
    assert [site.get(path) for path in list(site.answers)[-2:]] == [200, 200]
    site.scan(scanners=5)
    assert site.get("/shell.php") == site.get("/wp-content/uploads/shell.php", site.scan()) == "denied"


@pytest.mark.parametrize("shadow", [False, True])
def test_nothing_teaches_the_gate_to_let_a_secret_through(shadow):
    site = Site(["/", "/about", "/.env", "/.git/../about", "/.git/config"], otherwise=200, shadow=shadow)
    for _ in range(100):
        reader = site.reader(pages=2)
        for path in "/.env", "/.git/../about", "/about/../.git/config", "/.git/config":
            site.get(path, reader)
            assert site.verdict.denied
    assert [path for path in site.answers if site.is_known(path)] == ["/", "/about", "/.git/../about"]


@pytest.mark.parametrize("scanner_agent", ["zgrab", CHROME])
def test_readers_get_in_where_everybody_has_one_address(scanner_agent):
    site, proxy = Site(), "192.0.2.1"
    for name in NAMES[:30]:
        site.scan(client=proxy, agent=scanner_agent)
        site.publish(f"/news/{name}-festival", f"/static/{name}.png")
        assert [site.get(path, proxy) for path in ("/", f"/news/{name}-festival", f"/static/{name}.png")] == [200] * 3


@pytest.mark.parametrize("scanners_first", [False, True])
def test_a_catch_all_page_does_not_make_a_probe_known(scanners_first):
    site = Site(["/", "/app.js", "/api/me", "/api/orders"], otherwise=200)
    if scanners_first:
        site.get("/wp-login.php")
    site.read_all()
    site.get("/wp-login.php", site.reader())
    site.scan(SCAN[1:], scanners=3)
    assert not site.gate.explain("/wp-login.php")["known_page"]
    assert [site.get("/wp-login.php"), site.get("/orders/42"), site.get("/settings")] == ["denied", 200, 200]


def test_the_odd_routes_of_a_single_page_app_catch_no_regular_reader():
    site = Site(otherwise=200).settle()
    reader = site.reader(pages=8)
    routes = [f"/{name}/settings" for name in ("admin", "user", "config", "account", "debug", "backup")]
    assert {site.get(route, reader) for route in routes * 3} == {200}
    assert site.explain("/x", reader)["client"]["standing"] == "reading the site"


def test_neither_an_apis_404_nor_a_preflight_makes_a_probe_known():
    site = Site(["/", "/app.js", "/api/me"], otherwise=200).read_all()
    site.answers["/api/info.php"], reader = 404, site.reader()
    site.sizes["/xmlrpc.php"] = 0
    for path, method in ("/api/info.php", "GET"), ("/wp-login.php", "GET"), ("/xmlrpc.php", "OPTIONS"):
        site.get(path, reader, method=method)
    assert not any(map(site.is_known, ["/api/info.php", "/wp-login.php", "/xmlrpc.php"]))


@pytest.mark.parametrize(
    "home",
    ["/Default.aspx", "/index.jsp", "/home.php", "/start.php"],
)
def test_a_second_address_of_the_home_page_is_no_catch_all(home):
    pages = [f"/{name}.{home.partition('.')[2]}" for name in NAMES[:5]]
    site = Site(["/", "/site.css", "/logo.png", home, *pages])
    site.sizes[home] = 1000
    for path in "/", "/site.css", "/logo.png":
        site.get(path)
    for page in pages:
        person = site.stranger()
        assert [site.get(home, person), site.get(page, person)] == [200, 200]


def test_a_webhook_that_says_ok_like_the_health_checks_is_no_catch_all():
    site = Site([*BLOG, "/health", "/ready", "/ipn.php"])
    site.sizes = dict.fromkeys(["/health", "/ready", "/ipn.php"], 2)
    site.read_all()
    assert {site.get("/ipn.php", "192.0.2.1", method="POST") for _ in range(5)} == {200}


@pytest.mark.parametrize("status", [200, 404])
def test_a_name_with_a_dot_is_no_file_type(status):
    site = Site([*BLOG, "/u/ann"], otherwise=status).read_all()
    for name in NAMES[:5]:
        person = site.stranger()
        site.publish(f"/api/{name}")
        assert [site.get(f"/u/{name}.smith", person), site.get(f"/api/{name}", person)] == [status, 200]


def test_one_stale_link_to_a_script_catches_nobody(site):
    site.publish("/pricing")
    person = site.stranger()
    site.get("/old.php", person)
    assert site.get("/pricing", person) == 200


def test_a_crawler_is_given_the_redirects_that_readers_have_followed():
    site, crawler = Site().read_all(), "192.0.2.1"
    site.answers |= {f"/{name}.php": 301 for name in NAMES[:20]} | {f"/{name}": 200 for name in NAMES[:20]}
    for name in NAMES[:3]:
        assert site.get(f"/{name}.php", site.reader()) == site.get(f"/{name}.php", crawler, GOOGLEBOT) == 301
    assert {site.get(f"/{name}", crawler, GOOGLEBOT) for name in NAMES[:20]} == {200}


def test_the_way_back_in_works_where_the_home_page_redirects(site):
    site.answers |= {"/": 302, "/sso": 302}
    site.scan(client="192.0.2.1")
    assert [site.get(path, "192.0.2.1") for path in ("/sso", "/", "/sso")][1:] == [302, 302]


def test_scanners_that_come_first_do_not_shut_an_unconfigured_proxy():
    site, proxy = Site(), "192.0.2.1"
    for agent in "zgrab", "curl", "nuclei":
        site.scan(client=proxy, agent=agent)
    assert site.get("/about", proxy) == 200


def test_a_new_monitor_on_an_address_that_scanners_try_is_in_from_its_second_poll(site):
    site.publish("/actuator/health")
    monitor, answers = site.stranger(), []
    for _ in range(4):
        site.now += 60
        answers.append(site.get("/actuator/health", monitor))
    assert (answers[1:], site.get("/phpmyadmin/", site.scan())) == ([200] * 3, "denied")


def test_a_flood_is_bounded_and_displaces_no_page():
    site, rng = Site().settle(), random.Random(0)

    def flood():
        for _ in range(10_000):
            path = "/{}/{}".format(*rng.sample(NAMES, 2)) + rng.choice(["", ".cfm"])
            verdict = site.gate.judge(path, f"Agent{rng.random()}", site.stranger(), now=site.now)
            site.gate.observe(verdict, 404 if "." in path else 200)
        return sys.getallocatedblocks()

    blocks = [flood() for _ in range(8)]
    assert max(blocks[4:]) < max(blocks[:4]) + 20_000
    assert all(map(site.is_known, BLOG))


@pytest.mark.parametrize("seed", range(10))
def test_no_mix_of_strangers_locks_out_a_reader(seed):
    site, rng = Site().read_all(), random.Random(seed)
    reader, endings = site.reader(), ["", ".html", ".php", ".json", ".cfm", ".png"]

    def any_path():
        return f"/{rng.choice(NAMES[:4])}/{rng.choice(NAMES[:40])}{rng.choice(endings)}"

    strangers = [site.stranger() for _ in range(40)]
    for _ in range(40):
        for _ in range(25):
            site.get(rng.choice([any_path(), *rng.sample(SCAN, 1)]), rng.choice(strangers))
        site.publish(page := any_path())
        assert site.get(page, reader) == 200


def test_a_guard_that_overrules_the_score_says_so():
    with Gate(memory=":memory:", background=False) as gate:
        spared, plain = (gate.judge(path, "", "203.0.113.7") for path in ("/wp-login.php", "/about"))
    assert not spared.denied
    assert spared.score > 0 > plain.score
    assert "a guard" in spared.explanation
    assert plain.explanation == plain.reason.sentence
