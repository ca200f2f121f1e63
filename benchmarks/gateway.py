"""Requests a second under wrk on loopback, beside the same server without the gate. Needs wrk and nginx.

python -m benchmarks.gateway
"""

import contextlib
import re
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, Popen, check_output
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from flygate import FlyGate
from tests.servers import FLYGATE, free_port, nginx, running, uvicorn, wait_until

ROOT = Path(__file__).parent.parent
PAGE = "/posts/how-flies-smell"
RATIO_ROUNDS, PROXY_ROUNDS = 9, 3  # A round is one second on each server.
CONNECTIONS = 32
BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Sec-Fetch-Site": "same-origin",
}
# What server/nginx.conf sends.
SUBREQUEST = BROWSER | {"X-Original-URI": PAGE, "X-Original-Method": "GET", "X-Forwarded-For": "192.0.2.7"}
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}

Result = tuple[str, str, str]


class Load(NamedTuple):
    rate: float
    p99: float  # in milliseconds


def starlette_app() -> ASGIApp:
    async def page(request: object) -> PlainTextResponse:
        return PlainTextResponse("Hello")

    return Starlette(routes=[Route(PAGE, page)])


def empty_app() -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 204, "headers": ()})
        await send({"type": "http.response.body"})

    return app


def gated_starlette_app() -> ASGIApp:
    return FlyGate(starlette_app())


def gated_empty_app() -> ASGIApp:
    return FlyGate(empty_app())


def wrk(port: int, headers: dict[str, str], connections: int) -> Load:
    options = ["-t1", f"-c{connections}", "-d1s", "--latency", *(f"-H{name}: {text}" for name, text in headers.items())]
    report = check_output(["wrk", *options, f"http://127.0.0.1:{port}{PAGE}"], text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"some requests failed:\n{report}")
    [(p99, unit)], [rate] = re.findall(r" 99% +([\d.]+)(\w+)", report), re.findall(r"Requests/sec: +([\d.]+)", report)
    return Load(float(rate), float(p99) * MILLISECONDS[unit])


def take_turns(
    ports: list[int], rounds: int, headers: dict[str, str] = BROWSER, connections: int = CONNECTIONS
) -> list[list[Load]]:
    """Each port's loads. The order flips every round, so that a machine that drifts favours nobody."""
    loads: dict[int, list[Load]] = {port: [] for port in ports}
    for number in range(rounds):
        for port in ports[:: -1 if number % 2 else 1]:
            loads[port].append(wrk(port, headers, connections))
    return list(loads.values())


def share_kept(bare_port: int, gated_port: int, headers: dict[str, str] = BROWSER) -> str:
    wrk(gated_port, headers, CONNECTIONS)  # The gate gets to know the page.
    bare, gated = take_turns([bare_port, gated_port], RATIO_ROUNDS, headers)
    low, middle, high = statistics.quantiles(ours.rate / theirs.rate for theirs, ours in zip(bare, gated, strict=True))
    return f"{middle:.0%} (quartiles {low:.0%} to {high:.0%}) of {round(median(bare).rate, -2):,.0f} requests/s"


def median(loads: list[Load]) -> Load:
    return Load(*map(statistics.median, zip(*loads, strict=True)))


@contextlib.contextmanager
def served(factory: str, folder: Path, *options: str) -> Iterator[int]:
    port, env = free_port(), {"FLYGATE_MEMORY": folder / f"{factory}.db"}
    with uvicorn(f"benchmarks.gateway:{factory}", port, "--factory", "--lifespan=off", *options, env=env, cwd=ROOT):
        yield port


def middleware(folder: Path) -> Iterator[Result]:
    for name, factory in {"a Starlette route": "starlette_app", "an empty ASGI app": "empty_app"}.items():
        with served(factory, folder) as bare, served(f"gated_{factory}", folder) as gated:
            yield f"middleware around {name}", share_kept(bare, gated), "≥ 95%"


def forward_auth(folder: Path) -> Iterator[Result]:
    port, memory, log = free_port(), folder / "forward-auth.db", folder / "access.log"
    log.write_text("".join(f'INFO: 192.0.2.{n}:4000 - "GET {PAGE} HTTP/1.1" 200 OK\n' for n in range(9)))
    with (
        served("empty_app", folder, "--no-proxy-headers", "--no-server-header") as bare,  # as `flygate serve` runs
        running([*FLYGATE, "serve", "--forward-auth=nginx", "--port", port, "--memory", memory], port) as gate,
        Popen([*FLYGATE, "learn", "--follow", log, "--memory", memory], stdout=DEVNULL, stderr=DEVNULL) as feed,
    ):
        try:
            wait_until(lambda: "The gate is fed" in gate.output())
            yield "forward auth, beside an empty ASGI app", share_kept(bare, port, SUBREQUEST), "≥ 85%"
        finally:
            feed.terminate()


def reverse_proxy(folder: Path) -> Iterator[Result]:
    site, theirs, ours = ports = [free_port() for _ in range(3)]
    site_config = f"server {{ listen 127.0.0.1:{site}; keepalive_requests 1000000; return 200 Hello; }}"
    proxy_config = f"""
        upstream site {{ server 127.0.0.1:{site}; keepalive {CONNECTIONS}; }}
        server {{
            listen 127.0.0.1:{theirs};
            location / {{ proxy_pass http://site; proxy_http_version 1.1; proxy_set_header Connection ""; }}
        }}"""
    options = ["--upstream", f"http://127.0.0.1:{site}", "--port", ours, "--memory", folder / "proxy.db"]
    with (
        nginx(site_config, site, Path(tempfile.mkdtemp(dir=folder))),
        nginx(proxy_config, theirs, folder),
        running([*FLYGATE, "serve", *options], ours),
    ):
        wrk(ours, BROWSER, CONNECTIONS)
        saturated = map(median, take_turns([theirs, ours], PROXY_ROUNDS))
        # With one connection nothing queues, so the delay is the proxy's own.
        direct, *alone = map(median, take_turns(ports, PROXY_ROUNDS, connections=1))
    for name, busy, idle in zip(("nginx", "flygate"), saturated, alone, strict=True):
        measured = f"{round(busy.rate, -2):,.0f} requests/s; adds {idle.p99 - direct.p99:.2f} ms to p99"
        yield f"reverse proxy, {name}, one worker", measured, ""


def run() -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        return [result for part in (middleware, forward_auth, reverse_proxy) for result in part(Path(folder))]


if __name__ == "__main__":
    for result in run():
        print("{:42}{:56}{}".format(*result))
