"""Announces new exposures, and a failing memory or feed, from a thread of its own."""

import hashlib
import logging
import math
import os
import secrets
import ssl
import threading
import time
import weakref
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
import msgspec

from flygate.errors import InputError, StorageError
from flygate.gate import Exposure, Gate
from flygate.masking import TOKEN, mask_path

# The times are in seconds.
CHECK_EVERY = 2.0
TURN_LASTS = 60.0  # One worker sends one message in each turn, which limits the rate of all together.
TURN_SETTLES = 2.0  # Of workers that claim a turn within this time, the last one has it.
FAILING_FOR = 60.0  # A restart is no failure.
FAILURES_APART = 3600.0  # For a part that keeps coming and going.
TIMEOUT = 10.0
MAX_NAMED = 20  # Exposures in one message.
MAX_REMEMBERED = 50_000  # Exposures that were announced.

# Bookmarks in the memory.
_TURN = "webhook turn"
_ANNOUNCED = "webhook announced"

logger = logging.getLogger("flygate")
_running: "weakref.WeakSet[Webhook]" = weakref.WeakSet()


class _Announced(msgspec.Struct):
    exposures: list[str] = []  # Digests, oldest first.
    feed_at: float = 0.0


class Webhook:
    """It starts at once, also in a forked child, and runs until it is closed or dropped."""

    def __init__(self, gate: Gate, url: str) -> None:
        self._gate = gate
        self._receiver = _Receiver(url)
        self._failing_since: dict[str, float] = {}
        self._memory_announced_at = 0.0
        self._memory_tried_at = 0.0
        _running.add(self)
        self._start()

    def close(self) -> None:
        _running.discard(self)
        self._closed.set()

    def _start(self) -> None:
        self._closed = threading.Event()
        arguments = (weakref.ref(self), self._closed)
        threading.Thread(target=_keep_checking, args=arguments, name="flygate-webhook", daemon=True).start()

    def _check(self) -> None:
        health = self._gate.health()
        now = time.time()
        has_memory = health["storage"]["ok"]
        failing = {"memory": not has_memory, "feed": has_memory and not health["fed"]}
        self._failing_since = {part: self._failing_since.get(part, now) for part in failing if failing[part]}
        if failing["memory"]:
            self._announce_memory(health["storage"]["error"], now)
        elif any(self._unannounced(self._announced())):
            with suppress(StorageError):  # The gate's health will show it.
                if self._take_turn():
                    self._announce_changes()

    def _announce_memory(self, error: str, now: float) -> None:
        """Without a memory the workers cannot agree, so each speaks for itself."""
        may_try_again = abs(now - self._memory_tried_at) >= TURN_LASTS
        if may_try_again and self._is_failure_due("memory", self._memory_announced_at):
            self._memory_tried_at = now
            event = {"event": "memory_failing", "error": error}
            if self._receiver.post([event], [f"The gate cannot use its memory: `{_inert(error, ' :,')}`"]):
                self._memory_announced_at = now

    def _announce_changes(self) -> None:
        announced = self._announced()
        exposures, feed_fails = self._unannounced(announced)
        named = [exposure._replace(path=mask_path(exposure.path)) for exposure in exposures[:MAX_NAMED]]
        events = [{"event": "exposure", **exposure._asdict()} for exposure in named]
        lines = list(map(_sentence, named))
        if unnamed := len(exposures) - len(named):
            events.append({"event": "more_exposures", "count": unnamed})
            lines.append(f"There are {unnamed:,} more new exposures: see `flygate exposures`.")
        if feed_fails:
            events.append({"event": "feed_failing"})
            lines.append("No log is being fed to the gate, so it denies only secrets and lessons.")
            announced.feed_at = time.time()
        if events and self._receiver.post(events, lines):
            announced.exposures = [*announced.exposures, *map(_digest, exposures)][-MAX_REMEMBERED:]
            self._gate.set_bookmark(_ANNOUNCED, msgspec.json.encode(announced).decode())
            self._gate.sync()

    def _announced(self) -> _Announced:
        return msgspec.json.decode(self._gate.bookmark(_ANNOUNCED) or "{}", type=_Announced)

    def _unannounced(self, announced: _Announced) -> tuple[list[Exposure], bool]:
        known = set(announced.exposures)
        exposures = [each for each in self._gate.exposures() if each.state == "open" and _digest(each) not in known]
        return exposures, self._is_failure_due("feed", announced.feed_at)

    def _is_failure_due(self, part: str, announced_at: float) -> bool:
        """Each failure is announced once."""
        since = self._failing_since.get(part, math.inf)
        now = time.time()
        is_lasting = now - since >= FAILING_FOR
        is_new = announced_at < since and now - announced_at >= FAILURES_APART
        return is_lasting and is_new

    def _take_turn(self) -> bool:
        gate = self._gate
        gate.sync()
        last_claim = gate.bookmark(_TURN) or "0"
        if abs(time.time() - float(last_claim.split()[0])) < TURN_LASTS:
            return False
        claim = f"{time.time()} {secrets.token_hex(8)}"
        gate.set_bookmark(_TURN, claim)
        gate.sync()
        if self._closed.wait(TURN_SETTLES):
            return False
        gate.sync()
        return gate.bookmark(_TURN) == claim


class _Receiver:
    """The URL is a secret, so no message quotes it. Redirects are not followed."""

    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url.strip())
            is_sound = self._url.scheme in ("http", "https") and self._url.host and 0 < (self._url.port or 1) < 65536
        except (httpx.InvalidURL, ValueError):
            is_sound = False
        if not is_sound:
            raise InputError("webhook must be a URL that starts with https:// or http://")

    def post(self, events: list[dict[str, Any]], lines: list[str]) -> bool:
        body = msgspec.json.encode({"text": "flygate: " + "\n".join(lines), "events": events})
        try:
            status = self._send(body)
            if httpx.codes.is_success(status):
                return True
            cause = f"it answered {status}"
        except httpx.ConnectError as error:
            cause = str(error)
        except (httpx.HTTPError, OSError, ValueError) as error:  # Their words may quote the request.
            cause = type(error).__name__
        logger.warning("The webhook at %s failed, and will be tried again: %s.", self._url.host, cause)
        return False

    def _send(self, body: bytes) -> int:
        """By a transport, since httpx's client logs each URL. The answer's body is never read."""
        headers = {"Content-Type": "application/json", "User-Agent": "flygate"}
        timeouts = {"timeout": httpx.Timeout(TIMEOUT).as_dict()}
        request = httpx.Request("POST", self._url, content=body, headers=headers, extensions=timeouts)
        if self._url.userinfo:
            request = next(httpx.BasicAuth(self._url.username, self._url.password).sync_auth_flow(request))
        with httpx.HTTPTransport(verify=ssl.create_default_context()) as transport:  # It trusts what the system does.
            return transport.handle_request(request).status_code


def _sentence(exposure: Exposure) -> str:
    site = f" on {exposure.site}" if exposure.site else ""
    since = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(exposure.first))
    path = f"`{_inert(exposure.path)}`{site}"
    if exposure.confirmed or not exposure.count:
        return f"The site gives out {path}, first seen {since}. {exposure.summary}"
    return f"Scanners were served {path}, first on {since}. {exposure.summary}"


def _inert(text: str, also_safe: str = "") -> str:
    """A stranger chose the path. In a chat it must not become a link, a mention or markup."""
    return quote(text[:200], "/{}" + also_safe, errors="replace").replace(quote(TOKEN), TOKEN)


def _digest(exposure: Exposure) -> str:
    """An exposure is announced again when it is confirmed, and when somebody first gets it."""
    confirmed = " confirmed" if exposure.confirmed else ""
    only_stopped = "" if exposure.count else " stopped"
    name = f"{exposure.site} {exposure.path}{confirmed}{only_stopped}"
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=6).hexdigest()


def _keep_checking(reference: "weakref.ref[Webhook]", closed: threading.Event) -> None:
    pause = CHECK_EVERY
    while not closed.wait(pause) and (webhook := reference()):
        try:
            webhook._check()
            pause = CHECK_EVERY
        except Exception:
            logger.exception("The webhook failed.")
            pause = TURN_LASTS
        del webhook


def _start_in_child() -> None:
    for webhook in list(_running):
        webhook._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_in_child)
