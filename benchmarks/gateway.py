"""Real servers on loopback, each beside the same server without the gate. Needs Linux, wrk, curl and nginx."""

import contextlib
import itertools
import operator
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL, Popen, check_output
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from benchmarks import gateway_site
from flygate import FlyGate
from tests.servers import FLYGATE, free_port, nginx, running, uvicorn, wait_until
from tests.web.gateway.rig import connect, gateway

ROOT = Path(__file__).parent.parent
PAGE = "/posts/how-flies-smell"
RATIO_ROUNDS = 9  # of one second each
PROXY_ROUNDS = 3
CORES = sorted(os.sched_getaffinity(0))
CONNECTIONS = 32
DOWNLOAD_BYTES = 2**30
DOWNLOAD_ROUNDS = 9  # Single ones differ by several points.
CASE_ROUNDS = 7
CASE_REQUESTS = 100  # in a round
BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language": "en-GB,en;q=0.5",
    "Sec-Fetch-Site": "same-origin",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Dest": "document",
}
# What server/nginx.conf sends.
SUBREQUEST = BROWSER | {
    "X-Original-URI": PAGE,
    "X-Original-Method": "GET",
    "X-Forwarded-For": "192.0.2.7",
    "X-Forwarded-Host": "blog.example",
    "X-Forwarded-Proto": "https",
}
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}

Result = tuple[str, str]


class Server(NamedTuple):
    pid: int
    port: int


class Load(NamedTuple):
    requests: float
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
    [(p99, unit, requests, rate)] = re.findall(r"(?s) 99% +([\d.]+)(\w+)\s+(\d+) requests.*?/sec: +([\d.]+)", report)
    return Load(int(requests), float(rate), float(p99) * MILLISECONDS[unit])


def take_turns(ports: list[int], connections: int) -> list[Load]:
    """Each port's median load. The order flips every round, so that a machine that drifts favours nobody."""
    loads: dict[int, list[Load]] = {port: [] for port in ports}
    for number in range(PROXY_ROUNDS):
        for port in ports[:: -1 if number % 2 else 1]:
            loads[port].append(wrk(port, BROWSER, connections))
    return [Load(*map(statistics.median, zip(*each, strict=True))) for each in loads.values()]


def side_by_side(measure: Callable[[Server], float], bare: Server, gated: Server, rounds: int) -> list[list[float]]:
    """Both servers are loaded at once on one core, so they take turns and meet the same noise."""
    for server in (bare, gated):
        for thread in Path(f"/proc/{server.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), CORES[:1])
    with ThreadPoolExecutor(2, initializer=os.sched_setaffinity, initargs=(0, CORES[-1:])) as pool:
        warm_up_and_rounds = [list(pool.map(measure, (bare, gated))) for _ in range(1 + rounds)]
    return warm_up_and_rounds[1:]


def share_kept(bare: Server, gated: Server, headers: dict[str, str] = BROWSER) -> str:
    """A rate is scaled to a whole core, less the gate's background thread, whose work goes by the wall clock."""

    def rate(server: Server) -> float:
        before = clocks(server.pid)
        requests = wrk(server.port, headers, CONNECTIONS).requests
        wall, serving, background = map(operator.sub, clocks(server.pid), before)
        return requests / serving * (1 - background / wall)

    rounds = side_by_side(rate, bare, gated, RATIO_ROUNDS)
    low, middle, high = statistics.quantiles(ours / theirs for theirs, ours in rounds)
    bare_rate = round(statistics.median(theirs for theirs, _ in rounds), -2)
    return f"{middle:.1%} (quartiles {low:.0%} to {high:.0%}) of {bare_rate:,.0f} requests/s"


def clocks(pid: int) -> tuple[float, float, float]:
    """Seconds on the wall, of CPU in the process's main thread, and of CPU in its other threads."""
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    threads = {int(file.parent.name): int(file.read_text().split()[0]) / 1e9 for file in files}
    return time.monotonic(), threads.pop(pid), sum(threads.values())


@contextlib.contextmanager
def served(factory: str, folder: Path, *options: str) -> Iterator[Server]:
    port = free_port()
    env = {"FLYGATE_MEMORY": folder / f"{factory}.db"}
    app = f"benchmarks.gateway:{factory}"
    with uvicorn(app, port, "--factory", "--lifespan=off", *options, env=env, cwd=ROOT) as process:
        yield Server(process.pid, port)


def middleware(folder: Path) -> Iterator[Result]:
    for name, factory in {"a Starlette route": "starlette_app", "an empty ASGI app": "empty_app"}.items():
        with served(factory, folder) as bare, served(f"gated_{factory}", folder) as gated:
            yield f"middleware around {name}", share_kept(bare, gated)


def forward_auth(folder: Path) -> Iterator[Result]:
    """The gateway reads HTTP itself, so uvicorn is one yardstick, and the gateway without its gate is another."""
    port = free_port()
    off_port = free_port()
    memory = folder / "forward-auth.db"
    log = folder / "access.log"
    log.write_text("".join(f'INFO: 192.0.2.{n}:4000 - "GET {PAGE} HTTP/1.1" 200 OK\n' for n in range(9)))
    serve = [*FLYGATE, "serve", "--forward-auth=nginx", "--port"]
    with (
        served("empty_app", folder, "--no-proxy-headers", "--no-server-header") as bare,
        running([*serve, off_port, "--mode=off"], off_port) as off,
        running([*serve, port, "--memory", memory], port) as gate,
        Popen([*FLYGATE, "learn", "--follow", log, "--memory", memory], stdout=DEVNULL, stderr=DEVNULL) as feed,
    ):
        try:
            wait_until(lambda: "The gate is fed" in gate.output(), 120)
            ours = Server(gate.pid, port)
            yield "forward auth, beside an empty app under uvicorn", share_kept(bare, ours, SUBREQUEST)
            yield "forward auth, beside itself in mode off", share_kept(Server(off.pid, off_port), ours, SUBREQUEST)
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
        saturated = take_turns([theirs, ours], CONNECTIONS)
        # With one connection nothing queues, so the delay is the proxy's own.
        direct, *alone = take_turns(ports, connections=1)
    for name, busy, idle in zip(("nginx", "flygate"), saturated, alone, strict=True):
        measured = f"{round(busy.rate, -2):,.0f} requests/s; adds {idle.p99 - direct.p99:.2f} ms to p99"
        yield f"reverse proxy, {name}, one worker", measured
    yield "reverse proxy, share of nginx's rate", f"{saturated[1].rate / saturated[0].rate:.1%}"


@contextlib.contextmanager
def off_and_on(target: str, folder: Path) -> Iterator[tuple[Server, Server]]:
    """The same gateway in mode off and enforcing."""
    options = {"memory": Path(tempfile.mkdtemp(dir=folder), "memory.db"), "test_root": folder}
    with gateway(target, mode="off", test_root=folder) as off, gateway(target, **options) as on:
        yield Server(off.pid, off.port), Server(on.pid, on.port)


def cpu_seconds(pid: int) -> float:
    return sum(clocks(pid)[1:])


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def download_rate(server: Server) -> float:
    """Gigabytes for each second of the server's CPU."""
    before = cpu_seconds(server.pid)
    url = f"http://127.0.0.1:{server.port}/release-1.0.bin"
    size = check_output(["curl", "-qsf", "--noproxy", "*", "-o", os.devnull, "-w", "%{size_download}", url])
    if int(size) != DOWNLOAD_BYTES:
        raise RuntimeError(f"only {int(size):,} bytes came")
    return DOWNLOAD_BYTES / 2**30 / (cpu_seconds(server.pid) - before)


def downloads(folder: Path) -> Iterator[Result]:
    with (folder / "release-1.0.bin").open("wb") as file:
        file.truncate(DOWNLOAD_BYTES)
    port = free_port()
    targets = {
        "the reverse proxy": f"--upstream=http://127.0.0.1:{port}",
        "a Flask app": "tests.web.gateway.file_sites:wsgi",
        "a Starlette app": "tests.web.gateway.file_sites:asgi",
    }
    site = f"server {{ listen 127.0.0.1:{port}; root {folder}; sendfile on; }}"
    with nginx(site, port, Path(tempfile.mkdtemp(dir=folder))):
        for name, target in targets.items():
            with off_and_on(target, folder) as (off, on):
                before = peak_megabytes(on.pid)
                rounds = side_by_side(download_rate, off, on, DOWNLOAD_ROUNDS)
                growth = peak_megabytes(on.pid) - before
            share = statistics.median(ours / theirs for theirs, ours in rounds)
            bare_rate = statistics.median(theirs for theirs, _ in rounds)
            yield f"1 GB download from {name}", f"{share:.1%} of {bare_rate:.1f} GB/s; peak memory +{growth:.0f} MB"


def case_costs(case: gateway_site.Case, source: str, off: Server, on: Server) -> str:
    """The server's CPU for each request, which includes reading and writing HTTP."""
    numbers = {server: itertools.count() for server in (off, on)}
    last_statuses = {}

    def microseconds(server: Server) -> float:
        before = cpu_seconds(server.pid)
        with connect(server.port, source) as connection:
            for number in itertools.islice(numbers[server], CASE_REQUESTS):
                connection.request(case.method, case.target(number), headers=BROWSER | case.headers)
                response = connection.getresponse()
                response.read()
        last_statuses[server] = response.status
        return (cpu_seconds(server.pid) - before) / CASE_REQUESTS * 1e6

    rounds = side_by_side(microseconds, off, on, CASE_ROUNDS)
    bare = statistics.median(theirs for theirs, _ in rounds)
    added = statistics.median(ours - theirs for theirs, ours in rounds)
    return f"{added:+.0f} µs on {bare:.0f} µs, answered {last_statuses[on]}"


def cases(folder: Path) -> Iterator[Result]:
    port = free_port()
    targets = {
        "reverse proxy": f"--upstream=http://127.0.0.1:{port}",
        "WSGI app": "benchmarks.gateway_site:wsgi",
        "ASGI app": "benchmarks.gateway_site:asgi",
    }
    with uvicorn("benchmarks.gateway_site:asgi", port, "--lifespan=off", cwd=ROOT):
        for way, target in targets.items():
            with off_and_on(target, folder) as (off, on):
                for number, (name, case) in enumerate(gateway_site.CASES.items(), 1):
                    yield f"{way}: {name}", case_costs(case, f"127.0.1.{number}", off, on)


def run() -> list[Result]:
    parts = (middleware, forward_auth, reverse_proxy, downloads, cases)
    with tempfile.TemporaryDirectory() as folder:
        return [result for part in parts for result in part(Path(folder))]
