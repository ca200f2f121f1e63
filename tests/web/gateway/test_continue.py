"""The denial's page and Continue, in Chromium, through each kind of gateway and through a cache in front of it."""

import contextlib
import itertools
from types import SimpleNamespace

import pytest

from flygate import Gate
from tests.servers import free_port, nginx, wait_until
from tests.web.gateway.rig import ask, feed, gateway, probe, proxy, read_pages

# It keeps every answer that does not forbid it, whatever the status, method or cookies.
CACHE = """
proxy_cache_path {folder}/cache keys_zone=pages:1m;
server {{
    listen 127.0.0.1:{port};
    location / {{
        proxy_pass http://127.0.0.1:{behind};
        proxy_bind 127.0.0.9;
        proxy_http_version 1.1;
        proxy_set_header Host $http_host;
        proxy_cache pages;
        proxy_cache_valid any 1h;
        proxy_cache_methods GET HEAD POST;
        proxy_ignore_headers Set-Cookie;
        add_header X-Cache $upstream_cache_status always;
    }}
}}"""


@pytest.fixture(scope="module", params=["reverse proxy", "nginx", "caddy", "traefik"])
def rig(request, site, tmp_path_factory):
    name = request.param
    folder = tmp_path_factory.mktemp("gate")
    cache = tmp_path_factory.mktemp("cache")
    target = {"upstream": f"http://127.0.0.1:{site}"} if name == "reverse proxy" else {"forward_auth": name}
    with contextlib.ExitStack() as stack:
        gate = stack.enter_context(gateway(**target, memory=folder / "memory.db"))
        port = gate.port
        cache_port = free_port()
        if "forward_auth" in target:
            port = stack.enter_context(proxy(name, folder, gate.port, site))
            stack.enter_context(feed(gate, folder))
        stack.enter_context(nginx(CACHE.format(folder=cache, port=cache_port, behind=port), cache_port, cache))
        read_pages(port)
        yield SimpleNamespace(memory=folder / "memory.db", port=port, cache_port=cache_port)


@pytest.mark.parametrize("is_cached", [False, True])
def test_continue_leads_to_the_wanted_page_and_opens_no_secret(browser, rig, is_cached):
    port, source = (rig.cache_port, "127.0.0.9") if is_cached else (rig.port, "127.0.0.1")
    agent = {"User-Agent": f"Mozilla/5.0 ({source})"}
    # Each is asked for once, since a client that merely asks again may be let through.
    probes = (
        f"/wp-content/{'cache' if is_cached else 'uploads'}/shell{''.join(letters)}.php"
        for letters in itertools.product("abcdefgh", repeat=4)
    )
    with browser.new_context(
        base_url=f"http://127.0.0.1:{port}", user_agent=agent["User-Agent"], java_script_enabled=False
    ) as tab:
        page = tab.new_page()
        probe(rig.port, agent, source)
        wait_until(lambda: ask(rig.port, next(probes), agent, source=source).status == 403)

        denial = page.goto(wanted := f"{next(probes)}?real=caf%C3%A9&next=%2Fa+b")
        reference = denial.headers["x-flygate-id"]
        assert (denial.status, reference in page.inner_text("body")) == (403, True)

        with page.expect_navigation() as arrival:
            page.get_by_role("button", name="Continue").click()
        assert (arrival.value.status, page.url) == (200, f"http://127.0.0.1:{port}{wanted}")
        assert arrival.value.json()["target"] == wanted
        assert page.reload().headers.get("x-cache") == ("HIT" if is_cached else None)

        assert page.goto("/.env").headers["x-flygate-id"] != page.reload().headers["x-flygate-id"]
        assert page.get_by_role("button").count() == 0
    with Gate(memory=rig.memory, background=False) as gate:
        wait_until(lambda: reference in [use["denial_id"] for use in gate.continues()])
        wait_until(lambda: gate.decisions(reason="continued", client=source))
        # Once a later page is known, the feed has read this one too.
        ask(
            rig.port,
            later := "/cookies" if is_cached else "/gzip",
            {"User-Agent": "reader"},
            source="127.0.2.1",
        )
        wait_until(lambda: gate.sync() or gate.explain(later)["known_page"])
        assert gate.exposures() == []


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST"])
def test_continue_without_a_ticket_earns_nothing_and_stays_on_the_site(rig, method):
    response = ask(rig.port, "/_flygate/continue?ticket=x&to=//other.example/", method=method)
    assert (response.status, response.headers["Set-Cookie"]) == (303, None)
    assert response.headers["Location"] in ("/", "/other.example/")


def test_a_program_gets_what_it_asks_for(rig):
    response = ask(rig.port, "/.env", {"Accept": "application/json"}, "POST", b"a form", source="127.0.0.8")
    assert response.json()["id"] == response.headers["X-Flygate-Id"]
