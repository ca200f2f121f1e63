"""One request as the kernels see it."""

from flygate.brain.blocks import F4, F8, I8, Flag, Record, address_of, on_stack, record_at
from flygate.brain.nose import scramble
from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.request.innate import odour_at
from flygate.gate.request.whiffs import BRACE, split_name
from flygate.gate.site.clients import (
    Client,
    clients_at,
    fading,
    find_client,
    is_remembered,
    keys_of,
    open_client,
    prefetch_client,
)
from flygate.gate.site.following import has_followed
from flygate.gate.site.judgement import Judgement
from flygate.gate.site.keys import ROOT, Keys, find_keys, low_half
from flygate.gate.site.tables import LAST_SECOND, Tables, prefetch_path
from flygate.jit import step


class Request(Record):
    keys: Keys
    judgement: Judgement
    address: I8  # The keys of the client's three records.
    visitor: I8
    agent: I8
    flags: I8
    now: F8
    agent_smell: F4
    has_ending: Flag
    has_short_name: Flag  # As word lists have them: no title, and no id.
    is_home: Flag
    is_caught: Flag  # The visitor, before this request.
    is_followed: Flag


class GivenKeys(Record):
    """In a dry run these may stand in for an address, after a zero byte."""

    address: I8
    visitor: I8


GIVEN_KEYS_LENGTH = 1 + GivenKeys.dtype.itemsize
new_request = on_stack(Request)
_given_keys_at = record_at(GivenKeys)


@step
def describe(
    site: Tables, request: Request, agent: bytes, pattern: bytes, client: bytes, referer: bytes, flags: int, now: float
) -> None:
    """`agent` is the User-Agent's odour."""
    clients = clients_at(site.clients)
    request.flags = flags
    request.now = min(now, LAST_SECOND) if now >= 1 else 1.0  # Tables hold no other times, and NaN is none.
    _identify(site, request, agent, client)
    prefetch_client(clients, request.visitor)
    prefetch_client(clients, request.address)
    find_keys(pattern, request.keys)
    prefetch_path(site, request.keys)
    name, ending = split_name(pattern)
    request.has_ending = ending < len(pattern)
    request.has_short_name = 0 < len(pattern) - name <= tuning.LONGEST_LISTED_NAME and pattern[name] != BRACE
    request.is_home = len(pattern) == 1
    visitor = find_visitor(site, request)
    request.is_caught = visitor.probing * fading(visitor.time, request.now)[0] >= tuning.CAUGHT
    request.is_followed = has_followed(site, visitor, request.keys.page, referer, request.now)


@step
def _identify(site: Tables, request: Request, agent: bytes, client: bytes) -> None:
    clients = clients_at(site.clients)
    odour = odour_at(address_of(agent))
    request.agent_smell = odour.innate
    request.agent = scramble(odour.key ^ clients.salt) | 1
    are_keys = len(client) == GIVEN_KEYS_LENGTH and not client[0]
    if request.flags & asked.NO_RECORDS:  # Each request is then a new client's.
        clients.salt += 1
        request.address, request.visitor = keys_of(clients, client, 0)
    elif are_keys and request.flags & asked.DRY_RUN:
        given = _given_keys_at(address_of(client) + 1)
        request.address = given.address
        request.visitor = given.visitor
    else:
        request.address, request.visitor = keys_of(clients, client, odour.key)


@step
def find_visitor(site: Tables, request: Request) -> Client:
    return find_client(clients_at(site.clients), request.visitor)


@step
def open_visitor(site: Tables, request: Request) -> Client:
    return open_client(clients_at(site.clients), request.visitor, request.address, request.now)


@step
def open_address(site: Tables, request: Request) -> Client:
    return open_client(clients_at(site.clients), request.address, request.address, request.now)


@step
def open_agent(site: Tables, request: Request) -> Client:
    return open_client(clients_at(site.clients), request.agent, request.agent, request.now)


@step
def is_writer(site: Tables, request: Request) -> bool:
    """The site has accepted this client's writes in a tree above the path."""
    written = find_visitor(site, request).written
    if not written[0] or request.flags & asked.CROOKED:
        return False
    found = is_remembered(written, ROOT)
    for depth in range(request.keys.depth):
        found |= is_remembered(written, low_half(request.keys.trees[depth]))
    return found
