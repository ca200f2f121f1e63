"""What each visitor did in a log. Unlike the gate, a report can also use what they did after a denial."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from flygate.logs.row import Row

if TYPE_CHECKING:
    from flygate.gate import Verdict

MAX_VISITORS = 100_000  # One that is forgotten starts with a blank record.
MAX_AGENT = 300  # characters
SCANNER_PROBES = 4  # Fewer may be stale links. One secret's name counts as all of them.
BROWSER = re.compile(
    r"(?:Mozilla|Opera)/(?=.*\()(?!.*(?:(?<!cu)bot|spider|crawl|headless|https?:|@|compatible; (?!MSIE)))", re.I
)


class Conduct(msgspec.Struct, eq=False, gc=False):
    """The same thing twice in a row counts once, since a person asks again."""

    pages: int = 0  # allowed and served
    probes: int = 0  # denied, where the site had nothing for it either
    lost: int = 0  # denied, where the site had something

    @property
    def is_scanning(self) -> bool:
        return self.probes >= SCANNER_PROBES and self.probes > 2 * self.pages + self.lost


class Visitor(Conduct, kw_only=True):
    """One address with one User-Agent. Scanners change either, so those have counts of their own."""

    address: Conduct
    agent: Conduct
    sign_ins: int = 0
    browses: bool = False  # It has followed a link, or loaded a file that a page needs.
    last_page: int = 0  # hashes of patterns
    last_probe: int = 0

    def add_probes(self, count: int) -> None:
        self.probes += count
        self.address.probes += count
        self.agent.probes += count


class Denial(msgspec.Struct, eq=False, gc=False):
    """A denied request, and what the log shows about it."""

    row: Row
    verdict: "Verdict"
    visitor: Visitor
    is_linked: bool = False  # A page that the visitor had read led there.
    is_shown: bool = False  # A browser then loaded a style or a script for it.
    fetched_data: bool = False  # It then also asked for more than files, as an app does.
    leads_nowhere: bool = False  # The answer was only what any address gets: a catch-all page, or a redirect home.
    has_continued: bool = False  # The visitor pressed Continue, and this request then got through.
    has_ended: bool = False  # It was a redirect, and the next answer was none.
    is_exposure: bool = False

    @property
    def claims_browser(self) -> bool:
        return bool(BROWSER.match(self.row.user_agent[:MAX_AGENT]))


def visitor_table() -> Callable[[int, int], Visitor]:
    """Gives the record for the hashes of an address and a User-Agent, and makes one if there is none."""
    remembering = lru_cache(MAX_VISITORS)
    addresses = remembering(lambda _: Conduct())
    agents = remembering(lambda _: Conduct())
    return remembering(lambda address, agent: Visitor(address=addresses(address), agent=agents(agent)))
