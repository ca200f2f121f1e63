"""What each admin endpoint and each of an operator's commands costs, with few lessons and with 100,000."""

import asyncio
import random
import resource
import secrets
import statistics
import string
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from flygate import Gate
from flygate.gate import Lesson
from flygate.memory.ledger import LIMITS
from flygate.web.admin import admin_app
from flygate.web.admin.inputs import MAX_BODY
from tests.servers import FLYGATE

FEW = 20
MANY = 100_000
REPEATS = 3
WORKERS_DENIALS = 1_000  # One worker reports no more at once.
PROBE = "/old-panel/setup.cfm"
LEAK = "/backup.sql"
READS = (
    "exposures lessons lessons?q=setup decisions decisions?review=borderline continues addresses groups stats metrics "
    "circuit"
).split()
OVERSIZED = {
    "a body over the limit": b" " * (MAX_BODY + 1),
    "a list of 250,000": b"[%s]" % b",".join([b'{"path":"/a"}'] * 250_000),
    "300,000 unknown fields": b"{%s}" % b",".join(b'"%d":0' % number for number in range(300_000)),
    "a path of 4 MB": b'{"path":"%s"}' % (b"a" * 4_000_000),
    "nesting a million deep": b"[" * 1_000_000,
}

Costs = dict[str, float]  # CPU seconds, which other work on the machine disturbs less than wall time.


def made_up_paths(seed: int) -> Iterator[str]:
    dice = random.Random(seed)
    while True:
        folder, name = ("".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(2))
        yield f"/{folder}/{name}.{dice.choice(['php', 'cfm', 'sql', 'bak'])}"


def fill(gate: Gate, lessons: int) -> None:
    """The lessons, and as many recent decisions as the memory keeps."""
    paths = made_up_paths(0)
    for n in range(LIMITS["pass"]):
        gate.judge(next(paths).partition(".")[0], "", f"10.0.{n >> 8}.{n & 255}")
        if n % 10 == 0:
            gate.sync()
    for first in range(LIMITS["pass"], LIMITS["pass"] + LIMITS["denial"], WORKERS_DENIALS):
        with Gate(memory=gate.location, background=False) as worker:
            for n in range(first, first + WORKERS_DENIALS):
                worker.judge(f"{next(paths)}/.env", "", f"10.0.{n >> 8}.{n & 255}")
                if n % 100 == 0:
                    worker.sync()
    gate.restore(Lesson(f"{n:012x}", "punish", next(paths), None, "", "api", n, None) for n in range(lessons))
    gate.audit(gate.judge(LEAK), 200, 4_821_330)
    gate.sync()


async def endpoints(gate: Gate) -> Costs:
    token = secrets.token_hex(16)
    paths = made_up_paths(1)
    costs = {}
    transport = httpx.ASGITransport(admin_app(gate, token))
    headers = {"authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(transport=transport, base_url="http://gate/_flygate/", headers=headers) as client:

        async def call(route: str, body: object = None, name: str = "") -> dict:
            start = time.process_time()
            response = await client.request(*route.split(), json=body)
            costs.setdefault(name or route, []).append(time.process_time() - start)
            return response.raise_for_status().json() if "json" in response.headers["content-type"] else {}

        for _ in range(REPEATS):
            lesson = await call("POST punish", {"path": next(paths)})
            await call("POST punish?dry_run=1", {"path": next(paths)})
            await call("POST reward", {"path": next(paths), "force": True})
            await call(f"DELETE lessons/{lesson['id']}", name="DELETE lessons/{id}")
            await call("POST explain", {"path": PROBE})
            await call("POST forget", {"client": "10.0.4.1"})
            await call("POST mode", {"mode": "enforce"})
            await call("POST punish?dry_run=1", {"client": "10.0.0.0/16"}, "POST punish?dry_run=1, a /16")
            await call("POST exposures/close", {"path": LEAK})
            for read in READS:
                await call(f"GET {read}")
        await call("POST punish", [{"path": next(paths)} for _ in range(200)], "POST punish, a list of 200")
        for name, body in OVERSIZED.items():
            start = time.process_time()
            if not (await client.post("punish", content=body)).is_client_error:
                raise RuntimeError(f"{name} was not refused")
            costs[f"refuse {name}"] = [time.process_time() - start]
    return {name: statistics.median(times) for name, times in costs.items()}


def commands(memory: Path) -> Costs:
    def cost(*words: object, into: Path = memory) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*FLYGATE, *map(str, words), "--memory", into], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    exported = memory.with_suffix(".jsonl")
    return {
        "flygate status": cost("status"),
        "flygate mode": cost("mode"),
        "flygate mode shadow": cost("mode", "shadow"),
        "flygate decisions": cost("decisions"),
        "flygate decisions --search": cost("decisions", "--search", "a", "--limit", 1000),
        "flygate explain": cost("explain", PROBE),
        "flygate exposures": cost("exposures"),
        "flygate punish": cost("punish", PROBE),
        "flygate reward": cost("reward", "/partner"),
        "flygate forget": cost("forget", "10.0.4.2"),
        "flygate lessons": cost("lessons"),
        "flygate lessons undo": cost("lessons", "undo", "0" * 12),
        "flygate lessons export": cost("lessons", "export", exported),
        "flygate lessons import": cost("lessons", "import", exported, into=memory.with_suffix(".copy")),
    }


def measure(lessons: int) -> Costs:
    with tempfile.TemporaryDirectory() as folder:
        memory = Path(folder, "memory.db")
        with Gate(memory=memory) as gate:
            fill(gate, lessons)
            costs = asyncio.run(endpoints(gate))
        return costs | commands(memory)


def run() -> list[tuple[str, str]]:
    few = measure(FEW)
    many = measure(MANY)
    return [
        (
            f"{name}, {FEW} → {MANY:,} lessons",
            f"{1000 * few[name]:,.0f} → {1000 * many[name]:,.0f} ms CPU",
        )
        for name in few
    ]
