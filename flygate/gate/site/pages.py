"""How a page enters a site's tables and synapses, and how it leaves them."""

from flygate.gate import tuning
from flygate.gate.site.keys import Keys
from flygate.gate.site.plasticity import teach_served
from flygate.gate.site.tables import (
    INCIDENTAL,
    KNOWN,
    LEAKS,
    MANY_ASKERS,
    ROUTE,
    SERVED,
    SHARED,
    TAUGHT,
    Name,
    Tables,
    find_name,
    find_probe,
    is_exposed,
    one_more,
    open_name,
    page_marks,
    seconds,
)
from flygate.jit import step

MAX_PAGES = 60_000  # Under one name, within 16 bits.


@step
def add_page(
    site: Tables, pattern: bytes, keys: Keys, marks: int, asker: int, teaches: float, now: float, surprises: bool
) -> bool:
    """Returns whether the ledger should hear of it.

    `teaches` is how far the page speaks for others like it. Unless it `surprises` the fly, there is no dopamine.
    """
    page = open_name(site, keys.page, now)
    before = page_marks(page, now)
    if not before:
        page.asker = page.innocents = page.scanners = 0
    if asker and asker != page.asker:
        marks |= SHARED if page.asker else 0
        page.asker = asker
        page.innocents = one_more(page.innocents)
    if page.scanners and is_exposed(page) and not marks & ROUTE:
        marks &= ~KNOWN
        teaches = 0.0
    if before & LEAKS:  # It speaks for no other path.
        teaches = 0.0
    marks |= before | (TAUGHT if teaches else 0)
    has_changed = marks != before or now - page.page_time > tuning.RENEW_AFTER
    is_only_renewed = marks == before and marks & KNOWN != 0
    is_news = has_changed and not (is_only_renewed and _is_in_same_period(site, page, now))
    page.marks = marks
    if has_changed:
        page.page_time = seconds(now)
    if has_changed and teaches:
        _count_page(site, keys, int(not before & TAUGHT), marks, asker, now)
        if surprises:
            teach_served(site, pattern, teaches)
    probe = find_probe(site, keys.page, now)
    if probe.time and marks & (SERVED | KNOWN):
        probe.refused_at = probe.refusals = 0
    return is_news


@step
def _is_in_same_period(site: Tables, page: Name, now: float) -> bool:
    """A known page is stored once in each. They begin at another time for each page, so that the work is spread."""
    period = min(site.buckets * tuning.STORING_PERIOD_A_BUCKET, tuning.LONGEST_STORING_PERIOD)
    offset = page.key % period
    return (seconds(now) + offset) // period == (page.page_time + offset) // period


@step
def _count_page(site: Tables, keys: Keys, change: int, marks: int, asker: int, now: float) -> None:
    """In its type and in each of its directories."""
    shows_type = not marks & INCIDENTAL and change >= 0
    type_bit = _type_bit(keys.type) if shows_type else 0
    if marks & SHARED:
        asker = MANY_ASKERS
    for key in (keys.cousins, keys.siblings, keys.type):
        _count_under(open_name(site, key, now), change, type_bit, asker)
    for depth in range(keys.depth):
        _count_under(open_name(site, keys.trees[depth], now), change, type_bit, asker)


@step
def _type_bit(key: int) -> int:
    return 1 << (key >> 24 & 15)


@step
def _count_under(name: Name, change: int, type_bit: int, asker: int) -> None:
    name.pages = min(max(name.pages + change, 0), MAX_PAGES)
    name.types |= type_bit
    if not name.tree_asker:
        name.tree_asker = asker
    elif asker and asker != name.tree_asker:
        name.tree_asker = MANY_ASKERS


@step
def retract_page(site: Tables, pattern: bytes, keys: Keys, now: float) -> bool:
    """The client that it was served to has turned out to be a scanner. Returns whether that makes it an exposure."""
    page = find_name(site, keys.page, now)
    marks = page_marks(page, now)
    if not marks & SERVED or not page.innocents:
        return False
    page.innocents -= 1
    page.scanners = one_more(page.scanners)
    if not page.innocents:
        page.marks &= ~(KNOWN | TAUGHT)
        if marks & TAUGHT:
            _count_page(site, keys, -1, marks, 0, now)
            teach_served(site, pattern, -1.0)
    return is_exposed(find_name(site, keys.page, now))
