"""What other packages use to grade an answer, and to report what it turned out to be."""

from collections.abc import Iterable

from flygate.gate.answers.exposure import Exposure
from flygate.gate.answers.exposures import Exposures
from flygate.gate.answers.grades import Grade
from flygate.gate.answers.grading import grade_sent
from flygate.gate.answers.head import read_head
from flygate.gate.answers.links import LinkedFiles
from flygate.gate.request.paths import normalise


class Inspector:
    """Any thread may call it. It keeps no byte of any answer."""

    def __init__(self, exposures: Exposures) -> None:
        self.exposures = exposures
        self.linked = LinkedFiles()

    def confirm(
        self, exposure: Exposure, status: int, headers: Iterable[tuple[bytes, bytes]], start: bytes
    ) -> Exposure | None:
        """Settle a suspicion with what a plain GET for its path gave. `start` is the body's start, as it was sent.

        Returns the exposure as it now stands, or None if it is none. An answer that shows nothing changes nothing.
        """
        pattern = normalise(exposure.path)
        if 200 <= status < 300:
            content = grade_sent(read_head(status, headers), start, pattern)
            if content.grade is Grade.ORDINARY:
                self.exposures.clear_suspicion(exposure.site, pattern)
            elif content.grade is not Grade.UNSEEN:
                self.exposures.note(exposure.site, exposure.path, exposure.last, content, served=0)
        found = self.exposures.find(exposure.site, exposure.path)
        return found and found._replace(state=exposure.state, lesson=exposure.lesson)
