"""The way of one request through `Gate`. Every line of `judge` and `observe` is paid for on each, so they are flat."""

import math
import time
import weakref
from collections.abc import Callable
from typing import Any

from flygate.gate.addresses.networks import Networks, household
from flygate.gate.addresses.verification import RobotVerifier
from flygate.gate.feed import Feed
from flygate.gate.firewall import Firewall
from flygate.gate.learning.learn import learn
from flygate.gate.learning.outcomes import DENIAL
from flygate.gate.request import flags
from flygate.gate.request.flags import METHODS, OTHER_METHOD
from flygate.gate.request.hosts import DEFAULT_SITE
from flygate.gate.request.innate import Nose
from flygate.gate.request.target import Target, Targets
from flygate.gate.scoring.decision import decide
from flygate.gate.scoring.explanation import explain_score
from flygate.gate.scoring.reasons import GUESSES, Reason
from flygate.gate.scoring.rulings import REASONS
from flygate.gate.scoring.verdict import Finding, Headers, Verdict
from flygate.gate.site import events
from flygate.gate.site.judgement import CLEARED, DENIED, INSTRUCTIVE, KNOWN_PAGE, PROVISIONAL, REASON, SETTLED, TRUSTED
from flygate.gate.site_model import MAX_ROUTINE, MAX_ROUTINE_LENGTH, Shortcuts, SiteModel
from flygate.gate.sync.replica import Replica
from flygate.gate.sync.syncer import Syncer

CATCH_UP_EVERY = 0.05

_ALLOWED_NETWORK = Finding(Reason.ALLOWED_NETWORK, "The client is in a network in `allow`.")
_CONTINUED = Finding(Reason.CONTINUED, "The gate only guessed, and this client has pressed Continue.")
_TRUE_ROBOT = Finding(Reason.TRUE_ROBOT, Reason.TRUE_ROBOT.sentence)
_UNREAD = Finding(Reason.UNREMARKABLE, "The gate has not read its memory yet, so it denies only named secrets.")
_WITHHELD = Finding(Reason.SECRET, "The path names a secret, and the site answered with the file itself.")
_EMBEDDED = frozenset({b"cross-", b"image/"})
_NOBODY: set[str] = set()
# For each value of a judgement's lowest byte: the reason, and whether it is denied, instructive and provisional.
_OUTCOMES = [
    (REASONS[(low & REASON) % len(REASONS)], bool(low & DENIED), bool(low & INSTRUCTIVE), bool(low & PROVISIONAL))
    for low in range(256)
]


class Judge:
    """Without `background`, its clock is the requests'. `circuit` and `client_records` switch parts off."""

    def __init__(
        self,
        syncer: Syncer,
        *,
        targets: Targets,
        nose: Nose,
        allowed: Networks,
        robots: RobotVerifier,
        feed: Feed,
        firewall: Firewall,
        background: bool,
        circuit: bool,
        client_records: bool,
    ) -> None:
        replica = syncer.replica
        self._syncer = syncer
        self._replica = replica
        self._targets = targets
        self._allowed = allowed
        self._allows_networks = bool(allowed)
        self._robots = robots
        self._feed = feed
        self._firewall = firewall
        self._background = background
        self._spellings = targets.cached  # The caches of paths and User-Agents, within one step's reach.
        self._flags = 0  # For the kernels.
        if not circuit:
            self._flags |= flags.NO_CIRCUIT
        if not client_records:
            self._flags |= flags.NO_RECORDS
        if not feed.sees_responses:
            self._flags |= flags.BLIND | flags.CANNOT_WITHHOLD
        self._wanted_news = events.EXPOSED | events.CLEARED | events.CAUGHT | events.WATCHED
        if syncer.is_shared:
            self._wanted_news |= events.TO_STORE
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
        vouch: Callable[[Verdict], bool] | None = None,
    ) -> Verdict:
        """`target` is the path as it was sent, with or without its query. `headers` are optional, as ASGI has them.

        `host` is the Host header. `vouch` is asked only before a denial on a guess, and lets the request in with True.
        """
        if now is None:
            now = time.time()
        site = self._only_site or self._site_for(host, now)
        shortcuts = site.shortcuts
        pattern = shortcuts.pages.get(target)
        if not (pattern and method == "GET" and client in shortcuts.readers.get(user_agent, ())):
            pattern, last = None, shortcuts.repeats.get(client)
            if last is not None:
                if last.target == target and last.user_agent == user_agent and last.method == method:
                    pattern = last.pattern
                else:
                    shortcuts.repeats.pop(client, None)
        if pattern:
            verdict, counts = Verdict(pattern, client, user_agent, method, now, headers, site), site.counts
            counts.routine += 1
            counts.routine_passes.append(verdict)
            return verdict

        replica = self._replica
        pattern, bits = path = self._spellings.get(target) or self._targets.read(target)
        agent = site.nose.agent(user_agent)
        address = client if client.isascii() and ":" not in client else household(client)
        bits |= self._flags if method == "GET" else self._flags | METHODS.get(method, OTHER_METHOD)
        judgement = decide(site.address, agent, pattern, address, bits, now, 0)
        reason, denied, instructive, html_only = _OUTCOMES[judgement & 255]
        verdict = Verdict(
            pattern, client, user_agent, method, now, headers, site,
            reason, denied, instructive, html_only, judgement, agent, address, bits,
        )  # fmt: skip
        has_rules = replica.has_rules or self._allows_networks
        if has_rules or (replica.has_path_lessons and site.lessons.about_path(pattern)):
            self._apply_rules(site, verdict, path)
        if judgement & CLEARED:
            site.act_on(events.CLEARED, pattern, address, agent, now)
        if verdict.denied and verdict.reason in GUESSES:
            if vouch and vouch(verdict):
                verdict.overrule(_CONTINUED)
                verdict.judgement = judgement & ~DENIED | TRUSTED
            else:
                self._spare_true_robot(verdict)
        site.counts.reasons[verdict.reason] += 1
        if verdict.denied:
            self._note_denial(site, verdict)
        else:
            site.counts.passes.append(verdict)
            if judgement & KNOWN_PAGE and not verdict.finding:
                if judgement & SETTLED:
                    self._add_shortcut(site, shortcuts, verdict, target)
                elif not (instructive or bits & flags.NO_RECORDS) and pattern != "/":  # Each visit to that one counts.
                    shortcuts.add_repeat(client, target, user_agent, method, pattern)
        return verdict

    def observe(self, verdict: Verdict, status: int, size: int | None = None, headers: Headers = ()) -> None:
        """Learn from the app's answer. With the body's `size`, the gate can tell a catch-all page from a real one."""
        if verdict.instructive and status > 0:
            site: SiteModel = verdict.origin  # type: ignore[assignment]
            agent, pattern, address, bits = verdict.odour, verdict.pattern, verdict.household, verdict.flags
            judgement, now = verdict.judgement, verdict.time
            if status >= 300 and not judgement & KNOWN_PAGE and is_embedded(headers or verdict.headers):
                bits |= flags.BLAMELESS
            news = learn(
                site.address, agent, pattern, address, bits, now, judgement, status, -1 if size is None else size
            )
            if news & self._wanted_news:
                site.act_on(news, pattern, address, agent, now)
            if news & events.MISSED:
                site.shortcuts.readers.get(verdict.user_agent, _NOBODY).discard(verdict.client)

    def audit(self, verdict: Verdict, status: int, size: int | None = None) -> None:
        """The logged answer to a request that a replay denied. It may show an exposure, and teaches nothing."""
        site, agent, address = self._replica.sites[verdict.site], verdict.odour, verdict.household
        asked = agent, verdict.pattern, address, verdict.flags | flags.DRY_RUN, verdict.time, verdict.judgement
        if verdict.judgement & DENIED and learn(site.address, *asked, status, -1 if size is None else size):
            site.act_on(events.EXPOSED, verdict.pattern, address, agent, verdict.time)

    def withhold(self, verdict: Verdict, status: int, size: int | None = None) -> None:
        """Instead of `observe`, for an `html_only` verdict whose answer was the file itself. It becomes a denial."""
        reasons = self._replica.sites[verdict.site].counts.reasons
        reasons[verdict.reason] -= 1
        reasons[Reason.SECRET] += 1
        verdict.overrule(_WITHHELD)
        verdict.html_only, verdict.judgement = False, verdict.judgement & ~TRUSTED | DENIED
        self._note_denial(self._replica.sites[verdict.site], verdict)
        self.audit(verdict, status, size)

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
        site, (pattern, bits) = self._replica.sites[self._replica.hosts.site_of(host)], self._targets.read(target)
        all_bits = bits | self._flags | METHODS.get(method, OTHER_METHOD)
        judgement, report, nearest = site.assess((pattern, all_bits), user_agent, client, now)
        verdict = Verdict(
            pattern, address or client, user_agent, method, now, (), site, *_OUTCOMES[judgement & 255], judgement
        )
        self._apply_rules(site, verdict, (pattern, bits))
        if verdict.guessed:
            self._spare_true_robot(verdict)
        return {
            "verdict": "deny" if verdict.denied else "allow",
            "reason": str(verdict.reason),
            "explanation": verdict.explanation,
            "pattern": pattern,
            "site": site.name,
            "known_page": site.is_known(pattern, now),
            "reflex": "secret" if bits & flags.SECRET else None,
            "lesson": verdict.lesson,
            "nearest_lesson": nearest and nearest._asdict(),
            "guessed": verdict.guessed,
            "certain": verdict.score is None,
            **explain_score(site, pattern, user_agent, report),
        }

    def _apply_rules(self, site: SiteModel, verdict: Verdict, path: Target) -> None:
        """What the operator has said comes before the kernels' judgement."""
        if self._allows_networks and verdict.client in self._allowed:
            finding: Finding | None = _ALLOWED_NETWORK
        elif not self._replica.is_read:  # The operator may have rewarded this page, or switched to shadow mode.
            finding = None if path[1] & flags.NAMED_SECRET and verdict.reason is not Reason.USER_CONTENT else _UNREAD
        else:
            finding = site.lessons.overruling(path, verdict.reason, verdict.user_agent, verdict.client)
        if finding:
            _overrule(verdict, finding)

    def _spare_true_robot(self, guess: Verdict) -> None:
        """It works through dead links, and presses no button. A lookalike is the operator's wish, and stands."""
        if self._robots.is_proven(guess.user_agent, guess.client) and guess.reason is not Reason.LOOKALIKE:
            _overrule(guess, _TRUE_ROBOT)

    def _note_denial(self, site: SiteModel, verdict: Verdict) -> None:
        verdict.enforced = self._replica.mode.current == "enforce"
        if not verdict.enforced:
            site.counts.unenforced += 1
        self._syncer.journal.denials.append(verdict)
        if verdict.judgement & (DENIED | TRUSTED) == DENIED and not is_embedded(verdict.headers):
            agent, pattern, address, now = verdict.odour, verdict.pattern, verdict.household, verdict.time
            news = learn(site.address, agent, pattern, address, verdict.flags, now, verdict.judgement, DENIAL, 0)
            if news & self._wanted_news:
                site.act_on(news, pattern, address, agent, now)
            site.shortcuts.readers.get(verdict.user_agent, _NOBODY).discard(verdict.client)
        self._firewall.note_denial(verdict)

    def _add_shortcut(self, site: SiteModel, shortcuts: Shortcuts, verdict: Verdict, target: str) -> None:
        """To the shortcuts as they were before the judging: if the lessons have changed since, those are gone."""
        if len(target) <= MAX_ROUTINE_LENGTH and "?" not in target and not verdict.instructive:
            shortcuts.pages[target] = verdict.pattern
        readers = shortcuts.readers.get(verdict.user_agent)
        if readers is None or verdict.client not in readers:
            shortcuts.room -= 1 if readers is not None else 4 + len(verdict.user_agent) // 64
            shortcuts.readers.setdefault(verdict.user_agent, set()).add(verdict.client)
        if shortcuts.room < 0 or len(shortcuts.pages) > MAX_ROUTINE:
            site.end_shortcuts(verdict.time)

    def _site_for(self, host: str, now: float) -> SiteModel:
        if self._keeps_time and not 0 <= now - self._caught_up_at < CATCH_UP_EVERY:
            self._catch_up(now)
        return self._replica.sites[self._replica.hosts.site_of(host) if host and self._splits_by_host else DEFAULT_SITE]

    def _catch_up(self, now: float) -> None:
        if not self._feed.sees_responses:
            self._feed.check(now)
            self._flags = self._flags & ~flags.BLIND | (flags.BLIND if self._feed.is_blind else 0)
        self._caught_up_at = now
        if not self._background:
            self._replica.pass_time(now)
            self._firewall.pass_time(now)


def _drop_passes(replica: Replica) -> None:
    """A verdict and its site hold each other, and for speed the garbage collector does not look into verdicts."""
    for site in replica.sites.values():
        site.counts.passes.clear()
        site.counts.routine_passes.clear()


def _overrule(verdict: Verdict, finding: Finding) -> None:
    verdict.overrule(finding)
    verdict.html_only = False
    if finding.denied:  # Undoing a lesson must undo all that it did, so its denials teach nothing.
        verdict.instructive = bool(verdict.judgement & DENIED)
    else:
        verdict.judgement, verdict.flags = verdict.judgement & ~DENIED, verdict.flags | flags.BLAMELESS


def is_embedded(headers: Headers) -> bool:
    """Another site's page may have made this browser ask, so the request is not the client's doing."""
    for name, value in headers:  # A generator would cost more than the loop.
        if len(name) in (6, 14) and value[:6] in _EMBEDDED and name.lower() in (b"sec-fetch-site", b"accept"):
            return True
    return False
