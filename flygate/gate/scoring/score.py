"""The score: each piece of evidence times its fitted weight."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.scoring.evidence import clip
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.rulings import allow, deny, number_of
from flygate.gate.scoring.terms import FIRST_CLIENT_TERM, KNOT_COUNT, TERM_COUNT, Report, weights_at
from flygate.gate.site.requests import Request
from flygate.gate.site.tables import Tables
from flygate.jit import step

READER = number_of(Reason.READER)
FAMILIAR = number_of(Reason.FAMILIAR)
UNREMARKABLE = number_of(Reason.UNREMARKABLE)
SECRET = number_of(Reason.SECRET)
LOOKALIKE = number_of(Reason.LOOKALIKE)
SUSPECT = number_of(Reason.SUSPECT)
DOUBTED = number_of(Reason.DOUBTED)
FOREIGN_STACK = number_of(Reason.FOREIGN_STACK)
SMELL = number_of(Reason.SMELL)
_, DOUBTFUL_KNOT, ODD_KNOT = tuning.KNOTS


@step
def add_up(site: Tables, report: Report) -> float:
    place = clip((report.evidence.smell - DOUBTFUL_KNOT) / (ODD_KNOT - DOUBTFUL_KNOT), -1, 1)
    report.blend[0] = max(-place, 0)
    report.blend[1] = 1 - abs(place)
    report.blend[2] = max(place, 0)
    weights = weights_at(site.weights).values
    score = 0.0
    for term in range(TERM_COUNT):
        weight = 0.0
        for knot in range(KNOT_COUNT):
            weight += weights[term, knot] * report.blend[knot]
        report.shares.values[term] = weight * report.evidence.values[term]
        score += report.shares.values[term]
    return score


@step
def let_in(request: Request, report: Report) -> bool:
    """For a low score, or a guard that spares a high one."""
    judgement = request.judgement
    # Having been served is no reason to trust a page further, or one mistake would confirm itself.
    score = judgement.score - report.shares.served_before
    if report.reading >= tuning.SETTLED:  # A faint likeness to a punishment must not keep a real page unknown.
        score -= max(report.shares.lessons, 0)
    passed_clearly = score < tuning.TRUSTED_BELOW
    is_ordinary = judgement.oddness < tuning.DOUBTFUL and report.misses <= 1
    secret_kinds = asked.SECRET if request.flags & asked.MANAGES else asked.NAMED_SECRET
    judgement.is_provisional = request.flags & secret_kinds != 0
    reason = FAMILIAR if report.evidence.directory else UNREMARKABLE
    if report.reading >= tuning.HAS_READ:
        reason = READER
    return allow(request, reason, passed_clearly or is_ordinary)


@step
def rule_by_score(request: Request, report: Report) -> bool:
    score = request.judgement.score
    if score <= 0:
        return let_in(request, report)
    if request.flags & asked.SECRET:
        return deny(request, SECRET, True)
    if score <= report.shares.lessons:  # Undoing the lesson must undo all that it did.
        return deny(request, LOOKALIKE, False)
    return deny(request, _main_reason(request, report), True)


@step
def _main_reason(request: Request, report: Report) -> int:
    """It names the client if the client's terms together outweigh any other."""
    by_client = largest_other = 0.0
    for term in range(TERM_COUNT):
        share = report.shares.values[term]
        if term >= FIRST_CLIENT_TERM:
            by_client += max(share, 0)
        else:
            largest_other = max(largest_other, share)
    if by_client > largest_other:
        return SUSPECT if request.is_caught else DOUBTED
    is_foreign = report.is_foreign_type and report.evidence.type_alone > 0 and report.evidence.unheard_of > 1
    return FOREIGN_STACK if is_foreign else SMELL
