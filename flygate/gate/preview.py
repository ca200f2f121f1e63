"""Which recent requests would be judged differently with new lessons."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping

from flygate.gate import tuning
from flygate.gate.lessons.index import LessonIndex, as_sent
from flygate.gate.lessons.lesson import Outcome
from flygate.gate.lessons.networks import count_households, households
from flygate.gate.lessons.rules import SiteLessons
from flygate.gate.lookalikes import Lookalikes
from flygate.gate.request.flags import METHODS, OTHER_METHOD
from flygate.gate.request.target import Target
from flygate.gate.scoring.decision import reason_of
from flygate.gate.scoring.reasons import DENIALS, Reason
from flygate.gate.scoring.verdict import shown_path
from flygate.gate.site.visitors import Visitors
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.journal import Decision


class Preview:
    """Judges each decision again, with its own client's record, and adds those that change to their outcome."""

    def __init__(self, outcomes: list[Outcome], clients: Visitors, read: Callable[[str], Target]) -> None:
        self._read = read
        self._outcomes = {outcome.id: outcome for outcome in outcomes}
        self._drafts = _indexed(outcomes)
        self._addresses = _addresses_by_key(outcomes, clients)
        self._unmasked = {shown_path(outcome.pattern): outcome.pattern for outcome in outcomes if outcome.lesson.path}

    def add(self, decisions: list[Decision], sites: Mapping[str, SiteModel]) -> None:
        by_site: defaultdict[str, list[Decision]] = defaultdict(list)
        for decision in filter(self._may_change, decisions):
            by_site[decision["site"]].append(decision)
        for name in sorted(by_site.keys() & sites.keys()):
            self._add_for_site(by_site[name], sites[name])

    def _may_change(self, decision: Decision) -> bool:
        if decision["reason"] == Reason.PUNISHED_CLIENT:
            return decision["client"] in self._addresses
        return bool(decision["reason"] != Reason.ALLOWED_NETWORK)

    def _add_for_site(self, decisions: list[Decision], site: SiteModel) -> None:
        own, shared = site.lessons.indexes
        lessons = SiteLessons((self._drafts[site.name], own, self._drafts[None], shared), lambda *_: True)
        lookalikes = site.lookalikes_of(lessons)
        shown = set()
        for decision in decisions:
            request = decision["pattern"], decision["user_agent"]
            if request in shown:
                continue
            reason, lesson_id = self._judge_again(decision, site, lessons, lookalikes)
            outcome = self._outcomes.get(lesson_id or "")
            would = "deny" if reason in DENIALS else "allow"
            if outcome and would != decision["verdict"]:
                shown.add(request)
                _add_effect(outcome, decision, would)

    def _judge_again(
        self, decision: Decision, site: SiteModel, lessons: SiteLessons, lookalikes: Lookalikes
    ) -> tuple[Reason, str | None]:
        """The reason, and the id of the lesson that decides."""
        agent = decision["user_agent"]
        shown: str = decision["pattern"]
        pattern, bits = self._read(as_sent(self._unmasked.get(shown, shown)))
        target = pattern, bits | METHODS.get(decision["method"], OTHER_METHOD)
        judgement, _, nearest = site.assess(target, agent, decision["visitor"], time.time(), lookalikes)
        reason = reason_of(judgement)
        if finding := lessons.overruling(target, reason, agent, self._addresses.get(decision["client"], "")):
            return finding.reason, finding.lesson
        if nearest and reason in (Reason.LOOKALIKE, Reason.REWARDED):
            return reason, nearest.id
        return reason, None


def _add_effect(outcome: Outcome, decision: Decision, would: str) -> None:
    if len(outcome.recent_requests) < tuning.EFFECTS_SHOWN:
        outcome.recent_requests.append({**decision, "would": would})
        if decision["reason"] == Reason.KNOWN_PAGE and decision["pattern"] not in outcome.known_pages:
            outcome.known_pages.append(decision["pattern"])


def _indexed(outcomes: list[Outcome]) -> defaultdict[str | None, LessonIndex]:
    """By site."""
    indexes: defaultdict[str | None, LessonIndex] = defaultdict(LessonIndex)
    for outcome in outcomes:
        indexes[outcome.lesson.site].put(outcome.lesson.topic, outcome.pattern, outcome.lesson)
    for index in indexes.values():
        index.settle()
    return indexes


def _addresses_by_key(outcomes: list[Outcome], clients: Visitors) -> dict[str, str]:
    addresses: dict[str, str] = {}
    for outcome in outcomes:
        if not outcome.lesson.client:
            continue
        if len(addresses) + count_households(outcome.pattern) > tuning.ADDRESSES_TRIED_TO_PREVIEW:
            outcome.warnings.append("No preview: decisions hold no addresses, and these are too many to try.")
        else:
            addresses |= {clients.address_key(address): address for address in households(outcome.pattern)}
    return addresses
