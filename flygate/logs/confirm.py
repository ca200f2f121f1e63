"""Fetch suspected exposures from the origin that the operator names, so that the gate can grade them."""

import asyncio
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import quote

import httpx
from cachetools import TTLCache

from flygate.errors import InputError
from flygate.logs.times import DAY
from flygate.text import printable

if TYPE_CHECKING:
    from flygate.gate import Exposure, Gate

MAX_FETCHES = 200  # In a day, which for a command that ends is in all.
MAX_BYTES = 132 * 1024  # The gate grades the first 4 KB, and zstd gives those only from a whole block.
DEADLINE_SECONDS = 10.0  # For one whole answer, however slowly it drips.
ROUND_SECONDS = 120.0  # After this, one call of `confirm` starts no more fetches.
PAUSE_SECONDS = 0.05
HEADERS = {"user-agent": "flygate (confirming a leak)", "accept": "*/*", "accept-encoding": "identity"}
ORDINARY = "it is an ordinary answer"


class Confirmer:
    """Sends plain GETs to one origin. It follows no redirect, and uses no proxy and no cookie."""

    def __init__(self, origin: str) -> None:
        self._origin = checked_origin(origin)
        self._outcomes: TTLCache[tuple[str, str], str] = TTLCache(MAX_FETCHES, DAY)  # by site and path
        self.cleared: list[str] = []  # The paths that the last call of `confirm` found ordinary.
        self.failure = ""  # Why that call ended early.

    def confirm(self, gate: "Gate", exposures: Iterable["Exposure"]) -> None:
        """Fetch those that are only suspected, in the order given, and tell the gate what they are."""
        self.cleared = []
        self.failure = ""
        due = [each for each in exposures if not each.confirmed and not self.outcome(gate, each)]
        if due:
            asyncio.run(self._confirm_all(gate, due[: MAX_FETCHES - len(self._outcomes)]))

    def outcome(self, gate: "Gate", exposure: "Exposure") -> str:
        """Why it is still only suspected. Empty if it has yet to be fetched."""
        from flygate.gate import is_safe_to_fetch

        if not is_safe_to_fetch(exposure.path):
            return "not fetched, since it is a script or an odd path: open it yourself"
        if gate.site_of(self._origin.host) not in ("", exposure.site):
            return "not fetched, since it is another site's"
        return self._outcomes.get((exposure.site, exposure.path), "")

    def remarks(self) -> list[str]:
        remarks = [self.failure] if self.failure else []
        if self.cleared:
            paths = printable(", ".join(self.cleared))
            remarks.append(f"Suspected, but ordinary when fetched, and so left out: {paths}")
        if len(self._outcomes) >= MAX_FETCHES:
            remarks.append(f"--confirm has stopped after {MAX_FETCHES} files, the worst first.")
        return remarks

    async def _confirm_all(self, gate: "Gate", exposures: list["Exposure"]) -> None:
        end = time.monotonic() + ROUND_SECONDS
        async with httpx.AsyncClient(headers=HEADERS, trust_env=False, timeout=None) as client:
            for exposure in exposures:
                if time.monotonic() > end:
                    self.failure = f"--confirm stopped after {ROUND_SECONDS:g} seconds, since the site is slow."
                    return
                client.cookies.clear()
                try:
                    async with asyncio.timeout(DEADLINE_SECONDS):
                        outcome = await self._confirm_one(client, gate, exposure)
                except (httpx.HTTPError, TimeoutError) as error:
                    cause = printable(str(error)) or f"no whole answer in {DEADLINE_SECONDS:g} seconds"
                    if isinstance(error, httpx.ConnectError | TimeoutError):  # The others would wait as long.
                        self.failure = f"--confirm stopped at {self._origin}{printable(exposure.path)}: {cause}"
                        return
                    outcome = f"the fetch failed: {cause}"
                self._outcomes[exposure.site, exposure.path] = outcome
                await asyncio.sleep(PAUSE_SECONDS)

    async def _confirm_one(self, client: httpx.AsyncClient, gate: "Gate", exposure: "Exposure") -> str:
        url = self._origin.copy_with(raw_path=quote(exposure.path, safe="/@+").encode())
        is_shared_server = exposure.site and not gate.site_of(self._origin.host)  # such as http://127.0.0.1:8000
        async with client.stream("GET", url, headers={"host": exposure.site} if is_shared_server else None) as answer:
            if "x-flygate-id" in answer.headers:
                return "flygate denied the fetch: give --confirm the address of the app behind it"
            if not answer.is_success:
                return f"the site now answers {answer.status_code}"
            start = await first_bytes(answer)
        if gate.confirm_exposure(exposure, answer.status_code, answer.headers.raw, start):
            return "the answer did not show what it is"
        self.cleared.append(exposure.site + exposure.path)
        return ORDINARY


async def first_bytes(answer: httpx.Response) -> bytes:
    """As they were sent. The gate unpacks no more than it needs."""
    start = b""
    async for piece in answer.aiter_raw():
        start += piece
        if len(start) >= MAX_BYTES:
            break
    return start[:MAX_BYTES]


def checked_origin(origin: str) -> httpx.URL:
    problem = "--confirm takes an origin with no path, query or password, such as https://example.com"
    try:
        url = httpx.URL(origin)
    except httpx.InvalidURL:
        raise InputError(problem) from None
    has_more = url.userinfo or url.raw_path != b"/" or url.fragment
    is_port = url.port is None or 0 < url.port < 2**16
    if url.scheme not in ("http", "https") or not url.host or has_more or not is_port:
        raise InputError(problem)
    return httpx.URL(scheme=url.scheme, host=url.host, port=url.port)
