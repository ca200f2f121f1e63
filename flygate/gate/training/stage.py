"""A simulated site, on which a situation writes its log."""

import random
import zlib
from collections.abc import Iterable, Sequence

from flygate.gate.training.apps import BROWSERS, LIBRARIES, PROGRAMS, Namer
from flygate.gate.training.examples import PROBE, READER, UNSURE, Example
from flygate.gate.tuning import BACKGROUND

Client = tuple[str, str]  # An address and a User-Agent.
Scan = Sequence[Example]  # What one real scanner asked for.


class Stage:
    def __init__(self, dice: random.Random, namer: Namer, links: Sequence[str], scans: Sequence[Scan]) -> None:
        self.dice = dice
        self.namer = namer
        self.links = links
        self.scans = scans
        self.borrowed = dice.choice(LIBRARIES), dice.choice(BROWSERS)  # By scanners, from the site's own clients.
        self.rows: list[Example] = []
        self.earlier_visits = 0  # To pages that play no part.
        self.catch_all = 0  # The size of the page that every unknown address gets, if there is one.
        self.signed_in: set[Client] = set()
        self.referers: dict[Client, str] = {}  # What each client names from now on.
        self._has_referers = dice.random() < 0.6
        self._time = 1_780_000_000.0
        self._clients = 0

    def client(self, agents: Sequence[str] = BROWSERS) -> Client:
        self._clients += 1
        return f"c{self._clients}", self.dice.choice(agents)

    def program(self) -> Client:
        return self.client(self.dice.choice((LIBRARIES, self.borrowed[:1], PROGRAMS, PROGRAMS)))

    def ask(
        self, client: Client, path: str, status: int = 200, method: str = "GET", label: int = READER, weight: float = 1
    ) -> None:
        size = 200 + zlib.crc32(path.encode()) % 30_000
        if self.catch_all and (status == 404 or path == "/"):
            status = 200
            size = self.catch_all
        self._time += self.dice.expovariate(1 / 3)
        row = Example(self._time, method, path, status, *client, size, label, weight)
        self.rows.append(row._replace(referer=self.referers.get(client, ""), is_signed_in=client in self.signed_in))

    def wait(self, seconds: float) -> None:
        self._time += seconds

    def browse(self, client: Client, pages: Iterable[str] = ()) -> Client:
        for path in ("/", "/assets/site.css", "/assets/site.js", *pages):
            self.ask(client, path, weight=BACKGROUND)
        return client

    def follow_links(self, client: Client, page: str = "/") -> Client:
        """From this page on. Some sites and some logs give no Referer."""
        if self._has_referers:
            self.referers[client] = page
        return client

    def settle(self, most_pages: int = 40) -> None:
        """Some people read the site, and usually scanners find it."""
        pages = [self.namer.fill(self.dice.choice(("/{w}", "/blog/{s}", "/{w}/{s}"))) for _ in range(most_pages)]
        pages = pages[: self.dice.choice((1, 1, 2, 3, most_pages // 4, most_pages))]
        self.earlier_visits = self.dice.choice((0, 0, 50, 2000))
        for number in range(3):
            self.browse(self.client(), pages[number::3])
        self.noise()

    def noise(self) -> None:
        favourite = self.dice.choice(self.scans)  # Many scanners run the same list.
        for _ in range(self.dice.choice((0, 2, 6, 12))):
            self.scan(scan=favourite if self.dice.random() < 0.5 else ())

    def scan(
        self,
        client: Client | None = None,
        most: int = 12,
        weight: float = BACKGROUND,
        status: int = 404,
        scan: Scan = (),
    ) -> Client:
        scan = scan or self.dice.choice(self.scans)
        client = client or self.client([scan[0].user_agent] if self.dice.random() < 0.6 else self.borrowed)
        for row in scan[:most]:
            self.ask(client, row.path, status, row.method, PROBE, weight)
        return client

    def try_entrances(self, paths: Sequence[str]) -> None:
        """Scanners ask for a few of the site's real pages too."""
        tried = self.dice.sample(paths, min(len(paths), 2))
        for _ in range(self.dice.choice((0, 3, 12))):
            scanner = self.scan(most=4)
            for path in tried:
                self.ask(scanner, path, self.dice.choice((200, 404)), label=UNSURE)

    def probe(self, client: Client | None = None, weight: float = 1) -> None:
        """One probe that scanners commonly send, by default as a tool's only request."""
        asked = [row for row in self.rows if row.label == PROBE] if self.dice.random() < 0.6 else []
        row = self.dice.choice(asked or self.dice.choice(self.scans)[:20])
        self.ask(client or self.client(LIBRARIES), row.path, 404, row.method, PROBE, weight)

    def miss(self, client: Client, path: str, method: str = "GET", matters: bool = True) -> None:
        """A reader's 404. To a program, a 403 in its place is a failure."""
        self.ask(client, path, 404, method, READER if matters else UNSURE, 0.5)
