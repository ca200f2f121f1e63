"""What the gate decided about one request, and why."""

import functools
import os
import random
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec

from flygate.gate.request import flags as asked
from flygate.gate.scoring.reasons import DENIALS, GUESSES, HARMLESS, SCORED, Reason
from flygate.gate.site.packed import CAUGHT, DEEP, score_in
from flygate.masking import mask_path

if TYPE_CHECKING:  # It loads the kernels, which a gate that is off does without.
    from flygate.gate.request.asker import Asker

Headers = Iterable[tuple[bytes, bytes]]

ID_BYTES = 5
ID_BITS = 8 * ID_BYTES
MAX_SHOWN_PATHS = 2048

# Not `secrets`: a system call would hand the interpreter to the learning thread in the middle of a request.
_ids = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)

shown_path = functools.lru_cache(MAX_SHOWN_PATHS)(mask_path)


class Finding(NamedTuple):
    """An answer that the kernels did not give."""

    reason: Reason
    sentence: str
    lesson: str | None = None

    @property
    def denied(self) -> bool:
        return self.reason in DENIALS


class Origin(Protocol):
    """The site that judged. A verdict asks it for what few callers want."""

    name: str

    def visitor_key(self, verdict: "Verdict") -> str: ...
    def read_asker(self, headers: Headers) -> "Asker": ...
    def has_authorization(self, headers: Headers) -> bool: ...
    def has_token(self, target: str, pattern: str) -> bool: ...
    def has_followed(self, verdict: "Verdict", referer: str) -> bool: ...
    def nearest_lesson(self, pattern: str) -> str | None: ...


class Verdict(msgspec.Struct, eq=False, gc=False):
    """`denied` is the judgement. In shadow mode the request reaches the app all the same."""

    target: str  # As it was given, with its query. It is never stored.
    pattern: str
    client: str  # The address. It is never stored.
    user_agent: str
    method: str
    time: float
    headers: Headers
    origin: Origin
    # The defaults are those of a known page for a settled reader, which is most requests.
    reason: Reason = Reason.KNOWN_PAGE
    denied: bool = False
    instructive: bool = False  # Whether the gate needs to see the app's answer.
    html_only: bool = False  # The path names a secret, so the answer is to be withheld if it is the file itself.
    judgement: int = 0
    # As the kernels take them: the User-Agent, the address and the rest of the request.
    odour: bytes = b""
    household: str = ""
    flags: int = 0
    finding: Finding | None = None
    enforced: bool = False  # Denied while the mode was `enforce`.
    retry_after: int = 0  # Seconds for which a password guesser is held.
    sign_in_watched: bool = False  # The answer may be a failure to sign in.
    _asker: "Asker | None" = None
    _visitor: str = ""
    _id: str = ""

    @property
    def site(self) -> str:
        """Empty for the default site."""
        return self.origin.name

    @property
    def guessed(self) -> bool:
        """A denial that Continue may lift."""
        return self.reason in GUESSES

    @property
    def score(self) -> float | None:
        """The gate denies above 0. None for a certain answer."""
        is_scored = self.reason in SCORED or (self.reason is Reason.REWARDED and not self.finding)
        return score_in(self.judgement) if is_scored and self.judgement else None

    # Who is asking. The headers are read only when somebody wants to know.

    @property
    def asker(self) -> "Asker":
        if self._asker is None:
            self._asker = self.origin.read_asker(self.headers)
        return self._asker

    @property
    def has_authorization(self) -> bool:
        return bool(self._asker.authorization) if self._asker else self.origin.has_authorization(self.headers)

    @property
    def followed(self) -> bool:
        """Its Referer is a page of this site that the client was served."""
        referer = self.asker.referer
        return bool(referer) and self.origin.has_followed(self, referer)

    @property
    def signed_in(self) -> bool:
        """It has a cookie, a password or a token. Only the app knows whether that is any good."""
        return bool(self.asker.flags & asked.SIGNED_IN)

    @property
    def embedded(self) -> bool:
        """Another site's page may have made this browser ask, so the request is not the client's doing."""
        return bool(self.asker.flags & asked.BLAMELESS)

    @property
    def unguessable(self) -> bool:
        """It has a long random token, or lies deep in directories of the site's own."""
        return bool(self.judgement & DEEP) or self.origin.has_token(self.target, self.pattern)

    @property
    def caught(self) -> bool:
        """The client had been caught scanning before this request."""
        return bool(self.judgement & CAUGHT)

    @property
    def names_secret(self) -> bool:
        return bool(self.flags & asked.SECRET)

    @property
    def invited(self) -> bool:
        """Whether it may have an answer that is a secret."""
        if self.caught or self.flags & asked.NEVER_INVITED:
            return False
        return bool(self.flags & asked.LINKED) or self.followed or self.unguessable

    # For reports.

    @property
    def shown_path(self) -> str:
        """The pattern with private values masked, for logs and reports."""
        return shown_path(self.pattern)

    @property
    def visitor(self) -> str:
        """A keyed hash of the address, in 16 characters, and then one of the User-Agent."""
        if not self._visitor:
            self._visitor = self.origin.visitor_key(self)
        return self._visitor

    @property
    def lesson(self) -> str | None:
        """The id of the lesson that decided."""
        if self.finding:
            return self.finding.lesson
        return self.origin.nearest_lesson(self.pattern) if self.reason in (Reason.LOOKALIKE, Reason.REWARDED) else None

    @property
    def explanation(self) -> str:
        if self.finding:
            return self.finding.sentence
        if lesson := self.lesson:
            return f"The path smells like that of lesson {lesson}."
        if self.reason in HARMLESS and (self.score or 0) > 0:
            return (
                "The score alone would deny it, but a guard protects readers: "
                "this is an ordinary page or file, or the gate does not know your site yet."
            )
        return self.reason.sentence

    @property
    def id(self) -> str:
        """A random reference that a denied reader can quote."""
        if not self._id:
            self._id = _ids.getrandbits(ID_BITS).to_bytes(ID_BYTES).hex()
        return self._id

    def overrule(self, finding: Finding) -> None:
        self.finding = finding
        self.reason = finding.reason
        self.denied = finding.denied

    def __repr__(self) -> str:
        return f"<Verdict {'deny' if self.denied else 'allow'} {self.pattern!r}: {self.reason}>"


class TrackedVerdict(Verdict, gc=True):
    """For headers that are no list or tuple. They may lead back to the verdict, which the collector must then see."""
