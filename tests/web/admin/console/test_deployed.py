"""The console as it is deployed: two workers on Redis, behind nginx, under a prefix."""

import contextlib
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from flygate import FlyGate
from server.demo_blog import blog
from tests import servers
from tests.web.admin.console.steps import ask_for_lesson, button, confirm, figure, sign_in

SITE = """
upstream workers {{ server 127.0.0.1:{}; server 127.0.0.1:{}; }}
server {{ listen 127.0.0.1:{}; location /blog/ {{ proxy_pass http://workers/; }} }}
"""


def worker():
    return FlyGate(blog)


@pytest.fixture
def deployed(tmp_path, token):
    """The blog's public address, a client for each worker, and the workers. nginx takes them in turn."""
    redis, proxy, *ports = (servers.free_port() for _ in range(4))
    settings = {"FLYGATE_MEMORY": f"redis://127.0.0.1:{redis}", "FLYGATE_ADMIN_TOKEN": token}
    app = "tests.web.admin.console.test_deployed:worker"
    options = ["--factory", "--root-path", "/blog"]
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        root = Path(servers.__file__).parent.parent
        start(servers.redis_server(redis, tmp_path))
        workers = [start(servers.uvicorn(app, port, *options, env=settings, cwd=root)) for port in ports]
        start(servers.nginx(SITE.format(*ports, proxy), proxy, tmp_path))
        clients = [start(httpx.Client(base_url=f"http://127.0.0.1:{p}", timeout=120, verify=False)) for p in ports]
        yield f"http://127.0.0.1:{proxy}/blog", clients, workers


def test_one_console_watches_and_teaches_both_workers(tab, token, deployed):
    address, clients, workers = deployed

    def answers(path):
        return [client.get(path).status_code for client in clients]

    assert answers("/.env") == [403, 403]
    tab.goto(f"{address}/_flygate")
    sign_in(tab, token)
    expect(figure(tab, "Denied")).to_have_text("2")
    expect(figure(tab, "Workers")).to_have_text("2")
    expect(tab.locator("#decisions code")).to_have_text(["/.env", "/.env"])
    expect(tab.locator("#warnings")).to_contain_text("Redis")

    ask_for_lesson(tab, "Punish", "A path", "/gone")
    confirm(tab, "Punish")
    expect(tab.locator("#toast")).to_contain_text("Redis")
    servers.wait_until(lambda: answers("/gone") == [403, 403])

    tab.reload()
    button(tab, "Shadow").click()
    confirm(tab, "Switch")
    servers.wait_until(lambda: answers("/gone") == [404, 404])

    for each in workers:
        servers.stop(each)
    expect(tab.locator("#contact")).to_contain_text("The server answered 502.")
