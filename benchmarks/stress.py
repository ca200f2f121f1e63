"""Mixed requests over one uvicorn worker a core, while lessons are given and undone and the ledger is compacted.

The gate's time is taken inside each worker, around the middleware, less the app's own time.
"""

import itertools
import os
import random
import resource
import secrets
import selectors
import socket
import string
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import msgspec
import numpy as np

from flygate import FlyGate
from tests import servers

ROOT = Path(__file__).parents[1]
REQUESTS = 400_000
WORKERS = len(os.sched_getaffinity(0))
CONNECTIONS = 16  # For each worker.
VISITORS_AT_ONCE = 200  # For each worker.
LESSON_EVERY = 0.5
MAX_MICROSECONDS = 100_000
TIMES = ("all", "syncing", "undisturbed")
WORDS = ["".join(random.Random(number).choices(string.ascii_lowercase, k=6)) for number in range(3000)]
PAGES = ["/", *(f"/{WORDS[number % 20]}/{word}-{WORDS[number // 2]}" for number, word in enumerate(WORDS))]
ASSETS = [f"/static/{word}.{ending}" for word in WORDS[:10] for ending in ("css", "js", "png")]
PROBES = (".env", ".git/config", "wp-login.php", "xmlrpc.php", "db.sql", "backup.zip", "phpinfo.php", "login.aspx")
BROWSER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0"


def answer(status: int, kind: bytes, body: bytes) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
    return status, [(b"content-type", kind), (b"content-length", b"%d" % len(body))], body


def page(path: str) -> bytes:
    paragraph = f"<p>Plain words, and <a href='{path}'>more</a>.</p>"
    return ("<!doctype html><title>Notes</title>" + paragraph * 80).encode()


ASSET_ANSWERS = {
    ".css": answer(200, b"text/css", b"p { margin: 0 auto; color: #222 }\n" * 150),
    ".js": answer(200, b"text/javascript", b"menu.addEventListener('click', open);\n" * 150),
    ".png": answer(200, b"image/png", b"\x89PNG\r\n\x1a\n" + bytes(5000)),
}
ANSWERS = {path: answer(200, b"text/html", page(path)) for path in PAGES}
ANSWERS |= {path: ASSET_ANSWERS[Path(path).suffix] for path in ASSETS}
NOT_FOUND = answer(404, b"text/plain", b"Not Found")


async def site(scope, receive, send) -> None:
    status, headers, body = ANSWERS.get(scope["path"], NOT_FOUND)
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class Timed:
    """Runs in each worker. Answers are held until the clock has stopped, so the socket's time does not count."""

    def __init__(self) -> None:
        self.gated = FlyGate(site)
        self.times = {name: Counter() for name in TIMES}  # Requests by whole microseconds.
        self.syncing = False
        self.compactions = 0
        self.outages = 0
        self.background_cpu = 0.0
        self.started = time.process_time()
        keeper = self.gated.gate._syncer
        sync = keeper.sync
        compact = keeper.store.compact

        def watched_sync(*arguments, **options) -> None:
            with keeper.lock:
                self.syncing = True
                start = time.thread_time()
                try:
                    sync(*arguments, **options)
                finally:
                    self.syncing = False
                    self.background_cpu = self.background_cpu + time.thread_time() - start
                    self.outages += keeper.trouble is not None

        def watched_compact(*arguments) -> None:
            compact(*arguments)
            self.compactions += 1

        keeper.sync = watched_sync
        keeper.store.compact = watched_compact

    async def __call__(self, scope, receive, send) -> None:
        if scope["path"] == "/figures":
            body = msgspec.json.encode(self.figures())
            await send(
                {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]}
            )
            return await send({"type": "http.response.body", "body": body})
        if scope["path"].startswith("/_flygate/"):
            return await self.gated(scope, receive, send)
        messages = []

        async def hold(message) -> None:
            messages.append(message)

        preempted = resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw
        start = time.perf_counter_ns()
        await self.gated(scope, receive, hold)
        middle = time.perf_counter_ns()
        if messages[0]["status"] != 403:
            await site(scope, receive, hold)
        added = min((2 * middle - start - time.perf_counter_ns()) // 1000 + 1, MAX_MICROSECONDS)
        self.times["all"][added] += 1
        self.times["syncing"][added] += self.syncing
        self.times["undisturbed"][added] += preempted == resource.getrusage(resource.RUSAGE_THREAD).ru_nivcsw
        for message in messages[:2]:
            await send(message)
        return None

    def figures(self) -> dict:
        with (gate := self.gated.gate)._syncer.lock:
            synapses = gate._replica.digest()
        return {
            "process": os.getpid(),
            **{name: list(counts.items()) for name, counts in self.times.items()},
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
            "background": self.background_cpu / (time.process_time() - self.started),
            "compactions": self.compactions,
            "outages": self.outages,
            "synapses": synapses,
        }


def probe(dice: random.Random) -> str:
    """A third of all probes have never been seen before."""
    if dice.random() < 1 / 3:
        return f"/{dice.choice(WORDS)}/{dice.choice(WORDS)}.{dice.choice(['php', 'bak', 'cgi'])}"
    return f"/{dice.choice(['', '', 'old/', 'api/', 'test/'])}{dice.choice(PROBES)}"


def reading(dice: random.Random) -> list[str]:
    paths = [PAGES[int(len(PAGES) ** dice.random()) - 1] for _ in range(dice.randint(1, 8))]
    paths = [f"{path}?ref={dice.random()}" if dice.random() < 0.1 else path for path in paths]
    paths[1:1] = dice.sample(ASSETS, 6)
    if dice.random() < 0.1:
        paths.append(f"/{dice.choice(WORDS)}")  # A stale link.
    return paths


def visit(dice: random.Random) -> list[bytes]:
    """One visitor's requests, the last first, from an address of its own. A reader names its last page as Referer."""
    is_scanner = dice.random() < 0.15
    paths = [probe(dice) for _ in range(dice.randint(1, 30))] if is_scanner else reading(dice)
    address = socket.inet_ntoa(b"\x0a" + dice.randbytes(3))
    agent = BROWSER.format(dice.randint(120, 140))
    headers = f"Host: site\r\nUser-Agent: {agent}\r\nAccept: */*\r\nX-Forwarded-For: {address}\r\n"
    referer = ""
    requests = []
    for path in paths:
        requests.append(f"GET {path} HTTP/1.1\r\n{headers}{referer}\r\n".encode())
        if not is_scanner and path not in ASSETS:
            referer = f"Referer: http://site{path}\r\n"
    return requests[::-1]


def traffic(dice: random.Random) -> Iterator[bytes]:
    """A visitor keeps to one worker, as a kept-alive connection does."""
    visits: list[list[bytes]] = [[] for _ in range(VISITORS_AT_ONCE)]
    while True:
        slot = dice.randrange(VISITORS_AT_ONCE)
        visits[slot] = visits[slot] or visit(dice)
        yield visits[slot].pop()


def ask(connection: socket.socket, request: bytes = b"") -> tuple[int, bytes]:
    """Send a request, unless that was done before, and read its answer."""
    connection.sendall(request)
    received = b""
    while True:
        chunk = connection.recv(1 << 16)
        received += chunk
        if not chunk:
            raise ConnectionError("a worker closed its connection")
        head, whole, body = received.partition(b"\r\n\r\n")
        if whole and len(body) >= int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
            return int(head[9:12]), body


def figures_of(connection: socket.socket) -> dict:
    return msgspec.json.decode(ask(connection, b"GET /figures HTTP/1.1\r\nHost: site\r\n\r\n")[1])


def connect_to_each(port: int) -> list[list[socket.socket]]:
    """The kernel favours some workers, so this tries until each has its share."""
    found: defaultdict[int, list[socket.socket]] = defaultdict(list)

    def connect() -> bool:
        for connection in [socket.create_connection(("127.0.0.1", port), timeout=120) for _ in range(CONNECTIONS)]:
            own = found[figures_of(connection)["process"]]
            if len(own) < CONNECTIONS:
                own.append(connection)
            else:
                connection.close()
        return sum(map(len, found.values())) == WORKERS * CONNECTIONS

    servers.wait_until(connect, servers.START_TIMEOUT)
    return list(found.values())


def load(streams: dict[socket.socket, Iterator[bytes]], requests: int) -> Counter[int]:
    """One request at a time on each connection."""
    statuses: Counter[int] = Counter()
    with selectors.DefaultSelector() as selector:
        for connection, stream in streams.items():
            selector.register(connection, selectors.EVENT_READ, stream)
            connection.sendall(next(stream))
        while selector.get_map():
            for key, _ in selector.select():
                statuses[ask(key.fileobj)[0]] += 1
                if statuses.total() + len(selector.get_map()) <= requests:
                    key.fileobj.sendall(next(key.data))
                else:
                    selector.unregister(key.fileobj)
    return statuses


def operate(port: int, token: str, done: threading.Event) -> Counter[int]:
    """Give lessons, and undo every other one."""
    statuses: Counter[int] = Counter()
    headers = {"authorization": f"Bearer {token}", "connection": "close"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/_flygate/", headers=headers, timeout=60) as api:
        for number, word in enumerate(itertools.cycle(WORDS)):
            reply = api.post("punish", json={"path": f"/{word[::-1]}/{word}.cfm"})
            statuses[reply.status_code] += 1
            if number % 2 and reply.is_success:
                statuses[api.delete(f"lessons/{reply.json()['id']}").status_code] += 1
            if done.wait(LESSON_EVERY):
                break
    return statuses


def percentile(counts: list[list[int]], share: float) -> int:
    microseconds, requests = np.array(sorted(counts)).T
    return int(microseconds[np.searchsorted(requests.cumsum(), share * requests.sum())])


def seconds_until(condition: Callable[[], bool], limit: float = 30) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > limit:
            return float("inf")
        time.sleep(0.05)
    return time.monotonic() - start


def run(requests: int = REQUESTS, memory: str = "") -> list[tuple[str, str]]:
    port = servers.free_port()
    token = secrets.token_hex(16)
    done = threading.Event()
    options = "--factory --lifespan off --timeout-keep-alive 600 --timeout-worker-healthcheck 60 --workers".split()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        settings = {"FLYGATE_MEMORY": memory or f"{folder}/memory.db", "FLYGATE_ADMIN_TOKEN": token}
        with servers.uvicorn("benchmarks.stress:Timed", port, *options, WORKERS, env=settings, cwd=ROOT) as server:
            groups = connect_to_each(port)
            streams = {}
            for seed, group in enumerate(groups):
                streams |= dict.fromkeys(group, traffic(random.Random(seed)))
            operator = pool.submit(operate, port, token, done)
            statuses = Counter()
            peaks = []
            start = time.monotonic()
            try:
                for _ in range(4):
                    statuses += load(streams, requests // 4)
                    peaks.append(max(figures_of(group[0])["peak_mb"] for group in groups))
            finally:
                done.set()
            rate = statuses.total() / (time.monotonic() - start)
            changes = operator.result()

            def agree() -> bool:
                workers = [figures_of(group[0]) for group in groups]
                return len({w["synapses"] for w in workers}) == 1

            settled = seconds_until(agree)
            workers = [figures_of(group[0]) for group in groups]
            errors = server.output().count("Traceback")
    every, syncing, undisturbed = ([pair for worker in workers for pair in worker[name]] for name in TIMES)
    failures = sum(count for status, count in (statuses + changes).items() if status >= 500)
    compactions, outages = (sum(worker[name] for worker in workers) for name in ("compactions", "outages"))
    return [
        (
            f"requests over {WORKERS} workers",
            f"{statuses.total():,}, {statuses[403]:,} denied, {rate:,.0f} a second",
        ),
        ("lessons and undos, compactions", f"{changes[200]:,}, {compactions:,}"),
        ("5xx answers, tracebacks, storage errors", f"{failures}, {errors}, {outages}"),
        ("a worker's peak memory after each quarter", " → ".join(f"{peak:.0f}" for peak in peaks) + " MB"),
        ("the same synapses in all workers", f"{settled:.1f} s after the last request"),
        ("added time, median", f"{percentile(every, 0.5)} µs"),
        ("added time, p99", f"{percentile(every, 0.99)} µs"),
        ("added time while the worker syncs, p99", f"{percentile(syncing, 0.99)} µs"),
        ("added time unless preempted by the OS, p99", f"{percentile(undisturbed, 0.99)} µs"),
        ("added time, p99.9", f"{percentile(every, 0.999)} µs"),
        ("syncing's share of a worker's CPU", f"{max(worker['background'] for worker in workers):.1%}"),
    ]
