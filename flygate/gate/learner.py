"""The second half of a request's way: what the gate learns from the app's answer, or from its own denial."""

from typing import cast

from flygate.gate.answers.grades import Grade
from flygate.gate.answers.inspector import Inspector
from flygate.gate.firewall import Firewall
from flygate.gate.guessing.guessing import Guessing
from flygate.gate.learning.learn import learn
from flygate.gate.learning.outcomes import DENIAL
from flygate.gate.request import flags
from flygate.gate.request.asker import Headers, read_asker
from flygate.gate.request.flags import MEDIA
from flygate.gate.scoring.reasons import Reason
from flygate.gate.scoring.verdict import Finding, Verdict
from flygate.gate.site import events
from flygate.gate.site.packed import CAUGHT, DENIED, INSTRUCTIVE, KNOWN_PAGE, TRUSTED
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.syncer import Syncer

OK = 200
NO_CONTENT = 204
FIRST_NOT_SERVED = 300
NOT_FOUND = 404
REFUSED_CREDENTIALS = (401, 403)
UNKNOWN_SIZE = -1

_BY_NAME = Finding(Reason.SECRET, "The path names a secret, and the site answered with the file itself.")
_WITHHELD = {
    Grade.SECRET: Finding(Reason.SECRET, "The site answered with a secret, such as passwords or keys."),
    Grade.REVEALING: Finding(Reason.EXPOSURE, Reason.EXPOSURE.sentence),
}
_ANSWER_FLAGS = {
    Grade.UNSEEN: 0,
    Grade.ORDINARY: flags.ORDINARY_ANSWER,
    Grade.REVEALING: flags.REVEALING_ANSWER,
    Grade.SECRET: flags.SECRET_ANSWER,
}
_ORDINARY = Grade.ORDINARY  # An enum's member is slow to look up.
_SIGNED_IN = Reason.SIGNED_IN
_LEAKING = frozenset(_WITHHELD)


class Learner:
    def __init__(self, syncer: Syncer, firewall: Firewall, guessing: Guessing, inspector: Inspector) -> None:
        self._mode = syncer.replica.mode
        self._syncer = syncer
        self._firewall = firewall
        self._guessing = guessing
        self._inspector = inspector
        self._exposures = inspector.exposures
        self._wanted_events = events.SUSPECTED | events.LINKED | events.CLEARED | events.CAUGHT | events.WATCHED
        if syncer.is_shared:
            self._wanted_events |= events.TO_STORE

    def observe(
        self, verdict: Verdict, status: int, size: int | None = None, headers: Headers = (), grade: Grade = Grade.UNSEEN
    ) -> None:
        """Learn from the app's answer. With the body's `size`, the gate can tell a catch-all page from a real one."""
        may_accept_credentials = status == OK and verdict.instructive and not verdict.flags & MEDIA
        if verdict.sign_in_watched:
            self._guessing.note_answer(verdict, status, size)
        elif (may_accept_credentials or status in REFUSED_CREDENTIALS) and verdict.has_authorization:
            self._note_credentials(verdict, status, size)
        if grade is _ORDINARY and self._exposures.has_had_any and size != 0:
            self._exposures.clear_suspicion(verdict.site, verdict.pattern)
        if not verdict.instructive or status <= 0:
            return
        if not verdict.judgement & INSTRUCTIVE and grade not in _LEAKING:  # A known page, watched only to grade it.
            if status in (OK, NO_CONTENT):
                _stop_watching(verdict)
        elif status >= FIRST_NOT_SERVED:
            self._learn_miss(verdict, status, size, headers)
        elif grade in _LEAKING or verdict.flags & flags.SECRET:
            self._learn_sensitive(verdict, status, size, grade)
        else:
            referer = verdict.asker.referer if verdict.flags & flags.ASKER_READ else ""
            self._learn(verdict, referer, _ANSWER_FLAGS[grade], status, size)

    def audit(self, verdict: Verdict, status: int, size: int | None = None, grade: Grade = Grade.UNSEEN) -> None:
        """The site's answer to a request that was denied. It may show an exposure, and teaches nothing else."""
        if verdict.judgement & DENIED and status > 0:
            self._learn(verdict, "", flags.DRY_RUN | _ANSWER_FLAGS[grade], status, size)

    def withhold(self, verdict: Verdict, status: int, size: int | None = None, grade: Grade = Grade.UNSEEN) -> None:
        """Instead of `observe`, for an answer that the client may not have. The verdict becomes a denial."""
        site = cast(SiteModel, verdict.origin)
        site.shortcuts.pages.pop(verdict.target, None)
        site.shortcuts.ordinary.discard(verdict.target)
        if not verdict.denied:
            site.counts.reasons[verdict.reason] -= 1
            verdict.overrule(_WITHHELD.get(grade, _BY_NAME))
            site.counts.reasons[verdict.reason] += 1
            verdict.html_only = False
            verdict.judgement = verdict.judgement & ~TRUSTED | DENIED
            if verdict.signed_in:  # It may be the owner, whose own file the site serves to anybody.
                verdict.flags |= flags.BLAMELESS
            self.note_denial(site, verdict)
            verdict.flags &= ~flags.BLAMELESS
        self.audit(verdict, status, size, grade)

    def note_denial(self, site: SiteModel, verdict: Verdict) -> None:
        verdict.enforced = self._mode.current == "enforce"
        if not verdict.enforced:
            site.counts.unenforced += 1
        self._syncer.journal.denials.append(verdict)
        judgement = verdict.judgement
        counts_against_client = judgement & (DENIED | TRUSTED) == DENIED
        if counts_against_client and (judgement & CAUGHT or not verdict.embedded):
            self._learn(verdict, "", 0, DENIAL, 0)
        self._firewall.note_denial(verdict)

    def _note_credentials(self, verdict: Verdict, status: int, size: int | None) -> None:
        """Nothing marks out a first refusal. An acceptance is noted so that a guesser next door gets nobody held."""
        if not verdict.retry_after and self._guessing.check(verdict) is not None:
            self._guessing.note_answer(verdict, status, size)

    def _learn_miss(self, verdict: Verdict, status: int, size: int | None, headers: Headers) -> None:
        if verdict.reason is _SIGNED_IN and verdict.names_secret and status == NOT_FOUND:
            self._firewall.note_denial(verdict)
        if verdict.judgement & (KNOWN_PAGE | CAUGHT) or verdict.flags & MEDIA:  # Who asked changes nothing.
            self._learn(verdict, "", 0, status, size)
        else:
            asker = read_asker(headers) if headers else verdict.asker
            self._learn(verdict, asker.referer, asker.flags, status, size)

    def _learn_sensitive(self, verdict: Verdict, status: int, size: int | None, grade: Grade) -> None:
        """The client has had a secret or a revealing file, or one with a secret's name."""
        answer = _ANSWER_FLAGS[grade]
        if not verdict.denied:  # In shadow mode it had no right to.
            if grade is Grade.SECRET:
                answer = flags.ENTITLED_ANSWER
            elif grade is Grade.REVEALING and verdict.invited:
                answer = flags.ORDINARY_ANSWER
            is_public = grade is Grade.ORDINARY or (grade is Grade.UNSEEN and not verdict.signed_in)
            if is_public and verdict.reason is Reason.INVITED and verdict.followed:
                self._inspector.note_link(verdict)
                self._exposures.clear_suspicion(verdict.site, verdict.pattern)
        self._learn(verdict, verdict.asker.referer, answer, status, size)

    def _learn(self, verdict: Verdict, referer: str, more_flags: int, status: int, size: int | None) -> None:
        site: SiteModel = verdict.origin  # type: ignore[assignment]  # A cast would cost a call.
        happened = learn(
            site.address,
            verdict.odour,
            verdict.pattern,
            verdict.household,
            referer,
            verdict.flags | more_flags,
            verdict.time,
            verdict.judgement,
            status,
            UNKNOWN_SIZE if size is None else size,
        )
        if happened & events.UNSETTLED:
            site.shortcuts.drop_reader(verdict.client, verdict.user_agent)
        if happened & self._wanted_events:
            site.act_on(happened, verdict.target, verdict.pattern, verdict.household, verdict.odour, verdict.time)
            if happened & events.LINKED:
                self._exposures.clear_suspicion(site.name, verdict.pattern)


def _stop_watching(verdict: Verdict) -> None:
    """Not a page behind a password, where each answer may be a guesser's failure."""
    if verdict.method == "GET" and not verdict.finding:
        shortcuts = cast(SiteModel, verdict.origin).shortcuts
        can_hold = not shortcuts.is_full and shortcuts.can_hold(verdict.target, verdict.pattern, verdict.flags)
        if can_hold and not verdict.has_authorization:
            shortcuts.ordinary.add(verdict.target)
