"""Who would have lost what: costly denials, counted by who asked and by path."""

from collections import Counter
from dataclasses import dataclass, field

from flygate.gate import Exposure, Gate, is_sign_in, normalise
from flygate.logs.askers import FILE, Asker, names_top_secret, who_asked
from flygate.logs.denials import REDIRECTS, CostlyDenials, count_probe
from flygate.logs.report import KINDS, Report
from flygate.logs.row import Row
from flygate.logs.times import spell
from flygate.logs.visitors import MAX_VISITORS, Denial
from flygate.masking import cut, mask_path, mask_target, mask_user_agent

MAX_TEXT = 300
MAX_PATHS = 1000  # of each kind
MAX_WAITING = 10_000  # Denials wait for hindsight until there are so many.
ROUTE_VISITORS = 3  # So many browsers do not come upon one missing page by chance.

Page = tuple[str, str]  # a site, and a masked pattern


@dataclass
class Group:
    """Denials of one method and path, for one reason."""

    first: Denial
    asker: Asker
    requests: int = 0
    visitors: set[int] = field(default_factory=set)


class Losses:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.denials = CostlyDenials()
        self._served_before = {page_of(each): each.count for each in gate.exposures()}
        self._is_no_leak: dict[Page, bool] = {}  # of each exposure
        self._groups: dict[str, dict[tuple[object, ...], Group]] = {kind: {} for kind in KINDS}
        self._requests: Counter[str] = Counter()  # by kind
        self._redirects: Counter[str] = Counter()  # those of the requests that were redirected
        self._visitors: dict[str, set[int]] = {kind: set() for kind in KINDS}

    def stay_bounded(self) -> None:
        if len(self.denials.found) > MAX_WAITING:
            self._settle(len(self.denials.found) - MAX_WAITING // 2)

    def report(self) -> Report:
        self._settle(len(self.denials.found))
        entries = [entry_of(group) for groups in self._groups.values() for group in groups.values()]
        entries.sort(key=lambda entry: -entry["requests"])
        return {
            "served_denied": self._requests.total() - self._redirects.total(),
            "served_denied_paths": [entry for entry in entries if entry["status"] not in REDIRECTS],
            "redirects_denied": self.denials.redirects,
            "followed_denied": self._redirects.total(),
            "followed_denied_paths": [entry for entry in entries if entry["status"] in REDIRECTS],
            "has_referers": self.denials.log.has_referers,
            "by_asker": {
                kind: {
                    "requests": self._requests[kind],
                    "redirects": self._redirects[kind],
                    "visitors": len(self._visitors[kind]),
                }
                for kind in KINDS
            },
        }

    def exposures(self) -> list[Exposure]:
        """After `report`: those of this log, without what a stored memory already held or hindsight has cleared."""
        found = []
        for each in self._gate.exposures():
            page = page_of(each)
            count = each.count - self._served_before.get(page, 0)
            if count > 0 and not self._is_no_leak.get(page):
                found.append(each._replace(count=count))
        return found

    def _settle(self, count: int) -> None:
        """Sort the oldest denials, by all that has been seen since."""
        denials = without_missing_pages(self.denials.found[:count])
        del self.denials.found[:count]
        exposed = set(map(page_of, self._gate.exposures()))
        for denial in denials:
            self._weigh(denial, exposed)
        for denial in denials:
            asker = who_asked(denial, self.denials.log)
            self._count(denial, asker)
            if (page := denied_page(denial)) in exposed and denial.row.status in Row.SERVED:
                is_readers_page = asker.kind == "people" and (denial.is_linked or denial.is_shown)
                self._is_no_leak[page] = self._is_no_leak.get(page, True) and (denial.leads_nowhere or is_readers_page)

    def _weigh(self, denial: Denial, exposed: set[Page]) -> None:
        """Now it is known whether the site had something there, or the request was one more probe."""
        if denial.row.status in Row.SERVED:
            catch_all = self.denials.catch_alls[denial.verdict.site]
            denial.leads_nowhere |= denial.row.status == 200 and catch_all.has_size(denial.row.size)
            denial.is_exposure = denied_page(denial) in exposed and not denial.leads_nowhere
            stood_in_for_a_file = denial.leads_nowhere and FILE.search(denial.verdict.pattern)
            if stood_in_for_a_file or names_top_secret(denial):
                count_probe(denial)
            elif not (denial.leads_nowhere or denial.is_exposure or is_sign_in(denial.verdict.pattern)):
                denial.visitor.lost += 1

    def _count(self, denial: Denial, asker: Asker) -> None:
        verdict = denial.verdict
        visitor = hash((verdict.client, denial.row.user_agent))
        is_redirect = denial.row.status in REDIRECTS
        self._requests[asker.kind] += 1
        self._redirects[asker.kind] += is_redirect
        if len(self._visitors[asker.kind]) < MAX_VISITORS:
            self._visitors[asker.kind].add(visitor)
        groups = self._groups[asker.kind]
        name = verdict.site, denial.row.method, verdict.pattern, verdict.reason, is_redirect
        if name in groups or len(groups) < MAX_PATHS:
            group = groups.setdefault(name, Group(denial, asker))
            group.requests += 1
            if len(group.visitors) < MAX_PATHS:
                group.visitors.add(visitor)


def without_missing_pages(denials: list[Denial]) -> list[Denial]:
    """A site's page for 404 loads scripts too. An app's route goes on to fetch data, or has several visitors."""
    visits = {(each.verdict.site, each.verdict.pattern, each.visitor) for each in denials if each.row.status == 404}
    visitors = Counter((site, pattern) for site, pattern, _ in visits)

    def is_missing(denial: Denial) -> bool:
        is_route = denial.fetched_data or visitors[denial.verdict.site, denial.verdict.pattern] >= ROUTE_VISITORS
        return denial.row.status == 404 and not is_route

    return [denial for denial in denials if not is_missing(denial)]


def page_of(exposure: Exposure) -> Page:
    return exposure.site, normalise(exposure.path)


def denied_page(denial: Denial) -> Page:
    return denial.verdict.site, normalise(denial.verdict.shown_path)


def entry_of(group: Group) -> Report:
    row = group.first.row
    verdict = group.first.verdict
    is_lone = len(group.visitors) == 1
    return {
        "method": row.method[:MAX_TEXT],
        "path": mask_path(verdict.pattern, is_lone),
        "logged_path": cut(mask_target(row.path, is_lone), MAX_TEXT),
        "site": verdict.site,
        "asker": group.asker.kind,
        "evidence": group.asker.evidence,
        "requests": group.requests,
        "visitors": len(group.visitors),
        "status": row.status,
        "reason": str(verdict.reason),
        "explanation": verdict.reason.sentence,
        "names_secret": verdict.names_secret,
        "first": spell(int(row.time)) if row.timed else None,
        "user_agent": cut(mask_user_agent(row.user_agent), MAX_TEXT),
    }
