"""What a served request teaches. It earns only as much trust as it came with."""

from flygate.gate import tuning
from flygate.gate.learning.misses import watch
from flygate.gate.request import flags as asked
from flygate.gate.site import events
from flygate.gate.site.catch_all import is_catch_all, is_fixed_size, note_size
from flygate.gate.site.clients import Client, tag_of
from flygate.gate.site.pages import add_page
from flygate.gate.site.reading import credit_page
from flygate.gate.site.requests import Request, is_writer
from flygate.gate.site.tables import INCIDENTAL, KNOWN, SERVED, Echo, Tables, find_name, is_exposed, one_more
from flygate.jit import step


@step
def is_only_catch_all(site: Tables, request: Request, visitor: Client, size: int) -> bool:
    """Also notes the answer's size."""
    if size < tuning.SMALLEST_PAGE or request.flags & asked.MANAGES:
        return False
    if request.flags & asked.MEDIA:  # Many images are of one size.
        return size == site.home_size
    if request.is_home:
        site.home_size = size
        return False
    is_ordinary = request.judgement.oddness < tuning.DOUBTFUL
    if not request.flags & asked.DEFAULT_DOCUMENT:
        note_size(site, size, tag_of(request.keys.page), is_ordinary)
    # The app's own routes have that size too, and its readers ask for them.
    may_be_route = is_ordinary and (visitor.reading >= tuning.HAS_READ or is_fixed_size(site, size))
    if request.judgement.is_known_page or may_be_route:
        return False
    return is_catch_all(site, size, site.live_echo)


@step
def _is_plain_probe(request: Request) -> bool:
    """A page must smell more than a file, since scanners guess at real pages too."""
    return request.judgement.oddness > (tuning.ODD if request.has_ending else tuning.PLAIN_PROBE)


@step
def is_exposure(site: Tables, request: Request, size: int, echo: Echo) -> bool:
    """Of a request that was denied, or would have been."""
    if not request.judgement.is_denied or request.flags & (asked.MANAGES | asked.BLAMELESS):
        return False
    if not size or is_catch_all(site, size, echo):  # A PHP file may print nothing.
        return False
    if request.flags & asked.SECRET:
        return True
    page = find_name(site, request.keys.page, request.now)
    is_probe = request.probing >= tuning.CAUGHT and _is_plain_probe(request)
    return is_probe and (is_exposed(page) or not page.innocents)


@step
def learn_served(site: Tables, request: Request, visitor: Client, pattern: bytes, size: int) -> int:
    found = events.EXPOSED * is_exposure(site, request, size, site.live_echo)
    if request.flags & asked.SECRET:  # Never a page, whoever had it.
        return found
    is_scanners = visitor.probing >= tuning.CAUGHT and _is_plain_probe(request)
    if is_scanners and not request.judgement.is_trusted:
        found |= _served_to_scanner(site, request, pattern)
    else:
        found |= _served_to_innocent(site, request, visitor, pattern)
    page = find_name(site, request.keys.page, request.now)
    if page.key:  # In a full table, its own directory may have displaced it.
        page.size = max(size, 0)
    return found


@step
def _served_to_scanner(site: Tables, request: Request, pattern: bytes) -> int:
    add_page(site, pattern, request.keys, SERVED, 0, 0.0, request.now, False)
    page = find_name(site, request.keys.page, request.now)
    if not page.key:
        return 0
    page.scanners = one_more(page.scanners)
    return events.PAGE_CHANGED * (page.scanners == 1) | events.EXPOSED * is_exposed(page)


@step
def _served_to_innocent(site: Tables, request: Request, visitor: Client, pattern: bytes) -> int:
    judgement = request.judgement
    is_media = request.flags & asked.MEDIA != 0
    is_reader = visitor.reading >= tuning.READER
    is_proven = judgement.oddness < tuning.DOUBTFUL or is_media or is_reader or judgement.is_known_page
    is_known = judgement.is_trusted and is_proven
    is_upload = request.flags & (asked.MANAGES | asked.USER_CONTENT) != 0 or is_writer(site, request)
    marks = SERVED | KNOWN * is_known | INCIDENTAL * (is_media or is_upload)
    teaches = 1.0 if is_known else tuning.UNPROVEN
    if is_upload or not judgement.is_trusted:
        teaches = tuning.UNTRUSTED
    surprises = judgement.oddness > tuning.PLAINLY_ORDINARY or judgement.is_known_page  # That was not smelled.
    found = 0
    if add_page(site, pattern, request.keys, marks, tag_of(request.address), teaches, request.now, surprises):
        found |= events.PAGE_CHANGED
        if judgement.oddness > tuning.DOUBTFUL and not (is_reader or is_media):
            found |= watch(visitor)
    if not judgement.is_known_page:  # That had its credit when it was judged.
        credit_page(site, request, visitor, 1.0 if is_known else 1 - judgement.oddness)
        found |= events.CLEARED * judgement.is_cleared
    return found
