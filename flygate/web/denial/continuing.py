"""Continue: a press earns a pass, a second request shows whether its cookie came back, and then the way leads on.

No answer is a 2xx, which a proxy that asks by forward auth would take for a yes.
"""

import time
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, quote

from flygate.web.denial import notices, passes, responses, targets
from flygate.web.denial.log import logger
from flygate.web.denial.page import Page
from flygate.web.exchange import Answer, Asked, header

if TYPE_CHECKING:
    from flygate.gate import Gate

CONTINUE_PATH = "/_flygate/continue"
MAX_CONTINUE_URL = 4000  # gunicorn refuses a request line of over 4,094 bytes.
MAX_TARGET = 3500  # It comes back in a header, and nginx takes 4,096 bytes of those from an upstream.
BACK = "back"  # In place of a target: only the browser's history knows the way.


def continue_url(ticket: str, asked: Asked) -> str:
    """All is in the address, since a proxy that asks by forward auth does not pass a body on."""
    home = targets.home(asked)
    start = f"{_endpoint(home)}?ticket={ticket}&to="
    room = min(MAX_TARGET, MAX_CONTINUE_URL - len(start))
    wanted = targets.wanted(asked) or BACK
    for target in wanted, wanted.partition("?")[0]:
        if len(quoted := quote(target)) <= room:
            return start + quoted
    return start + quote(home)


class Continuing:
    def __init__(self, gate: "Gate", page: Page) -> None:
        self._gate = gate
        self._page = page

    def answer(self, asked: Asked) -> Answer:
        fields = dict(parse_qsl(asked.target.partition(b"?")[2].decode("latin-1")))
        home = targets.home(asked)
        target = fields.get("to", home)
        if target != BACK:
            target = targets.on_this_site(target.encode())
        if asked.method == "POST":
            return self._press(fields.get("ticket", ""), target, asked)
        if "check" in fields:
            return self._check_cookie(responses.checked_id(fields["check"]), target, asked)
        return responses.redirect(home)  # Crawlers and link checkers follow addresses, but press no buttons.

    def _press(self, ticket_text: str, target: str, asked: Asked) -> Answer:
        """A stale ticket earns nothing, but leads on to the address, and so to a new one."""
        key = self._gate.signing_key
        now = time.time()
        ticket = passes.read_ticket(key, ticket_text, asked.headers, now)
        if not ticket:
            return self._lead_on(responses.NO_ID, target, asked)
        if not passes.is_decoy(key, ticket_text, asked.headers):
            self._count(ticket, asked)
        home = targets.home(asked)
        answer = responses.redirect(f"{_endpoint(home)}?check={ticket.denial_id}&to={quote(target)}")
        cookie = passes.pass_cookie(key, ticket.site, asked.headers, now, home[:-1] or "/", asked.secure)
        answer.headers.append((b"set-cookie", cookie))
        return answer

    def _check_cookie(self, denial_id: str, target: str, asked: Asked) -> Answer:
        if passes.sent(asked.headers):
            return self._lead_on(denial_id, target, asked)
        notice = notices.NO_COOKIE_FOR_FORM if target == BACK else notices.NO_COOKIE
        return responses.page(self._page, notice, denial_id, asked, target)

    def _lead_on(self, denial_id: str, target: str, asked: Asked) -> Answer:
        if target == BACK:
            return responses.page(self._page, notices.GO_BACK, denial_id, asked)
        return responses.redirect(target)

    def _count(self, ticket: passes.Ticket, asked: Asked) -> None:
        logger.info("Continue was pressed [id %s].", ticket.denial_id)
        try:
            user_agent = header(asked.headers, b"user-agent").decode("latin-1")
            self._gate.note_continue(ticket.pattern, ticket.site, ticket.denial_id, user_agent)
        except Exception:
            logger.exception("The gate failed to count a use of Continue.")


def _endpoint(home: str) -> str:
    return home.removesuffix("/") + CONTINUE_PATH
