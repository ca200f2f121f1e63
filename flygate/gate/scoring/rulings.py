"""What certain answers and guards are made of: each either rules on a request, or leaves it to the next."""

from collections.abc import Callable, Sequence

from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.terms import Report
from flygate.gate.site.requests import Request
from flygate.gate.site.tables import Tables
from flygate.jit import step

Rule = Callable[[Tables, Request, Report], bool]  # Returns whether it has ruled.

REASONS = tuple(Reason)
number_of = REASONS.index  # Kernels know a reason by its place.


@step
def allow(request: Request, reason: int, is_trusted: bool) -> bool:
    """With `is_trusted`, the page may become known once it is served."""
    request.judgement.reason = reason
    request.judgement.is_trusted = is_trusted
    return True


@step
def deny(request: Request, reason: int, is_held_against_client: bool) -> bool:
    request.judgement.reason = reason
    request.judgement.is_denied = True
    request.judgement.is_trusted = not is_held_against_client
    return True


@step
def _never_rule(site: Tables, request: Request, report: Report) -> bool:
    return False


def first_of(rules: Sequence[Rule], can_be_skipped: bool = False, place: int = 0) -> Rule:
    """One step that tries these in order, since a kernel cannot loop over functions."""
    if place == len(rules):
        return _never_rule
    first = rules[place]
    rest = first_of(rules, can_be_skipped, place + 1)
    bit = can_be_skipped << place

    @step
    def try_in_order(site: Tables, request: Request, report: Report) -> bool:
        is_skipped = site.skipped_guards & bit
        return (not is_skipped and first(site, request, report)) or rest(site, request, report)

    return try_in_order
