"""Takes an answer to the code that learns from its outcome."""

from flygate.gate import tuning
from flygate.gate.learning import outcomes
from flygate.gate.learning.leaks import learn_leak, looks_like_leak
from flygate.gate.learning.misses import learn_denial, learn_refusal, learn_turning_away
from flygate.gate.learning.served import is_only_catch_all, learn_served
from flygate.gate.learning.writes import learn_write
from flygate.gate.request import flags as asked
from flygate.gate.request.innate import ODOUR_BYTES
from flygate.gate.site import events
from flygate.gate.site.catch_all import note_odd_answer
from flygate.gate.site.clients import Client
from flygate.gate.site.judgement import unpack
from flygate.gate.site.plasticity import fade
from flygate.gate.site.requests import Request, describe, is_writer, new_request, open_visitor
from flygate.gate.site.tables import SERVED, Echo, Tables, marks_of, site_at
from flygate.jit import Utf8, entry, step

_EXCUSED = asked.MEDIA | asked.COURTESY | asked.BLAMELESS | asked.ALLOWED | asked.USER_CONTENT


@step
def _audit(site: Tables, request: Request, pattern: bytes, outcome: int, size: int) -> int:
    """The site's answer to a request that the gate denied, or kept back. It says nothing about the client."""
    if request.flags & (asked.REVEALING_ANSWER | asked.SECRET_ANSWER):
        return learn_leak(site, request, pattern)
    _note_echo(site, request, outcome, size, site.audited_echo)
    return events.SUSPECTED * (outcome == outcomes.SERVED and looks_like_leak(site, request, size, site.audited_echo))


@step
def _learn_answer(site: Tables, request: Request, pattern: bytes, outcome: int, status: int, size: int) -> int:
    _note_echo(site, request, outcome, size, site.live_echo)
    fade(site, request.now)
    site.is_graded |= request.flags & asked.SEEN_ANSWER != 0
    visitor = open_visitor(site, request)
    if outcome == outcomes.SERVED:
        learn_write(site, request, visitor, status, size)
        if not is_only_catch_all(site, request, visitor, size):
            return learn_served(site, request, visitor, pattern, size)
        if _is_inside_app(request):  # Its pages may well be of one size.
            return 0
    if request.is_home:
        was_served = marks_of(site, request.keys.page, request.now) & SERVED != 0
        site.redirects_all |= outcome == outcomes.MOVED and was_served
        return 0
    is_excused = request.flags & _EXCUSED or request.judgement.is_known_page or is_writer(site, request)
    if is_excused or outcome == outcomes.NOTHING:
        return 0
    was_settled = visitor.reading >= tuning.READER
    return _learn_miss(site, request, visitor, pattern, outcome, size) | events.UNSETTLED * was_settled


@step
def _is_inside_app(request: Request) -> bool:
    is_member = request.keys.depth and request.flags & (asked.SIGNED_IN | asked.HAS_TOKEN)
    return not request.is_caught and bool(request.is_followed or request.judgement.is_deep or is_member)


@step
def _learn_miss(site: Tables, request: Request, visitor: Client, pattern: bytes, outcome: int, size: int) -> int:
    if outcome == outcomes.DENIED:
        return learn_denial(site, request, visitor)
    if outcome == outcomes.TURNED_AWAY or (outcome == outcomes.MOVED and not site.redirects_all):
        return learn_turning_away(site, request, visitor, pattern)
    return learn_refusal(site, request, visitor, pattern, outcome, size)


@step
def _note_echo(site: Tables, request: Request, outcome: int, size: int, echo: Echo) -> None:
    is_vouched_for = request.judgement.is_trusted or request.flags & asked.MEDIA
    if request.judgement.oddness <= tuning.ODD or is_vouched_for:
        return
    if outcome == outcomes.MISSING:
        note_odd_answer(site, 0, request.keys.page, echo)
    elif outcome == outcomes.SERVED and size > 0:
        note_odd_answer(site, size, request.keys.page, echo)


@entry
def learn(
    site_address: int,
    agent: bytes,
    pattern: Utf8,
    client: Utf8,
    referer: Utf8,
    flags: int,
    now: float,
    judgement: int,
    status: int,
    size: int,
) -> int:
    """Returns the events. An unknown size is -1. In a dry run, the client did not get this answer."""
    is_judged = len(agent) >= ODOUR_BYTES
    is_telling = status == outcomes.DENIAL or not flags & (asked.TOO_LONG | asked.OPTIONS)  # Any preflight gets a yes.
    if not (is_judged and is_telling):
        return 0
    site = site_at(site_address)
    request = new_request()
    describe(site, request, agent, pattern, client, referer, flags, now)
    unpack(judgement, request.judgement)
    outcome = outcomes.outcome_of(status, flags & asked.WRITES != 0)
    if flags & asked.DRY_RUN:
        return _audit(site, request, pattern, outcome, size)
    return _learn_answer(site, request, pattern, outcome, status, size)
