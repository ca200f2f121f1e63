"""The gateway as a service: signals, health, firewalls and systemd."""

import contextlib
import inspect
import re
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from flygate import FlyGate
from flygate.cli.serve import serve
from flygate.gate.options import GateOptions
from tests.servers import FLYGATE, free_port, need, redis_server, wait_until
from tests.web.gateway.rig import ROOT, ask, gateway, shipped


def test_version():
    assert subprocess.check_output([*FLYGATE, "--version"], text=True) == f"flygate {version('flygate')}\n"


def test_every_option_of_the_middleware_is_one_of_serve():
    options = {*inspect.signature(FlyGate).parameters, *GateOptions.__annotations__}
    assert options - set(inspect.signature(serve).parameters) == {"gate", "gate_options"}


def is_healthy(port):
    with contextlib.suppress(ConnectionError):
        return ask(port, "/_flygate/health").status == 200


@pytest.mark.parametrize(("workers", "message"), [(1, "SIGHUP is ignored"), (2, "Received SIGHUP, restarting")])
def test_sighup_is_logged_and_survived(tmp_path, workers, message):
    with gateway(forward_auth="caddy", workers=workers, memory=tmp_path / "memory.db") as gate:
        wait_until(lambda: gate.output().count("The gate is unfed") == workers, 120)
        gate.send_signal(signal.SIGHUP)
        wait_until(lambda: message in gate.output())
        wait_until(lambda: is_healthy(gate.port))  # A worker that is being replaced may drop a new connection.


def test_health_reports_a_dead_memory_and_a_missing_feed(tmp_path):
    port = free_port()

    def troubles():
        return re.findall(rb"(?m)^(\w+):", ask(gate.port, "/_flygate/health").body)

    with gateway(forward_auth="caddy", memory=f"redis://127.0.0.1:{port}") as gate:
        with redis_server(port, tmp_path):
            wait_until(lambda: troubles() == [b"feed"])
        wait_until(lambda: troubles() == [b"memory", b"feed"])
        lenient, strict = (ask(gate.port, f"/_flygate/health{query}") for query in ("", "?strict"))
    assert (lenient.status, strict.status) == (200, 503)
    assert str(port).encode() not in lenient.body


def test_systemd_lets_the_gateway_hold_many_connections():
    assert int(re.search(r"(?m)^LimitNOFILE=(\d+)$", (ROOT / "server/systemd/flygate.service").read_text())[1]) > 10_000


def test_systemd_accepts_the_units(tmp_path):
    units = [tmp_path / name for name in ("flygate.service", "flygate-feed.service")]
    for unit in units:
        unit.write_text(shipped(f"systemd/{unit.name}", {"/opt/flygate/bin": Path(sys.executable).parent}))
    result = subprocess.run([need("systemd-analyze"), "verify", *units], capture_output=True, text=True)
    assert (result.returncode, re.findall(".*flygate.*", result.stderr)) == (0, [])
