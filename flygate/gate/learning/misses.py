"""What a request teaches that got no page."""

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
    has_missed,
    section_bit,
    tag_of,
)
from flygate.gate.site.keys import directory_of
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
def learn_denial(site: Tables, request: Request, visitor: Client) -> int:
    """A denial counts only by the path's smell and by how sure it was, so a doubtful one adds little."""
    score = request.judgement.score
    visitor.has_asked_again = has_missed(visitor, tag_of(request.keys.page))
    if visitor.has_asked_again:
        return events.MISSED
    if visitor.probing < tuning.SLIGHT and score < tuning.VERY_SURE:
        section = open_probe(site, request.keys.section, request.now)
        section.doubts = one_more(section.doubts)
    sureness = min(max(score / tuning.SURE, 0), 1)  # A guard may deny what has a low score.
    if request.flags & asked.SECRET:
        sureness = 1.0
        visitor.has_asked_for_secret = True
    if request.flags & asked.NAMED_SECRET:  # Some scanners read a little first.
        visitor.reading = min(visitor.reading, max(visitor.reading / 2, tuning.KEPT_READING))
    _lengthen_run(request, visitor)
    return _add_to_records(site, request, visitor, request.judgement.oddness * sureness, sureness)


@step
def learn_turning_away(site: Tables, request: Request, visitor: Client, pattern: bytes) -> int:
    """A redirect or a 401 is the site's own address if a reader asked. Many sites give one for every address."""
    judgement = request.judgement
    if request.flags & asked.SECRET:
        return 0
    if judgement.is_trusted and (visitor.reading >= tuning.READER or request.is_followed):
        has_changed = add_page(site, pattern, request.keys, KNOWN, tag_of(request.address), 0.0, request.now, False)
        return events.PAGE_CHANGED * has_changed
    if judgement.oddness < tuning.DOUBTFUL:
        return 0
    is_first = visitor.misses <= tuning.NO_MISS  # It may lead to a login.
    weight = tuning.SLIGHT if is_first else tuning.REDIRECT * judgement.oddness
    return _add_to_records(site, request, visitor, weight, weight) | watch(visitor)


@step
def learn_refusal(site: Tables, request: Request, visitor: Client, pattern: bytes, outcome: int, size: int) -> int:
    """An outcome of SERVED means that it was only the catch-all page."""
    oddness = request.judgement.oddness
    is_home_page = outcome == outcomes.SERVED and size == site.home_size
    if is_home_page and visitor.misses < tuning.NO_MISS:  # It may have a second address.
        oddness = tuning.SLIGHT
    count = 1.0 if outcome == outcomes.MISSING else oddness
    found = 0
    if count > tuning.ODD and not request.flags & asked.SECRET:
        found |= _note_refusal(site, request, pattern, oddness)
    if outcome == outcomes.MISSING and not request.has_ending:
        visitor.missed_page = tag_of(request.keys.page)
    if outcome != outcomes.MOVED and not has_missed(visitor, tag_of(request.keys.page)):
        _lengthen_run(request, visitor)
    found |= _add_to_records(site, request, visitor, oddness, count)
    if outcome == outcomes.MOVED and oddness > tuning.DOUBTFUL:
        found |= watch(visitor)
    return found


@step
def _note_refusal(site: Tables, request: Request, pattern: bytes, oddness: float) -> int:
    probe = open_probe(site, request.keys.page, request.now)
    asker = tag_of(request.address)
    is_second_asker = probe.asker not in (0, asker)
    is_news = is_second_asker and probe.refusals < tuning.ENOUGH_REFUSALS
    if asker != probe.asker or request.now - probe.refused_at > tuning.REFUSAL_LASTS:
        probe.asker = asker
        probe.refusals = one_more(probe.refusals)
        teach_refused(site, pattern, 1.0 if request.is_caught else oddness)
    probe.refused_at = seconds(request.now)
    return events.PROBE_CHANGED * is_news


@step
def _lengthen_run(request: Request, visitor: Client) -> None:
    """A list stays in one directory. Below the top, package managers miss hundreds of names in good faith."""
    directory = tag_of(directory_of(request.keys))
    stays = directory == visitor.missed_directory and request.agent_smell >= tuning.READERS_AGENT
    visitor.missed_directory = directory
    is_where_lists_run = stays or not request.keys.depth
    if request.has_short_name and is_where_lists_run and not request.is_followed:
        visitor.run = min(visitor.run + 1, tuning.LONGEST_RUN)


@step
def _add_to_records(site: Tables, request: Request, visitor: Client, oddness: float, count: float) -> int:
    """A repeat adds nothing."""
    is_denial = request.judgement.is_denied
    tag = tag_of(request.keys.page)
    if has_missed(visitor, tag) or (count < tuning.SLIGHT and not is_denial):
        return events.MISSED
    is_broken_link = request.is_followed and not request.flags & asked.SECRET
    is_own_file = request.judgement.is_deep and request.flags & asked.SIGNED_IN
    if (is_broken_link or is_own_file) and not is_denial:
        oddness *= tuning.BROKEN_LINK
    tag |= REFUSED_BY_GATE * is_denial
    clients = clients_at(site.clients)
    section = section_bit(request.keys.section)
    add_miss(visitor, tag, oddness, count, section)
    announce_new_level(clients, visitor)
    address = open_address(site, request)
    add_miss(address, tag, oddness, count, section)
    announce_new_level(clients, address)
    add_miss(open_agent(site, request), tag, oddness, count, section)
    if visitor.is_watched and visitor.probing >= tuning.CAUGHT:
        visitor.is_watched = False
        return events.MISSED | events.CAUGHT
    return events.MISSED
