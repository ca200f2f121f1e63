"""What the gate decided about one request, and why."""

import enum
import os
import random

import msgspec

from flygate.gate.clients import Record
from flygate.gate.route import Route

# Not `secrets`: a system call would hand the interpreter to the learning thread in the middle of a request.
_ids = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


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
    DOUBTED = "doubted"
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
        Reason.DOUBTED,
        Reason.SUSPECT,
    }
)


class Finding:
    """A reason, and a sentence that is completed only if someone reads it."""

    __slots__ = ("blanks", "denied", "reason", "sentence")

    def __init__(self, reason: Reason, sentence: str, *blanks: object) -> None:
        self.reason, self.denied, self.sentence, self.blanks = reason, reason in DENIALS, sentence, blanks


class Verdict(msgspec.Struct, eq=False, gc=False):
    """`denied` is the judgement. In shadow mode the request reaches the app all the same."""

    denied: bool
    reason: Reason
    finding: Finding
    route: Route
    record: Record
    user_agent: str
    method: str
    time: float
    instructive: bool = True  # Whether the app's answer could teach anything.
    _id: str = ""

    @property
    def pattern(self) -> str:
        return self.route.pattern

    @property
    def explanation(self) -> str:
        return self.finding.sentence.format(*self.finding.blanks)

    @property
    def id(self) -> str:
        """A random reference that a denied reader can quote."""
        if not self._id:
            self._id = f"{_ids.getrandbits(40):010x}"
        return self._id

    def __repr__(self) -> str:
        return f"<Verdict {'deny' if self.denied else 'allow'} {self.pattern!r}: {self.reason}>"
