"""Addresses and networks. `ipaddress` takes microseconds to read an address, so requests never wait for it."""

import functools
import ipaddress
from bisect import bisect_right
from collections.abc import Iterable
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import Generic, TypeVar

from flygate.errors import InputError

# Characters. The longest spelling, with brackets and a port, has 53.
MAX_ADDRESS = 64
# Proxies in front of one site. A longer header is a visitor's padding.
MAX_HOPS = 32
# Addresses whose network a map remembers.
MAX_CACHED = 4096
UNIX = "unix"  # Among proxies, a peer on a Unix socket.

_IPV4_BYTES = 4
_IPV6_BYTES = 16
_HOUSEHOLD_BYTES = 8  # A /64.
_IPV4_MAPPED = bytes.fromhex("00000000000000000000ffff")
_NAT64 = bytes.fromhex("0064ff9b0000000000000000")
_LOCAL_NAT64 = bytes.fromhex("0064ff9b0001")
_TEREDO = bytes.fromhex("20010000")
_SIX_TO_FOUR = bytes.fromhex("2002")
_UNIX_PEERS = frozenset({"", "unix:"})  # As servers name one, and as nginx does.

T = TypeVar("T")


def packed(address: str) -> bytes:
    """4 or 16 bytes, or none if it is no address. Some proxies add brackets, a port or a zone."""
    try:
        if ":" not in address:
            return inet_pton(AF_INET, address)
        if address[0] == "[":
            address = address[1:].partition("]")[0]
        elif address.count(":") == 1:
            return inet_pton(AF_INET, address.partition(":")[0])
        return inet_pton(AF_INET6, address.partition("%")[0]).removeprefix(_IPV4_MAPPED)
    except (OSError, ValueError):
        return b""


def canonical(address: str) -> str:
    """The usual spelling, or "" if it is no address. So it is safe in a log line or a firewall's command."""
    raw = packed(address)
    return _spelled(raw) if raw else ""


def household(address: str) -> str:
    """An IPv4 address, or the /64 of an IPv6 one, since a single machine can use all of that."""
    if ":" not in address and address.isascii():  # As most are.
        return address[:MAX_ADDRESS]
    raw = packed(address) if ":" in address else b""
    if not raw:
        return address[:MAX_ADDRESS].encode(errors="replace").decode()
    if len(raw) == _IPV4_BYTES or raw.startswith(_NAT64):
        return _spelled(raw[-_IPV4_BYTES:])
    if raw.startswith(_LOCAL_NAT64):  # Each translator chooses where in it the IPv4 address goes.
        return raw.hex()
    if raw.startswith(_SIX_TO_FOUR):
        return _spelled(raw.removeprefix(_SIX_TO_FOUR)[:_IPV4_BYTES])
    if raw.startswith(_TEREDO):  # The /64 is the tunnel's server. The client comes last, inverted.
        return _spelled(bytes(byte ^ 0xFF for byte in raw[-_IPV4_BYTES:]))
    return raw[:_HOUSEHOLD_BYTES].hex()


def canonical_network(network: str) -> str:
    """Such as `203.0.113.0/24`, or a bare address for a network of one. Raises InputError."""
    size, first, length = _read_network(network)
    address = _spelled(first.to_bytes(size))
    return address if length == 8 * size else f"{address}/{length}"


def _spelled(raw: bytes) -> str:
    return inet_ntop(AF_INET if len(raw) == _IPV4_BYTES else AF_INET6, raw)


def _read_network(network: str) -> tuple[int, int, int]:
    """The size of an address in bytes, the first address, and the prefix's length."""
    address, slash, prefix = network.partition("/")
    try:
        raw = inet_pton(AF_INET6 if ":" in address else AF_INET, address)
        length = int(prefix) if slash else 8 * len(raw)
        if not 0 <= length <= 8 * len(raw):
            raise ValueError
    except (OSError, ValueError):  # A netmask, a zone or a mistake.
        try:
            parsed = ipaddress.ip_network(network, strict=False)
        except ValueError as error:
            raise InputError(str(error)) from None
        raw = parsed.network_address.packed
        length = parsed.prefixlen
    mapping_bits = 8 * len(_IPV4_MAPPED)
    if raw.startswith(_IPV4_MAPPED) and length >= mapping_bits:
        raw = raw[-_IPV4_BYTES:]
        length -= mapping_bits
    host_bits = 8 * len(raw) - length
    return len(raw), int.from_bytes(raw) >> host_bits << host_bits, length


class NetworkMap(Generic[T]):
    """Finds the value of the narrowest network that holds an address. Of two equal networks, the later one counts.

    Nested networks are cut into runs that do not overlap, so a look-up is one binary search.
    """

    def __init__(self, networks: Iterable[tuple[str, T]] = ()) -> None:
        values = {_read_network(network): value for network, value in networks}
        self._count = len(values)
        runs = {size: _cut_into_runs(size, values) for size in (_IPV4_BYTES, _IPV6_BYTES)}
        # It holds the runs and not the map, so that a map that is replaced is freed at once.
        self._find = functools.lru_cache(MAX_CACHED)(functools.partial(_value_at, runs))

    def __len__(self) -> int:
        return self._count

    def get(self, address: str) -> T | None:
        return self._find(address) if len(address) <= MAX_ADDRESS else None


def _value_at(runs: dict[int, tuple[list[int], list[T | None]]], address: str) -> T | None:
    raw = packed(address)
    if not raw:
        return None
    spellings = (raw[-_IPV4_BYTES:], raw) if raw.startswith(_NAT64) else (raw,)
    for spelling in spellings:
        starts, values = runs[len(spelling)]
        value = values[bisect_right(starts, int.from_bytes(spelling)) - 1]
        if value is not None:
            return value
    return None


def _cut_into_runs(size: int, networks: dict[tuple[int, int, int], T]) -> tuple[list[int], list[T | None]]:
    """Where each run starts, and its value. Of runs with the same start, the search finds the last."""
    starts: list[int] = [0]
    values: list[T | None] = [None]
    enclosing: list[tuple[int, T]] = []  # Where each ends, with the narrowest last.

    def close_up_to(address: int) -> None:
        while enclosing and enclosing[-1][0] <= address:
            starts.append(enclosing.pop()[0])
            values.append(enclosing[-1][1] if enclosing else None)

    for network in sorted(network for network in networks if network[0] == size):
        _, first, length = network
        close_up_to(first)
        enclosing.append((first + (1 << 8 * size - length), networks[network]))
        starts.append(first)
        values.append(networks[network])
    close_up_to(1 << 8 * size)
    return starts, values


class Networks:
    """A set of networks, such as the trusted proxies. `option` names it in errors."""

    def __init__(self, networks: Iterable[str], option: str) -> None:
        given = list(networks)
        self._count = len(given)
        try:
            self._map = NetworkMap((network, True) for network in given if network.lower().rstrip(":") != UNIX)
        except InputError as error:
            raise InputError(f"{option}: {error}") from None

    def __len__(self) -> int:
        return self._count

    def __contains__(self, address: str) -> bool:
        return self._map.get(address) is not None

    def trusts(self, peer: str) -> bool:
        """Only a local program can be on a Unix socket, so where there is any proxy, that peer is one."""
        return self._count > 0 if peer in _UNIX_PEERS else self._map.get(peer) is not None

    def first_outside(self, peer: str, forwarded_for: str) -> str:
        """Walk back from the peer through these proxies. What lies further left is the client's own claim."""
        if forwarded_for and self.trusts(peer):
            hops = forwarded_for[-MAX_HOPS * MAX_ADDRESS :].split(",")
            for hop in reversed(hops[-MAX_HOPS:]):
                peer = hop.strip() or peer
                if not self.trusts(peer):
                    break
        return peer
