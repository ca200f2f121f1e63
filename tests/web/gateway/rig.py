"""Starts the gateway and the shipped proxy configurations, and asks them things."""

import base64
import contextlib
import http.client
import json
import re
import socket
import subprocess
from pathlib import Path

from tests.servers import FLYGATE, free_port, need, nginx, running, wait_until

ROOT = Path(__file__).parents[3]
ORIGIN = "tests.web.gateway.origin:app"
WSGI_SITE = "tests.web.gateway.wsgi_site:app"
TOKEN = "a-token-that-is-long-enough-for-tests"
# By the name of the program. Traefik refuses a file with a field that only a later version knows.
PROXIES = ["nginx", "caddy", "traefik", "traefik-3.6"]
OPERATOR = {"Authorization": f"Bearer {TOKEN}"}


@contextlib.contextmanager
def gateway(*arguments, port=None, **variables):
    port = port or free_port()
    env = {f"FLYGATE_{name.upper()}": value for name, value in ({"memory": ":memory:"} | variables).items()}
    with running([*FLYGATE, "serve", "--port", port, *arguments], port, env, ROOT) as process:
        process.port = port
        yield process


def connect(port, source="127.0.0.1"):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60, source_address=(source, 0)))


def ask(port, target, headers=None, method="GET", body=None, source="127.0.0.1"):
    """Sends the target exactly as it is written. `source` is any loopback address."""
    with connect(port, source) as connection:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
    response.json = lambda: json.loads(response.body)
    return response


def basic(password, user="ann"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def send(port, request):
    """A connection on which these bytes have been sent."""
    connection = socket.create_connection(("127.0.0.1", port), 30)
    connection.sendall(request)
    return connection


def rest(connection):
    return b"".join(iter(lambda: connection.recv(65_536), b""))


def punish(port, path, **more):
    headers = OPERATOR | {"Content-Type": "application/json"}
    assert ask(port, "/_flygate/punish", headers, "POST", json.dumps({"path": path} | more)).status < 300


@contextlib.contextmanager
def feed(gate, folder, *options):
    """`learn --follow` on the log and the memory in `folder`, from when `gate` relies on it."""
    command = [*FLYGATE, "learn", "--follow", folder / "site.log", "--memory", folder / "memory.db", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: ask(gate.port, "/_flygate/health?strict").status == 200, 120)
            yield process
        finally:
            process.terminate()


def read_pages(port):
    for number, page in enumerate(["/", "/about", "/posts/one", "/posts/two"] * 3, 1):
        assert ask(port, page, {"User-Agent": "reader"}, source=f"127.0.2.{number}").status == 200


def probe(port, headers, source):
    """The statuses of five well-known probes."""
    paths = ["/wp-login.php", "/xmlrpc.php", "/admin.php", "/phpinfo.php", "/wp-admin/install.php"]
    return [ask(port, path, headers, source=source).status for path in paths]


def shipped(name, replacements):
    """A file from server/, with only its addresses and paths changed."""
    text = (ROOT / "server" / name).read_text()
    return re.sub("|".join(map(re.escape, replacements)), lambda match: str(replacements[match[0]]), text)


def kind_of(program):
    return program.partition("-")[0]


@contextlib.contextmanager
def proxy(program, folder, gate_port, site_port, changes=None):
    """Yields the port of nginx, Caddy or Traefik, whose access log is `folder`/site.log. `changes` edit its files."""
    name = kind_of(program)
    port = free_port()
    places = {
        "127.0.0.1:8080": f"127.0.0.1:{gate_port}",
        "127.0.0.1:8081": f"127.0.0.1:{free_port()}",
        "127.0.0.1:3000": f"127.0.0.1:{site_port}",
        "listen 80": f"listen 127.0.0.1:{port}",
        ":80 {": f":{port} {{\n\tbind 127.0.0.1",
        '":80"': f'"127.0.0.1:{port}"',
        f"/var/log/{name}": folder,
        "/etc/traefik": folder,
        # After a second the proxies let a request through unjudged, and a busy machine can take that long.
        "timeout 1s": "timeout 50s",
        "Timeout: 1s": "Timeout: 50s",
    } | (changes or {})
    if name == "nginx":
        server = nginx(shipped("nginx.conf", places), port, folder)
    elif name == "caddy":
        (folder / "Caddyfile").write_text("{\n\tadmin off\n}\n" + shipped("Caddyfile", places))
        homes = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], folder)
        server = running([need("caddy"), "run"], port, homes, folder)
    else:
        offline = "global:\n  checkNewVersion: false\n  sendAnonymousUsage: false\n"
        (folder / "traefik.yml").write_text(offline + shipped("traefik/traefik.yml", places))
        (folder / "dynamic.yml").write_text(shipped("traefik/dynamic.yml", places))
        server = running([need(program), f"--configFile={folder}/traefik.yml"], port)
    with server:
        wait_until(lambda: ask(port, "/").status != 404)  # Traefik listens before it has read its routes.
        yield port
