"""Tells a real page from the one that a single-page app, or a site under maintenance, sends for every address."""

from flygate.gate import tuning
from flygate.gate.site.clients import forget_tags, is_remembered, remember
from flygate.gate.site.tables import Echo, Tables, size_slot
from flygate.jit import step

ODD_PATTERNS_OF_ONE_SIZE = tuning.PATTERNS_OF_ONE_SIZE - 1


@step
def is_catch_all(site: Tables, size: int, echo: Echo) -> bool:
    if size < tuning.SMALLEST_PAGE:
        return False
    if size == site.home_size:
        return True
    slot = size_slot(site, size)
    if slot.size == size and slot.votes + slot.is_ordinary >= tuning.PATTERNS_OF_ONE_SIZE:
        return True
    return echo.count >= ODD_PATTERNS_OF_ONE_SIZE and _is_near(size, echo.size)


@step
def is_fixed_size(site: Tables, size: int) -> bool:
    """It is not the home page's, and few odd paths have it. An API's answers may all be of one size."""
    return size != site.home_size and size_slot(site, size).odd_votes < ODD_PATTERNS_OF_ONE_SIZE


@step
def note_odd_answer(site: Tables, size: int, page: int, echo: Echo) -> None:
    """Counts how many odd paths in a row had nearly one size. The home page's size counts as one of them."""
    if page == echo.page:
        return
    if _is_near(size, echo.size):
        echo.count = min(echo.count + 1, tuning.PATTERNS_OF_ONE_SIZE)
    else:
        echo.count = int(_is_near(size, site.home_size))
    echo.size = size
    echo.page = page


@step
def _is_near(size: int, other: int) -> bool:
    return abs(size - other) < min(tuning.ECHO, other // tuning.ECHO_PARTS)


@step
def note_size(site: Tables, size: int, tag: int, is_ordinary: bool) -> None:
    """Sizes that share a slot vote each other out, so the common ones stay."""
    slot = size_slot(site, size)
    if slot.size != size:
        if slot.votes > 1:
            slot.votes -= 1
            return
        slot.size = size
        slot.votes = slot.odd_votes = 0
        slot.is_ordinary = False
        forget_tags(slot.tags)
    if is_remembered(slot.tags, tag):
        return
    remember(slot.tags, tag)
    slot.votes = min(slot.votes + 1, tuning.MAX_VOTES)
    if is_ordinary:
        slot.is_ordinary = True
        slot.odd_votes = max(slot.odd_votes - 1, 0)
    else:
        slot.odd_votes = min(slot.odd_votes + 1, tuning.MAX_VOTES)
