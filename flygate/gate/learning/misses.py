"""What a request teaches that got no page."""

import math

from flygate.gate import tuning
from flygate.gate.learning import outcomes
from flygate.gate.request import flags as asked
from flygate.gate.site import events
from flygate.gate.site.clients import (
    REFUSED_BY_GATE,
    Client,
    add_miss,
    announce_new_level,
    clients_at,
    is_remembered,
    remember,
    section_bit,
    tag_of,
)
from flygate.gate.site.pages import add_page
from flygate.gate.site.plasticity import teach_refused
from flygate.gate.site.requests import Request, open_address, open_agent
from flygate.gate.site.tables import KNOWN, Tables, one_more, open_probe, seconds
from flygate.jit import step


@step
def watch(visitor: Client) -> int:
    visitor.is_watched = visitor.probing < tuning.CAUGHT
    return events.WATCHED * visitor.is_watched


@step
def learn_denial(site: Tables, request: Request, visitor: Client, pattern: bytes) -> int:
    """A denial counts only by the path's smell and by how sure it was, so a doubtful one adds little."""
    sureness = 1.0 if request.flags & asked.SECRET else min(request.judgement.score / tuning.SURE, 1)
    weight = request.judgement.oddness * sureness
    return _missed(site, request, visitor, pattern, weight, weight, False)


@step
def learn_turning_away(site: Tables, request: Request, visitor: Client, pattern: bytes) -> int:
    """A redirect or a 401 is the site's own address if a reader asked. Many sites give one for every address."""
    judgement = request.judgement
    if request.flags & asked.SECRET:
        return 0
    if judgement.is_trusted and visitor.reading >= tuning.READER:
        has_changed = add_page(site, pattern, request.keys, KNOWN, tag_of(request.address), 0.0, request.now, False)
        return events.PAGE_CHANGED * has_changed
    if judgement.oddness < tuning.DOUBTFUL:
        return 0
    is_first = visitor.misses <= tuning.NO_MISS  # It may lead to a login.
    weight = tuning.SLIGHT if is_first else tuning.REDIRECT * judgement.oddness
    return _missed(site, request, visitor, pattern, weight, weight, False) | watch(visitor)


@step
def learn_refusal(site: Tables, request: Request, visitor: Client, pattern: bytes, outcome: int, size: int) -> int:
    """An outcome of SERVED means that it was only the catch-all page."""
    oddness = request.judgement.oddness
    is_home_page = outcome == outcomes.SERVED and size == site.home_size
    if is_home_page and visitor.misses < tuning.NO_MISS:  # It may have a second address.
        oddness = tuning.SLIGHT
    is_write = request.flags & (asked.POST | asked.MANAGES)
    is_missing = outcome == outcomes.MISSING or (outcome == outcomes.UNPROCESSABLE and not is_write)
    count = 1.0 if is_missing else oddness
    found = _missed(site, request, visitor, pattern, oddness, count, count > tuning.ODD)
    if outcome == outcomes.MOVED and oddness > tuning.DOUBTFUL:
        found |= watch(visitor)
    return found


@step
def _missed(
    site: Tables, request: Request, visitor: Client, pattern: bytes, oddness: float, count: float, is_refusal: bool
) -> int:
    tag = tag_of(request.keys.page)
    is_denial = request.judgement.is_denied
    is_repeat = is_remembered(visitor.missed, tag) or is_remembered(visitor.missed, tag | REFUSED_BY_GATE)
    found = events.MISSED | _note_probe(site, request, visitor, pattern, oddness, is_refusal)
    if is_denial:
        _note_denial(site, request, visitor, is_repeat)
    if is_repeat or (count < tuning.SLIGHT and not is_denial):
        return found
    remember(visitor.missed, tag | REFUSED_BY_GATE * is_denial)
    _add_to_records(site, request, visitor, oddness, count)
    if visitor.is_watched and visitor.probing >= tuning.CAUGHT:
        visitor.is_watched = False
        found |= events.CAUGHT
    return found


@step
def _note_probe(
    site: Tables, request: Request, visitor: Client, pattern: bytes, oddness: float, is_refusal: bool
) -> int:
    """Counts the path's refusals, and the scanners that asked for it."""
    is_caught = visitor.probing >= tuning.CAUGHT
    is_refusal &= is_caught or visitor.reading < tuning.READER  # What a reader misses is a broken link.
    if not (is_refusal or is_caught) or request.flags & asked.SECRET:
        return 0
    probe = open_probe(site, request.keys.page, request.now)
    asker = tag_of(request.address)
    is_second_asker = probe.asker not in (0, asker)
    is_news = is_second_asker and probe.refusals + probe.scanners < tuning.ENOUGH_REFUSALS
    is_refused_anew = is_refusal and request.now - probe.refused_at > tuning.REFUSAL_LASTS
    if asker != probe.asker or is_refused_anew:
        probe.asker = asker
        if is_caught:
            probe.scanners = one_more(probe.scanners)
        if is_refusal:
            probe.refusals = one_more(probe.refusals)
            teach_refused(site, pattern, 1.0 if is_caught else oddness)
    if is_refusal:
        probe.refused_at = seconds(request.now)
    return events.PROBE_CHANGED * is_news


@step
def _note_denial(site: Tables, request: Request, visitor: Client, is_repeat: bool) -> None:
    """What a later trial goes by."""
    score = request.judgement.score
    if is_repeat:
        visitor.retry_at = request.now
        return
    visitor.retry_at = request.now + min(max(math.exp(score - tuning.SURE), tuning.BURST), tuning.LONG_BURST)
    if visitor.probing < tuning.SLIGHT and score < tuning.VERY_SURE:
        section = open_probe(site, request.keys.section, request.now)
        section.doubts = one_more(section.doubts)
    if request.flags & asked.NAMED_SECRET:  # Some scanners read a little first.
        visitor.reading = min(visitor.reading, max(visitor.reading / 2, tuning.KEPT_READING))


@step
def _add_to_records(site: Tables, request: Request, visitor: Client, oddness: float, count: float) -> None:
    clients = clients_at(site.clients)
    section = section_bit(request.keys.section)
    if visitor.missed_sections == section and request.keys.depth:  # Broken links come in runs.
        oddness *= oddness
    add_miss(visitor, oddness, count, section)
    announce_new_level(clients, visitor)
    address = open_address(site, request)
    add_miss(address, oddness, count, section)
    announce_new_level(clients, address)
    add_miss(open_agent(site, request), oddness, count, section)
