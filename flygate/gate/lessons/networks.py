"""Decisions hold only a keyed hash of an address, so a lesson's network is matched by trying its addresses."""

import ipaddress
from collections.abc import Iterator

from flygate.gate.lessons.index import prefix_length

HOUSEHOLD_PREFIX = 64  # All IPv6 addresses in such a network have one key.


def count_households(network: str) -> int:
    longest = HOUSEHOLD_PREFIX if ":" in network else ipaddress.IPV4LENGTH
    return 1 << max(longest - prefix_length(network), 0)


def households(network: str) -> Iterator[str]:
    """One address for each key."""
    parsed = ipaddress.ip_network(network)
    step = 1 if parsed.version == 4 else 1 << (ipaddress.IPV6LENGTH - HOUSEHOLD_PREFIX)
    for offset in range(0, parsed.num_addresses, step):
        yield str(parsed.network_address + offset)
