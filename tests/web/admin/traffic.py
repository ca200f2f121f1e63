"""What visitors do to a gate, so that there is something to report."""

import itertools

from flygate import FlyGateWSGI
from server.demo_blog import BROWSERS, PAGES
from tests.servers import wait_until
from tests.web.calls import call

SCANNER = "203.0.113.7"
SCANNERS_AGENT = "python-requests/2.32.3"
SIGN_IN = "/login"
SETTINGS = "DB_HOST=localhost\nDB_USER=shop\nDB_PASSWORD=x7Kq2mVr9pLw4z\n"
PROBES = "/.env", "/.git/config", "/wp-login.php", "/phpmyadmin/index.php", "/xmlrpc.php", "/shell.php"


def visit(gate, path, agent, address, status, size=None, host=""):
    verdict = gate.judge(path, agent, address, host=host)
    if not verdict.enforced:
        gate.observe(verdict, status, size)
    return verdict


def read_the_blog(gate, host=""):
    """Several people do, so that its pages are known, and are no one's private links."""
    for reader, browser in enumerate(BROWSERS):
        for size, page in enumerate(PAGES):
            visit(gate, page, browser, f"198.51.100.{reader}", 200, 900 + 70 * size, host)


def caught_scanner(gate, host=""):
    """Returns a denial that only its client's record explains."""
    read_the_blog(gate, host)
    for probe in PROBES:
        visit(gate, probe, SCANNERS_AGENT, SCANNER, 404, host=host)
    gate.sync()
    denial = gate.judge("/test", SCANNERS_AGENT, SCANNER, host=host)
    assert denial.guessed
    return denial


def expose(gate, path, times=1, host=""):
    """In shadow mode, the site serves a secret to a scanner."""
    gate.switch_mode("shadow")
    for _ in range(times):
        visit(gate, path, SCANNERS_AGENT, SCANNER, 200, 48_213 + 500 * len(path), host)
    gate.switch_mode("enforce")


def leak(gate, path):
    """The site answers a stranger with its settings, and the gate sees the answer."""

    def site(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/plain")])
        return [SETTINGS.encode()]

    call(FlyGateWSGI(site, gate=gate), path, "192.0.2.1", {"user-agent": BROWSERS[0]})


def list_scanner(gate):
    caught_scanner(gate)
    for folder in "abcde":
        gate.judge(f"/{folder}/.env", SCANNERS_AGENT, SCANNER)
    wait_until(gate.listed_addresses)


def held_guesser(gate, agent=SCANNERS_AGENT, address=SCANNER):
    """Returns the first try at the sign-in form that is held."""
    for _ in range(100):
        verdict = gate.judge(SIGN_IN, agent, address, "POST")
        if verdict.retry_after:
            return verdict
        gate.observe(verdict, 401, 900)
    raise AssertionError("the guesser was never held")


def word_list_runner(gate):
    """Returns the first plain word that is denied for the run of misses before it."""
    read_the_blog(gate)
    for letters in itertools.product("bdfgklmnprst", "aeiou", "bdfgklmnprst", "aeiou"):
        verdict = visit(gate, f"/{''.join(letters)}", BROWSERS[0], SCANNER, 404)
        if verdict.reason == "word-list":
            return verdict
    raise AssertionError("the list was never recognised")
