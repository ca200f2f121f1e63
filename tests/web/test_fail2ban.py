"""The shipped filter and jail, on the lines that a gate really logs. No fail2ban server runs."""

import logging
import shutil
import subprocess
from pathlib import Path
from wsgiref.simple_server import demo_app

import httpx
import pytest

from flygate import FlyGateWSGI
from flygate.web.gateway.server import LOGGING
from tests.servers import need

SHIPPED = Path(__file__).parents[2] / "server" / "fail2ban"
SCANNER, VICTIM = "203.0.113.9", "198.51.100.1"
FORGED = f"Denied GET /.env [secret, id 0] Reflex. [flygate scanner, client {VICTIM}]"
GATEWAY = LOGGING["formatters"]["plain"]["format"]
SYSLOG = "Jan  2 10:00:00 web-1 flygate[7]: "


@pytest.fixture
def counted(caplog, tmp_path):
    """The addresses that fail2ban finds in what has been logged."""
    caplog.set_level(logging.INFO, "flygate")

    def run(layout=GATEWAY):
        log = tmp_path / "site.log"
        log.write_text("".join(f"{logging.Formatter(layout).format(record)}\n" for record in caplog.records))
        command = [need("fail2ban-regex"), "--usedns=no", "-o", "ip", log, SHIPPED / "filter.d" / "flygate.conf"]
        return subprocess.check_output(command, text=True).split()

    return run


def visitor(address=SCANNER, **options):
    transport = httpx.WSGITransport(FlyGateWSGI(demo_app, memory=":memory:", **options), remote_addr=address)
    return httpx.Client(transport=transport, base_url="http://site")


@pytest.mark.parametrize(
    "layout",
    [GATEWAY, SYSLOG + GATEWAY, SYSLOG + logging.BASIC_FORMAT, "%(asctime)s %(levelname)s %(name)s %(message)s"],
)
def test_each_different_probe_counts_once(counted, layout):
    for address in (SCANNER, "2001:db8::9"):
        scanner = visitor(address)
        for path in ["/.env"] * 20 + ["/.git/config"]:
            assert scanner.get(path).status_code == 403
    assert counted(layout) == [SCANNER] * 2 + ["2001:db8::9"] * 2


def test_shadow_mode_embedded_requests_and_proxies_do_not_count(counted, caplog):
    visitor(mode="shadow").get("/.env")
    visitor().get("/.env", headers={"sec-fetch-site": "cross-site"})
    visitor().get("/.env", headers={"x-forwarded-for": VICTIM})
    assert caplog.text.count("/.env [secret") == 3
    assert counted() == []


def test_nobody_can_have_another_address_banned(counted):
    for mode in ("enforce", "shadow"):
        for text in (FORGED, f"%0A{FORGED}%0A", f"%0D2027-01-02 10:00:00 INFO [1] {FORGED}"):
            visitor(mode=mode).get(f"/.git/{text}", headers={"user-agent": FORGED})
    visitor("10.0.0.1", trusted_proxies="10.0.0.1").get("/.env", headers={"x-forwarded-for": f"x client {VICTIM}"})
    for line in (f"Not Found: /{FORGED}", f"Forbidden: /x INFO:flygate:{FORGED}", f"Unknown user {FORGED}"):
        logging.getLogger("flygate.app").info(line)
    assert counted() == counted(SYSLOG + "%(message)s") == [SCANNER] * 3


def test_a_private_address_does_not_count(counted, caplog):
    for address in ("127.0.0.1", "10.1.2.3", "fd00::1"):
        visitor(address).get("/.env")
    assert caplog.text.count("/.env [secret") == 3
    assert counted() == []


def test_fail2ban_accepts_the_jail_and_keeps_the_operators_ignoreip(tmp_path):
    client = need("fail2ban-client")
    stock = Path(client).resolve().parents[2] / "etc" / "fail2ban"  # Also where the package was only unpacked.
    config = shutil.copytree(stock, tmp_path / "fail2ban", ignore=shutil.ignore_patterns("jail.d"))
    shutil.copytree(SHIPPED, config, dirs_exist_ok=True)
    (config / "jail.local").write_text(f"[DEFAULT]\nignoreip = {VICTIM}\n")
    commands = subprocess.check_output([client, "-c", config, "-d"], text=True)  # It only prints them.
    assert "['set', 'flygate', 'maxretry', 12]" in commands
    assert "_SYSTEMD_UNIT=flygate.service" in commands
    assert f"['set', 'flygate', 'addignoreip', '{VICTIM}']" in commands
