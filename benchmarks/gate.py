"""What the gate adds to a request, in process, in units of R. BENCHMARK_LOGS may name logs in place of the sample."""

import asyncio
import contextlib
import glob
import itertools
import mimetypes
import operator
import os
import random
import string
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple
from urllib.parse import unquote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from benchmarks.peers import blocklist, installed_peers
from flygate import FlyGate, FlyGateWSGI, Gate
from flygate.gate import LessonRequest, shipped_weights
from flygate.gate.request.agents import may_be_browser
from flygate.gate.request.innate import odour_of
from flygate.gate.request.whiffs import WORD
from flygate.logs.read import read_logs
from flygate.shipped import shipped

ROUNDS = 9
REQUESTS = 4000
PEER_REQUESTS = 20
MAX_ROWS = 20_000
AGENT = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 Safari/537.36"
SMALL = 200, 200, 0  # Pages, clients and lessons.
LARGE = 100_000, 20_000, 1000
PAGE = b"<!doctype html><title>Notes</title>" + b"<p>Some words about the hills.</p>" * 200
BROWSERS_HEADERS = {
    "accept-encoding": "gzip, br",
    "accept-language": "en",
    "cookie": "session=7be2c41d",
    "sec-fetch-dest": "document",
    "sec-fetch-mode": "navigate",
}

rng = random.Random(0)
strangers = itertools.count(1 << 16)


class Request(NamedTuple):
    path: str
    user_agent: str
    client: str
    method: str
    status: int
    size: int
    referer: str = "/"

    @property
    def headers(self) -> dict[str, str]:
        headers = {"host": "blog.example", "accept": "*/*", "user-agent": self.user_agent}
        if self.referer:
            headers["referer"] = f"https://blog.example{self.referer}"
        return headers | BROWSERS_HEADERS if may_be_browser(self.user_agent) else headers

    @property
    def answer_headers(self) -> dict[str, str]:
        kind = mimetypes.guess_type(self.path.partition("?")[0])[0] or "text/html"
        return {"content-type": kind, "content-length": str(self.size)}


class Cost(NamedTuple):
    microseconds: float
    unit: float

    def __str__(self) -> str:
        return f"{self.microseconds:,.2f} µs = {self.microseconds / self.unit:,.2f} R"


Timer = Callable[[list[Request]], float]  # The microseconds that something adds to each of these.


def word() -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 8)))


def new_path() -> str:
    return f"/{word()}/{word()}-{word()}-{word()}"


def visit(path: str, visitor: int, status: int = 200) -> Request:
    client = f"10.{visitor >> 16}.{visitor >> 8 & 255}.{visitor & 255}"
    size = 99 + zlib.crc32(path.encode()) % 100_000  # Many pages of one size would be taken for a catch-all page.
    return Request(path, AGENT.format(120 + visitor % 20), client, "GET", status, size)


def stranger() -> Request:
    return visit(new_path(), next(strangers))


def as_pairs(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers.items()]


def scope_of(request: Request) -> Scope:
    raw_path = request.path.partition("?")[0].encode()
    return {
        "type": "http", "method": request.method, "scheme": "https", "http_version": "1.1", "root_path": "",
        "path": unquote(raw_path), "raw_path": raw_path, "query_string": b"", "client": (request.client, 40_000),
        "headers": as_pairs(request.headers),
        "answer": (request.status, as_pairs(request.answer_headers), PAGE[: request.size]),
    }  # fmt: skip


def environ_of(request: Request) -> dict[str, object]:
    headers = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in request.headers.items()}
    answer = f"{request.status} Status", list(request.answer_headers.items())
    path = request.path.encode().decode()  # A server makes a new string for each request.
    return {
        "REQUEST_METHOD": request.method,
        "PATH_INFO": path,
        "REMOTE_ADDR": request.client,
        "answer": answer,
        **headers,
    }


async def site(scope: Scope, receive: Receive, send: Send) -> None:
    status, headers, body = scope["answer"]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def receive() -> Message:
    return {"type": "http.request", "body": b""}


async def send(message: Message) -> None:
    pass


def asgi(app: ASGIApp) -> Timer:
    """By the process's CPU time, which counts the gate's thread too."""

    async def timed(app: ASGIApp, requests: list[Request]) -> float:
        scopes = list(map(scope_of, requests))
        start = time.process_time()
        for scope in scopes:
            await app(scope, receive, send)
        return (time.process_time() - start) / len(scopes) * 1e6

    return lambda requests: asyncio.run(timed(app, requests)) - asyncio.run(timed(site, requests))


def wsgi(gate: Gate) -> Timer:
    def bare(environ, start_response):
        start_response(*environ["answer"])
        return [PAGE]

    def timed(app, requests: list[Request]) -> float:
        environs = list(map(environ_of, requests))
        start = time.process_time()
        for environ in environs:
            for _ in app(environ, lambda *_: None):
                pass
        return (time.process_time() - start) / len(requests) * 1e6

    gated = FlyGateWSGI(bare, gate=gate)
    return lambda requests: timed(gated, requests) - timed(bare, requests)


def direct(gate: Gate) -> Timer:
    def timed(requests: list[Request]) -> float:
        start = time.process_time()
        for path, user_agent, client, method, status, size, _ in requests:
            verdict = gate.judge(path, user_agent, client, method)
            if verdict.instructive and not verdict.denied:
                gate.observe(verdict, status, size)
        return (time.process_time() - start) / max(len(requests), 1) * 1e6

    return timed


def whiffs(requests: list[Request]) -> float:
    """From a call with a new word's bytes to its innate MBON's answer."""
    nose = shipped_weights().nose
    words = [(word() + word()).encode() for _ in requests]
    address = nose.address
    start = time.process_time()
    for text in words:
        odour_of(address, WORD, text)
    return (time.process_time() - start) / len(words) * 1e6


def cost(timer: Timer, requests: list[Request]) -> Cost:
    """R is taken on the same requests and at the same time, so that noise touches both alike."""
    return Cost(timer(requests), asgi(blocklist(site))(requests))


def median_cost(timer: Timer, draw: Callable[[], Request], requests: int = REQUESTS) -> Cost:
    rounds = [cost(timer, [draw() for _ in range(requests)]) for _ in range(ROUNDS)]
    return Cost(*map(median, zip(*rounds, strict=True)))


@contextlib.contextmanager
def trained(pages: int, clients: int, lessons: int, reads: int = 10) -> Iterator[tuple[Gate, Callable[[], Request]]]:
    """A gate whose clients have been reading, and a way to draw their next request."""
    known = [new_path() for _ in range(pages)]
    with Gate(memory=":memory:") as gate:
        gate.teach("punish", [LessonRequest(f"/{word()}/{word()}.cgi") for _ in range(lessons)])
        for _ in range(reads):
            direct(gate)([visit(page, rng.randrange(clients)) for page in known])
        gate.sync()
        yield gate, lambda: visit(rng.choice(known), rng.randrange(clients))


def logs() -> list[list[Request]]:
    paths = sorted(glob.glob(os.environ.get("BENCHMARK_LOGS", ""))) or [shipped("samples", "blog-requests.tsv.gz")]
    every = (itertools.chain.from_iterable(read_logs([Path(path)]).batches()) for path in paths)
    return [
        [Request(*operator.attrgetter(*Request._fields)(row)) for row in itertools.islice(rows, MAX_ROWS)]
        for rows in every
    ]


def log_cost(size: tuple[int, int, int], every: Iterable[list[Request]], tries: int) -> Cost:
    """Each log goes through a gate that has not seen it. It is a mean over the logs."""

    def once(requests: list[Request]) -> Cost:
        with trained(*size, reads=2) as (gate, _):
            return cost(asgi(FlyGate(site, gate=gate)), requests)

    costs = [[*map(median, zip(*(once(requests) for _ in range(tries)), strict=True))] for requests in every]
    return Cost(*map(mean, zip(*costs, strict=True)))


def run() -> Iterator[tuple[str, str]]:
    every = logs()
    costs = {}
    for size in SMALL, LARGE:
        with trained(*size) as (gate, reader):
            middleware = asgi(FlyGate(site, gate=gate))
            costs[size] = [median_cost(middleware, draw) for draw in (reader, stranger)]
    costs[SMALL].append(log_cost((0, 0, 0), every, 3))
    costs[LARGE].append(log_cost(LARGE, every, 1))
    cases = "a known page", "a stranger's new path", "the logs"
    for name, small, large in zip(cases, costs[SMALL], costs[LARGE], strict=True):
        yield f"ASGI: {name}", f"{small}, R = {small.unit:.2f} µs"
        slower = large.microseconds / large.unit / (small.microseconds / small.unit)
        what = "The same with {:,} pages, {:,} clients and {:,} lessons".format(*LARGE)
        yield what, f"{large}, {slower:.2f} ×"
    with trained(*SMALL) as (gate, reader):
        for interface, timer in ("WSGI", wsgi(gate)), ("Gate", direct(gate)):
            for name, draw in ("a known page", reader), ("a stranger's new path", stranger):
                yield f"{interface}: {name}", str(median_cost(timer, draw))
        middleware = asgi(FlyGate(site, gate=gate))
        for name, draw in (
            ("a new file with an id", lambda: visit(f"/static/{word()}.{rng.getrandbits(32):08x}.js", next(strangers))),
            ("a new secret, denied", lambda: visit(f"/{word()}/.env", next(strangers), 404)),
            ("a new path of 8,000 bytes", lambda: visit(new_path() * 300, next(strangers), 404)),
        ):
            yield f"ASGI: {name}", str(median_cost(middleware, draw, REQUESTS // 8))
    yield "One uncached whiff", str(median_cost(whiffs, stranger))
    for name, peer in installed_peers(site).items():
        yield f"{name}: a stranger's new path", f"{median_cost(asgi(peer), stranger, PEER_REQUESTS)[0]:,.0f} µs"
