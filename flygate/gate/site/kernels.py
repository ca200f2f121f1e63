"""The calls by which Python looks into a site, or puts back what the ledger holds."""

from flygate.brain.blocks import F4, I8, Record, address_of, on_stack, record_at
from flygate.gate.request.innate import odour_at
from flygate.gate.site.keys import Keys, find_keys
from flygate.gate.site.likeness import recall
from flygate.gate.site.pages import add_page, retract_page
from flygate.gate.site.plasticity import prediction, teach_refused
from flygate.gate.site.requests import describe, new_request
from flygate.gate.site.tables import (
    MANY_ASKERS,
    MAX_COUNT,
    Tables,
    find_name,
    find_probe,
    open_probe,
    page_marks,
    site_at,
)
from flygate.jit import Utf8, entry, step

ADD_PAGE, RETRACT_PAGE, ADD_PROBE = range(3)


class PathState(Record):
    """All that a site holds about one path."""

    keys: Keys
    marks: I8
    asker: I8
    innocents: I8
    scanners: I8
    size: I8
    refusals: I8
    pages_of_its_type: I8
    shared_depth: I8  # Its directories, from the top, in which two addresses have been served.


class Responses(Record):
    served: F4
    refused: F4
    lessons: F4


_state_at = record_at(PathState)
_new_state = on_stack(PathState)
_responses_at = record_at(Responses)


@entry
def look_up(site_address: int, pattern: Utf8, now: float, out: int) -> None:
    site = site_at(site_address)
    state = _state_at(out)
    keys = state.keys
    find_keys(pattern, keys)
    page = find_name(site, keys.page, now)
    state.marks = page_marks(page, now)
    state.asker = page.asker
    state.size = page.size
    state.innocents = page.innocents
    state.scanners = page.scanners
    state.refusals = find_probe(site, keys.page, now).refusals
    state.pages_of_its_type = find_name(site, keys.type, now).pages
    depth = 0
    while depth < keys.depth and find_name(site, keys.trees[depth], now).tree_asker == MANY_ASKERS:
        depth += 1
    state.shared_depth = depth


@step
def _restore_probe(site: Tables, pattern: bytes, state: PathState, now: float) -> None:
    probe = open_probe(site, state.keys.page, now)
    if state.refusals > probe.refusals:
        teach_refused(site, pattern, 1.0)
        probe.refusals = min(state.refusals, MAX_COUNT)
        probe.refused_at = probe.time


@step
def _restore_page(site: Tables, pattern: bytes, state: PathState, teaches: float, now: float) -> None:
    innocents = find_name(site, state.keys.page, now).innocents
    add_page(site, pattern, state.keys, state.marks, state.asker, teaches, now, True)
    page = find_name(site, state.keys.page, now)
    if not page.key:  # In a full table, its own directory may have displaced it.
        return
    page.innocents = max(innocents, state.innocents)
    page.scanners = max(page.scanners, state.scanners)
    page.size = state.size or page.size
    site.visits += page.innocents - innocents


@entry
def restore_plain_page(site_address: int, pattern: Utf8, marks: int, now: float) -> None:
    """One that two addresses were served. Most of a ledger is these, so they skip the making of a state in Python."""
    state = _new_state()
    find_keys(pattern, state.keys)
    state.marks = marks
    state.innocents = 2
    state.asker = state.scanners = state.size = 0
    _restore_page(site_at(site_address), pattern, state, 1.0, now)


@entry
def change(site_address: int, action: int, pattern: Utf8, given: int, teaches: float, now: float) -> bool:
    """Without a pattern, the state's keys stand for it. Returns whether a retracted page is now an exposure."""
    site = site_at(site_address)
    state = _state_at(given)
    if len(pattern):
        find_keys(pattern, state.keys)
    if action == RETRACT_PAGE:
        return retract_page(site, pattern, state.keys, now)
    if action == ADD_PROBE:
        _restore_probe(site, pattern, state, now)
    else:
        _restore_page(site, pattern, state, teaches, now)
    return False


@entry
def is_followed(site_address: int, agent: bytes, pattern: Utf8, client: Utf8, referer: Utf8, now: float) -> bool:
    request = new_request()
    describe(site_at(site_address), request, agent, pattern, client, referer, 0, now)
    return request.is_followed


@entry
def respond_to(site_address: int, odour: bytes, out: int) -> None:
    site = site_at(site_address)
    responses = _responses_at(out)
    smelled = odour_at(address_of(odour))
    responses.served = prediction(site.served, smelled)
    responses.refused = prediction(site.refused, smelled)
    responses.lessons = recall(site.lessons, smelled) if site.lessons else 0
