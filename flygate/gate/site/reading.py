"""What a served page adds to its client's records."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.site.clients import (
    PROBING_LEVELS,
    Client,
    add_reading,
    announce_new_level,
    clients_at,
    is_remembered,
    remember,
    section_bit,
    tag_of,
)
from flygate.gate.site.requests import Request, open_address, open_agent
from flygate.gate.site.tables import Tables
from flygate.jit import step


@step
def credit_page(site: Tables, request: Request, visitor: Client, credit: float) -> None:
    """Also notes in the judgement whether the client is now settled, or cleared."""
    tag = tag_of(request.keys.page)
    if not is_remembered(visitor.read, tag):
        remember(visitor.read, tag)
        _credit_new_page(site, request, visitor, credit)
    elif request.is_home:
        visitor.streak *= 1 - tuning.HOME_CREDIT
    request.judgement.is_settled = visitor.reading >= tuning.SETTLED and visitor.streak < tuning.SLIGHT
    is_reader = visitor.reading >= tuning.READER and visitor.probing < tuning.CAUGHT
    request.judgement.is_cleared = visitor.is_watched and is_reader
    if is_reader:
        visitor.is_watched = False


@step
def _credit_new_page(site: Tables, request: Request, visitor: Client, credit: float) -> None:
    clients = clients_at(site.clients)
    section = section_bit(request.keys.section)
    ceiling = tuning.MAX_READING
    is_for_anyone = request.is_home or request.flags & asked.COURTESY != 0
    if is_for_anyone:
        credit = tuning.HOME_CREDIT
        ceiling = tuning.MAX_HOME_CREDIT
    site.visits += 1
    add_reading(visitor, credit, ceiling, section)
    announce_new_level(clients, visitor)
    address = open_address(site, request)
    add_reading(address, credit, ceiling, section)
    add_reading(open_agent(site, request), credit, ceiling, section)
    if not is_for_anyone and (visitor.probing < tuning.CAUGHT or credit > tuning.ODD):
        address.served_at = request.now
    if address.announced & PROBING_LEVELS:  # Otherwise no other worker holds anything against it.
        announce_new_level(clients, address)
