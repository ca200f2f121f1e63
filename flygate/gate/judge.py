"""The first half of a request's way: describe it, decide, and let the operator's word overrule that."""

import math
import time
import weakref
from collections.abc import Callable
from typing import Any

from flygate.gate import tuning
from flygate.gate.addresses.networks import Networks, household
from flygate.gate.addresses.verification import RobotVerifier
from flygate.gate.answers.links import LinkedFiles
from flygate.gate.feed import Feed
from flygate.gate.firewall import Firewall
from flygate.gate.guessing.doors import door_at
from flygate.gate.guessing.guessing import Guessing
from flygate.gate.learner import Learner
from flygate.gate.request import flags
from flygate.gate.request.agents import MAX_USER_AGENT
from flygate.gate.request.asker import Headers
from flygate.gate.request.flags import MEDIA, METHODS, OTHER_METHOD
from flygate.gate.request.hosts import DEFAULT_SITE
from flygate.gate.request.target import Targets
from flygate.gate.request.tokens import has_token
from flygate.gate.scoring.decision import decide
from flygate.gate.scoring.explanation import explain_score
from flygate.gate.scoring.reasons import GUESSES, Reason
from flygate.gate.scoring.rulings import REASONS
from flygate.gate.scoring.verdict import Finding, TrackedVerdict, Verdict
from flygate.gate.site import events, packed
from flygate.gate.site.packed import (
    CAUGHT,
    CLEARED,
    DENIED,
    FOUND_ROUTE,
    KNOWN_PAGE,
    NEEDS_ASKER,
    OUTCOME,
    SETTLED,
    TRUSTED,
)
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.replica import Replica

Vouch = Callable[[Verdict], bool]

_ALLOWED_NETWORK = Finding(Reason.ALLOWED_NETWORK, "The client is in a network in `allow`.")
_CONTINUED = Finding(Reason.CONTINUED, "The gate only guessed, and this client has pressed Continue.")
_TRUE_ROBOT = Finding(Reason.TRUE_ROBOT, Reason.TRUE_ROBOT.sentence)
_GUESSING = Finding(Reason.GUESSING, Reason.GUESSING.sentence)
_UNREAD = Finding(Reason.UNREMARKABLE, "The gate has not read its memory yet, so it denies only named secrets.")
_IS_UNFINISHED = CLEARED | NEEDS_ASKER
_HOLD_ONLY_HEADERS = (list, tuple)
_OUTCOMES = packed.outcomes(REASONS)


class Judge:
    """Without `background`, its clock is the requests'. `circuit` and `client_records` switch parts off."""

    def __init__(
        self,
        replica: Replica,
        learner: Learner,
        *,
        targets: Targets,
        allowed: Networks,
        robots: RobotVerifier,
        feed: Feed,
        firewall: Firewall,
        guessing: Guessing,
        linked: LinkedFiles,
        background: bool,
        circuit: bool,
        client_records: bool,
    ) -> None:
        self._replica = replica
        self._learner = learner
        self._read_target = targets.read
        self._recent_targets = targets.recent
        self._smell_agent = replica.sites[DEFAULT_SITE].nose.short_agent
        self._key_of = replica.clients.key_of
        self._allowed = allowed
        self._allows_networks = bool(allowed)
        self._robots = robots
        self._feed = feed
        self._firewall = firewall
        self._guessing = guessing
        self._linked = linked
        self._background = background
        self._flags = 0  # For the kernels.
        if not circuit:
            self._flags |= flags.NO_CIRCUIT
        if not client_records:
            self._flags |= flags.NO_RECORDS
        if not feed.sees_responses:
            self._flags |= flags.BLIND | flags.CANNOT_WITHHOLD
        self._sees_no_refusals = not feed.sees_responses
        self._keeps_time = not (background and feed.sees_responses)  # No thread does.
        self._caught_up_at = -math.inf
        # A live gate has the sites that it is given. One that learns or replays a log has those of its memory too.
        self._splits_by_host = bool(replica.configured_hosts) or not background
        # Where neither the host nor the clock needs a look.
        self._only_site = None if self._keeps_time or self._splits_by_host else replica.sites[DEFAULT_SITE]
        weakref.finalize(self, _drop_passes, replica).atexit = False

    def judge(
        self,
        target: str,
        user_agent: str = "",
        client: str = "",
        method: str = "GET",
        now: float | None = None,
        headers: Headers = (),
        host: str = "",
        vouch: Vouch | None = None,
    ) -> Verdict:
        """`target` is the path as it was sent, with or without its query. `headers` are optional, as ASGI has them.

        `host` is the Host header. `vouch` is asked only before a denial on a guess, and lets the request in with True.
        """
        if now is None:
            now = time.time()
        site = self._only_site or self._site_for(host, now)
        shortcuts = site.shortcuts
        known_page = shortcuts.pages.get(target)
        new_verdict = Verdict if type(headers) in _HOLD_ONLY_HEADERS else TrackedVerdict
        counts = site.counts
        if known_page and method == "GET" and (settled := shortcuts.readers.get(client)) == user_agent:
            verdict = new_verdict(target, known_page, client, settled, method, now, headers, site)
            counts.routine += 1
            counts.routine_passes.append(verdict)
            return verdict

        pattern, bits = self._recent_targets.get(target) or self._read_target(target)
        bits |= self._flags if method == "GET" else self._flags | METHODS.get(method, OTHER_METHOD)
        user_agent, agent = self._smell_agent(user_agent[:MAX_USER_AGENT])
        address = client if ":" not in client and client.isascii() else household(client)
        judgement = decide(site.address, agent, pattern, address, "", bits, now, 0)
        reason, denied, instructive, html_only = _OUTCOMES[judgement & OUTCOME]
        verdict = new_verdict(
            target, pattern, client, user_agent, method, now, headers, site,
            reason, denied, instructive, html_only, judgement, agent, address, bits,
        )  # fmt: skip
        if judgement & _IS_UNFINISHED:
            self._finish(site, verdict)
        replica = self._replica
        if replica.has_rules or replica.has_path_lessons or self._allows_networks:
            self._apply_rules(site, verdict)
        if verdict.reason in GUESSES:
            self._lift_guess(verdict, vouch)
        guessing = self._guessing
        is_watched = guessing.watched and self._key_of(address, b"") in guessing.watched
        may_be_attempt = is_watched or self._sees_no_refusals or (method == "POST" and door_at(pattern))
        if may_be_attempt and not verdict.denied:  # If credentials in a header are refused, the answer will show it.
            self._check_sign_in(site, verdict)
        counts.reasons[verdict.reason] += 1
        if verdict.denied:
            self._learner.note_denial(site, verdict)
            return verdict
        counts.passes.append(verdict)
        if judgement & KNOWN_PAGE:
            is_harmless = bits & MEDIA or (target in shortcuts.ordinary and not judgement & CAUGHT)
            verdict.instructive |= not is_harmless  # It is to be graded.
            if judgement & SETTLED and not verdict.instructive:
                site.add_shortcut(shortcuts, verdict)
        return verdict

    def explain(
        self,
        target: str,
        user_agent: str = "",
        client: str = "",
        host: str = "",
        method: str = "GET",
        address: str = "",
    ) -> dict[str, Any]:
        """What the gate would do and why, as JSON.

        `client` is an address or a decision's `visitor`. For the latter, lessons about networks look at `address`.
        """
        now = time.time()
        self._catch_up(now)
        site = self._replica.sites[self._replica.hosts.site_of(host)]
        pattern, bits = self._read_target(target)
        bits |= self._flags | METHODS.get(method, OTHER_METHOD) | flags.HAS_TOKEN * has_token(target, pattern)
        judgement, report, nearest = site.assess((pattern, bits), user_agent, client, now)
        verdict = Verdict(target, pattern, address or client, user_agent, method, now, (), site, flags=bits)
        _fill_in(verdict, judgement)
        self._apply_rules(site, verdict)
        if verdict.guessed:
            self._lift_guess(verdict, None)
        if not verdict.denied and (wait := self._guessing.wait_of(verdict)):
            _hold(verdict, wait)
        return {
            "verdict": "deny" if verdict.denied else "allow",
            "reason": str(verdict.reason),
            "explanation": verdict.explanation,
            "pattern": pattern,
            "site": site.name,
            "known_page": site.is_known(pattern, now),
            "reflex": "secret" if verdict.names_secret else None,
            "lesson": verdict.lesson,
            "nearest_lesson": nearest and nearest._asdict(),
            "guessed": verdict.guessed,
            "certain": verdict.score is None,
            "retry_after": verdict.retry_after,
            **explain_score(site, pattern, user_agent, report),
        }

    def _finish(self, site: SiteModel, verdict: Verdict) -> None:
        """Do what the kernels have left to Python."""
        if verdict.judgement & CLEARED:
            site.act_on(events.CLEARED, verdict.target, verdict.pattern, verdict.household, verdict.odour, verdict.time)
        if verdict.judgement & NEEDS_ASKER:
            self._decide_with_asker(site, verdict)
        if verdict.judgement & FOUND_ROUTE:
            site.note_page(verdict.asker.referer)

    def _decide_with_asker(self, site: SiteModel, verdict: Verdict) -> None:
        asker = verdict.asker
        found = asker.flags & flags.SIGNED_IN
        if has_token(verdict.target, verdict.pattern):
            found |= flags.HAS_TOKEN
        if verdict.flags & flags.SECRET and self._linked.holds(site.name, verdict.target, verdict.time):
            found |= flags.LINKED
        bits = verdict.flags = verdict.flags | flags.ASKER_READ | found
        if found or asker.referer or bits & flags.STYLE_OR_SCRIPT:
            client = verdict.household
            judgement = decide(
                site.address, verdict.odour, verdict.pattern, client, asker.referer, bits, verdict.time, 0
            )
            _fill_in(verdict, judgement)

    def _apply_rules(self, site: SiteModel, verdict: Verdict) -> None:
        """What the operator has said comes before the kernels' judgement."""
        if self._allows_networks and verdict.client in self._allowed:
            _overrule(verdict, _ALLOWED_NETWORK)
        elif not self._replica.is_read:  # The operator may have rewarded this page, or switched to shadow mode.
            if not verdict.flags & flags.NAMED_SECRET or verdict.reason is Reason.USER_CONTENT:
                _overrule(verdict, _UNREAD)
        elif self._replica.has_rules or site.lessons.about_path(verdict.pattern):
            target = verdict.pattern, verdict.flags
            if finding := site.lessons.overruling(target, verdict.reason, verdict.user_agent, verdict.client):
                _overrule(verdict, finding)

    def _lift_guess(self, guess: Verdict, vouch: Vouch | None) -> None:
        """A robot works through dead links, and presses no button. For it, a lookalike is the operator's wish."""
        if vouch and vouch(guess):
            guess.overrule(_CONTINUED)
            guess.judgement = guess.judgement & ~DENIED | TRUSTED
        elif self._robots.is_proven(guess.user_agent, guess.client) and guess.reason is not Reason.LOOKALIKE:
            _overrule(guess, _TRUE_ROBOT)

    def _check_sign_in(self, site: SiteModel, verdict: Verdict) -> None:
        wait = self._guessing.check(verdict)
        if wait:
            _hold(verdict, wait)
        elif wait is not None:
            verdict.sign_in_watched = True
            verdict.instructive = True
            site.shortcuts.drop_reader(verdict.client, verdict.user_agent)

    def _site_for(self, host: str, now: float) -> SiteModel:
        if self._keeps_time and not 0 <= now - self._caught_up_at < tuning.CATCH_UP_EVERY:
            self._catch_up(now)
        replica = self._replica
        return replica.sites[replica.hosts.site_of(host) if host and self._splits_by_host else DEFAULT_SITE]

    def _catch_up(self, now: float) -> None:
        if not self._feed.sees_responses:
            self._feed.check(now)
            self._flags = self._flags & ~flags.BLIND | (flags.BLIND if self._feed.is_blind else 0)
        self._caught_up_at = now
        if not self._background:
            self._replica.pass_time(now)
            if self._firewall.lists:
                self._firewall.pass_time(now)


def _fill_in(verdict: Verdict, judgement: int) -> None:
    verdict.judgement = judgement
    verdict.reason, verdict.denied, verdict.instructive, verdict.html_only = _OUTCOMES[judgement & OUTCOME]


def _drop_passes(replica: Replica) -> None:
    """A verdict and its site hold each other, and for speed the garbage collector does not look into most verdicts."""
    for site in replica.sites.values():
        site.counts.passes.clear()
        site.counts.routine_passes.clear()


def _overrule(verdict: Verdict, finding: Finding) -> None:
    verdict.overrule(finding)
    verdict.html_only = False
    if finding.denied:  # Undoing a lesson must undo all that it did, so its denials teach nothing.
        verdict.instructive = bool(verdict.judgement & DENIED)
    else:
        verdict.judgement &= ~DENIED
        verdict.flags |= flags.BLAMELESS


def _hold(verdict: Verdict, seconds: int) -> None:
    """The site never answers it, so it teaches nothing."""
    verdict.overrule(_GUESSING)
    verdict.retry_after = seconds
    verdict.instructive = False
    verdict.html_only = False
