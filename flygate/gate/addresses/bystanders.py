"""Who else a ban of an address would hit."""

from collections.abc import Callable
from typing import NamedTuple

from flygate.gate.addresses.fetchers import fetches_for_others
from flygate.gate.addresses.verification import Identity, RobotVerifier, claimed_name


class Bystanders(NamedTuple):
    is_reading: Callable[[str], bool]
    is_spared: Callable[[str], bool]  # It knows proxies, and allowed or rewarded addresses.
    robots: RobotVerifier

    def are_at(self, address: str) -> bool:
        return self.is_spared(address) or self.robots.is_in_ranges(address) or self.is_reading(address)

    def may_be_robot(self, user_agent: str, address: str, look_up: bool = True) -> bool | None:
        """A robot that must not be banned. None while DNS has not said."""
        identity = self.robots.identify(user_agent, address, look_up)
        if identity is Identity.UNVERIFIABLE:
            return bool(claimed_name(user_agent)) or fetches_for_others(user_agent)
        return None if identity is Identity.UNKNOWN else identity is Identity.GENUINE
