"""Six simulated months of one growing site: does the gate get slower, or let more probes through?

    python -m benchmarks.months [--scale 0.1] [--links LIST]

Two million clients come, and the pages grow to 38,000. The pages' names are made from the words of Python's own help,
or taken from a list. The scanners are those of the sample, the same every month, from new addresses. The gate has a
SQLite memory, and syncs every simulated hour. CPU is given in units of a fixed piece of work that runs in between, so
that a busy machine changes little.
"""

import argparse
import csv
import gzip
import itertools
import logging
import random
import re
import sys
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple
from unittest import mock

from flygate import Gate

SAMPLE = Path(__file__).parent.parent / "samples/blog-requests.tsv.gz"
MONTHS = 6
HOURS_A_MONTH = 30 * 24
CLIENTS = 2_000_000
FIRST_PAGES = 2_000
LAST_PAGES = 38_000
SCANNERS = 0.02  # Of the clients.
CRAWLERS = 0.01  # Each asks for twenty pages, old and new alike.
RECENT_PAGES = 300  # Half of the readers come for these.
START = 1_800_000_000.0
ASSETS = "/static/site.css", "/static/site.js"
BROWSERS = [
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Safari/537.36"
    for system in ("Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Macintosh; Intel Mac OS X 10_15_7")
    for version in range(120, 140)
]
CRAWLER = "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://crawler.example)"


class Request(NamedTuple):
    path: str
    user_agent: str
    client: str
    method: str = "GET"
    headers: tuple[tuple[bytes, bytes], ...] = ()
    size: int = 0  # Of its answer. A probe has none.


class Clock:
    def __init__(self) -> None:
        self.now = START

    def read(self) -> float:
        return self.now


def made_up_pages(dice: random.Random) -> list[str]:
    words = sorted(set(re.findall(r"\b[a-z]{3,12}\b", " ".join(topics.values()))))
    modules = sorted(name.lower() for name in sys.stdlib_module_names if name.isalpha())
    pages: dict[str, None] = {}
    while len(pages) < LAST_PAGES:
        title = "-".join(dice.sample(words, dice.randint(2, 5)))
        module = dice.choice(modules)
        word = dice.choice(words)
        shapes = f"/posts/{title}", f"/docs/{module}/{word}.html", f"/tags/{word}", f"/{module}/{title}/", f"/{word}"
        pages[dice.choices(shapes, (10, 5, 1, 3, 1))[0]] = None
    return list(pages)


def listed_pages(file: str, dice: random.Random) -> list[str]:
    with gzip.open(file, "rt") as lines:
        pages = sorted({row["path"] for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)})
    dice.shuffle(pages)
    return pages[:LAST_PAGES]


def scans_of_the_sample(pages: set[str]) -> list[list[Request]]:
    scans = defaultdict(list)
    with gzip.open(SAMPLE, "rt") as lines:
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["category"].startswith("probe") and row["path"].rstrip("/") not in pages:
                scans[row["client"]].append(Request(row["path"], row["user_agent"], "", row["method"]))
    return list(scans.values())


class Traffic:
    def __init__(self, scale: float, links: str | None) -> None:
        self.dice = random.Random(0)
        pages = listed_pages(links, self.dice) if links else made_up_pages(self.dice)
        self.pages = pages[: int(len(pages) * scale)]
        self.scans = scans_of_the_sample({page.rstrip("/") for page in self.pages})
        self.clients_an_hour = CLIENTS * scale / (MONTHS * HOURS_A_MONTH)
        self.addresses = (f"{11 + n % 89}.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in itertools.count())

    def published(self, hour: int) -> int:
        share = FIRST_PAGES / LAST_PAGES
        return int(len(self.pages) * (share + (1 - share) * (hour + 1) / (MONTHS * HOURS_A_MONTH)))

    def hour(self, hour: int) -> Iterator[Request]:
        published = self.published(hour)
        for _ in self.due(1 - SCANNERS - CRAWLERS, hour):
            yield from self.reader(published)
        for _ in self.due(CRAWLERS, hour):
            address = next(self.addresses)
            for number in self.dice.sample(range(published), 20):
                yield served(self.pages[number], CRAWLER, address)
        for number in self.due(SCANNERS, hour):
            address = next(self.addresses)
            yield from (probe._replace(client=address) for probe in self.scans[number % len(self.scans)])

    def due(self, share: float, hour: int) -> range:
        """The numbers of this hour's clients of one kind, which begin again each month."""
        rate = share * self.clients_an_hour
        hour %= HOURS_A_MONTH
        return range(int(rate * hour), int(rate * (hour + 1)))

    def reader(self, published: int) -> Iterator[Request]:
        address = next(self.addresses)
        browser = self.dice.choice(BROWSERS)
        page = self.page_to_read(published)
        yield served(page, browser, address)
        for asset in ASSETS:
            yield served(asset, browser, address, page)
        while self.dice.random() < 0.5:
            referer = page
            page = self.page_to_read(published)
            yield served(page, browser, address, referer)

    def page_to_read(self, published: int) -> str:
        if self.dice.random() < 0.5:
            return self.pages[published - 1 - self.dice.randrange(min(RECENT_PAGES, published))]
        return self.pages[int(published * self.dice.random() ** 3)]  # A few old ones are popular.


def served(path: str, user_agent: str, client: str, referer: str = "") -> Request:
    headers = ((b"referer", f"https://site.example{referer}".encode()),) if referer else ()
    return Request(path, user_agent, client, "GET", headers, 2000 + zlib.crc32(path.encode()) % 90_000)


def unit_of_work() -> float:
    """Seconds of CPU."""
    start = time.process_time()
    for number in range(1000):
        f"/posts/{number}".partition("?")[0].lower().split("/")
    return (time.process_time() - start) / 1000


def play_hour(gate: Gate, requests: list[Request], clock: Clock, totals: Counter[str]) -> None:
    step = 3600 / max(len(requests), 1)
    denied = []
    start = time.process_time()
    for request in requests:
        clock.now += step
        path, user_agent, client, method, headers, size = request
        verdict = gate.judge(path, user_agent, client, method, clock.now, headers)
        if verdict.denied:
            denied.append(request)
        else:
            gate.observe(verdict, 200 if size else 404, size or 153)
    judged = time.process_time()
    gate.sync()
    totals.update(judging=judged - start, syncing=time.process_time() - judged, unit=unit_of_work() / HOURS_A_MONTH)
    totals.update("pages" if request.size else "probes" for request in requests)
    totals.update("pages denied" if request.size else "probes denied" for request in denied)


def open_gate(memory: str) -> Gate:
    """A live one, but it syncs only when it is told to."""
    gate = Gate(memory=memory, verify_robots=False)
    gate._syncer.stop()
    return gate


def opening_cost(memory: str) -> tuple[float, float]:
    """Seconds of CPU, and the same in units. The best of three."""
    costs = []
    for _ in range(3):
        start = time.process_time()
        gate = open_gate(memory)
        seconds = time.process_time() - start
        gate.close()
        costs.append((seconds, seconds / min(unit_of_work() for _ in range(5))))
    return min(costs)


def months(scale: float, links: str | None) -> Iterator[Counter[str]]:
    traffic = Traffic(scale, links)
    clock = Clock()
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("time.time", clock.read),
        mock.patch("time.monotonic", clock.read),
        open_gate(memory := f"{folder}/memory.db") as gate,
    ):
        for month in range(MONTHS):
            totals: Counter[str] = Counter()
            for hour in range(month * HOURS_A_MONTH, (month + 1) * HOURS_A_MONTH):
                play_hour(gate, list(traffic.hour(hour)), clock, totals)
            totals["known pages"] = gate.stats()["known_pages"]
            totals["opening"], totals["opening units"] = opening_cost(memory)
            yield totals


def cost(month: Counter[str], *parts: str) -> float:
    """Units for each request."""
    return sum(month[part] for part in parts) / (month["pages"] + month["probes"]) / month["unit"]


def run(scale: float = 1.0, links: str | None = None) -> Iterator[tuple[str, str]]:
    logging.getLogger("flygate").setLevel(logging.ERROR)
    first = None
    for number, month in enumerate(months(scale, links), 1):
        first = first or month
        growth = cost(month, "judging", "syncing") / cost(first, "judging", "syncing")
        figures = (
            f"CPU {growth:.2f} × the first month's "
            f"(judging {cost(month, 'judging'):.1f} and syncing {cost(month, 'syncing'):.1f} units)",
            f"opening {month['opening']:.2f} s, {month['opening units'] / first['opening units']:.1f} ×",
            f"probes denied {month['probes denied'] / month['probes']:.2%}",
            f"readers' requests denied {month['pages denied']:,} of {month['pages']:,}",
        )
        yield f"month {number}, {month['known pages']:,} known pages", "; ".join(figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="of the clients and the pages")
    parser.add_argument("--links", help="a gzipped table whose column `path` names the pages")
    for label, figures in run(**vars(parser.parse_args())):
        print(f"| {label} | {figures} |", flush=True)
