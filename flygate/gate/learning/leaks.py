"""What the site serves by mistake. A graded answer shows it. Without one, name, status and size raise a suspicion."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.site import events
from flygate.gate.site.catch_all import is_catch_all
from flygate.gate.site.pages import add_page
from flygate.gate.site.requests import Request
from flygate.gate.site.tables import LEAKS, SERVED, Echo, Tables, find_name, is_exposed, one_more
from flygate.jit import step

_NEVER_SUSPECTED = asked.SEEN_ANSWER | asked.MANAGES | asked.BLAMELESS


@step
def learn_leak(site: Tables, request: Request, pattern: bytes) -> int:
    """From now on no caught scanner gets this path, and a link on it vouches for nothing."""
    if request.is_home:  # Its query chose the answer.
        return 0
    return events.PAGE_CHANGED * add_page(site, pattern, request.keys, LEAKS, 0, 0.0, request.now, False)


@step
def end_leak(site: Tables, request: Request) -> int:
    """The answer was ordinary, so what the gate had found or suspected there is gone."""
    page = find_name(site, request.keys.page, request.now)
    if not is_exposed(page):
        return 0
    page.marks &= ~LEAKS
    page.scanners = 0
    return events.PAGE_CHANGED


@step
def is_plain_probe(request: Request) -> bool:
    """A page must smell more than a file, since scanners guess at real pages too."""
    return request.judgement.oddness > (tuning.ODD if request.has_ending else tuning.PLAIN_PROBE)


@step
def looks_like_leak(site: Tables, request: Request, size: int, echo: Echo) -> bool:
    """Of a request that was denied, or would have been."""
    if not request.judgement.is_denied or request.flags & _NEVER_SUSPECTED:
        return False
    if not size or is_catch_all(site, size, echo):  # A PHP file may print nothing.
        return False
    if request.flags & asked.SECRET:
        return True
    page = find_name(site, request.keys.page, request.now)
    return request.is_caught and is_plain_probe(request) and (is_exposed(page) or not page.innocents)


@step
def learn_served_probe(site: Tables, request: Request, pattern: bytes) -> int:
    """A caught scanner has had it."""
    has_changed = add_page(site, pattern, request.keys, SERVED, 0, 0.0, request.now, False)
    page = find_name(site, request.keys.page, request.now)
    if not page.key or request.flags & asked.SEEN_ANSWER:
        return events.PAGE_CHANGED * has_changed
    page.scanners = one_more(page.scanners)
    return events.PAGE_CHANGED * (page.scanners == 1) | events.SUSPECTED * is_exposed(page)
