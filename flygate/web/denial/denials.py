"""Denials and Continue, for any interface."""

import functools
import logging
import re
from typing import TYPE_CHECKING

from flygate.gate import Reason, Verdict
from flygate.gate.options import PathOption, setting
from flygate.web.denial import notices, passes, responses, targets
from flygate.web.denial.briefs import MAX_PREPARED, prepare_brief
from flygate.web.denial.continuing import Continuing, continue_url
from flygate.web.denial.log import log_denial, logger
from flygate.web.denial.page import Page, checked_contact
from flygate.web.exchange import Answer, Asked

if TYPE_CHECKING:
    from flygate.gate import Gate

_WAIT = re.compile(r"wait-([0-9]{1,9})")  # A held client's ticket, in seconds.
# Each of these may be the reason only because the site has the file.
_TELLING_REASONS = frozenset({Reason.EXPOSURE, Reason.SECRET, Reason.PUNISHED})


class Denials:
    def __init__(self, gate: "Gate", contact: str | None = None, template: PathOption = None) -> None:
        self._gate = gate
        contact = checked_contact(setting("contact", contact))
        self._page = Page(setting("denial_template", template), contact)
        self._continuing = Continuing(gate, self._page)
        self._brief_for = functools.lru_cache(MAX_PREPARED)(functools.partial(prepare_brief, contact))

    def enforces(self, verdict: Verdict) -> bool:
        """Log a denial, and say whether it takes effect."""
        if logger.isEnabledFor(logging.INFO):
            try:
                log_denial(self._gate, verdict, verdict.enforced)
            except Exception:
                logger.exception("The gate failed to log a denial.")
        return verdict.enforced

    def answer(self, verdict: Verdict, asked: Asked) -> Answer:
        """The 403, or a held password guesser's 429, as HTML, JSON or text."""
        return self.brief(verdict, asked.method) or self._html(verdict.id, self.ticket(verdict), asked)

    def brief(self, verdict: Verdict, method: str) -> Answer | None:
        """`answer` for a program, which needs no `Asked`. None for a browser."""
        denial_id = verdict.id.encode()
        brief_for = self._brief_for
        brief = brief_for(verdict.asker.accept, verdict.retry_after, len(denial_id))
        return brief.answer(denial_id, method) if brief else None

    def ticket(self, verdict: Verdict) -> str:
        """What the page needs beside the id: what its form sends to earn a pass, a time to wait, or nothing."""
        if verdict.retry_after:
            return f"wait-{verdict.retry_after}"
        is_decoy = self._needs_decoy(verdict)
        if not (verdict.guessed or is_decoy):
            return ""
        ticket = passes.Ticket(int(verdict.time) + passes.TICKET_LASTS, verdict.id, verdict.site, verdict.pattern)
        return passes.write_ticket(self._gate.signing_key, ticket, verdict.headers, is_decoy)

    def page(self, denial_id: str, ticket: str, asked: Asked) -> Answer:
        """`answer`, for a proxy that asks for the page in a second request. Anyone may have written its arguments."""
        from flygate.gate import read_asker  # Only now, since it loads the kernels.

        denial_id = responses.checked_id(denial_id)
        brief = self._brief_for(read_asker(asked.headers).accept, _seconds_in(ticket), len(denial_id))
        return brief.answer(denial_id.encode(), asked.method) if brief else self._html(denial_id, ticket, asked)

    def redeem(self, asked: Asked) -> Answer:
        """The answer to any request for `CONTINUE_PATH`."""
        return self._continuing.answer(asked)

    def vouch(self, verdict: Verdict) -> bool:
        """For `Gate.judge`: whether the request carries a pass."""
        if not verdict.asker.has_our_cookie:  # Nearly always.
            return False
        return passes.holds_pass(self._gate.signing_key, verdict.site, verdict.headers, verdict.time)

    def _needs_decoy(self, verdict: Verdict) -> bool:
        """A caught scanner is offered Continue for a file that is not there, so it must be for one that is, too.

        A secret's name is refused either way. Whoever has pressed Continue already is told that it does not help.
        """
        could_tell = verdict.caught and verdict.reason in _TELLING_REASONS and not verdict.names_secret
        return could_tell and not self.vouch(verdict)

    def _html(self, denial_id: str, ticket: str, asked: Asked) -> Answer:
        if seconds := _seconds_in(ticket):
            return responses.page(self._page, notices.held(seconds), denial_id, asked, seconds=seconds)
        if not passes.TICKET.fullmatch(ticket):
            return responses.page(self._page, notices.CERTAIN, denial_id, asked)
        notice = notices.GUESSED if targets.is_repeatable(asked) else notices.GUESSED_FORM
        return responses.page(self._page, notice, denial_id, asked, continue_url(ticket, asked))


def _seconds_in(ticket: str) -> int:
    wait = _WAIT.fullmatch(ticket)
    return int(wait[1]) if wait else 0
