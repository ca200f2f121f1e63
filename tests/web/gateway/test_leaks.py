"""Real leaks in a site's folder: a git repository, a private key and a database."""

import gzip
import subprocess
from types import SimpleNamespace

import pytest

from tests.servers import FLYGATE, free_port, nginx, wait_until
from tests.web.gateway.real_sites import BROWSER, commit_all, exposures, write_database, write_key
from tests.web.gateway.rig import ask, gateway, proxy

PAGES = ["/index.html", "/about.html", "/contact.html"]
# A scanner's list has the first three. The others give nothing away by their names.
NAMED = ["/.git/config", "/.git/index", "/id_rsa"]
UNNAMED = ["/deploy", "/data/shop"]
LEAKS = [*NAMED, "/db.sqlite3", *UNNAMED]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("www")
    for page in PAGES:
        (folder / page[1:]).write_text(f"<!doctype html><title>{page}</title><p>Never publish your id_rsa.")
    (folder / "video.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(3_000_000))
    commit_all(folder)
    (folder / "data").mkdir()
    for name in ("id_rsa", "deploy"):
        write_key(folder / name)
    for name in ("db.sqlite3", "data/shop"):
        write_database(folder / name)
    return folder


@pytest.fixture(scope="module")
def files(root, tmp_path_factory):
    """nginx, which serves all of `root`."""
    folder = tmp_path_factory.mktemp("nginx")
    port = free_port()
    site = f"""
        log_format asked '$request $http_cookie';
        server {{
            listen 127.0.0.1:{port}; root {root}; access_log {folder}/asked.log asked;
            gzip on; gzip_types *; gzip_proxied any;
        }}"""
    with nginx(site, port, folder):
        yield SimpleNamespace(port=port, log=folder / "asked.log")


@pytest.fixture(scope="module", params=["reverse proxy", "wsgi", "asgi"])
def server(request, root, files, tmp_path_factory):
    memory = tmp_path_factory.mktemp("gate") / "memory.db"
    target = f"tests.web.gateway.file_sites:{request.param}"
    if request.param == "reverse proxy":
        target = f"--upstream=http://127.0.0.1:{files.port}"
    with gateway(target, memory=memory, test_root=root) as process:
        process.memory = memory
        yield process
        assert "Traceback" not in process.output()


@pytest.mark.parametrize("path", LEAKS)
def test_no_way_of_asking_gets_a_leak(server, path):
    source = f"127.0.8.{LEAKS.index(path) + 1}"
    browser = {"User-Agent": BROWSER}
    assert [ask(server.port, page, browser, source=source).status for page in PAGES] == [200] * 3
    ways = [
        {"Accept-Encoding": "gzip"},
        {"Range": "bytes=100-"},
        {"Range": "bytes=0-9"},
        {"Cookie": "session=made-up"},
        {"Authorization": "Bearer made-up"},
        {},
    ]
    for way in ways:
        assert (way, ask(server.port, path, browser | way, source=source).status) == (way, 403)
    assert ask(server.port, path, browser, source="127.0.8.100").status == 403


def test_the_owner_is_told_of_each_and_of_nothing_else(server):
    for path in [*LEAKS, "/.env", "/backup.sql"]:
        ask(server.port, path, source="127.0.8.101")
    wait_until(lambda: exposures(server.memory).keys() >= set(LEAKS), 20)
    found = exposures(server.memory)
    assert found.keys() == set(LEAKS)
    assert {(each.confirmed, each.grade, each.count) for each in found.values()} == {(True, "secret", 0)}


def test_no_byte_of_a_secret_is_kept(server, root):
    for name in ("id_rsa", "deploy"):
        ask(server.port, f"/{name}", source="127.0.8.103")
    wait_until(lambda: exposures(server.memory).keys() >= {"/id_rsa", "/deploy"}, 20)
    kept = b"".join(path.read_bytes() for path in server.memory.parent.iterdir()) + server.output().encode()
    for name in ("id_rsa", "deploy"):
        assert (root / name).read_bytes().splitlines()[3] not in kept


def test_the_rest_of_the_site_is_served_whole(server, root):
    for path in [*PAGES, "/video.mp4"]:
        response = ask(server.port, path, {"Accept-Encoding": "gzip"}, source="127.0.8.102")
        body = gzip.decompress(response.body) if response.headers["Content-Encoding"] else response.body
        assert body == (root / path[1:]).read_bytes()
    assert ask(server.port, "/video.mp4", {"Range": "bytes=4-7"}, source="127.0.8.102").body == b"ftyp"


@pytest.mark.parametrize("asks", [True, False])
def test_the_upstream_is_asked_once_and_plainly_unless_that_is_switched_off(files, asks):
    path = f"/.aws/{asks}/credentials"
    with gateway("--ask-app" if asks else "--no-ask-app", upstream=f"http://127.0.0.1:{files.port}") as gate:
        for number in range(3):
            assert ask(gate.port, f"{path}?a=b", source=f"127.0.8.{110 + number}").status == 403
        wait_until(lambda: not asks or path in files.log.read_text(), 20)
        ask(gate.port, PAGES[0])
    assert [line for line in files.log.read_text().splitlines() if path in line] == [f"GET {path} HTTP/1.1 -"] * asks


def test_under_forward_auth_the_log_shows_a_leak_and_confirm_fetches_it(files, tmp_path):
    memory = tmp_path / "memory.db"
    with (
        gateway(forward_auth="nginx", mode="shadow", memory=memory) as gate,
        proxy("nginx", tmp_path, gate.port, files.port) as port,
    ):
        for path in [*NAMED, "/.env"]:
            ask(port, path, source="127.0.8.120")
    learn = [*FLYGATE, "learn", tmp_path / "site.log", "--memory", memory]
    subprocess.run([*learn, "--confirm", f"http://127.0.0.1:{files.port}"], check=True)
    found = exposures(memory)
    assert {path: (each.confirmed, each.count) for path, each in found.items()} == dict.fromkeys(NAMED, (True, 1))
