"""A site that nginx itself serves, with rules of its own, behind the shipped guard."""

import base64
import http.client
import json
import socket
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from tests.servers import free_port, need, wait_until
from tests.web.gateway.rig import OPERATOR, TOKEN, ask, gateway, proxy, rest, send

OFFICE = "127.0.0.3"
VISITOR = "127.0.0.2"
PASSWORD = {"Authorization": f"Basic {base64.b64encode(b'ann:secret').decode()}"}
PLACE = "    absolute_redirect off;\n"
LOCATIONS = """
    root {folder};
    error_page 404 /missing.txt;
    location /private/ {{ satisfy any; deny all; auth_basic staff; auth_basic_user_file {folder}/users; }}
    location /office/ {{ satisfy any; allow {office}; allow 127.0.0.1; deny all; }}
    location /internal/ {{ internal; }}
    location /app/ {{ try_files $uri /internal/page.txt; }}
    location /own/ {{ error_page 403 404 /missing.txt; }}
    location /small/ {{ client_max_body_size 10; }}
    location /folder {{ }}
    location = /missing.txt {{ }}
    location /scheme {{ return 200 $scheme; }}
"""


@pytest.fixture(scope="module")
def gate():
    with gateway(forward_auth="nginx", admin_token=TOKEN) as process:
        yield process


def site_with_rules(folder):
    for name in ("private", "office", "internal", "folder"):
        (folder / name).mkdir()
        (folder / name / "page.txt").write_text(name)
    (folder / "missing.txt").write_text("the site's own page")
    (folder / "users").write_text("ann:{PLAIN}secret\n")
    return {PLACE: PLACE + LOCATIONS.format(folder=folder, office=OFFICE)}


@pytest.fixture(scope="module")
def rig(gate, site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with proxy("nginx", folder, gate.port, site, site_with_rules(folder)) as port:
        yield SimpleNamespace(port=port, folder=folder)


@pytest.mark.parametrize("gate_is_up", [True, False])
def test_protected_locations_stay_shut(gate, site, tmp_path, gate_is_up):
    changes = site_with_rules(tmp_path)
    with proxy("nginx", tmp_path, gate.port if gate_is_up else free_port(), site, changes) as port:

        def status(name, headers=None, source=VISITOR):
            return ask(port, f"/{name}/page.txt", headers, source=source).status

        assert (status("private"), status("private", PASSWORD)) == (401, 200)
        assert (status("office"), status("office", source=OFFICE)) == (403, 200)
        assert status("office", dict.fromkeys(["X-Flygate-Client", "X-Forwarded-For", "X-Real-IP"], OFFICE)) == 403
        assert status("internal") == 404


def test_a_site_without_the_real_ip_lines_takes_nobody_for_local(gate, site, tmp_path):
    changes = site_with_rules(tmp_path) | {"set_real_ip_from 127.0.0.81;": ""}
    with proxy("nginx", tmp_path, gate.port, site, changes) as port:
        assert ask(port, "/office/page.txt", source=VISITOR).status == 403


@pytest.mark.parametrize("is_global", [True, False])
def test_satisfy_any_outside_the_sites_server_opens_nothing(gate, site, tmp_path, is_global):
    rules = f"satisfy any; allow {OFFICE}; deny all;"
    place, added = ("# The site.", rules) if is_global else ("location @flygate_down", f"location /about {{ {rules} }}")
    with proxy("nginx", tmp_path, gate.port, site, {place: f"{added}\n{place}"}) as port:
        assert ask(port, "/about", source=VISITOR).status == 403
        assert "X-Flygate-Id" in ask(port, "/.env", source=OFFICE).headers


def test_a_password_does_not_open_the_gate(rig):
    assert "X-Flygate-Id" in ask(rig.port, "/private/.env", PASSWORD).headers


@pytest.mark.parametrize(("target", "status"), [("/app/anything", 200), ("/own/nothing", 404), ("/app/.env", 403)])
def test_a_request_is_judged_and_logged_once(rig, gate, target, status):
    def judged():
        return sum(ask(gate.port, "/_flygate/stats", OPERATOR).json()["reasons"].values())

    def judged_after_a_marker(name):
        reference = ask(rig.port, f"/{name}/.env").headers["X-Flygate-Id"]
        wait_until(lambda: reference in json.dumps(ask(gate.port, "/_flygate/decisions", OPERATOR).json()))
        return judged()

    before = judged_after_a_marker("before")
    assert ask(rig.port, target).status == status
    assert judged_after_a_marker("after") - before == 2
    assert (rig.folder / "site.log").read_text().count(target) == 1


def test_a_location_with_its_own_error_page_keeps_it_and_the_denials_id(rig):
    denial = ask(rig.port, "/own/.env")
    assert denial.headers["X-Flygate-Id"].encode() in denial.body
    assert ask(rig.port, "/own/nothing").body == b"the site's own page"


def test_the_sites_own_limits_and_redirects_hold(rig):
    assert ask(rig.port, "/small/", method="POST", body=bytes(11)).status == 413
    assert ask(rig.port, "/folder").headers["Location"] == "/folder/"


def test_an_old_client_without_a_host_is_served(rig):
    with socket.create_connection(("127.0.0.1", rig.port), 20) as connection:
        connection.sendall(b"GET /app/ HTTP/1.0\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_a_request_without_a_host_header_keeps_its_host(rig):
    """So it is under HTTP/3."""
    with send(rig.port, b"GET http://blog.example/about HTTP/1.0\r\n\r\n") as connection:
        assert b'["host","blog.example"]' in rest(connection)


def test_with_tls_on_both_servers_the_site_sees_https(gate, site, tmp_path):
    key = tmp_path / "key.pem"
    certificate = tmp_path / "certificate.pem"
    port = free_port()
    inner = free_port()
    options = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout {key}"
    subprocess.run([need("openssl"), *options.split(), "-out", certificate], check=True, capture_output=True)
    changes = site_with_rules(tmp_path) | {
        "# The site.": f"ssl_certificate {certificate}; ssl_certificate_key {key};\n#",
        "listen 127.0.0.1:8081;": f"listen 127.0.0.1:{inner} ssl;",
        "server 127.0.0.1:8081;": f"server 127.0.0.1:{inner};",
        "    satisfy all;": f"    satisfy all; listen 127.0.0.1:{port} ssl;",
        "http://flygate_site": "https://flygate_site",
    }
    with proxy("nginx", tmp_path, gate.port, site, changes):
        context = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection("localhost", port, context=context)
        connection.request("GET", "/scheme")
        assert connection.getresponse().read() == b"https"
        connection.close()


def test_a_denial_keeps_its_id_if_the_page_cannot_be_fetched(gate, site, tmp_path):
    changes = {"proxy_pass http://flygate;": f"proxy_pass http://127.0.0.1:{free_port()};"}
    with proxy("nginx", tmp_path, gate.port, site, changes) as port:
        denial = ask(port, "/.env")
    assert denial.status == 403
    assert denial.headers["X-Flygate-Id"].encode() in denial.body
