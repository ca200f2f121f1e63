"""What a log shows of the server's set-up: which sites it has, and whether proxies stand before it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from flygate.logs.row import AUTHORIZATION, COOKIE, Row
from flygate.masking import mask_text

MAX_COUNTED = 10_000
MAX_SITES = 50
HOST_NAME = re.compile(r"((?:[a-z0-9_-]{1,63}\.){0,9}[a-z][a-z0-9-]{0,62})\.?(?::\d*)?")


class Survey:
    def __init__(self) -> None:
        self.served: Counter[str] = Counter()  # by host
        self.forwarders: Counter[str] = Counter()  # the peers that sent an X-Forwarded-For
        self.lacks_clients: bool | None = None  # None before the first row
        self.has_credentials = False

    def watch(self, batches: Iterable[list[Row]]) -> Iterator[list[Row]]:
        for rows in batches:
            self.add(rows)
            yield rows

    def add(self, rows: list[Row]) -> None:
        if rows and self.lacks_clients is not False:
            self.lacks_clients = not any(row.client or row.forwarded_for for row in rows)
        if not self.has_credentials and any(map(attrgetter("headers"), rows)):
            self.has_credentials = any(AUTHORIZATION in row.headers or COOKIE in row.headers for row in rows)
        if any(map(attrgetter("host"), rows)):
            # A default server gives its home page to any Host that a stranger makes up, so that shows nothing.
            served = (row.host[:300] for row in rows if row.status in Row.SERVED and row.path[:2] not in ("/", "/?"))
            self.served = bounded(self.served, served)
        if any(map(attrgetter("forwarded_for"), rows)):
            peers = (row.client[:64] for row in rows if row.forwarded_for not in ("", row.client))
            self.forwarders = bounded(self.forwarders, peers)

    def sites(self) -> dict[str, list[str]]:
        """The busiest hosts, each with its `www.` as an alias. Empty if there is only one."""
        served: Counter[str] = Counter()
        for host, count in self.served.items():
            if name := site_name(host):
                served[name] += count
        sites = {name: [f"www.{name}"] for name, _ in served.most_common(MAX_SITES)}
        return sites if len(sites) > 1 else {}

    def forwarding_remarks(self, is_trusted: Callable[[str], bool]) -> list[str]:
        if self.lacks_clients:
            return ["No client was found in the log, so all requests counted as coming from one address."]
        untrusted = {peer: count for peer, count in self.forwarders.items() if not is_trusted(peer)}
        if not untrusted:
            return []
        return [
            f"{sum(untrusted.values()):,} of the requests had a forwarded address that was not trusted, and counted as "
            "the peer's own. If a proxy or a CDN stands before the server, name it with --trusted-proxies."
        ]


def spell_sites(sites: dict[str, list[str]]) -> str:
    return ",".join("=".join([name, *aliases]) for name, aliases in sites.items())


def site_name(host: str) -> str:
    """Without its port and its `www.`. Empty for an address, or for what is no name."""
    match = HOST_NAME.fullmatch(host.lower())
    return match[1].removeprefix("www.") if match and len(match[1]) < 200 and "[ip]" not in mask_text(match[1]) else ""


def bounded(counter: Counter[str], more: Iterable[str]) -> Counter[str]:
    counter.update(more)
    return Counter(dict(counter.most_common(MAX_COUNTED // 2))) if len(counter) > MAX_COUNTED else counter
