"""Who lost a request: a person, a program, a guesser or a scanner. The first rule with an answer decides."""

import re
from collections.abc import Callable
from typing import NamedTuple

from flygate.gate import Reason, is_sign_in
from flygate.logs.row import Row
from flygate.logs.visitors import SCANNER_PROBES, Denial

READER_PAGES = 2
GUESSER_SIGN_INS = 5
MOST_TYPED_SIGN_INS = 30  # More than a person would type, even in a real browser.
ACCEPTED_WRITES = frozenset({201, 204, 207})
FILE = re.compile(r"/\.|\.(?!html?$)[a-z]\w{0,5}$")


class LogTraits(NamedTuple):
    """What a log records. Where it has no Referers, their absence says nothing about a visitor."""

    has_referers: bool
    has_user_agents: bool


class Asker(NamedTuple):
    kind: str
    evidence: str


def who_asked(denial: Denial, log: LogTraits) -> Asker:
    for rule in RULES:
        if asker := rule(denial, log):
            return asker
    return by_user_agent(denial, log)


def by_lessons(denial: Denial, log: LogTraits) -> Asker | None:
    if denial.verdict.reason.startswith("punished"):
        return Asker("punished", "matched a lesson of yours")
    return None


def by_sign_ins(denial: Denial, log: LogTraits) -> Asker | None:
    visitor = denial.visitor
    is_held = denial.verdict.reason is Reason.GUESSING
    is_at_the_door = is_sign_in(denial.verdict.pattern) and not denial.verdict.unguessable  # A signed call is no guess.
    if not (is_held or is_at_the_door):
        return None
    may_be_typing = visitor.browses and visitor.sign_ins <= MOST_TYPED_SIGN_INS
    served = visitor.pages + visitor.lost
    does_little_else = served < READER_PAGES or visitor.sign_ins >= max(GUESSER_SIGN_INS, 2 * served)
    probes = visitor.probes if denial.claims_browser else visitor.agent.probes  # A tool may change its address.
    has_tried = visitor.sign_ins or probes or denial.verdict.caught
    if has_tried and does_little_else and not may_be_typing:
        return Asker("guessers", "came to sign in, and read next to nothing")
    return None


def by_links(denial: Denial, log: LogTraits) -> Asker | None:
    """A scanner can forge a Referer, but a link to a real page is a reader's even beside a scanner."""
    is_real_page = denial.row.status in Row.SERVED and not (denial.leads_nowhere or denial.is_exposure)
    if denial.visitor.is_scanning and not is_real_page:
        return None
    if denial.is_linked:
        return reader(denial, log, "followed a link on your site")
    if denial.is_shown:
        return reader(denial, log, "loaded the page's styles or scripts")
    if denial.has_continued:
        return reader(denial, log, "pressed Continue")
    return None


def by_rights(denial: Denial, log: LogTraits) -> Asker | None:
    if denial.leads_nowhere:
        return None
    if denial.row.status in ACCEPTED_WRITES and not denial.is_exposure:
        return reader(denial, log, "made a change that the site accepted")
    if denial.visitor.is_scanning or names_top_secret(denial):
        return None
    kind = "people" if acts_as_browser(denial, log) else "robots"
    if denial.verdict.signed_in:
        return Asker(kind, "was signed in")
    if denial.verdict.unguessable and not denial.visitor.probes:
        return Asker(kind, "knew an address that cannot be guessed")
    return None


def by_exposure(denial: Denial, log: LogTraits) -> Asker | None:
    """Scanners also read a few pages first, so that counts only where the log cannot show a link."""
    may_have_followed = not log.has_referers and is_only_reading(denial) and not names_top_secret(denial)
    if denial.is_exposure and not may_have_followed:
        return Asker("exposures", "asked for an exposed file")
    return None


def by_probes(denial: Denial, log: LogTraits) -> Asker | None:
    visitor = denial.visitor
    if denial.row.client and visitor.is_scanning:
        return Asker("scanners", "mostly asked for what your site does not have")
    if names_top_secret(denial) or (denial.verdict.names_secret and visitor.probes):
        return Asker("scanners", "asked for a secret, and no link led there")
    is_idle = visitor.pages < READER_PAGES and visitor.lost < READER_PAGES + visitor.probes and not visitor.browses
    if is_idle and denial.verdict.caught and visitor.probes:
        return Asker("scanners", "was caught scanning, and read nothing")
    if is_idle and denial.row.method == "GET" and visitor.agent.is_scanning and not denial.claims_browser:
        return Asker("scanners", "read nothing, under a name that scanners use")
    is_disguised = denial.claims_browser and not acts_as_browser(denial, log)
    is_beside_probes = is_idle and visitor.address.probes >= SCANNER_PROBES
    if is_disguised and (visitor.probes or denial.verdict.caught or is_beside_probes):
        return Asker("scanners", "gave a browser's name, but probed and did not act as one")
    return None


def by_catch_all(denial: Denial, log: LogTraits) -> Asker | None:
    """The same page for `/pricing` may be an app's real route."""
    if not denial.leads_nowhere:
        return None
    uses_the_app = denial.visitor.browses or (acts_as_browser(denial, log) and is_only_reading(denial))
    may_be_a_route = not FILE.search(denial.verdict.pattern)
    if may_be_a_route and uses_the_app:
        return None
    return Asker("scanners", "got only the answer that any address gets")


def by_user_agent(denial: Denial, log: LogTraits) -> Asker:
    visitor = denial.visitor
    if not may_be_browser(denial, log):
        return Asker("robots", "is a program, and was not scanning")
    if visitor.browses and not denial.verdict.caught:
        return Asker("people", "had been browsing your site")
    posts_blindly = denial.row.method != "GET" and not visitor.pages
    is_unlike_a_person = posts_blindly or denial.row.path.startswith("//") or visitor.probes > visitor.pages + 1
    if is_unlike_a_person or not acts_as_browser(denial, log):
        return Asker("robots", "gave a browser's name, but did not act as one")
    return Asker("people", "used a browser, and was not scanning")


RULES: list[Callable[[Denial, LogTraits], Asker | None]] = [
    by_lessons,
    by_sign_ins,
    by_links,
    by_rights,
    by_exposure,
    by_probes,
    by_catch_all,
]


def reader(denial: Denial, log: LogTraits, evidence: str) -> Asker:
    return Asker("people" if may_be_browser(denial, log) else "robots", evidence)


def may_be_browser(denial: Denial, log: LogTraits) -> bool:
    return denial.claims_browser or not log.has_user_agents


def acts_as_browser(denial: Denial, log: LogTraits) -> bool:
    return may_be_browser(denial, log) and (denial.visitor.browses or not log.has_referers)


def is_only_reading(denial: Denial) -> bool:
    return denial.visitor.pages >= READER_PAGES and not denial.visitor.probes


def names_top_secret(denial: Denial) -> bool:
    """Such as `/.env` or `/.git/config`. No link leads there, as one may to `/downloads/sample.sql`."""
    pattern = denial.verdict.pattern
    return denial.verdict.names_secret and (pattern.startswith("/.") or pattern.count("/") == 1)
