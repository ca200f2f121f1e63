"""How a gate was set up, as far as other gates on its memory must know."""

import msgspec

from flygate.gate.sync.mode import Server
from flygate.gate.sync.replica import Replica


class Setup:
    """`sets_mode` says that the gate was given a mode. Without one, it may be only a script that gives a lesson."""

    def __init__(self, replica: Replica, *, sets_mode: bool, sees_responses: bool, background: bool) -> None:
        self._replica = replica
        self._sets_mode = sets_mode
        self._sees_responses = sees_responses
        self._background = background
        self._has_announced_mode = False
        self._has_announced_sites = False

    @property
    def spoken_for(self) -> Server | None:
        """The gate that last served from the memory, if this one is only a command's."""
        if self._background or self._sets_mode or self._replica.sites_served:
            return None
        return self._replica.server

    @property
    def mode(self) -> str:
        server = self.spoken_for
        return self._replica.mode.of_server(server) if server else self._replica.mode.current

    def announce(self) -> None:
        """Store the gate's options, once. A default counts as the operator's choice only in a gate that serves."""
        serves = bool(self._replica.sites_served)
        if not self._has_announced_mode and (serves or self._sets_mode):
            self._has_announced_mode = True
            self._announce_mode()
        if not self._has_announced_sites and (serves or self._replica.configured_hosts):
            self._has_announced_sites = True
            self._announce_sites()

    def _announce_mode(self) -> None:
        replica = self._replica
        if ended := replica.mode.end_of_switch():
            replica.note("setting", "mode", ended)
        if replica.mode.configured != "off":
            server = Server(replica.mode.configured, self._sees_responses)
            if server != replica.server:
                replica.note("setting", "server", msgspec.to_builtins(server))

    def _announce_sites(self) -> None:
        aliases = self._replica.configured_hosts.aliases
        if self._replica.notes.get(("setting", "sites"), {}) != aliases:
            self._replica.note("setting", "sites", aliases)
