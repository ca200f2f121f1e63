"""What a served page adds to its client's records."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.site.clients import (
    PROBING_LEVELS,
    Client,
    add_reading,
    announce,
    announce_new_level,
    clients_at,
    has_been_caught,
    is_remembered,
    page_bits,
    remember,
    tag_of,
)
from flygate.gate.site.requests import Request, open_address, open_agent
from flygate.gate.site.tables import Tables, seconds
from flygate.jit import step


@step
def credit_page(site: Tables, request: Request, visitor: Client, credit: float) -> None:
    """Also notes in the judgement whether the client is now settled, or cleared."""
    tag = tag_of(request.keys.page)
    is_for_anyone = request.is_home or request.flags & asked.COURTESY != 0
    note_page(site, request, visitor)
    if not is_remembered(visitor.read, tag):
        remember(visitor.read, tag)
        if is_for_anyone:
            _add_credit(site, request, visitor, tuning.HOME_CREDIT, tuning.MAX_HOME_CREDIT)
        else:
            _add_credit(site, request, visitor, credit, tuning.MAX_READING)
    if not is_for_anyone:
        _note_reader(site, request, visitor)
    visitor.run = max(visitor.run - tuning.RUN_RELIEF, 0)
    is_reader = visitor.reading >= tuning.READER and visitor.probing < tuning.CAUGHT
    request.judgement.is_settled = is_reader and visitor.reading >= tuning.SETTLED and not visitor.run
    request.judgement.is_cleared = visitor.is_watched and is_reader
    if is_reader:
        visitor.is_watched = False


@step
def note_page(site: Tables, request: Request, visitor: Client) -> None:
    """So that the client's next Referer can be checked, also by another worker."""
    if request.flags & asked.STYLE_OR_SCRIPT:
        is_news = not visitor.is_browser
        visitor.is_browser = True
    elif request.flags & (asked.MEDIA | asked.COURTESY):
        return
    else:
        pages = visitor.pages | page_bits(request.keys.page)
        is_news = pages != visitor.pages and visitor.reading < tuning.SETTLED
        visitor.pages = pages
    if is_news:
        announce(clients_at(site.clients), visitor)


@step
def _add_credit(site: Tables, request: Request, visitor: Client, credit: float, ceiling: float) -> None:
    clients = clients_at(site.clients)
    site.visits += 1
    add_reading(visitor, credit, ceiling)
    announce_new_level(clients, visitor)
    address = open_address(site, request)
    add_reading(address, credit, ceiling)
    if address.announced & PROBING_LEVELS:  # Otherwise no other worker holds anything against it.
        announce_new_level(clients, address)
    add_reading(open_agent(site, request), credit, ceiling)


@step
def _note_reader(site: Tables, request: Request, visitor: Client) -> None:
    """A reader keeps its address off the firewall's list. The latest is kept apart, in case it is caught later."""
    is_caught = visitor.history >= tuning.CAUGHT
    if is_caught and not visitor.is_browser:
        return
    clients = clients_at(site.clients)
    address = open_address(site, request)
    now = seconds(request.now)
    is_new_reader = address.reader != request.visitor
    if is_caught:  # A person may share the scanner's address and User-Agent.
        address.others_read_at = now
    elif is_new_reader and not has_been_caught(clients, address.reader, request.now):
        address.others_read_at = max(address.others_read_at, address.read_at)
    address.reader = request.visitor
    address.read_at = now
    if is_new_reader or abs(now - address.told_at) > tuning.READERS_TOLD_EVERY:
        announce(clients, address)
