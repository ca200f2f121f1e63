"""Who is held at a door and who never is, on a gate whose clock the test moves."""

import base64
import contextlib
import sqlite3
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flygate import Gate
from flygate.gate.guessing.doors import is_sign_in

ADDRESS = "203.0.113.9"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
COLLEAGUE = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/18.5 Safari/605.1.15"
PROGRAM = "python-requests/2.32"
FORM = 4000  # Bytes.
MINUTE = 60
HOUR = 3600
DAY = 86_400


class Site:
    """Each request comes `pause` seconds after the last, and returns the seconds for which it was held."""

    def __init__(self, *gates):
        self.gates = list(gates) or [Gate(memory=":memory:", background=False, list_addresses=True)]
        self.gate = self.gates[0]
        self.now = time.time()

    def ask(self, method, target, status, size, agent=BROWSER, pause=1, headers=(), address=ADDRESS):
        self.now += pause
        gate = self.gates.pop(0)
        self.gates.append(gate)
        verdict = gate.judge(target, agent, address, method, self.now, headers)
        if not verdict.denied:
            gate.observe(verdict, status, size)
        assert not verdict.denied or verdict.reason == "password-guessing"
        return verdict.retry_after if verdict.denied else 0

    def post(self, target="/login", status=200, size=FORM, **how):
        return self.ask("POST", target, status, size, **how)

    def get(self, target="/account", status=200, size=9000, **how):
        return self.ask("GET", target, status, size, **how)

    def call(self, credentials, status=401, target="/api/user", agent=PROGRAM, **how):
        return self.ask("GET", target, status, 50, agent, headers=[(b"authorization", credentials)], **how)

    def sync(self):
        for gate in self.gates * 2:
            gate.sync()


def basic(password):
    return b"Basic " + base64.b64encode(f"ada:{password}".encode())


def passed(waits):
    return list(waits).count(0)


@pytest.fixture
def site():
    return Site()


@pytest.fixture
def new_gate(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(Gate(memory=tmp_path / "memory.db", background=False))


@pytest.mark.parametrize(
    ("target", "status", "size"),
    [
        ("/accounts/login/?next=/", 200, FORM),
        ("/users/sign_in", 422, FORM),
        ("/login", 302, 0),
        ("/login", 200, 15),
        ("/session", 401, 40),
        ("/api/v1/auth/login", 400, 40),
        ("/api/auth/local", 403, 40),
        ("/oauth/token", 400, 40),
    ],
)
def test_the_eleventh_failure_is_held(site, target, status, size):
    assert [bool(site.post(target, status, size)) for _ in range(12)] == [False] * 10 + [True] * 2


@pytest.mark.parametrize("path", ["/search", "/blog/login-tips/comments", "/plugin", "/authors", "/login/status"])
def test_other_paths_are_no_doors(site, path):
    assert not is_sign_in(path)
    assert passed(site.post(path) for _ in range(30)) == 30


def test_a_hold_is_at_that_door_only(site):
    assert passed(site.post() for _ in range(12)) == 10
    assert not any([site.get(), site.get("/login"), site.post("/comments"), site.post("/shop/login")])
    assert site.post()


def test_holds_grow(site):
    assert passed(site.post(pause=0) for _ in range(10)) == 10
    holds = []
    for _ in range(6):
        holds.append(site.post(pause=0))
        assert not site.post(pause=holds[-1] + 1)
    assert holds == [MINUTE, 4 * MINUTE, 16 * MINUTE, 64 * MINUTE, 4 * HOUR, 4 * HOUR]


def test_a_person_who_has_waited_signs_in_and_starts_afresh(site):
    wait = [site.post() for _ in range(11)][-1]
    assert not any([site.post(status=302, size=0, pause=wait), site.get()])
    assert passed(site.post() for _ in range(9)) == 9


@pytest.mark.parametrize("pause", [1, MINUTE, 30 * MINUTE])
@pytest.mark.parametrize("opens_the_form", [False, True])
@pytest.mark.parametrize("changes_its_name", [False, True])
def test_a_guesser_is_held_at_any_pace_and_under_any_name(site, pause, opens_the_form, changes_its_name):
    waits = []
    for number in range(200):
        agent = f"{BROWSER}.{number}" if changes_its_name else BROWSER
        if opens_the_form:
            site.get("/login", size=FORM, agent=agent)
        waits.append(site.post(size=FORM + number % 7, agent=agent, pause=pause))
    assert passed(waits) <= (40 if pause <= MINUTE else 100)


def test_passwords_in_a_header_are_held_in_their_section(site):
    assert passed(site.call(basic(number), target=f"/api/{number}") for number in range(30)) <= 11
    assert not site.get("/api/version", agent=PROGRAM)
    assert not site.call(basic("right"), 200, "/dav/notes")


def test_a_guesser_with_an_account_cannot_slip_it_in(site):
    waits = []
    for number in range(30):
        assert not site.call(basic("its own"), 200)
        waits.append(site.call(basic(number)))
    assert passed(waits) <= 11


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([1, 30, HOUR, DAY])), max_size=12), st.booleans())
def test_a_person_who_mistypes_five_times_is_never_held(visits, redirects):
    site = Site()
    for mistakes, pause in visits:
        site.get("/login", size=FORM, pause=pause)
        for _ in range(mistakes):
            assert not (site.post(status=302, size=0) if redirects else site.post())
        assert not site.post(status=302, size=0)
        site.get()


def test_daily_typing_errors_in_a_header_never_add_up(site):
    for day in range(30):
        site.now += DAY
        assert not any(site.call(basic(f"{day} {number}"), pause=5) for number in range(5))
        assert not site.call(basic("right"), 200)


@pytest.mark.parametrize("tokens", [1, 3])
@pytest.mark.parametrize("status", [401, 403])
def test_an_app_that_repeats_stale_tokens_is_never_held(site, tokens, status):
    sections = [f"/{name}/1" for name in "abcdefghijklmnopqrst"]
    for number in range(300):
        assert not site.call(b"Bearer %d" % (number % tokens), status, sections[number % len(sections)])


@pytest.mark.parametrize("status", [200, 404, 500])
def test_a_program_that_signs_in_for_every_call_is_never_held(site, status):
    for number in range(100):
        assert not site.post("/api/login", size=200, agent=PROGRAM, pause=0.01)
        assert not site.call(b"Bearer %d" % number, status, "/api/orders", pause=0.01)


def test_nor_for_long_if_its_calls_all_reach_another_worker(new_gate):
    site = Site(new_gate(), new_gate())
    waits = []
    for number in range(200):
        waits.append(site.post("/api/login", size=200, agent=PROGRAM, pause=0.01))
        site.call(b"Bearer %d" % number, 200, "/api/orders", pause=0.01)
        if number % 20 == 4:
            site.sync()
    assert not any(waits[25:])  # By then the workers have heard from each other.


@pytest.mark.parametrize(
    ("target", "status", "size", "pause"),
    [
        ("/oauth/token", 200, 1500, 0.1),  # Tokens for another host.
        ("/oauth/token", 400, 33, 5),  # A device that waits for consent.
        ("/login", 302, 0, MINUTE),  # Monitors.
        ("/login", 200, FORM, 5 * MINUTE),
        ("/api/login", 401, 40, 5 * MINUTE),  # A forgotten job with an old password.
        ("/web/session/get_session_info", 200, FORM, 1),
    ],
)
def test_programs_that_only_ever_post_are_never_held(site, target, status, size, pause):
    assert not any(site.post(target, status, size, agent=PROGRAM, pause=pause) for _ in range(300))


def test_a_developer_who_tries_an_api_is_never_held(site):
    answers = [(400, 41)] * 14 + [(400, 60), (400, 41), (415, 70)] + [(200, 97)] * 15 + [(401, 45)] * 8
    assert not any(site.post("/account/login/", *answer, agent="PostmanRuntime/7.42", pause=20) for answer in answers)


def test_signed_calls_are_never_held_where_guesses_are(site):
    site.gate.add_routes(["/xmlrpc.php"])
    signed = "/xmlrpc.php?for=jetpack&token=a%3A1%3A0&timestamp=1&nonce=b&body-hash=c&signature=d"
    assert not any(site.post(signed, size=400, agent="Jetpack by WordPress.com") for _ in range(100))
    assert passed(site.post("/xmlrpc.php", size=400) for _ in range(100)) == 11


def test_colleagues_at_a_guessers_address_are_never_held(site):
    assert passed(site.post() for _ in range(30)) == 10
    assert passed(site.call(basic(number)) for number in range(30)) <= 11
    assert not any([site.post(agent=COLLEAGUE), site.post(status=302, size=0, agent=COLLEAGUE)])
    assert not site.call(basic("right"), 200, agent="git/2.47")


def test_nor_an_app_with_the_guessers_own_name_whose_password_was_accepted(site):
    site.call(basic("right"), 200)
    assert passed(site.call(basic(number)) for number in range(30)) <= 11
    assert not site.call(basic("right"), 200)


def test_a_real_browser_that_fails_slowly_has_more_tries(site):
    site.get("/style.css")
    assert passed(site.post(pause=20) for _ in range(20)) == 20


def test_nor_when_the_guesser_keeps_changing_its_name(site):
    assert passed(site.post(agent=f"{BROWSER}.{number}") for number in range(30)) == 10
    site.get("/login", size=FORM, agent=COLLEAGUE)
    assert not site.post(status=302, size=0, agent=COLLEAGUE)


def test_a_classroom_that_signs_in_at_once_is_never_held(site):
    pupils = [f"{BROWSER}.{number}" for number in range(30)]
    for pupil in pupils:
        site.get("/login", size=FORM, agent=pupil, pause=0.1)
        site.get("/style.css", agent=pupil, pause=0.1)
    for pupil in pupils:
        assert not site.post(agent=pupil, pause=0.1)  # The teacher has told them the wrong password.
    for pupil in pupils:
        assert not any([site.post(status=302, size=0, agent=pupil, pause=0.1), site.get(agent=pupil, pause=0.1)])


def test_another_sites_page_cannot_lock_its_reader_out(site):
    cross_site = [(b"sec-fetch-site", b"cross-site")]
    assert passed(site.post(headers=cross_site) for _ in range(60)) == 10
    assert not site.post(status=302, size=0, headers=[(b"sec-fetch-site", b"same-origin")])
    assert not site.gate.listed_addresses(site.now)


@pytest.mark.parametrize("options", [{"allow": ADDRESS}, {"allow": "/login"}, {"hold_guessers": False}])
def test_what_the_operator_has_allowed_is_never_held(options):
    site = Site(Gate(memory=":memory:", background=False, **options))
    assert passed(site.post() for _ in range(30)) == 30


def test_workers_add_their_failures_up_and_a_restart_keeps_them(new_gate):
    site = Site(new_gate(), new_gate(), new_gate())
    for _ in range(10):
        assert not site.post()
        site.sync()
    site.gates.append(new_gate())
    assert all(site.post() for _ in site.gates)


def test_one_stale_token_counts_once_in_all_workers(new_gate):
    site = Site(*(new_gate() for _ in range(12)))
    for _ in range(13):
        assert not site.call(b"Bearer stale")
        site.sync()


@pytest.mark.parametrize("whom", ["address", "decision", "all"])
def test_forget_lifts_a_hold_in_every_worker(new_gate, whom):
    site = Site(new_gate())
    assert passed(site.post(pause=0) for _ in range(11)) == 10
    site.sync()
    site.gates.append(new_gate())
    key = site.gate.judge("/", BROWSER, ADDRESS).visitor[:16]  # As a decision shows it.
    client = {"address": ADDRESS, "decision": key, "all": None}[whom]
    assert new_gate().forget(client)
    site.sync()
    site.gates.append(new_gate())
    assert not any([site.post() for _ in range(3)])  # noqa: C419 (every worker is asked)


def test_explain_and_the_counts_name_the_reason(site):
    assert passed(site.post(pause=0) for _ in range(11)) == 10
    assert site.gate.explain("/login", BROWSER, ADDRESS, method="POST")["reason"] == "password-guessing"
    assert site.gate.explain("/login", COLLEAGUE, ADDRESS, method="POST")["verdict"] == "allow"
    assert site.gate.stats()["reasons"]["password-guessing"] == 1


def test_the_memory_holds_no_credential_and_no_address(new_gate, tmp_path):
    site = Site(new_gate())
    for number in range(12):
        site.call(b"Bearer hunter%d" % number)
    site.sync()
    with contextlib.closing(sqlite3.connect(tmp_path / "memory.db")) as db:
        stored = "".join(db.iterdump())
    assert "sign-ins" in stored
    assert "hunter" not in stored
    assert ADDRESS not in stored


@pytest.mark.parametrize("pause", [1, MINUTE])
def test_a_persistent_guesser_is_listed_though_it_read_first(site, pause):
    for size, page in enumerate(("/", "/about", "/news"), 1):
        site.get(page, size=1000 * size)
    for _ in range(20):
        site.post(pause=pause)
    assert not site.gate.listed_addresses(site.now)
    for _ in range(40):
        site.get("/login", size=FORM, pause=0)
        site.post(pause=pause)
    (listing,) = site.gate.listed_addresses(site.now)
    assert (listing.address, listing.why) == (ADDRESS, "kept guessing passwords after it was told to wait")


def test_a_held_app_that_only_repeats_its_password_is_not_listed(site):
    assert passed(site.call(basic(number)) for number in range(11)) == 10
    assert all(site.call(basic("the last"), pause=0.1) for _ in range(100))
    assert not site.gate.listed_addresses(site.now)
    assert all(site.call(basic(f"new {number}"), pause=0.1) for number in range(30))
    assert site.gate.listed_addresses(site.now)


def test_a_guesser_is_listed_only_away_from_readers(site):
    for size, page in enumerate(("/", "/about", "/news"), 1):
        site.get(page, size=1000 * size, agent=COLLEAGUE)
    assert passed(site.post() for _ in range(200)) < 20
    assert not site.gate.listed_addresses(site.now)


def test_behind_a_proxy_that_is_not_trusted_a_guesser_gets_nobody_else_held(site):
    def post(visitors):
        return site.post(address="127.0.0.1", headers=[(b"x-forwarded-for", visitors.encode())])

    assert passed(post(f"192.0.2.{number}, {ADDRESS}") for number in range(40)) == 20
    assert passed(post("198.51.100.7") for _ in range(6)) == 6


def test_a_server_that_signs_its_users_in_is_not_held_for_their_mistakes(site):
    assert passed(site.post("/auth/login", status, 90, agent=PROGRAM) for status in [401, 201, 201] * 30) == 90


def test_refusals_of_signed_calls_are_no_guesses(site):
    assert passed(site.call(b"AWS4-HMAC-SHA256 Credential=ada, Signature=%d" % n, 403) for n in range(30)) == 30
