"""A real Gitea behind the reverse proxy, with no option set. Its repositories hold what scanners ask for."""

import base64
import json
from types import SimpleNamespace

import pytest

from tests.servers import free_port, wait_until
from tests.web.gateway.real_sites import OWNER, PASSWORD, commit_all, git, gitea, make_noise, write_key
from tests.web.gateway.rig import ask, basic, gateway

FILES = {
    ".env.test": "DATABASE_URL=postgres://shop:Xk29fjq0Lm4Zp@db.internal/shop\nSECRET_KEY=9f8a7c1e5b3d4f60a2c8e7b1d9\n",
    ".htaccess": "RewriteEngine On\nRewriteRule ^old$ /new [R=301]\n",
    "db/schema.sql": "-- MySQL dump 10.13\nCREATE TABLE users (id int, password text);\n",
    "README.md": "# The shop\n",
}
NAMES = [".env.test", ".htaccess", "id_rsa", "db/schema.sql"]
REPOSITORIES = ["private", "public"]


def call(port, path, credentials, body=None, method=None, source="127.0.0.1"):
    """The JSON of a call to the API, which must succeed."""
    headers = credentials | {"User-Agent": "python-requests/2.32.3", "Content-Type": "application/json"}
    method = method or ("POST" if body else "GET")
    response = ask(port, f"/api/v1{path}", headers, method, body and json.dumps(body), source)
    assert response.status < 300, (path, response.body)
    return response.json()


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "db").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    write_key(folder / "id_rsa")
    commit_all(folder)
    site = free_port()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with gitea(site, url), gateway(upstream=f"http://127.0.0.1:{site}", port=port) as gate:
        assert make_noise(port).count(403) > 60
        scopes = {"name": "tests", "scopes": ["all"]}
        token = call(port, f"/users/{OWNER}/tokens", basic(PASSWORD), scopes)["sha1"]
        credentials = {"Authorization": f"token {token}"}
        for name in REPOSITORIES:
            call(port, "/user/repos", credentials, {"name": name, "private": name == "private"})
            git(folder, "push", "-q", f"http://{OWNER}:{token}@127.0.0.1:{port}/{OWNER}/{name}.git", "main")
        # Gitea takes in a push from a queue, and until then the repository looks empty.
        wait_until(lambda: not any(call(site, f"/repos/{OWNER}/{name}", credentials)["empty"] for name in REPOSITORIES))
        make_noise(port)
        yield SimpleNamespace(gate=gate, port=port, url=url, folder=folder, token=token, credentials=credentials)
        assert "Traceback" not in gate.output()


@pytest.fixture
def no_denial(forge):
    before = len(forge.gate.output())
    yield
    assert [line for line in forge.gate.output()[before:].splitlines() if "Denied" in line] == []


def test_the_owner_reads_her_files_in_chromium(forge, browser, no_denial):
    refused = []
    with browser.new_context() as context:
        page = context.new_page()
        context.on("response", lambda answer: answer.status in (403, 429) and refused.append(answer.url))
        page.goto(f"{forge.url}/user/login")
        page.fill("#user_name", OWNER)
        page.fill("#password", PASSWORD)
        with page.expect_navigation():
            page.press("#password", "Enter")
        for name in NAMES:
            page.goto(f"{forge.url}/{OWNER}/private")
            for step in name.split("/"):
                page.locator("#repo-files-table").get_by_role("link", name=step, exact=True).click()
                page.wait_for_url(f"**/{step}")
            page.get_by_role("link", name="Raw", exact=True).click()
            page.wait_for_url("**/raw/**")
            assert page.inner_text("body").strip() == (forge.folder / name).read_text().strip()
        for view in ("blame/branch", "commits/branch", "_edit", "raw/branch"):  # As from bookmarks, with no Referer.
            for name in NAMES:
                assert page.goto(f"{forge.url}/{OWNER}/private/{view}/main/{name}", wait_until="commit").ok
    assert refused == []


@pytest.mark.parametrize("repository", REPOSITORIES)
def test_a_program_reads_and_writes_them_by_the_api(forge, repository, no_denial):
    base = f"/repos/{OWNER}/{repository}"
    source = "127.0.4.1"
    for name in NAMES:
        content = (forge.folder / name).read_bytes()
        entry = call(forge.port, f"{base}/contents/{name}", forge.credentials, source=source)
        assert base64.b64decode(entry["content"]) == content
        for kind in ("raw", "media"):
            assert ask(forge.port, f"/api/v1{base}/{kind}/{name}", forge.credentials, source=source).body == content
    change = {"content": base64.b64encode(b"DEBUG=1\n").decode(), "new_branch": "work"}
    assert call(forge.port, f"{base}/contents/.env.local", forge.credentials, change, source=source)["commit"]
    assert ask(forge.port, f"/api/v1{base}/archive/main.tar.gz", forge.credentials, source=source).status == 200


@pytest.mark.parametrize("way", ["token", "password", "query", "anonymous"])
def test_curl_fetches_the_raw_files(forge, way, no_denial):
    credentials = {"token": forge.credentials, "password": basic(PASSWORD)}.get(way, {})
    query = f"?token={forge.token}" if way == "query" else ""
    repository = "public" if way == "anonymous" else "private"
    for name in NAMES:
        target = f"/{OWNER}/{repository}/raw/branch/main/{name}{query}"
        response = ask(forge.port, target, credentials | {"User-Agent": "curl/8.5.0"}, source=f"127.0.5.{len(way)}")
        assert (name, response.body) == (name, (forge.folder / name).read_bytes())


def test_git_clones_them(forge, tmp_path, no_denial):
    git(tmp_path, "clone", "-q", f"http://{OWNER}:{PASSWORD}@127.0.0.1:{forge.port}/{OWNER}/private.git")
    git(tmp_path, "clone", "-q", f"{forge.url}/{OWNER}/public.git")
    for repository in REPOSITORIES:
        assert (tmp_path / repository / "id_rsa").read_bytes() == (forge.folder / "id_rsa").read_bytes()


def test_thirty_wrong_passwords_do_not_all_reach_it(forge):
    headers = {"User-Agent": "guesser", "Content-Type": "application/x-www-form-urlencoded"}
    guesses = [f"user_name={OWNER}&password=guess{number}" for number in range(30)]
    statuses = [ask(forge.port, "/user/login", headers, "POST", guess, "127.0.6.1").status for guess in guesses]
    assert statuses[15:] == [429] * 15
    assert ask(forge.port, f"/{OWNER}/public", headers, source="127.0.6.1").status == 200
    assert call(forge.port, "/user", basic(PASSWORD))["login"] == OWNER
