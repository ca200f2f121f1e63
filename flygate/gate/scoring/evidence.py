"""Gathers the evidence for each term of the score."""

import math

from flygate.brain.blocks import as_f4
from flygate.brain.vectors import count_bits
from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.request.innate import nose_at, sniff_whiff
from flygate.gate.request.paths import MAX_PATTERN
from flygate.gate.request.whiffs import DIRECTORY, DOT, SHAPE, SLASH, TYPE, WORD, new_whiffs, split
from flygate.gate.scoring.terms import TERM_COUNT, Report, Terms
from flygate.gate.site.catch_all import is_catch_all
from flygate.gate.site.clients import Client, clients_at, fading, find_client, run_of, section_bit
from flygate.gate.site.likeness import NO_LESSON, recognise
from flygate.gate.site.plasticity import familiarity, prediction
from flygate.gate.site.recollection import new_recollection, recollect
from flygate.gate.site.requests import Request, find_visitor
from flygate.gate.site.tables import (
    INCIDENTAL,
    LEAKS,
    SERVED,
    TAUGHT,
    Tables,
    find_name,
    find_probe,
    is_exposed,
    marks_of,
    page_marks,
)
from flygate.jit import step

_FULL_AGE = tuning.MANY_VISITS / tuning.SOME_VISITS
_FULL_GROWTH = math.log(1 + _FULL_AGE)
_REFUSED_ONCE = math.log(2.5)  # Between the growth of one refusal and of two.


@step
def chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(as_f4(-log_odds)))


@step
def growth(count: float, most: float) -> float:
    """Each further piece of one kind of evidence says less than the last."""
    return math.log(as_f4(1 + min(count, most))) if count > 0 else 0.0


@step
def clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@step
def maturity(evidence: Terms) -> float:
    """From 0 to 1. What a site has not served says little until it has had many visits."""
    return evidence.unheard_of / _FULL_GROWTH


@step
def gather(site: Tables, request: Request, pattern: bytes, report: Report) -> None:
    """Also puts the path's oddness into the judgement."""
    evidence = report.evidence
    for term in range(TERM_COUNT):
        evidence.values[term] = 0
    report.likeness = 0
    report.lesson = NO_LESSON
    evidence.base = 1
    evidence.crooked = request.flags & asked.CROOKED != 0
    evidence.head = request.flags & asked.HEAD != 0
    evidence.post = request.flags & asked.POST != 0
    evidence.manages = request.flags & asked.MANAGES != 0
    evidence.unheard_of = growth(site.visits / tuning.SOME_VISITS, _FULL_AGE)
    request.judgement.oddness = type_oddness = tuning.NEUTRAL_ODDNESS
    own_words = 0
    if not request.flags & asked.NO_CIRCUIT:
        evidence.agent = request.agent_smell
        type_oddness, own_words = _smell(site, request, pattern, report)
    _of_page(site, request, report)
    _of_type(site, request, type_oddness * request.has_ending, report)
    served_depth = _of_directories(site, request, report)
    request.judgement.is_deep = _is_deep(pattern, served_depth, own_words, report)
    _of_client(site, request, report)
    _of_asker(request, evidence)
    if _is_known_probe(request, report):
        _drop_likeness_to_site(evidence)


@step
def _is_known_probe(request: Request, report: Report) -> bool:
    """The client has been caught, or the site has refused this odd path more than once. But not for a reader."""
    evidence = report.evidence
    if evidence.served_before or report.reading >= tuning.HAS_READ:
        return False
    is_refused = evidence.refused_before > _REFUSED_ONCE and request.judgement.oddness > tuning.DOUBTFUL
    return request.is_caught or is_refused


@step
def _drop_likeness_to_site(evidence: Terms) -> None:
    """A large site has something like every probe, so these terms would let more through the more it grows."""
    evidence.own_word = 0
    evidence.served_type = 0
    evidence.directory = 0
    evidence.siblings = 0
    evidence.variety = 0


@step
def _smell(site: Tables, request: Request, pattern: bytes, report: Report) -> tuple[float, int]:
    """Returns the oddness of the path's type, and how many of its directories smell of no probe."""
    evidence = report.evidence
    whiffs = new_whiffs()
    recollection = new_recollection()
    split(pattern, whiffs)
    innate = habituated = strange = type_smell = 0.0
    own_words = 0
    for number in range(whiffs.count):
        kind = whiffs.kinds[number]
        odour = sniff_whiff(nose_at(site.nose), whiffs, number)
        familiar = familiarity(site, odour)
        innate += odour.innate
        habituated += familiar * odour.innate
        if report.compartments:
            recollect(recollection, whiffs, number, odour, familiar)
        own_words += kind == DIRECTORY and odour.innate < 0
        if kind in (TYPE, SHAPE):
            type_smell += odour.innate
        elif whiffs.starts[number] < whiffs.ends[number]:
            strange += max(odour.innate, 0) * (1 - familiar)
        if kind == TYPE and request.has_ending:
            evidence.type_alone = clip(odour.innate, tuning.FAINTEST / 2, tuning.STRONGEST / 2)
            evidence.refused_type = prediction(site.refused, odour)
        if kind == WORD:
            evidence.own_word = max(evidence.own_word, familiar)
    evidence.smell = clip(innate, tuning.FAINTEST, tuning.STRONGEST)
    evidence.strange_parts = min(strange, tuning.STRONGEST) * maturity(evidence)
    if report.compartments and not request.flags & asked.MEDIA:
        report.lesson, report.likeness, evidence.lessons = recognise(report.compartments, recollection)
    smell_here = innate - tuning.HABITUATION * habituated
    request.judgement.oddness = chance((smell_here - tuning.HALF_ODD) / tuning.ODDNESS_WIDTH)
    return chance(type_smell), own_words


@step
def _of_page(site: Tables, request: Request, report: Report) -> None:
    """What the site has answered for this very path."""
    page = find_name(site, request.keys.page, request.now)
    marks = page_marks(page, request.now)
    was_served = marks & SERVED != 0 and not is_catch_all(site, page.size, site.live_echo)
    report.is_exposed = marks & LEAKS != 0 or (was_served and is_exposed(page))
    if was_served and not (report.is_exposed and page.scanners):
        report.evidence.served_before = growth(page.innocents, tuning.MOST_READERS)
    refusals = find_probe(site, request.keys.page, request.now).refusals
    report.evidence.refused_before = growth(refusals, tuning.MOST_REFUSALS)


@step
def _other_pages(site: Tables, request: Request, key: int) -> int:
    """The pages under a name. A page is no evidence for itself."""
    is_counted = marks_of(site, request.keys.page, request.now) & TAUGHT != 0
    return find_name(site, key, request.now).pages - is_counted


@step
def _of_type(site: Tables, request: Request, type_oddness: float, report: Report) -> None:
    """What the site has answered for this type of file."""
    evidence = report.evidence
    pages = _other_pages(site, request, request.keys.type)
    is_served = pages > 0
    report.is_foreign_type = request.has_ending and not is_served
    if is_served or evidence.served_before:
        evidence.refused_type = 0
    if not request.keys.depth:  # A code host or a search serves scripts' names, but never at the top.
        pages = _other_pages(site, request, request.keys.cousins)
    if pages > 0:  # An older site has shown its own scripts, so that its stack no longer speaks for a new one.
        evidence.served_type = type_oddness * (1 - maturity(evidence)) * min(pages / tuning.PAGES_OF_A_STACK, 1)


@step
def _of_directories(site: Tables, request: Request, report: Report) -> int:
    """What the site has served in the directories above the path. Returns in how many of them it has."""
    keys = request.keys
    evidence = report.evidence
    served_depth = types = in_section = 0
    is_listed = False
    while served_depth < keys.depth:
        tree = find_name(site, keys.trees[served_depth], request.now)
        marks = page_marks(tree, request.now)
        if _other_pages(site, request, keys.trees[served_depth]) <= 0 and not marks & TAUGHT:
            break
        served_depth += 1
        types |= tree.types
        in_section = max(in_section, tree.pages)
        is_listed |= marks & (TAUGHT | INCIDENTAL) == TAUGHT
    report.is_among_pages = types > 0 or is_listed
    report.is_sections_type = _other_pages(site, request, keys.cousins) > 0
    if served_depth == keys.depth and request.has_ending:
        evidence.siblings = growth(_other_pages(site, request, keys.siblings), tuning.SOME_PAGES)
    if served_depth:
        evidence.directory = served_depth == keys.depth
        evidence.variety = growth(count_bits(types) - 1, tuning.MOST_TYPES)
        if not report.is_sections_type:
            evidence.out_of_place = growth(in_section - tuning.FEW_PAGES, tuning.MANY_PAGES)
    elif keys.depth:
        evidence.new_section = maturity(evidence)
    return served_depth


@step
def _is_deep(pattern: bytes, served_depth: int, own_words: int, report: Report) -> bool:
    """Not among uploads or media, where scanners do look. `own_words` directories smell of no probe."""
    is_among_files = served_depth and not report.is_among_pages
    if not own_words or is_among_files or len(pattern) >= MAX_PATTERN:
        return False
    depth = -1
    for at in range(len(pattern)):
        if pattern[at] == DOT and pattern[at - 1] == SLASH:  # What lies in `.git/` is the same everywhere.
            break
        depth += pattern[at] == SLASH
    if served_depth >= tuning.DEEP_IN_SERVED:
        return depth >= tuning.DEEP
    return depth > tuning.DEEP and own_words >= tuning.DEEP_OWN_WORDS


@step
def _of_client(site: Tables, request: Request, report: Report) -> None:
    """A sequential test (Jung, Paxson, Berger and Balakrishnan 2004), with each miss weighed by its smell."""
    evidence = report.evidence
    visitor = find_visitor(site, request)
    brief, long = fading(visitor.time, request.now)
    report.probing = brief * visitor.probing
    report.misses = brief * visitor.misses
    report.reading = long * visitor.reading
    history = long * visitor.history
    # Dead links add up to as much as a few probes do, so recent misses count by how odd they were on average.
    excused = report.probing * (1 - (report.probing / report.misses) ** 2) if report.misses else 0
    evidence.probing = growth(report.probing, tuning.MOST_PROBES)
    evidence.history = growth(history - excused, tuning.MOST_PROBES)
    evidence.breadth = growth(brief * visitor.breadth - 1, tuning.MOST_SECTIONS)
    evidence.reading = growth(report.reading, tuning.MAX_READING)
    section = section_bit(request.keys.section)
    if visitor.missed_sections == section and request.keys.depth:
        evidence.persistence = growth(report.misses, tuning.MOST_SECTIONS)
    report.is_word_list = run_of(visitor, request.now) >= tuning.WORD_LIST
    clients = clients_at(site.clients)
    address = find_client(clients, request.address)
    evidence.neighbours, evidence.neighbours_now = _of_others(address, history, report.probing, request.now)
    evidence.namesakes = _of_others(find_client(clients, request.agent), history, report.probing, request.now)[0]


@step
def _of_asker(request: Request, evidence: Terms) -> None:
    """Any of it can be forged, so none speaks for a client that has been caught."""
    if request.is_caught or request.flags & asked.NEVER_INVITED:
        return
    evidence.followed = request.is_followed
    evidence.signed_in = request.flags & asked.SIGNED_IN != 0
    evidence.unguessable = request.judgement.is_deep or request.flags & asked.HAS_TOKEN != 0


@step
def _of_others(group: Client, own_history: float, own_probing: float, now: float) -> tuple[float, float]:
    """How the rest of a group has probed, and is probing. That says little where some of them read."""
    if not group.history:
        return 0.0, 0.0
    brief, long = fading(group.time, now)
    trust = 1 + long * group.reading
    has_probed = growth(long * group.history - own_history, tuning.MOST_PROBES)
    is_probing = growth(brief * group.probing - own_probing, tuning.MOST_PROBES)
    return has_probed / trust**2, is_probing / trust
