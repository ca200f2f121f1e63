"""What the gate decided about one request, and why."""

import enum
import secrets

from flygate.gate.clients import Record
from flygate.gate.route import Route


class Reason(enum.StrEnum):
    """In the order in which the gate asks."""

    ALLOWED_NETWORK = "allowed-network"
    TOO_LONG = "too-long"
    REWARDED = "rewarded"
    PUNISHED = "punished"
    PUNISHED_ROBOT = "punished-robot"
    SECRET = "secret"
    ALLOWED_PATH = "allowed-path"
    KNOWN_PAGE = "known-page"
    LOOKALIKE = "lookalike"
    READER = "reader"
    FOREIGN_STACK = "foreign-stack"
    SMELL = "smell"
    SUSPECT = "suspect"
    FAMILIAR = "familiar"
    TRIAL = "trial"
    UNREMARKABLE = "unremarkable"


DENIALS = frozenset(
    {
        Reason.TOO_LONG,
        Reason.PUNISHED,
        Reason.PUNISHED_ROBOT,
        Reason.SECRET,
        Reason.LOOKALIKE,
        Reason.FOREIGN_STACK,
        Reason.SMELL,
        Reason.SUSPECT,
    }
)
_KNOWN_PAGE = Reason.KNOWN_PAGE

# A reason, a sentence with blanks, and what goes in them. The sentence is completed only if someone reads it.
Finding = tuple[Reason, str, tuple[object, ...]]


class Verdict:
    """`denied` is the judgement. In shadow mode the request reaches the app all the same."""

    __slots__ = ("_id", "denied", "finding", "method", "reason", "record", "route", "time", "user_agent")

    def __init__(
        self, finding: Finding, route: Route, record: Record, user_agent: str, method: str, time: float
    ) -> None:
        self.finding = finding
        self.reason = reason = finding[0]
        self.denied = reason in DENIALS
        self.route = route
        self.record = record
        self.user_agent = user_agent
        self.method = method
        self.time = time

    @property
    def pattern(self) -> str:
        return self.route.pattern

    @property
    def needs_size(self) -> bool:
        """Whether the response's size could show that it is only the app's catch-all page."""
        return self.reason is not _KNOWN_PAGE or self.route.pattern == "/"

    @property
    def explanation(self) -> str:
        _, sentence, blanks = self.finding
        return sentence.format(*blanks)

    @property
    def id(self) -> str:
        """A random reference that a denied reader can quote."""
        if not hasattr(self, "_id"):
            self._id = secrets.token_hex(5)
        return self._id

    def __repr__(self) -> str:
        return f"<Verdict {'deny' if self.denied else 'allow'} {self.pattern!r}: {self.reason}>"
