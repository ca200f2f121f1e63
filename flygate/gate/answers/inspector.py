"""What other packages use to grade an answer, and to report what it turned out to be."""

from collections.abc import Iterable
from urllib.parse import unquote_plus

from flygate.gate.answers import by_name, places
from flygate.gate.answers.asking import AskingLimit
from flygate.gate.answers.exposure import Exposure
from flygate.gate.answers.exposures import Exposures, Request
from flygate.gate.answers.grades import Content, Grade
from flygate.gate.answers.grading import grade_sent, grade_without_echo
from flygate.gate.answers.head import Head
from flygate.gate.answers.head_reading import read_head
from flygate.gate.answers.links import LinkedFiles, links_to
from flygate.gate.answers.signatures import ENVIRONMENT, PHPINFO, REPOSITORY
from flygate.gate.answers.texts import SETTINGS
from flygate.gate.request.paths import normalise
from flygate.gate.request.secrets import names_secret
from flygate.gate.request.tokens import has_token

_NEVER_SIGNED = (ENVIRONMENT, PHPINFO, REPOSITORY)


class Inspector:
    """Any thread may call it. It keeps no byte of any answer."""

    def __init__(self, exposures: Exposures) -> None:
        self.exposures = exposures
        self.linked = LinkedFiles()
        self.asking = AskingLimit()

    read_head = staticmethod(read_head)
    grade = staticmethod(grade_sent)
    links_to = staticmethod(links_to)
    may_be_the_file = staticmethod(by_name.may_be_the_file)
    is_cleared_by_look = staticmethod(by_name.is_cleared_by_look)
    is_worth_asking_for = staticmethod(places.is_worth_asking_for)

    @staticmethod
    def is_worth_waiting_for(head: Head, pattern: str, start: bytes) -> bool:
        """Whether a body that comes in small pieces is a file, and not a stream that somebody is watching."""
        if head.length is not None or head.is_file or places.is_secret_name(pattern):
            return True
        if head.is_json or start.endswith((b"\n", b">")):  # Whole lines can be graded as they come.
            return False
        return places.is_of_settings(pattern) or places.is_of_dump(pattern)

    @staticmethod
    def discount_echo(
        content: Content, head: Head, sent: bytes, target: str, headers: Iterable[tuple[bytes, bytes]]
    ) -> Content:
        """A search may repeat its query, and a page for developers the request's headers."""
        if content is not SETTINGS:
            return content
        texts = [text.encode(errors="replace") for text in (target, unquote_plus(target))]
        echo = b"\n".join(texts + [value for _, value in headers])
        return grade_without_echo(head, sent, normalise(target), echo)

    def report(self, request: Request, content: Content, *, served: int = 0, stopped: int = 0) -> None:
        """With UNSEEN, it is only suspected."""
        path = request.target.partition("?")[0]
        self.exposures.note(request.site, path, request.time, content, served=served, stopped=stopped)

    def note_link(self, request: Request) -> None:
        """Opens the file to others, unless it is a named secret."""
        if not names_secret(normalise(request.target)):
            self.linked.note(request.site, request.target, request.time)

    def is_guessable(self, request: Request, content: Content) -> bool:
        """Whether scanners find this file without its query, so that a token there may be made up."""
        path, _, query = request.target.partition("?")
        pattern = normalise(path)
        if content.grade is Grade.ORDINARY or not query or has_token(path, pattern):
            return False
        known = self.exposures.find(request.site, path)
        if (known and known.confirmed) or content in _NEVER_SIGNED:
            return True
        is_file_at_top = content.grade is not Grade.UNSEEN and pattern.count("/") == 1 and "." in pattern
        return is_file_at_top and "expir" not in query.lower()  # A CDN may have checked a link that expires.

    def is_linked(self, request: Request) -> bool:
        return self.linked.holds(request.site, request.target, request.time)

    def confirm(
        self, exposure: Exposure, status: int, headers: Iterable[tuple[bytes, bytes]], start: bytes
    ) -> Exposure | None:
        """Settle a suspicion with what a plain GET for its path gave. `start` is the body's start, as it was sent.

        Returns the exposure as it now stands, or None if it is none. An answer that shows nothing changes nothing.
        """
        pattern = normalise(exposure.path)
        head = read_head(status, list(headers))
        if head.is_success:
            content = grade_sent(head, start, pattern)
            if content.grade is Grade.ORDINARY:
                self.exposures.clear_suspicion(exposure.site, pattern)
            elif content.grade is not Grade.UNSEEN:
                self.exposures.note(exposure.site, exposure.path, exposure.last, content, served=0)
        found = self.exposures.find(exposure.site, exposure.path)
        return found and found._replace(state=exposure.state, lesson=exposure.lesson)
