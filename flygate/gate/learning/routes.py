"""Some apps answer their own routes with a 404 and a page. A browser that then loads the page's scripts shows it."""

from flygate.gate.request import flags as asked
from flygate.gate.site.clients import page_bits, tag_of
from flygate.gate.site.keys import find_keys, new_keys
from flygate.gate.site.pages import add_page
from flygate.gate.site.requests import Request, find_visitor, open_visitor
from flygate.gate.site.tables import KNOWN, Tables
from flygate.jit import step


@step
def may_show_route(site: Tables, request: Request) -> bool:
    """Whether this request's Referer may name the page that the client has just missed."""
    is_script = request.flags & (asked.STYLE_OR_SCRIPT | asked.DRY_RUN) == asked.STYLE_OR_SCRIPT
    return is_script and find_visitor(site, request).missed_page != 0 and not request.is_caught


@step
def learn_route(site: Tables, request: Request, referer: bytes) -> bool:
    """Returns whether the Referer has become a known page."""
    visitor = open_visitor(site, request)
    keys = new_keys()
    find_keys(referer, keys)
    is_route = len(referer) > 0 and visitor.missed_page == tag_of(keys.page)
    visitor.missed_page = 0
    if not is_route:
        return False
    visitor.pages |= page_bits(keys.page)
    return add_page(site, referer, keys, KNOWN, tag_of(request.address), 0.0, request.now, False)
