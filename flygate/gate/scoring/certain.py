"""The answers that need no score, in order."""

from flygate.gate import tuning
from flygate.gate.request import flags as asked
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.rulings import allow, deny, number_of
from flygate.gate.scoring.terms import Report
from flygate.gate.site.clients import tag_of
from flygate.gate.site.packed import MAX_SCORE
from flygate.gate.site.reading import credit_page
from flygate.gate.site.requests import Request, is_writer, open_visitor
from flygate.gate.site.tables import KNOWN, LEAKS, ROUTE, SHARED, Name, Tables, find_name, page_marks
from flygate.jit import step

TOO_LONG = number_of(Reason.TOO_LONG)
USER_CONTENT = number_of(Reason.USER_CONTENT)
SECRET = number_of(Reason.SECRET)
ALLOWED_PATH = number_of(Reason.ALLOWED_PATH)
KNOWN_PAGE = number_of(Reason.KNOWN_PAGE)


@step
def deny_overlong_path(site: Tables, request: Request, report: Report) -> bool:
    if not request.flags & asked.TOO_LONG:
        return False
    request.judgement.is_instructive = False
    return deny(request, TOO_LONG, True)


@step
def allow_user_content(site: Tables, request: Request, report: Report) -> bool:
    if request.flags & asked.USER_CONTENT or is_writer(site, request):
        return allow(request, USER_CONTENT, True)
    return False


@step
def deny_secret_at_the_top(site: Tables, request: Request, report: Report) -> bool:
    if not request.flags & asked.TOP_SECRET or request.flags & asked.MANAGES:
        return False
    request.judgement.oddness = 1.0
    request.judgement.score = MAX_SCORE
    return deny(request, SECRET, True)


@step
def allow_listed_prefix(site: Tables, request: Request, report: Report) -> bool:
    if request.flags & asked.ALLOWED and not request.flags & asked.NAMED_SECRET:
        return allow(request, ALLOWED_PATH, True)
    return False


@step
def allow_known_page(site: Tables, request: Request, report: Report) -> bool:
    page = find_name(site, request.keys.page, request.now)
    needed = ROUTE if request.flags & asked.SECRET else KNOWN
    marks = page_marks(page, request.now)
    is_known = marks & needed or request.is_home
    is_kept_from_client = marks & LEAKS and request.is_caught
    if not is_known or request.flags & asked.NAMED_SECRET or is_kept_from_client:
        return False
    request.judgement.is_known_page = True
    request.judgement.is_instructive = _may_have_changed(request, page)
    if not request.flags & asked.DRY_RUN:
        if request.is_home and abs(request.now - site.home_watched_at) >= tuning.HOME_WATCHED_EVERY:
            site.home_watched_at = request.now
            request.judgement.is_instructive = True
        credit_page(site, request, open_visitor(site, request), 1.0)
    return allow(request, KNOWN_PAGE, True)


@step
def _may_have_changed(request: Request, page: Name) -> bool:
    """Whether the answer to a known page could still teach anything."""
    is_second_asker = not page_marks(page, request.now) & SHARED and page.asker != tag_of(request.address)
    is_write = request.flags & asked.WRITES != 0
    is_due = request.now - page.page_time > tuning.RENEW_AFTER
    return is_second_asker or is_write or is_due


CERTAIN_ANSWERS = (
    deny_overlong_path,
    allow_user_content,
    deny_secret_at_the_top,
    allow_listed_prefix,
    allow_known_page,
)
