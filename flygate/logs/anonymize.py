"""Turn logs into a table that can be shared."""

import secrets
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import TextIO, TypeVar

from flygate.gate import Networks
from flygate.logs.outputs import cell
from flygate.logs.own_hosts import without_query
from flygate.logs.read import Logs
from flygate.logs.row import AUTHORIZATION, COOKIE, Row
from flygate.logs.survey import Survey, site_name
from flygate.logs.times import spell
from flygate.masking import mask_target, mask_text, mask_user_agent

HEADER = "time\tmethod\tpath\tcategory\tbot\tuser_agent\tstatus\tclient\tsize"  # How every sample starts.
MAX_PATHS = 500_000
Value = TypeVar("Value")


class Askers:
    """Which paths more than one client has asked for. Past its limit it takes a new path for one client's own."""

    def __init__(self) -> None:
        self._only_client: dict[int, int | None] = {}  # By path. None once a second one has asked.

    def add(self, target: str, client: str) -> None:
        path = hash(without_query(target))
        has_room = path in self._only_client or len(self._only_client) < MAX_PATHS
        if has_room and self._only_client.setdefault(path, hash(client)) != hash(client):
            self._only_client[path] = None

    def is_lone(self, target: str) -> bool:
        return self._only_client.get(hash(without_query(target)), 0) is not None


class SampleWriter:
    """Writes masked rows. There is a column for hosts, or for credentials, only if the log has some."""

    def __init__(self, out: TextIO, survey: Survey, askers: Askers) -> None:
        sites = {name: f"site{number}.example" for number, name in enumerate(survey.sites(), 1)}
        key = secrets.token_bytes(32)  # Never stored: with it, every IPv4 address could be tried.
        self._out = out
        self._has_hosts = bool(sites)
        self._has_credentials = survey.has_credentials
        self._client = cached(lambda client: "c" + blake2b(client.encode(), key=key, digest_size=6).hexdigest())
        self._target = cached(lambda text: cell(mask_target(text, askers.is_lone(text))) or "/")
        self._agent = cached(lambda text: cell(mask_user_agent(text)) or "-")
        self._label = cached(lambda text: cell(mask_text(text[:200])))
        self._host = cached(lambda text: sites.get(site_name(text), ""))
        names = [HEADER, "referer"]
        if self._has_hosts:
            names.append("host")
        if self._has_credentials:
            names += ["authorization", "cookie"]
        out.write("\t".join(names) + "\n")

    def write(self, row: Row, client: str) -> None:
        agent = self._agent(row.user_agent)
        if "." in client and client in agent:  # It passed for a version number.
            agent = agent.replace(client, "[ip]")
        cells = [
            spell(int(row.time)) if row.timed else "",
            self._label(row.method),
            self._target(row.path),
            self._label(row.category),
            self._label(row.bot),
            agent,
            str(row.status or ""),
            self._client(client) if client else "",
            str(row.size or ""),
            self._target(without_query(row.referer)) if row.referer else "-",
        ]
        if self._has_hosts:
            cells.append(self._host(row.host))
        if self._has_credentials:
            cells += ["sent" if header in row.headers else "-" for header in (AUTHORIZATION, COOKIE)]
        self._out.write("\t".join(cells) + "\n")


def anonymize(
    logs: Logs,
    out: TextIO,
    skip: Iterable[str] = (),
    proxies: Iterable[str] = (),
    on_progress: Callable[[float], None] = lambda share: None,
) -> tuple[dict[str, int], list[str]]:
    """Write the masked rows, except those from a prefix in `skip`. Returns counts and remarks."""
    networks = Networks(map(network_of, skip), "--skip-ip")
    trusted = Networks(proxies, "--trusted-proxies")
    is_skipped = cached(lambda addresses: any(each.strip() in networks for each in addresses.split(",")))
    survey = Survey()
    askers = Askers()
    logs.on_progress = lambda share: on_progress(share / 3)
    for row in chain.from_iterable(survey.watch(logs.batches())):
        askers.add(row.path, trusted.first_outside(row.client, row.forwarded_for))

    writer = SampleWriter(out, survey, askers)
    counts = {"written": 0, "skipped": 0}
    logs.on_progress = lambda share: on_progress((1 + 2 * share) / 3)
    for row in logs.rows():
        if networks and (is_skipped(row.client) or is_skipped(row.forwarded_for)):
            counts["skipped"] += 1
        else:
            writer.write(row, trusted.first_outside(row.client, row.forwarded_for))
            counts["written"] += 1
    return counts, survey.forwarding_remarks(trusted.__contains__)


def cached(function: Callable[[str], Value]) -> Callable[[str], Value]:
    remembering = lru_cache(8192)(function)
    return lambda text: remembering(text) if len(text) < 512 else function(text)


def network_of(prefix: str) -> str:
    """Complete an address's first groups to a network, so that 10.1 does not cover 10.10.0.1."""
    if "/" in prefix or prefix.count(":") == 7 or "::" in prefix.rstrip(":"):
        return prefix
    if ":" in prefix:
        groups = prefix.rstrip(":*").split(":")
        return f"{':'.join(groups)}::/{16 * len(groups)}"
    groups = prefix.rstrip(".*").split(".")
    return f"{'.'.join(groups + ['0'] * (4 - len(groups)))}/{8 * len(groups)}"
