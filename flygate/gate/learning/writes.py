"""A client whose writes the site accepts chooses the names there, so they say nothing against it."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.site.catch_all import is_catch_all
from flygate.gate.site.clients import Client, announce, clients_at, has_missed, is_remembered, remember, tag_of
from flygate.gate.site.keys import directory_of, low_half
from flygate.gate.site.requests import Request, is_writer
from flygate.gate.site.tables import Tables
from flygate.jit import step

OK = 200
CREATED = 201
NO_CONTENT = 204
LISTED = 207  # WebDAV's answer to PROPFIND.


@step
def learn_write(site: Tables, request: Request, visitor: Client, status: int, size: int) -> None:
    is_listing = status == LISTED and request.flags & asked.MANAGES and not request.has_ending
    if is_listing and not is_writer(site, request):  # As good as a page with links to all that lies there.
        _add_tree(site, visitor, request.keys.page)
    if not request.flags & (asked.CREATES | asked.POST):
        return
    was_missed = has_missed(visitor, tag_of(request.keys.page))
    was_missing = was_missed and not is_catch_all(site, size, site.live_echo)
    if not _is_accepted(request, visitor, status, was_missing):
        return
    if was_missing:  # That miss was only a look before the write.
        visitor.probing = max(visitor.probing - 1, 0)
        visitor.history = max(visitor.history - 1, 0)
    _add_tree(site, visitor, request.keys.page if request.flags & asked.POST else directory_of(request.keys))


@step
def _add_tree(site: Tables, visitor: Client, key: int) -> None:
    tree = low_half(key)
    if not is_remembered(visitor.written, tree):
        remember(visitor.written, tree)
        announce(clients_at(site.clients), visitor)


@step
def _is_accepted(request: Request, visitor: Client, status: int, was_missing: bool) -> bool:
    """A 200 alone proves nothing: some servers answer any method as they would a GET. Only a 201 opens the top."""
    if status == CREATED:
        return True
    is_put_below_top = request.flags & asked.CREATES and request.keys.depth
    if not is_put_below_top or visitor.probing >= tuning.CAUGHT:
        return False
    if request.flags & (asked.MEDIA | asked.SECRET):  # Servers give a blank 204 or 200 for any icon or map.
        return False
    return request.has_ending if status == NO_CONTENT else status == OK and was_missing
