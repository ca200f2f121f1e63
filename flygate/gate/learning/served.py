"""What a served request teaches. It earns only as much trust as it came with."""

from flygate.gate import tuning
from flygate.gate.learning.leaks import end_leak, is_plain_probe, learn_leak, learn_served_probe, looks_like_leak
from flygate.gate.learning.misses import watch
from flygate.gate.request import flags as asked
from flygate.gate.site import events
from flygate.gate.site.catch_all import is_catch_all, is_fixed_size, note_size
from flygate.gate.site.clients import Client, tag_of
from flygate.gate.site.pages import add_page
from flygate.gate.site.reading import credit_page, note_page
from flygate.gate.site.requests import Request, is_writer
from flygate.gate.site.tables import INCIDENTAL, KNOWN, SERVED, Tables, find_name
from flygate.jit import step

_NO_PLAIN_GET = asked.WRITES | asked.HEAD


@step
def is_only_catch_all(site: Tables, request: Request, visitor: Client, size: int) -> bool:
    """Also notes the answer's size."""
    is_graded_otherwise = request.flags & asked.SEEN_ANSWER and not request.flags & asked.ORDINARY_ANSWER
    if size < tuning.SMALLEST_PAGE or request.flags & asked.MANAGES or is_graded_otherwise:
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
    is_regulars_route = visitor.reading >= tuning.SETTLED and request.judgement.is_trusted and not request.has_ending
    if request.judgement.is_known_page or may_be_route or is_regulars_route:
        return False
    is_no_page = is_catch_all(site, size, site.live_echo)
    if is_no_page and is_ordinary:  # A single-page app's first address is where its scripts' requests come from.
        note_page(site, request, visitor)
    return is_no_page


@step
def learn_served(site: Tables, request: Request, visitor: Client, pattern: bytes, size: int) -> int:
    found = events.SUSPECTED * looks_like_leak(site, request, size, site.live_echo)
    if request.flags & (asked.REVEALING_ANSWER | asked.SECRET_ANSWER):
        found |= learn_leak(site, request, pattern)
    elif request.flags & asked.ORDINARY_ANSWER and not request.flags & _NO_PLAIN_GET:
        found |= end_leak(site, request)
    if request.flags & (asked.SECRET | asked.SECRET_ANSWER | asked.ENTITLED_ANSWER):  # Never a page, whoever had it.
        note_page(site, request, visitor)
        return found
    if request.is_caught and is_plain_probe(request) and not request.judgement.is_trusted:
        found |= learn_served_probe(site, request, pattern)
    else:
        found |= _learn_page(site, request, visitor, pattern)
    page = find_name(site, request.keys.page, request.now)
    if page.key:  # In a full table, its own directory may have displaced it.
        page.size = max(size, 0)
    return found


@step
def _learn_page(site: Tables, request: Request, visitor: Client, pattern: bytes) -> int:
    judgement = request.judgement
    is_media = request.flags & asked.MEDIA != 0
    is_follower = request.is_followed and not request.is_caught
    is_reader = visitor.reading >= tuning.READER or is_follower
    is_proven = judgement.oddness < tuning.DOUBTFUL or is_media or is_reader or judgement.is_known_page
    is_known = judgement.is_trusted and is_proven
    is_upload = request.flags & (asked.MANAGES | asked.USER_CONTENT) != 0 or is_writer(site, request)
    marks = SERVED | KNOWN * is_known | INCIDENTAL * (is_media or is_upload)
    teaches = 1.0 if is_known else tuning.UNPROVEN
    if is_upload or not judgement.is_trusted:
        teaches = tuning.UNTRUSTED
    surprises = judgement.oddness > tuning.PLAINLY_ORDINARY or judgement.is_known_page  # That was not smelled.
    found = 0
    page = find_name(site, request.keys.page, request.now)
    if is_follower and page.scanners:  # The site links to it, so scanners were served nothing by mistake.
        page.scanners = 0
        found |= events.LINKED
    if add_page(site, pattern, request.keys, marks, tag_of(request.address), teaches, request.now, surprises):
        found |= events.PAGE_CHANGED
        if judgement.oddness > tuning.DOUBTFUL and not (is_reader or is_media or request.flags & asked.SEEN_ANSWER):
            found |= watch(visitor)
    if not judgement.is_known_page:  # That had its credit when it was judged.
        credit_page(site, request, visitor, 1.0 if is_known else 1 - judgement.oddness)
        found |= events.CLEARED * judgement.is_cleared
    return found
