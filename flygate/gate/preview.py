"""Which recent requests would be judged differently with new lessons."""

import ipaddress
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from flygate.gate.lessons.index import LessonIndex, as_sent
from flygate.gate.lessons.lesson import Outcome
from flygate.gate.lessons.rules import SiteLessons
from flygate.gate.request.flags import METHODS, OTHER_METHOD
from flygate.gate.request.target import Target
from flygate.gate.scoring.decision import reason_of
from flygate.gate.scoring.reasons import DENIALS, Reason
from flygate.gate.scoring.verdict import shown_path
from flygate.gate.site.visitors import Visitors
from flygate.gate.site_model import SiteModel

MAX_SHOWN = 50
MAX_TRIED = 1 << 16  # Addresses.


def preview(
    outcomes: list[Outcome],
    decisions: list[dict[str, Any]],
    sites: Mapping[str, SiteModel],
    clients: Visitors,
    read: Callable[[str], Target],
) -> None:
    """Judge each decision again, with its own client's record, and add those that change to their lesson's outcome."""
    if not decisions:
        return
    now, by_id = time.time(), {outcome.id: outcome for outcome in outcomes}
    drafts: defaultdict[str | None, LessonIndex] = defaultdict(LessonIndex)
    for outcome in outcomes:
        drafts[outcome.lesson.site].put(outcome.lesson.topic, outcome.pattern, outcome.lesson)
    for index in drafts.values():
        index.settle()
    addresses = _addresses(outcomes, clients)
    unmasked = {shown_path(outcome.pattern): outcome.pattern for outcome in outcomes if outcome.lesson.path}
    shown = set()
    for name in {decision["site"] for decision in decisions} & sites.keys():
        own, shared = sites[name].lessons.indexes
        lessons = SiteLessons((drafts[name], own, drafts[None], shared), lambda *_: True)
        lookalikes = sites[name].lookalikes_of(lessons)
        for decision in decisions:
            agent, address = decision["user_agent"], addresses.get(decision["client"], "")
            if decision["site"] != name or decision["reason"] == Reason.ALLOWED_NETWORK:
                continue
            if decision["reason"] == Reason.PUNISHED_CLIENT and not address:
                continue
            pattern, bits = read(as_sent(unmasked.get(decision["pattern"], decision["pattern"])))
            target = pattern, bits | METHODS.get(decision["method"], OTHER_METHOD)
            judgement, _, nearest = sites[name].assess(target, agent, decision["visitor"], now, lookalikes)
            reason = reason_of(judgement)
            lesson = nearest.id if nearest and reason in (Reason.LOOKALIKE, Reason.REWARDED) else None
            reason, _, lesson = lessons.overruling(target, reason, agent, address) or (reason, "", lesson)
            changed, denied = by_id.get(lesson or ""), reason in DENIALS
            if not changed or denied == (decision["verdict"] == "deny") or (name, pattern, agent) in shown:
                continue
            if len(changed.recent_requests) < MAX_SHOWN:
                shown.add((name, pattern, agent))
                changed.recent_requests.append({**decision, "would": "deny" if denied else "allow"})
                if decision["reason"] == Reason.KNOWN_PAGE and decision["pattern"] not in changed.known_pages:
                    changed.known_pages.append(decision["pattern"])


def _addresses(outcomes: list[Outcome], clients: Visitors) -> dict[str, str]:
    """By their keys. Decisions hold only those, so each address or IPv6 /64 of a lesson's network is tried."""
    addresses: dict[str, str] = {}
    for outcome in (outcome for outcome in outcomes if outcome.lesson.client):
        network = ipaddress.ip_network(outcome.pattern)
        step = 1 if network.version == 4 else 1 << 64
        if len(addresses) + network.num_addresses // step > MAX_TRIED:
            outcome.warnings.append("No preview: decisions hold no addresses, and these are too many to try.")
            continue
        for offset in range(0, network.num_addresses, step):
            address = str(network.network_address + offset)
            addresses[clients.address_key(address)] = address
    return addresses
