"""Watches sign-ins and holds guessers. It reads no body."""

import functools
import hashlib
import secrets
from collections.abc import Callable

from cachetools import LRUCache, TTLCache

from flygate.gate.addresses.evidence import visitor_behind_proxy
from flygate.gate.guessing import doors
from flygate.gate.guessing.doors import Door, Kind
from flygate.gate.guessing.events import UNKNOWN_CREDENTIALS, Attempt, Proof, Served, Sign
from flygate.gate.guessing.knocks import FROM_A_LOG, Knock, Request, knock_of
from flygate.gate.guessing.shared import MAX_ADDRESSES, SharedTallies
from flygate.gate.guessing.tallies import Tally
from flygate.gate.site.visitors import is_visitor_key
from flygate.gate.tuning import FAILURES_TO_HOLD, LOG_SLACK, LONGEST_HOLD

MAX_CREDENTIALS = 10_000
CREDENTIALS_BYTES = 2  # Of a keyed hash: enough to notice a repeat, and too little to test a password by.
DOOR_BYTES = 6
MAX_DOORS = 256
WATCH = 0

_ALLOWED = ("allowed-network", "allowed-path")


class Guessing:
    """Requests may come from any thread.

    `is_browser` says whether a visitor has loaded a style or a script. `is_spared` knows proxies, and allowed or
    rewarded addresses.
    """

    def __init__(
        self,
        address_key: Callable[[str], str],
        is_browser: Callable[[str], bool],
        is_spared: Callable[[str], bool],
        enabled: bool = True,
    ) -> None:
        self._address_key = address_key
        self.shared = SharedTallies(self._address_key)
        self.watched = self.shared.addresses  # Empty on most sites, so that `watches` need not be asked.
        self._is_browser = is_browser
        self._is_spared = is_spared
        self._enabled = enabled
        self._key = secrets.token_bytes(32)
        self._accepted: LRUCache[int, bool] = LRUCache(MAX_CREDENTIALS)  # By fingerprint.
        self._tried: LRUCache[tuple[str, str], dict[int, float]] = LRUCache(MAX_ADDRESSES)
        self._excused: TTLCache[str, int] = TTLCache(MAX_ADDRESSES, LONGEST_HOLD)  # Attempts, by relayed visitor.

    def identify(self, key: bytes) -> None:
        """Workers on one memory have the same key, and so agree on hashes."""
        self._key = key

    def watches(self, client: str) -> bool:
        """Whether there were failures at an address, so that it matters what else it is served."""
        return bool(self.watched) and self._address_key(client) in self.watched

    def check(self, request: Request) -> int | None:
        """None if the request is no concern, `WATCH` if `note_answer` must follow, or else the seconds to wait."""
        if not self._concerns(request):
            return None
        knock = knock_of(request)
        has_new_header = bool(knock.authorization) and knock.fingerprint not in self._accepted
        if not (knock.form or has_new_header):
            return WATCH if self.watches(request.client) else None
        if self._is_spared(request.client):
            return None
        with self.shared.lock:
            if has_new_header:
                self._note_tried(knock)
            wait = self._wait(knock, request.visitor, has_new_header)
            return WATCH if wait and self._excuses(request) else wait

    def wait_of(self, request: Request) -> int:
        """The seconds for which an attempt at this path would be held. It teaches nothing."""
        if not self._concerns(request) or self._is_spared(request.client):
            return 0
        visitor = request.client if is_visitor_key(request.client) else request.visitor  # A decision has no address.
        with self.shared.lock:
            return self._wait(knock_of(request), visitor, with_header=True)

    def guesser_at(self, client: str, now: float) -> str:
        """The key of the visitor that was held at this address, or ""."""
        if not self.watches(client):
            return ""
        with self.shared.lock:
            address = self.shared.at(self._address_key(client), now)
            return address.guesser if address else ""

    def note_answer(self, request: Request, status: int, size: int | None) -> None:
        knock = knock_of(request)
        with self.shared.lock:
            if knock.is_header_refused(status):
                self._note_refusal(knock, status)
                return
            if proof := _proof_in(knock, status):
                self._note_served(knock, proof, status)
            if knock.form:
                self._note_post(knock, knock.form, status, max(size or 0, 0))

    def _concerns(self, request: Request) -> bool:
        """Without an address, a guesser cannot be told from anybody else."""
        return self._enabled and bool(request.client) and request.reason not in _ALLOWED

    def _wait(self, knock: Knock, visitor: str, with_header: bool) -> int:
        now = knock.request.time
        address = self.shared.at(visitor, now)
        if address is None:
            return 0
        wait = address.crowd_wait(visitor, now) if knock.form or knock.authorization else 0
        if wait and self._is_browser(visitor):
            wait = 0
        form = knock.form.path if knock.form else None
        section = knock.section if with_header else None
        for door in _keys_of_doors(self._key, knock.is_cross_site, knock.request.site, form, section):
            tally = address.tallies.get((visitor, door))
            if tally and tally.held_until and self._has_tried_many((visitor, door), tally):
                wait = max(wait, tally.wait(now))
        return wait

    def _excuses(self, request: Request) -> bool:
        """Behind a proxy that is not trusted, everybody has a guesser's address. So each gets attempts of their own."""
        visitor = request.asker.is_forwarded and visitor_behind_proxy(request.client, request.headers)
        if not visitor or (attempts := self._excused.get(visitor, 0)) >= FAILURES_TO_HOLD:
            return False
        self._excused[visitor] = attempts + 1
        return True

    def _note_tried(self, knock: Knock) -> None:
        """Under forward auth, the log has the refusals, and only this worker sees whether the credentials change."""
        key = (knock.request.visitor, self._door_key(knock, knock.section))
        tried = self._tried.setdefault(key, {})
        tried.setdefault(knock.fingerprint, knock.request.time)
        if len(tried) > FAILURES_TO_HOLD:
            del tried[next(iter(tried))]

    def _has_tried_many(self, key: tuple[str, str], tally: Tally) -> bool:
        """A log's refusals may all be of one stale token, and an app may have used up many before that one."""
        if tally.last is None or tally.last.credentials != UNKNOWN_CREDENTIALS:
            return True
        first_tried_at = self._tried.get(key, {}).values()
        return sum(when >= tally.since - LOG_SLACK for when in first_tried_at) >= FAILURES_TO_HOLD

    def _note_refusal(self, knock: Knock, status: int) -> None:
        request = knock.request
        credentials = UNKNOWN_CREDENTIALS
        if knock.authorization != FROM_A_LOG:
            credentials = int.from_bytes(_hash(self._key, knock.authorization, CREDENTIALS_BYTES))
        sign = Sign.PASSWORD if knock.has_password_header else Sign.DOUBTFUL  # Nobody guesses a token slowly.
        door = self._door_key(knock, knock.section)
        self.shared.tell(Attempt(request.time, request.visitor, door, sign, status, credentials=credentials))

    def _note_post(self, knock: Knock, form: Door, status: int, size: int) -> None:
        request = knock.request
        visitor = request.visitor
        is_posing = request.user_agent.startswith("Mozilla/") and not self._is_browser(visitor)
        sign = doors.sign_of_post(form, request.target, status, size, is_posing)
        if sign is None:
            if _is_served(status):  # A server that signs its users in may call nothing else.
                self._note_served(knock, Proof.PAGE, status)
            return
        if sign is Sign.PLAIN and form.kind is not Kind.RPC:  # It is the form, whichever complaint it shows.
            size = 0
        door = self._door_key(knock, form.path)
        self.shared.tell(Attempt(request.time, visitor, door, sign, status, size))

    def _note_served(self, knock: Knock, proof: Proof, status: int) -> None:
        """Only credentials that are new clear their door, or a guesser with an account would slip its own in."""
        request = knock.request
        is_accepted_anew = bool(knock.authorization) and _is_served(status) and knock.fingerprint not in self._accepted
        if is_accepted_anew and knock.authorization != FROM_A_LOG:
            self._accepted[knock.fingerprint] = True
        if not self.watches(request.client):
            return
        door = self._door_key(knock, knock.section) if is_accepted_anew else ""
        served = Served(request.time, request.visitor, proof, door)
        address = self.shared.at(served.visitor, served.time)
        if address and address.is_changed_by(served):
            self.shared.tell(served)

    def _door_key(self, knock: Knock, name: str) -> str:
        """What another site's page makes a browser try is counted apart, so that it cannot lock its reader out."""
        return _key_of_door(self._key, knock.is_cross_site, knock.request.site, name)


@functools.lru_cache(MAX_DOORS)
def _key_of_door(key: bytes, is_cross_site: bool, site: str, name: str) -> str:
    door = f"{is_cross_site} {site} {name}"
    return _hash(key, door.encode(errors="replace"), DOOR_BYTES).hex()


@functools.lru_cache(MAX_DOORS)
def _keys_of_doors(key: bytes, is_cross_site: bool, site: str, *names: str | None) -> list[str]:
    """Those at which a request may be held. A claim to come from another site escapes no hold."""
    claims = {False, is_cross_site}
    return [_key_of_door(key, claim, site, name) for claim in claims for name in names if name is not None]


def _hash(key: bytes, text: bytes, size: int) -> bytes:
    return hashlib.blake2b(text, digest_size=size, key=key).digest()


def _is_served(status: int) -> bool:
    return 200 <= status < 300 or status == 304


def _proof_in(knock: Knock, status: int) -> Proof | None:
    """What the answer shows of the client, apart from any attempt that the request makes."""
    if knock.form:
        return Proof.FORM if knock.authorization and _is_served(status) else None
    if doors.is_sign_in(knock.request.pattern):
        return Proof.FORM if _is_served(status) else None
    if knock.authorization:  # They were not refused, though the call may have failed.
        return Proof.CALL
    is_done = knock.request.method == "POST" and status in doors.REDIRECTS
    return Proof.PAGE if _is_served(status) or is_done else None
