"""The clients' table from Python's side: keys, readers, and forgetting."""

import functools
import hashlib
import re
import secrets
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import Array, Block, Record, address_of, on_stack
from flygate.gate import tuning
from flygate.gate.addresses.networks import household
from flygate.gate.request.innate import odour_at
from flygate.gate.site.clients import SLOTS, Clients, clear, clients_at, find_client, has_been_caught, keys_of
from flygate.jit import Utf8, entry, step
from flygate.jit.results import from_latin1
from flygate.jit.texts import part

KEY_DIGITS = 16
SALT_BYTES = 7
_HEXADECIMAL = b"0123456789abcdef"


class Digits(Record):
    text: Annotated[Array, "u1", 2 * KEY_DIGITS]


_new_digits = on_stack(Digits)


@step
def _spell(key: int, digits: Digits, start: int) -> None:
    """Its bytes in hexadecimal, the lowest first."""
    for place in range(KEY_DIGITS):
        digits.text[start + place] = _HEXADECIMAL[key >> 4 * (place ^ 1) & 15]


@entry
def _key(clients: int, client: Utf8, agent: bytes) -> str:
    """Without an `agent`, the address's."""
    address, visitor = keys_of(clients_at(clients), client, odour_at(address_of(agent)).key if len(agent) else 0)
    digits = _new_digits()
    _spell(address, digits, 0)
    _spell(visitor, digits, KEY_DIGITS)
    return from_latin1(part(digits.text, 0, 2 * KEY_DIGITS if len(agent) else KEY_DIGITS))


@entry
def _last_read_at(clients_address: int, client: Utf8, left_out: int, now: float) -> int:
    clients = clients_at(clients_address)
    address_key, _ = keys_of(clients, client, 0)
    address = find_client(clients, address_key)
    if address.reader == left_out or has_been_caught(clients, address.reader, now):
        return address.others_read_at
    return max(address.others_read_at, address.read_at)


@entry
def _is_browser(clients: int, visitor: int) -> bool:
    return bool(find_client(clients_at(clients), visitor).is_browser)


@entry
def _forget(clients_address: int, address: int, before: float) -> None:
    clients = clients_at(clients_address)
    for slot in range(SLOTS):
        record = clients.records[slot]
        if clients.keys[slot] and address in (0, record.address) and record.time <= before:
            clients.keys[slot] = 0
            clear(clients, slot)


class Visitors:
    """A key is 16 hexadecimal digits for an address, and 16 more for a visitor there."""

    def __init__(self) -> None:
        self.block = Block(Clients)
        self.block.claim()
        self.block.fields["salt"] = secrets.randbits(8 * SALT_BYTES)
        self.address = self.block.address
        self.key_of = functools.partial(_key, self.address)  # From a household, and a User-Agent's odour or nothing.
        self.keys: NDArray[np.int64] = self.block.fields["keys"]
        self.records: NDArray[np.void] = self.block.fields["records"]

    def __len__(self) -> int:
        return int(np.count_nonzero(self.keys))

    def start_afresh(self) -> None:
        self.keys[:] = 0
        self.block.fields["salt"] = 0

    def identify(self, secret: str) -> None:
        """Workers on one memory agree on keys."""
        self.block.fields["salt"] = int.from_bytes(hashlib.blake2b(secret.encode(), digest_size=SALT_BYTES).digest())

    def as_asked(self, client: str) -> bytes:
        """An address, or a decision's `visitor`, for a dry run of the kernels."""
        return b"\0" + bytes.fromhex(client) if is_visitor_key(client) else household(client).encode()

    def address_key(self, address: str) -> str:
        return self.key_of(household(address), b"")

    def is_reading(self, address: str, now: float, besides: str = "") -> bool:
        """Whether someone at this address has lately been served more than the home page, and is not caught.

        `besides` is the key of a visitor whose own reading does not count.
        """
        read_at = _last_read_at(self.address, household(address), _number(besides[KEY_DIGITS:]), now)
        return read_at > 0 and abs(now - read_at) < tuning.READING_SHIELDS_FOR

    def is_browser(self, visitor: str) -> bool:
        """Whether the visitor with this key has loaded a style or a script."""
        return _is_browser(self.address, _number(visitor[KEY_DIGITS:]))

    def last_changed(self, address_key: str) -> float | None:
        """None if the address has no record."""
        if not _is_key(address_key, KEY_DIGITS):
            return None
        records = self.records[:SLOTS]
        times = records["time"][(self.keys != 0) & (records["address"] == _number(address_key))]
        return float(times.max()) if len(times) else None

    def forget(self, address_key: str, before: float) -> None:
        """Clear an address's records, or with an empty key all of them."""
        _forget(self.address, _number(address_key), before)


def is_visitor_key(text: str) -> bool:
    return _is_key(text, 2 * KEY_DIGITS)


def _is_key(text: str, digits: int) -> bool:
    return len(text) == digits and bool(re.fullmatch("[0-9a-f]*", text))


def _number(key: str) -> int:
    return int.from_bytes(bytes.fromhex(key), "little", signed=True)
