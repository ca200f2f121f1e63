"""The guards, in order. A fitted score makes no promises, so these hold whatever its weights are."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.rulings import allow, deny, number_of
from flygate.gate.scoring.score import FAMILIAR, LOOKALIKE, SECRET, SMELL, let_in
from flygate.gate.scoring.terms import Report
from flygate.gate.site.clients import REFUSED_BY_GATE, is_remembered, tag_of
from flygate.gate.site.requests import Request, find_visitor
from flygate.gate.site.tables import Tables, find_probe
from flygate.jit import step

REWARDED = number_of(Reason.REWARDED)
EXPOSURE = number_of(Reason.EXPOSURE)
TRIAL = number_of(Reason.TRIAL)
INVITED = number_of(Reason.INVITED)
SIGNED_IN = number_of(Reason.SIGNED_IN)
WORD_LIST = number_of(Reason.WORD_LIST)
_NEVER_SPARED = asked.SECRET | asked.CROOKED


@step
def spare_invited_secret(site: Tables, request: Request, report: Report) -> bool:
    """A file that the site links to, or that nobody could guess at, is none of a scanner's finds whatever its name."""
    if not request.flags & asked.SECRET or request.is_caught or request.flags & asked.NEVER_INVITED:
        return False
    is_invited = report.evidence.followed or report.evidence.unguessable or request.flags & asked.LINKED
    return bool(is_invited) and allow(request, INVITED, False)


@step
def try_secret_if_signed_in(site: Tables, request: Request, report: Report) -> bool:
    """Anybody can send a cookie, so the answer is withheld unless the app refuses it without one."""
    if not request.flags & asked.SECRET or not report.evidence.signed_in or request.flags & asked.CANNOT_WITHHOLD:
        return False
    request.judgement.is_provisional = True
    return allow(request, SIGNED_IN, False)


@step
def deny_secret(site: Tables, request: Request, report: Report) -> bool:
    if request.flags & asked.SECRET and not _may_be_no_secret(request, report):
        return deny(request, SECRET, True)
    return False


@step
def _may_be_no_secret(request: Request, report: Report) -> bool:
    """The name may be a download's, a wiki page's or an upload's, where no Referer is sent. Then the score decides."""
    flags = request.flags
    if flags & asked.CROOKED or request.is_caught:
        return False
    if flags & asked.MANAGES:  # It fetches nothing.
        return not flags & asked.CANNOT_WITHHOLD
    is_reader = report.reading >= tuning.READER
    reads_here = is_reader and report.is_among_pages
    if flags & asked.LEAKING_KIND:
        is_sample = flags & asked.SAMPLE and (is_reader or report.is_among_pages)
        is_offered = is_sample or (report.is_among_pages and report.is_sections_type)
        return bool(request.keys.depth and (is_offered or reads_here or flags & asked.HEAD))
    return bool(reads_here and report.evidence.directory and not flags & (asked.POST | asked.CANNOT_WITHHOLD))


@step
def follow_lesson(site: Tables, request: Request, report: Report) -> bool:
    """A near copy of a path that an operator has punished or rewarded shares its fate."""
    judgement = request.judgement
    if abs(report.evidence.lessons) < 1 or request.flags & asked.SECRET:
        return False
    is_punished = report.evidence.lessons > 0
    if is_punished != (judgement.score > 0):
        return False
    if not is_punished:
        return allow(request, REWARDED, True)
    # Undoing a lesson must undo all that it did, so a denial that only a lesson caused counts against nobody.
    is_probe_anyway = judgement.score > report.shares.lessons and judgement.oddness >= tuning.DOUBTFUL
    return deny(request, LOOKALIKE, is_probe_anyway)


@step
def allow_harmless_file(site: Tables, request: Request, report: Report) -> bool:
    """No page breaks for want of its images, and no program for want of a well-known file or a preflight."""
    if request.flags & (asked.MEDIA | asked.COURTESY | asked.OPTIONS) and not request.flags & asked.SECRET:
        return allow(request, FAMILIAR, True)
    return False


@step
def deny_exposure_to_scanner(site: Tables, request: Request, report: Report) -> bool:
    """A caught scanner never gets what the site serves by mistake."""
    if report.is_exposed and request.is_caught and not request.flags & asked.BLIND:
        return deny(request, EXPOSURE, True)
    return False


@step
def deny_climbing(site: Tables, request: Request, report: Report) -> bool:
    """Web servers refuse a path that leads above their root, so no reader was ever served one."""
    return request.flags & asked.CLIMBS != 0 and deny(request, SMELL, True)


@step
def spare_follower(site: Tables, request: Request, report: Report) -> bool:
    """The site's own links always work."""
    if not report.evidence.followed:
        return False
    report.is_scored = True
    return let_in(request, report) if request.judgement.score <= 0 else allow(request, INVITED, False)


@step
def deny_word_list(site: Tables, request: Request, report: Report) -> bool:
    """Plain words smell of nothing, so only their number gives such a scan away."""
    return report.is_word_list and not request.flags & asked.BLIND and deny(request, WORD_LIST, True)


@step
def spare_signed_in(site: Tables, request: Request, report: Report) -> bool:
    """The inside of an app is full of odd names. At the top level, a plain probe is still left to the score."""
    is_top_probe = not request.keys.depth and request.judgement.oddness > tuning.PLAIN_PROBE
    if not report.evidence.signed_in or is_top_probe or request.judgement.score <= 0:
        return False
    report.is_scored = True
    return allow(request, SIGNED_IN, False)


@step
def spare_reader(site: Tables, request: Request, report: Report) -> bool:
    """No record costs a reader an ordinary page."""
    is_ordinary = request.judgement.oddness < tuning.DOUBTFUL and not request.flags & _NEVER_SPARED
    return is_ordinary and report.reading >= tuning.HAS_READ and let_in(request, report)


@step
def spare_plain_page(site: Tables, request: Request, report: Report) -> bool:
    """Whoever asks: a crawler may have worked through a list of dead links."""
    if request.has_ending or report.evidence.refused_before or request.flags & _NEVER_SPARED:
        return False
    is_readers_agent = report.evidence.agent < tuning.READERS_AGENT
    is_plain = request.judgement.oddness < (tuning.DOUBTFUL if is_readers_agent else tuning.PLAINLY_ORDINARY)
    return is_plain and let_in(request, report)


@step
def spare_after_one_miss(site: Tables, request: Request, report: Report) -> bool:
    """One miss never costs a client an ordinary page. Nor do others at its address."""
    if report.misses > 1 or request.flags & _NEVER_SPARED:
        return False
    # Scanners guess at `/shop` and `/app` too, so a bare word may smell more and still be ordinary.
    is_bare_word = not (request.has_ending or request.keys.depth)
    is_ordinary = request.judgement.oddness < (tuning.PLAIN_PROBE if is_bare_word else tuning.ODD)
    # Before the site has served anything, nothing is known to be out of the ordinary.
    return (is_ordinary or not site.visits) and let_in(request, report)


@step
def spare_while_blind(site: Tables, request: Request, report: Report) -> bool:
    """While no answers arrive, no wrong guess could heal."""
    return request.flags & (asked.BLIND | asked.SECRET) == asked.BLIND and let_in(request, report)


@step
def try_text_file(site: Tables, request: Request, report: Report) -> bool:
    """Where answers are graded, a look is better than a guess: a public key and a private one have like names."""
    is_call = report.is_among_pages and not request.has_ending  # Such as an API's `/api/config`.
    is_gradable = site.is_graded and (request.flags & asked.TEXT_FILE or is_call) and not request.flags & asked.WRITES
    if not is_gradable or report.is_exposed or request.is_caught:
        return False
    return _may_have_trial(site, request, report) and allow(request, TRIAL, False)


@step
def try_again_for_client(site: Tables, request: Request, report: Report) -> bool:
    """A denial never feeds itself: a client that only asks again gets the site's own answer."""
    if not _may_have_trial(site, request, report) or not _was_denied_this(site, request):
        return False
    visitor = find_visitor(site, request)
    is_same_attempt = request.now - visitor.time < tuning.BURST and not visitor.has_asked_again
    return not is_same_attempt and allow(request, TRIAL, False)


@step
def try_doubted_section(site: Tables, request: Request, report: Report) -> bool:
    """Several clients with no record have each been denied in this section, and not surely."""
    if not _may_have_trial(site, request, report) or _was_denied_this(site, request):
        return False
    evidence = report.evidence
    section = find_probe(site, request.keys.section, request.now)
    is_clean = report.probing < tuning.SLIGHT and evidence.agent < tuning.SCANNERS_AGENT
    if section.doubts < tuning.DOUBTS_BEFORE_A_TRIAL or report.is_exposed or not is_clean:
        return False
    is_notorious = evidence.smell >= tuning.STRONGEST
    if request.judgement.score >= (tuning.SURE if is_notorious else tuning.VERY_SURE):
        return False
    if not request.flags & asked.DRY_RUN:
        section.doubts = 0
    return allow(request, TRIAL, False)


@step
def _was_denied_this(site: Tables, request: Request) -> bool:
    return is_remembered(find_visitor(site, request).missed, tag_of(request.keys.page) | REFUSED_BY_GATE)


@step
def _may_have_trial(site: Tables, request: Request, report: Report) -> bool:
    """Not for a scanner, and not for a path that the site has refused lately."""
    if request.judgement.score <= 0 or request.flags & _NEVER_SPARED:
        return False
    visitor = find_visitor(site, request)
    is_scanner = visitor.history > tuning.FEW_PROBES or visitor.has_asked_for_secret
    if is_scanner or report.evidence.neighbours > tuning.BUSY_NEIGHBOURS:
        return False
    probe = find_probe(site, request.keys.page, request.now)
    refusal_lasts = min(tuning.REFUSAL_LASTS * tuning.LONGER_EACH_TIME ** (probe.refusals - 1), tuning.LONGEST_REFUSAL)
    return bool(request.now - probe.refused_at >= refusal_lasts)


GUARDS = (
    spare_invited_secret,
    try_secret_if_signed_in,
    deny_secret,
    follow_lesson,
    allow_harmless_file,
    deny_exposure_to_scanner,
    deny_climbing,
    spare_follower,
    deny_word_list,
    spare_signed_in,
    spare_reader,
    spare_plain_page,
    spare_after_one_miss,
    spare_while_blind,
    try_text_file,
    try_again_for_client,
    try_doubted_section,
)
