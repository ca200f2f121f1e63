"""The mode is what the operator last chose: by configuration, or by a switch.

The ledger holds `[configured, mode, time]` for a switch. A gate that starts with another configured mode replaces
that by `[configured, configured]`, which ends the switch for good. `off` ends only a switch to enforce: a script may
well run with it, and must not undo the switch that lets readers in.
"""

import contextlib
import os
import time
from typing import Any

import msgspec

from flygate.errors import FlygateError, InputError
from flygate.memory.ledger import Entry
from flygate.memory.location import open_store

MAX_SETTINGS = 100  # Entries. There are only a few.


class Server(msgspec.Struct):
    """How the gate that last served from a memory was set up. Commands speak for that one."""

    mode: str  # As configured.
    sees_responses: bool


class Mode:
    def __init__(self, configured: str) -> None:
        self.configured = configured
        self.current = configured
        self._stored: list[Any] | None = None

    def switch(self, mode: str, server: Server | None = None) -> list[Any]:
        """What the ledger must hold. A switch that is made for a `server` survives that one's restart."""
        if mode not in ("enforce", "shadow"):
            raise InputError(f"the mode can be switched to enforce or shadow, not {mode!r}")
        return [server.mode if server else self.configured, mode, time.time()]

    def of_server(self, server: Server) -> str:
        if self._stored and self._stored[0] == server.mode:
            return str(self._stored[1])
        return server.mode

    def apply(self, stored: list[Any], is_running: bool) -> None:
        """A switch reaches every running worker. Another worker's configuration does not: it may be a trial."""
        configured, mode, *switched_at = stored
        is_new_switch = is_running and bool(switched_at) and stored != self._stored
        if self.configured != "off" and (configured == self.configured or is_new_switch):
            self.current = str(mode)
        self._stored = stored

    def end_of_switch(self) -> list[Any] | None:
        """What the ledger must hold instead, if its switch was made under another configuration."""
        if self._stored is None or self.configured == self._stored[0]:
            return None
        if self.current != self.configured:  # The switch has reached this worker since it started.
            return None
        if self.configured == "off" and self._stored[:2] != ["shadow", "enforce"]:
            return None
        return [self.configured, self.configured]


def note_mode_off(memory: str | os.PathLike[str]) -> None:
    """For middleware that has no gate. It creates no memory, and nothing that is wrong with one stops it."""
    mode = Mode("off")
    with (
        contextlib.suppress(FlygateError, TypeError, ValueError),
        contextlib.closing(open_store(memory, create=False)) as store,
    ):
        for entry in store.scan("setting", MAX_SETTINGS):
            if entry.key == "mode":
                mode.apply(entry.value, is_running=False)
        if ended := mode.end_of_switch():
            store.write([Entry("setting", "mode", ended)])
