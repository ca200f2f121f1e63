"""The decision, in one compiled call: a certain answer, or else one score with its guards."""

from flygate.gate.learning.routes import learn_route, may_show_route
from flygate.gate.request import flags as asked
from flygate.gate.scoring.certain import CERTAIN_ANSWERS
from flygate.gate.scoring.evidence import gather
from flygate.gate.scoring.guards import GUARDS, TRIAL
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.rulings import REASONS, first_of
from flygate.gate.scoring.score import add_up, rule_by_score
from flygate.gate.scoring.terms import Report, new_report, report_at
from flygate.gate.site.judgement import pack, unpack
from flygate.gate.site.packed import INSTRUCTIVE, NEEDS_ASKER, REASON
from flygate.gate.site.requests import Request, describe, new_request
from flygate.gate.site.tables import Tables, site_at
from flygate.jit import Utf8, entry, step

_find_certain_answer = first_of(CERTAIN_ANSWERS)
_apply_guards = first_of(GUARDS, can_be_skipped=True)


def reason_of(judgement: int) -> Reason:
    return REASONS[judgement & REASON]


@step
def _weigh(site: Tables, request: Request, pattern: bytes, report: Report) -> None:
    gather(site, request, pattern, report)
    request.judgement.score = add_up(site, report)
    if request.flags & asked.SECRET:
        request.judgement.oddness = 1.0


@step
def _depends_on_asker(request: Request) -> bool:
    """Who is asking can only help, and it helps no caught client. So most requests' headers need no reading."""
    judgement = request.judgement
    if request.is_caught or request.flags & (asked.NEVER_INVITED | asked.ASKER_READ | asked.DRY_RUN):
        return False
    may_earn_trust = not (judgement.is_trusted or request.flags & asked.WRITES or judgement.reason == TRIAL)
    return judgement.is_denied or request.flags & asked.SECRET != 0 or may_earn_trust


@entry
def decide(
    site_address: int, agent: bytes, pattern: Utf8, client: Utf8, referer: Utf8, flags: int, now: float, out: int
) -> int:
    """The packed judgement. `out` is 0, or the address of a Report to fill in."""
    site = site_at(site_address)
    request = new_request()
    report = report_at(out) if out else new_report()
    describe(site, request, agent, pattern, client, referer, flags, now)
    unpack(INSTRUCTIVE, request.judgement)
    request.judgement.is_caught = request.is_caught
    needs_referer = may_show_route(site, request)
    if needs_referer and flags & asked.ASKER_READ:
        request.judgement.has_found_route = learn_route(site, request, referer)
        needs_referer = False
    report.is_scored = False
    if not flags & asked.DRY_RUN:  # That brings its own.
        report.compartments = site.lessons
    if _find_certain_answer(site, request, report):
        certain = pack(request.judgement)
        if flags & asked.DRY_RUN:  # An operator sees the evidence even where it did not decide.
            _weigh(site, request, pattern, report)
        return certain | NEEDS_ASKER * needs_referer
    _weigh(site, request, pattern, report)
    if not _apply_guards(site, request, report):
        report.is_scored = True
        rule_by_score(request, report)
    return pack(request.judgement) | NEEDS_ASKER * (needs_referer or _depends_on_asker(request))
