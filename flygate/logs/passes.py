"""Who holds a pass. A log shows no cookie, but it does show the press of Continue."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cachetools import FIFOCache

from flygate.gate import PASS_LASTS
from flygate.logs.row import Row

if TYPE_CHECKING:
    from flygate.gate import Gate

MAX_PASSES = 10_000


class Passes:
    """Without these, a page that was served for a pass would look like an exposure."""

    def __init__(self, gate: "Gate") -> None:
        self._gate = gate
        self.last_end = 0.0
        self._ends: FIFOCache[tuple[str, str, str], float] = FIFOCache(MAX_PASSES)  # By site, client and User-Agent.

    def note(self, own_row: Row) -> None:
        """Takes each request that flygate answered itself."""
        if own_row.method == "POST" and own_row.status == 303:
            self._ends[self._holder(own_row)] = own_row.time + PASS_LASTS
            self.last_end = max(self.last_end, own_row.time + PASS_LASTS)

    def vouch_for(self, row: Row) -> Callable[[object], bool] | None:
        holds_pass = row.time < self.last_end and row.time < self._ends.get(self._holder(row), 0)
        return (lambda _: True) if holds_pass else None

    def _holder(self, row: Row) -> tuple[str, str, str]:
        return self._gate.site_of(row.host), self._gate.client_address(row.client, row.forwarded_for), row.user_agent
