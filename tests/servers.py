"""Real servers for tests and benchmarks, on free loopback ports."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time

import pytest

FLYGATE = [sys.executable, "-c", "from flygate.cli.main import main; main()"]
START_TIMEOUT = 120
STOP_TIMEOUT = 20

_reserved = []


def free_port():
    """Below the ports that the kernel hands out, one of which any connection could take before the server starts.

    Holding its UDP twin keeps it from the next calls, also in other processes.
    """
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        twin = socket.socket(type=socket.SOCK_DGRAM)
        try:
            twin.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            twin.close()
            continue
        _reserved.append(twin)
        if len(_reserved) > 100:
            _reserved.pop(0).close()
        return port


def need(program):
    """The program's path. Skips the test when it is missing."""
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH")


def accepts(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, timeout=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.03)
    return value


@contextlib.contextmanager
def running(command, port, env=None, cwd=None):
    """Yield the Popen once `port` accepts. `env` adds to ours, and `process.output()` is what it has printed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FLYGATE_")}
    if name_server := os.environ.get("FLYGATE_DNS_SERVERS"):  # The tests' own, so that none asks the system's.
        inherited["FLYGATE_DNS_SERVERS"] = name_server
    with tempfile.TemporaryFile("ab+") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=inherited | {name: str(value) for name, value in (env or {}).items()},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        process.output = lambda: os.pread(log.fileno(), 1 << 24, 0).decode(errors="replace")
        try:
            wait_until(lambda: process.poll() is not None or accepts(port), START_TIMEOUT)
            assert process.poll() is None, f"{command[0]} ended with {process.returncode}:\n{process.output()}"
            yield process
        finally:
            stop(process)


def stop(process):
    """Ask a server from `running` to stop, and kill it and its workers if it does not."""
    process.terminate()
    try:
        process.wait(STOP_TIMEOUT)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def uvicorn(app, port, *options, **where):
    return running([sys.executable, "-m", "uvicorn", app, "--port", port, "--no-access-log", *options], port, **where)


def redis_server(port, folder):
    return running([need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], port, cwd=folder)


def nginx(site, port, folder):
    """Run `site`, the text of a file for conf.d, without privileges and with all its files in `folder`."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    config = folder / "nginx.conf"
    config.write_text(
        f"daemon off;\nmaster_process off;\npid {folder}/nginx.pid;\nevents {{}}\n"
        f"http {{\naccess_log off;\n{temporary}{site}\n}}\n"
    )
    return running([need("nginx"), "-p", folder, "-e", "stderr", "-c", config], port)
