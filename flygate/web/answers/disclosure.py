"""Who may have an answer that is more than ordinary, and what the owner is told."""

import enum
import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from cachetools import TTLCache

from flygate.gate import Content, Grade, Head, Reason, Verdict
from flygate.web.answers import questions
from flygate.web.answers.front_door import FrontDoor
from flygate.web.answers.questions import Question, Reply
from flygate.web.exchange import header

if TYPE_CHECKING:
    from flygate.gate import Gate

MAX_HARMLESS = 4096  # Files that are read in ranges, and whose start has been looked at.
HARMLESS_FOR = 600  # Seconds.

_BY_OPTION = frozenset({Reason.ALLOWED_NETWORK, Reason.ALLOWED_PATH, Reason.USER_CONTENT})


class Ruling(enum.Enum):
    SERVE = enum.auto()
    SERVE_AND_REPORT = enum.auto()
    SERVE_AND_ASK = enum.auto()  # Whether a stranger would get it too. The reply only decides on the report.
    ASK = enum.auto()  # The same, before it is served.
    SERVE_AND_SEEK_LINK = enum.auto()  # On the referring page, as a stranger gets that.
    WITHHOLD = enum.auto()
    WITHHOLD_AND_REPORT = enum.auto()


class Disclosure:
    """The rules that the ASGI and the WSGI middleware share. Any thread may call them."""

    def __init__(self, gate: "Gate", asks_app: bool) -> None:
        self._gate = gate
        self._inspector = gate.inspector
        self._asks_app = asks_app
        self.front_door = FrontDoor(gate)
        self._lock = threading.Lock()
        self._harmless: TTLCache[int, bool] = TTLCache(MAX_HARMLESS, HARMLESS_FOR)

    def rule(self, verdict: Verdict, head: Head, content: Content, is_seen_whole: bool) -> Ruling:
        is_harmless = content.grade is Grade.ORDINARY and not verdict.html_only
        if is_harmless or self._is_entitled(verdict):
            return Ruling.SERVE
        if verdict.invited and not verdict.denied:
            return self._rule_on_invited(verdict, head, content)
        if content.grade is Grade.SECRET:
            # The answer to a write is mostly made for its caller, but some apps give a file for any method.
            is_honest_write = verdict.method != "GET" and not verdict.caught
            return Ruling.ASK if is_honest_write or questions.has_credentials(verdict) else Ruling.WITHHOLD_AND_REPORT
        if content.grade is Grade.REVEALING:
            return _rule_on_revealing(verdict)
        if self._is_secret_by_name(verdict, head, content, is_seen_whole):
            if questions.has_credentials(verdict):
                return Ruling.ASK
            return Ruling.WITHHOLD if is_seen_whole else Ruling.WITHHOLD_AND_REPORT
        return Ruling.ASK if self._hides_its_start(verdict, head, content) else Ruling.SERVE

    def rule_after_asking(
        self, verdict: Verdict, head: Head, content: Content, reply: Reply | None
    ) -> tuple[Ruling, Content]:
        """Also returns what the answer is now known to be."""
        if reply is None or questions.says_nothing(reply):
            return self._rule_unanswered(verdict, head, content), content
        public = self._inspector.grade(reply.head, reply.start, verdict.pattern)
        if public.grade is Grade.SECRET:
            return Ruling.WITHHOLD_AND_REPORT, public
        if public.grade is Grade.REVEALING and content.grade is not Grade.SECRET:
            return Ruling.WITHHOLD_AND_REPORT if verdict.caught else Ruling.SERVE_AND_REPORT, public
        is_read = verdict.method in ("GET", "HEAD")
        if verdict.html_only and is_read and self._is_secret_by_name(verdict, reply.head, public, reply.is_whole):
            return Ruling.WITHHOLD, content
        self._note_harmless(verdict, head, content)
        return Ruling.SERVE, public if content.grade is Grade.UNSEEN else content

    def note_denial(self, verdict: Verdict) -> bool:
        """Returns whether to ask the app if it would have served the path."""
        inspector = self._inspector
        if inspector.exposures.has_had_any:
            inspector.exposures.note_denial(verdict.site, verdict.pattern, verdict.time)
        if verdict.finding or verdict.pattern.endswith(".php"):  # The operator's word, or most probes.
            return False
        if inspector.asking.is_used_up(verdict.time):
            return False
        may_be_leak = verdict.names_secret or inspector.is_worth_asking_for(verdict.pattern)
        return may_be_leak and self._takes_turn(verdict)

    def follow_up(self, verdict: Verdict, ruling: Ruling) -> tuple[Question, Callable[[Reply | None], None]] | None:
        """A question whose reply changes nothing for this visitor, and what takes that reply."""
        if ruling is Ruling.SERVE_AND_ASK and self._takes_turn(verdict):
            return questions.plain(verdict), functools.partial(self.note_reply, verdict)
        question = questions.referring_page(verdict) if ruling is Ruling.SERVE_AND_SEEK_LINK else None
        if question and self._takes_turn(verdict, question.page):
            return question, functools.partial(self._note_page, verdict, question.page)
        return None

    def note_reply(self, verdict: Verdict, reply: Reply | None) -> None:
        """To a question that only decides on the report."""
        if reply is None or not reply.head.is_success:
            return
        inspector = self._inspector
        content = inspector.grade(reply.head, reply.start, verdict.pattern)
        if content.grade is Grade.ORDINARY:
            inspector.exposures.clear_suspicion(verdict.site, verdict.pattern)
        elif content.grade is not Grade.UNSEEN and not inspector.is_linked(verdict):
            self._gate.audit(verdict, reply.head.status, reply.head.length, grade=content.grade)
            inspector.report(verdict, content, served=int(not verdict.enforced), stopped=int(verdict.enforced))

    def _takes_turn(self, verdict: Verdict, page: str = "") -> bool:
        path = verdict.target.partition("?")[0]
        place = header(verdict.headers, b"host").lower() + page.encode()
        return self._asks_app and self._inspector.asking.take(place, path, verdict.time)

    def _note_page(self, verdict: Verdict, page: str, reply: Reply | None) -> None:
        if reply and self._inspector.links_to(reply.start, page, verdict.target):
            self._inspector.note_link(verdict)

    def _is_entitled(self, verdict: Verdict) -> bool:
        if verdict.reason in _BY_OPTION or self._is_rewarded(verdict) or self.front_door.has_let_in(verdict):
            return True
        may_follow_others = verdict.denied or not (verdict.caught or verdict.followed)  # Denied in shadow mode.
        return may_follow_others and self._inspector.is_linked(verdict)

    def _rule_on_invited(self, verdict: Verdict, head: Head, content: Content) -> Ruling:
        """A link that a stranger follows opens its file to others. Any other link must be found on a public page."""
        if not verdict.followed:
            is_doubted = questions.has_token(verdict) and self._inspector.is_guessable(verdict, content)
            return Ruling.ASK if is_doubted else Ruling.SERVE
        if content.grade <= Grade.ORDINARY:
            return Ruling.SERVE
        is_secret_at_top = content.grade is Grade.SECRET and verdict.pattern.count("/") == 1
        if verdict.signed_in or head.is_private or is_secret_at_top:
            return Ruling.SERVE_AND_SEEK_LINK
        self._inspector.note_link(verdict)
        return Ruling.SERVE

    def _is_rewarded(self, verdict: Verdict) -> bool:
        """A robot's reward does not count, since anyone can send its name."""
        finding = verdict.finding
        if not (finding and finding.lesson and verdict.reason is Reason.REWARDED):
            return False
        lesson = self._gate.lesson(finding.lesson)
        return lesson is not None and lesson.topic in ("path", "client")

    def _is_secret_by_name(self, verdict: Verdict, head: Head, content: Content, is_seen_whole: bool) -> bool:
        inspector = self._inspector
        if not (verdict.html_only and inspector.may_be_the_file(head, verdict.method, verdict.pattern)):
            return False
        if content.grade is Grade.UNSEEN or verdict.method != "GET":
            return True
        if is_seen_whole and verdict.signed_in:
            return False
        return not inspector.is_cleared_by_look(verdict.pattern, is_seen_whole)

    def _hides_its_start(self, verdict: Verdict, head: Head, content: Content) -> bool:
        """A range from the middle, or an encoding that we cannot read. The visitor chooses both."""
        is_hidden = content.grade is Grade.UNSEEN and head.is_success and not head.is_handed_off
        if not is_hidden or verdict.method != "GET":
            return False
        with self._lock:
            return _version(verdict, head) not in self._harmless

    def _note_harmless(self, verdict: Verdict, head: Head, content: Content) -> None:
        if content.grade is Grade.UNSEEN:
            with self._lock:
                self._harmless[_version(verdict, head)] = True

    def _rule_unanswered(self, verdict: Verdict, head: Head, content: Content) -> Ruling:
        """An app with one worker cannot reply while it sends a large file. Then its own headers must do."""
        is_made_for_caller = head.is_private or head.is_download or verdict.method != "GET"
        is_suspect = content.grade is Grade.SECRET or verdict.html_only or verdict.caught
        if is_suspect and not is_made_for_caller:
            return Ruling.WITHHOLD
        self._note_harmless(verdict, head, content)
        return Ruling.SERVE


def _rule_on_revealing(verdict: Verdict) -> Ruling:
    """Monitors and mirrors must keep working, so only a caught scanner goes without."""
    if questions.has_credentials(verdict):
        return Ruling.ASK if verdict.caught else Ruling.SERVE_AND_ASK
    return Ruling.WITHHOLD_AND_REPORT if verdict.caught else Ruling.SERVE_AND_REPORT


def _version(verdict: Verdict, head: Head) -> int:
    """The same for each range of one file, until that changes."""
    return hash((header(verdict.headers, b"host"), verdict.target, head.version))
