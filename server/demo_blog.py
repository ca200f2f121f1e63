"""A small blog behind the gate, to try the console on: python server/demo_blog.py --visitors

It listens on loopback only. Unless FLYGATE_MEMORY is set, it forgets everything when it stops.
"""

import os
import random
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from typing import Annotated

import typer
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from flygate import FlyGate, Gate

POSTS = {
    "a-nose-for-trouble": "Each part of a path is a whiff, and each whiff stirs the fly's 53 types of receptor.",
    "sparse-codes": "Only one Kenyon cell in twenty fires, so different smells seldom share many cells.",
    "learning-from-a-404": "When many probes share a smell that no page has, the fly learns to avoid it.",
    "one-lesson-is-enough": "Punish /old-panel/setup.cfm in the console, then ask for /site/old-panel/setup.cfm.",
    "readers-come-first": "A client that has been reading the site gets the benefit of the doubt.",
}
LAYOUT = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>:root {{ color-scheme: light dark }} body {{ font: 18px/1.6 Georgia, serif; max-width: 36em; margin: 3em auto;
padding: 0 1em }}</style>
<nav><a href="/">Home</a> · <a href="/about">About</a> · <a href="/_flygate/">Console</a></nav>
<h1>{title}</h1>{body}</html>"""


def title_of(slug: str) -> str:
    return slug.replace("-", " ").capitalize()


PAGES = {
    "/": ("The fly's notebook", "".join(f'<p><a href="/posts/{slug}">{title_of(slug)}</a>' for slug in POSTS)),
    "/about": ("About", '<p>A fruit fly guards this blog. Ask for <a href="/.env">/.env</a> and see.'),
    **{f"/posts/{slug}": (title_of(slug), f"<p>{text}") for slug, text in POSTS.items()},
}


async def serve_page(request: Request) -> HTMLResponse:
    title, body = PAGES[request.scope["path"]]
    return HTMLResponse(LAYOUT.format(title=title, body=body))


blog = Starlette(routes=[Route(path, serve_page) for path in PAGES])

BROWSERS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/138.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Safari/604.1",
)
ROBOTS = ("python-requests/2.32.3", "Go-http-client/1.1", "Mozilla/5.0 zgrab/0.x")
LEAK = "/backup.sql"
PROBED_FOLDERS = ("", "", "/old", "/backup", "/site", "/test")
PROBED_FILES = (".env", ".git/config", "wp-login.php", "shell.php", "admin.php", "phpinfo.php", "xmlrpc.php")


def visits(dice: random.Random) -> Iterator[tuple[str, str, str]]:
    """Made-up requests as (path, User-Agent, address), mostly readers'."""
    while True:
        if dice.random() < 0.2:
            paths = [f"{dice.choice(PROBED_FOLDERS)}/{dice.choice(PROBED_FILES)}" for _ in range(dice.randint(2, 5))]
            agent = dice.choice(ROBOTS + BROWSERS)
            address = f"203.0.113.{dice.randrange(256)}"
        else:
            paths = dice.sample([*PAGES, "/feed.xml"], dice.randint(1, 4))
            agent = dice.choice(BROWSERS)
            address = f"198.51.100.{dice.randrange(256)}"
        yield from ((path, agent, address) for path in paths)


def show_old_log(gate: Gate, dice: random.Random) -> None:
    """Made-up lines from before the blog had a gate, when it served a dump of its database by mistake."""
    for hours_ago in sorted(dice.sample(range(2, 72), 14), reverse=True):
        verdict = gate.judge(LEAK, dice.choice(ROBOTS), f"203.0.113.{hours_ago}", now=time.time() - 3600 * hours_ago)
        gate.audit(verdict, 200, 4_821_330)


def simulate(gate: Gate) -> None:
    """The visitors go straight to the gate, since over loopback they would all have one address."""
    dice = random.Random()
    show_old_log(gate, dice)
    for path, agent, address in visits(dice):
        verdict = gate.judge(path, agent, address)
        if not verdict.enforced:
            gate.observe(verdict, 200 if path in PAGES else 404)
        time.sleep(dice.expovariate(2))


def main(
    port: int = 8000,
    visitors: Annotated[bool, typer.Option(help="Simulate readers and scanners, to fill the console.")] = False,
) -> None:
    token = secrets.token_urlsafe(24)
    gate = Gate(memory=os.environ.get("FLYGATE_MEMORY") or ":memory:")
    listener = socket.create_server(("127.0.0.1", port))  # So that the addresses printed are ours.
    address = f"http://127.0.0.1:{port}"
    print(f"Blog:    {address}/\nConsole: {address}/_flygate/\nToken:   {token}", flush=True)
    if visitors:
        threading.Thread(target=simulate, args=(gate,), daemon=True).start()
    uvicorn.Server(uvicorn.Config(FlyGate(blog, gate=gate, admin_token=token), log_level="warning")).run([listener])


if __name__ == "__main__":
    typer.run(main)
