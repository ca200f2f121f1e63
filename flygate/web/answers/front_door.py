"""Notices a password that is checked in front of the gate, as by nginx's `auth_basic`. The app knows nothing of it."""

from typing import TYPE_CHECKING

from flygate.gate import Verdict

if TYPE_CHECKING:
    from flygate.gate import Gate

PATHS_THAT_TELL = 3  # A guarded site leaves a health check or two open. An owner's browser soon asks for as many.
QUIET_THAT_TELLS = 3600  # Seconds without a stranger, for a program that fetches only one file.


class FrontDoor:
    """Anybody can send a password. But where no request comes without one, somebody is turning those away."""

    def __init__(self, gate: "Gate") -> None:
        self._gate = gate
        self.may_be_locked = True  # Once it is false, requests need not be noted.
        self._open_paths: set[str] = set()
        self._locked_paths: set[str] = set()
        self._since = 0.0

    def note(self, verdict: Verdict) -> None:
        self._since = self._since or verdict.time
        paths = self._locked_paths if verdict.has_authorization else self._open_paths
        if len(paths) < PATHS_THAT_TELL:
            paths.add(verdict.pattern)
        if "/" in self._open_paths or len(self._open_paths) >= PATHS_THAT_TELL:
            self.may_be_locked = False
            self._gate.note_public(True)
        elif self._has_been_quiet(verdict) and len(self._locked_paths) >= PATHS_THAT_TELL:
            self._gate.note_public(False)

    def has_let_in(self, verdict: Verdict) -> bool:
        if not self.may_be_locked or verdict.caught or verdict.pattern in self._open_paths:
            return False
        # On a public site, a scanner with a made-up password may be a new worker's first visitor.
        has_many_paths = len(self._locked_paths) >= PATHS_THAT_TELL and not self._gate.is_public
        return (has_many_paths or self._has_been_quiet(verdict)) and verdict.has_authorization

    def _has_been_quiet(self, verdict: Verdict) -> bool:
        return bool(self._since) and verdict.time - self._since > QUIET_THAT_TELLS
