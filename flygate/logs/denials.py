"""Find the denials that cost somebody something, by the site's logged answer and by what the visitor did next."""

from collections import defaultdict
from operator import attrgetter

from flygate.gate import Reason, Verdict, is_sign_in
from flygate.logs.askers import FILE, LogTraits, names_top_secret
from flygate.logs.catch_all import CatchAll
from flygate.logs.own_hosts import STYLE_OR_SCRIPT, without_query
from flygate.logs.row import Row
from flygate.logs.visitors import SCANNER_PROBES, Denial, Visitor, visitor_table

FOLLOW_SECONDS = 10  # A browser follows a redirect, and loads a page's files, sooner than this.
MAX_RECENT = 8  # Denials of one visitor that the next request may bear on.
MAX_RECENT_VISITORS = 5000  # Reached where a log has only dates, and so no row ever grows old.
REDIRECTS = frozenset({301, 302, 303, 307, 308})
ANSWERED = Row.SERVED | {101}
ASKS_TO_SIGN_IN = 401


class CostlyDenials:
    """Takes judged rows in time order, and appends to `found`. What it says of them can change with later rows."""

    def __init__(self) -> None:
        self.found: list[Denial] = []
        self.redirects = 0  # that were denied, costly or not
        self.catch_alls: defaultdict[str, CatchAll] = defaultdict(CatchAll)  # by site
        self.log = LogTraits(has_referers=False, has_user_agents=False)
        self._visitor = visitor_table()
        self._recent: dict[Visitor, list[Denial]] = {}

    def note(self, row: Row, verdict: Verdict) -> None:
        visitor = self._visitor(hash(verdict.client), hash(row.user_agent))
        if visitor in self._recent:
            self._look_back(row, verdict, self._recent[visitor])
        is_attempt = row.method == "POST" and is_sign_in(verdict.pattern)
        if is_attempt:
            visitor.sign_ins += 1
            if visitor.last_page != hash(verdict.pattern):  # A program may sign in anew for each call.
                visitor.last_page = 0
        if verdict.denied:
            self._note_denied(row, verdict, visitor)
        elif row.status in Row.SERVED and not is_attempt:
            self._note_served(row, verdict, visitor)

    def note_pass(self, row: Row, verdict: Verdict) -> None:
        """After `note`, for a visitor who has pressed Continue, and so was denied first."""
        visitor = self._visitor(hash(verdict.client), hash(row.user_agent))
        asks_again = hash(verdict.pattern) == visitor.last_probe
        needed_pass = verdict.reason is Reason.CONTINUED or (asks_again and not verdict.denied)
        if needed_pass and row.status in Row.SERVED:
            visitor.last_probe = 0
            self.found.append(Denial(row, verdict, visitor, has_continued=True))

    def end_batch(self, rows: list[Row]) -> None:
        self.log = LogTraits(
            self.log.has_referers or any(map(attrgetter("referer"), rows)),
            self.log.has_user_agents or any(map(attrgetter("user_agent"), rows)),
        )
        since = rows[-1].time - FOLLOW_SECONDS if rows else 0
        recent = [(visitor, own) for visitor, own in self._recent.items() if own[-1].row.time >= since]
        self._recent = dict(recent[-MAX_RECENT_VISITORS:])

    def _note_served(self, row: Row, verdict: Verdict, visitor: Visitor) -> None:
        catch_all = self.catch_alls[verdict.site]
        page = hash(verdict.pattern)
        if page != visitor.last_page and row.size not in catch_all.home_sizes:
            visitor.last_page = page
            visitor.pages += 1
            visitor.agent.pages += 1
        if row.referer and not visitor.browses:
            visitor.browses = verdict.followed or verdict.pattern.endswith(STYLE_OR_SCRIPT)
        if row.path == "/" and row.status == 200:
            catch_all.note_home(row.size)

    def _note_denied(self, row: Row, verdict: Verdict, visitor: Visitor) -> None:
        if row.status in ANSWERED:
            self._note_answered(self._remember(row, verdict, visitor))
            return
        if row.status in REDIRECTS:
            self.redirects += 1
        elif visitor.probes > SCANNER_PROBES * (1 + visitor.pages):  # Most denials end here.
            visitor.add_probes(1)
            return
        denial = self._remember(row, verdict, visitor)
        leads_on = row.status in REDIRECTS or row.status == ASKS_TO_SIGN_IN
        if denial.is_linked and leads_on:  # Perhaps to another host, where the log cannot follow.
            self.found.append(denial)
        elif (probe := hash(verdict.pattern)) != visitor.last_probe:
            visitor.last_probe = probe
            count_probe(denial)

    def _note_answered(self, denial: Denial) -> None:
        self.found.append(denial)
        if denial.row.status == 200:
            catch_all = self.catch_alls[denial.verdict.site]
            denial.leads_nowhere = denial.row.size in catch_all.home_sizes
            if not denial.is_linked:
                catch_all.note_denied(denial.verdict.pattern, denial.row.size, denial.verdict.names_secret)

    def _remember(self, row: Row, verdict: Verdict, visitor: Visitor) -> Denial:
        denial = Denial(row, verdict, visitor)
        recent = self._recent.get(visitor, [])
        if row.referer and not names_top_secret(denial):
            # To the gate, a link on a page that it denied is none.
            lost_pages = (each.row for each in recent if each.row.status in Row.SERVED)
            denial.is_linked = verdict.followed or any(is_from(row, page) for page in lost_pages)
        self._recent[visitor] = [*recent[1 - MAX_RECENT :], denial]
        return denial

    def _look_back(self, row: Row, verdict: Verdict, recent: list[Denial]) -> None:
        last = recent[-1]
        if last.row.status in REDIRECTS and row.status not in REDIRECTS:
            self._end_redirects(row, verdict, recent)
        if row.referer and row.status in Row.SERVED:
            for denial in recent:
                if row.time - denial.row.time <= FOLLOW_SECONDS and is_from(row, denial.row):
                    self._note_use(denial, verdict.pattern)

    def _end_redirects(self, row: Row, verdict: Verdict, recent: list[Denial]) -> None:
        """`row` is where the visitor's latest denied redirects led."""
        is_dead_end = verdict.pattern == "/" or is_sign_in(verdict.pattern)
        for denial in reversed(recent):
            if denial.row.status not in REDIRECTS or denial.has_ended:
                break
            denial.has_ended = True
            is_followed = row.status in Row.SERVED and row.time - denial.row.time <= FOLLOW_SECONDS
            if is_followed and not denial.is_linked:
                denial.leads_nowhere = is_dead_end or self.catch_alls[verdict.site].has_size(row.size)
                self.found.append(denial)

    def _note_use(self, denial: Denial, needed: str) -> None:
        """A browser asked for `needed` on behalf of the denied page. An app's own route may have answered 404."""
        is_route = denial.row.status == 404 and not FILE.search(denial.verdict.pattern)
        if needed.endswith(STYLE_OR_SCRIPT) and not denial.is_shown:
            denial.is_shown = True
            if is_route:
                self.found.append(denial)
        elif needed.endswith(".json") or not FILE.search(needed):
            denial.fetched_data = True


def count_probe(denial: Denial) -> None:
    weight = SCANNER_PROBES if denial.verdict.names_secret and not denial.is_linked else 1
    denial.visitor.add_probes(weight)


def is_from(row: Row, page: Row) -> bool:
    """Whether `page` is the Referer. Scanners give a path as its own."""
    return without_query(row.referer) == without_query(page.path) != without_query(row.path)
