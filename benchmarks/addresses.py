"""What holding guessers and listing addresses add to `judge` and `observe`, beside a gate that does neither."""

import itertools
import time
from collections.abc import Callable, Iterator
from ipaddress import IPv4Address

from flygate import Gate

ROUNDS = 5
REQUESTS = 1000
FEW = 10  # Guessers, and scanners, that a gate knows of.
MANY = 3000
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
HEADERS = [(b"host", b"blog.example"), (b"accept", b"*/*"), (b"user-agent", BROWSER.encode())]
WITH_TOKEN = [*HEADERS, (b"authorization", b"Bearer 3f9a1c5e7b2d4f60")]
SECRETS = ("/.env", "/.git/config", "/.aws/credentials")
READER = "192.0.2.1"
GUESSER = "192.0.2.2"

strangers = (str(IPv4Address("11.0.0.1") + number) for number in itertools.count())


def ask(gate: Gate, path: str, client: str, method: str = "GET", headers: list[tuple[bytes, bytes]] = HEADERS) -> None:
    verdict = gate.judge(path, BROWSER, client, method, headers=headers)
    if not verdict.denied:
        gate.observe(verdict, 200, 4000 + 100 * len(path))


def scan(gate: Gate) -> None:
    client = next(strangers)
    for path in SECRETS:
        ask(gate, path, client)


CASES: dict[str, Callable[[Gate], None]] = {
    "A reader's known page": lambda gate: ask(gate, "/about", READER),
    "A stranger's first page": lambda gate: ask(gate, "/about", next(strangers)),
    "A call with a token": lambda gate: ask(gate, "/api/orders", READER, headers=WITH_TOKEN),
    "A stranger's failed sign-in": lambda gate: ask(gate, "/login", next(strangers), "POST"),
    "A held guess": lambda gate: ask(gate, "/login", GUESSER, "POST"),
    "Three probes, and the listing": scan,
}


def new_gate(is_on: bool, known: int) -> Gate:
    gate = Gate(memory=":memory:", mode="enforce", background=False, hold_guessers=is_on, list_addresses=is_on)
    for _ in range(known):
        ask(gate, "/login", next(strangers), "POST")
        scan(gate)
    return gate


def microseconds(work: Callable[[], object], times: int) -> float:
    start = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - start) / times * 1e6


def run() -> Iterator[tuple[str, str]]:
    for known in (FEW, MANY):
        with new_gate(True, known) as gate, new_gate(False, known) as plain:
            listing = microseconds(gate.listed_addresses, ROUNDS)
            yield f"Reading the list of {known:,} addresses", f"{listing:,.0f} µs"
            for name, case in CASES.items():
                on = min(microseconds(lambda: case(gate), REQUESTS) for _ in range(ROUNDS))  # noqa: B023
                off = min(microseconds(lambda: case(plain), REQUESTS) for _ in range(ROUNDS))  # noqa: B023
                yield f"{name}, after {known:,} guessers and scanners", f"{on:,.1f} µs = {on / off:.1f} times"
