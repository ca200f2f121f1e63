"""One answer on its way to the visitor, whatever the interface. It does no input or output."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import msgspec

from flygate.gate import ORDINARY, UNSEEN, Content, Grade, Head, Verdict
from flygate.web.answers.disclosure import Disclosure, Ruling
from flygate.web.answers.questions import Reply

if TYPE_CHECKING:
    from flygate.gate import Gate
    from flygate.web.denial import Denials

logger = logging.getLogger("flygate")

MAX_COUNTED = 256 * 1024  # Bytes. The size tells a catch-all or a sign-in form, and neither is larger.

SERVE = Ruling.SERVE
_WITHHOLDING = (Ruling.WITHHOLD, Ruling.WITHHOLD_AND_REPORT)
_REPORTING = (Ruling.SERVE_AND_REPORT, Ruling.WITHHOLD_AND_REPORT)
NO_HEAD = Head(0)


class Tools(msgspec.Struct):
    """What every inspection of one middleware needs."""

    gate: "Gate"
    denials: "Denials"
    disclosure: Disclosure
    read_head: Callable[[int, Sequence[tuple[bytes, bytes]]], Head]
    grade: Callable[[Head, bytes, str], Content]


class Inspection(msgspec.Struct):
    """Call `begin`, `add` each piece, and `decide` before it is passed on. A struct is quick to make.

    A stream that cannot wait is decided on what has come, and again with each piece until there is enough.
    """

    tools: Tools
    verdict: Verdict
    head: Head = NO_HEAD
    start: bytes = b""  # Of the body, as it was sent.
    size: int | None = 0  # Of the pieces so far.
    is_over: bool = False  # The last piece has come.
    has_enough: bool = False  # To grade it.
    is_graded: bool = False
    is_counting: bool = False  # It declares no length, so the gate is told of it once its size is known.
    content: Content = UNSEEN
    ruled_on: Grade | None = None
    is_withheld: bool = False

    def begin(self, status: int, headers: Sequence[tuple[bytes, bytes]]) -> bool:
        """Returns whether the head must wait for the body."""
        head = self.head = self.tools.read_head(status, headers)
        if head.wanted and self.verdict.method != "HEAD":
            return True
        self.has_enough = True
        return False

    def start_over(self) -> None:
        """An error's answer replaces one of which nothing has been passed on."""
        self.start = b""
        self.size = 0
        self.has_enough = False

    def add(self, piece: bytes, is_last: bool) -> bool:
        """Returns whether there is enough."""
        head = self.head
        start = self.start = self.start + piece[: head.wanted - len(self.start)]
        self.size = (self.size or 0) + len(piece)
        self.is_over = is_last
        if is_last or len(start) == head.wanted or len(start) == head.length:
            self.has_enough = True
        return self.has_enough

    def add_file(self, start: bytes) -> bool:
        """In place of `add`, for a file that the server sends by itself."""
        self.add(start, is_last=True)
        self.size = None
        return True

    @property
    def is_worth_waiting_for(self) -> bool:
        return self.tools.gate.inspector.is_worth_waiting_for(self.head, self.verdict.pattern, self.start)

    def decide(self) -> Ruling:
        """Grade what has come, and tell the gate. After ASK, that is left to `take_reply`."""
        try:
            ruling = SERVE if self.is_graded else self._grade()
            self.is_graded = self.has_enough
            if self.is_counting and ruling is SERVE:
                self._observe()
        except Exception:
            return self._after_failure()
        return ruling

    def end(self) -> None:
        """The app has stopped, or the visitor has left, before the last piece."""
        self.is_over = True
        self.is_graded = True
        self.size = None
        self.decide()

    def take_reply(self, reply: Reply | None) -> None:
        """What the app gave a stranger for the same path. None if it did not answer in time."""
        try:
            disclosure = self.tools.disclosure
            ruling, self.content = disclosure.rule_after_asking(self.verdict, self.head, self.content, reply)
            self._carry_out(ruling)
        except Exception:
            self._after_failure()

    def _grade(self) -> Ruling:
        verdict = self.verdict
        head = self.head
        if head.status >= 300:
            self._observe()
            return SERVE
        content = UNSEEN if verdict.method == "HEAD" else self.tools.grade(head, self.start, verdict.pattern)
        if content is not ORDINARY:
            inspector = self.tools.gate.inspector
            content = inspector.discount_echo(content, head, self.start, verdict.target, verdict.headers)
        if not (self.has_enough and self.ruled_on is None):
            return self._decide_on_stream(content)
        self.content = content
        if content is ORDINARY and not verdict.html_only:
            self._observe()
            return SERVE
        return self._rule()

    def _decide_on_stream(self, content: Content) -> Ruling:
        """It is ruled on when it first shows something, and again only if it gets worse."""
        if self.ruled_on is not None:
            if content.grade <= max(self.ruled_on, Grade.ORDINARY):
                return SERVE
        elif not self.start or content is UNSEEN:
            if not self.verdict.html_only:
                return SERVE
            content = UNSEEN
        self.content = content
        self.ruled_on = content.grade
        return self._rule()

    def _rule(self) -> Ruling:
        is_seen_whole = self.has_enough and self.head.is_seen_whole(self.start)
        ruling = self.tools.disclosure.rule(self.verdict, self.head, self.content, is_seen_whole)
        if ruling is not Ruling.ASK:
            self._carry_out(ruling)
        return ruling

    def _observe(self) -> None:
        head = self.head
        gate = self.tools.gate
        verdict = self.verdict
        size = head.length
        if size is None:
            self.is_counting = not (self.is_over or head.is_endless or (self.size or 0) > MAX_COUNTED)
            if self.is_counting:
                return
            size = self.size if self.is_over else None
        gate.observe(verdict, head.status, size, grade=self.content.grade)

    def _carry_out(self, ruling: Ruling) -> None:
        gate = self.tools.gate
        verdict = self.verdict
        if ruling in _WITHHOLDING and not verdict.denied:
            self.is_counting = False
            self.is_withheld = gate.mode == "enforce"  # Even if recording it fails.
            grade = Grade.REVEALING if self.content.grade is Grade.REVEALING else Grade.SECRET
            gate.withhold(verdict, self.head.status, self.head.length, grade=grade)
            self.is_withheld = self.tools.denials.enforces(verdict)
        else:
            self._observe()
        if ruling in _REPORTING:
            content = UNSEEN if self.content is ORDINARY else self.content
            gate.inspector.report(verdict, content, served=int(not self.is_withheld), stopped=int(self.is_withheld))

    def _after_failure(self) -> Ruling:
        """The answer passes unless it may be a secret, or whoever could break the gate would get any."""
        logger.exception("The gate failed on the app's answer.")
        is_doubtful = self.content.grade is Grade.SECRET or (self.verdict.html_only and self.head.is_success)
        self.is_withheld |= is_doubtful and self.tools.gate.mode == "enforce"
        self.ruled_on = Grade.SECRET  # So that it fails only once.
        self.is_counting = False
        return SERVE
