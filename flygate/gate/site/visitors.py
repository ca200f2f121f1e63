"""The clients' table from Python's side: keys, news for the other workers, and forgetting."""

import hashlib
import re
import secrets
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import Block, Record, address_of, layout, record_at
from flygate.gate.addresses.networks import household
from flygate.gate.request.innate import odour_at
from flygate.gate.site.clients import (
    MAX_NEWS,
    SLOTS,
    Client,
    Clients,
    clear,
    clients_at,
    fading,
    find_client,
    is_remembered,
    keys_of,
    level_of,
    open_client,
    remember,
    slot_of,
)
from flygate.gate.site.tables import LAST_SECOND
from flygate.gate.tuning import LONG_HALF_LIFE, MAX_SUM
from flygate.jit import entry, step

MAX_READERS_TOLD = 20  # In one batch of news. Another worker needs a reader's record only for an odd path.
# What other workers are told of a record.
_SHARED = "address time served_at probing misses breadth streak history reading missed_sections read_sections written"
NEWS = layout(key="i8", **{name: Client.dtype[name] for name in _SHARED.split()})
NEWS_BYTES = NEWS.itemsize
Time = Annotated[float, msgspec.Meta(ge=0, le=LAST_SECOND)]

_KEYS = layout(address="i8", visitor="i8", slot="i8")
_keys_at, _news_at = record_at(_KEYS), record_at(NEWS)


@entry
def _find(clients: int, client: bytes, agent: bytes, out: int) -> None:
    """The slot is the address's."""
    keys = _keys_at(out)
    keys.address, keys.visitor = keys_of(
        clients_at(clients), client, odour_at(address_of(agent)).key if len(agent) else 0
    )
    keys.slot = slot_of(clients_at(clients), keys.address)


@step
def _merge(clients: Record, news: Record) -> None:
    """Each worker has seen some of its requests, and may have heard of the rest, so the greater sum holds."""
    held = find_client(clients, news.key)
    is_later = news.time > held.time
    record = open_client(clients, news.key, news.address, max(news.time, held.time))
    brief, long = fading(news.time, record.time)
    record.probing, record.misses = max(record.probing, brief * news.probing), max(record.misses, brief * news.misses)
    record.history, record.reading = max(record.history, long * news.history), max(record.reading, long * news.reading)
    record.breadth, record.streak = (
        max(record.breadth, brief * news.breadth),
        news.streak if is_later else record.streak,
    )
    record.served_at = max(record.served_at, news.served_at)
    record.missed_sections |= news.missed_sections
    record.read_sections |= news.read_sections
    for at in range(len(news.written)):
        if news.written[at] and not is_remembered(record.written, news.written[at]):
            remember(record.written, news.written[at])
    record.announced = level_of(record)


@entry
def _hear(clients: int, batch: bytes) -> bool:
    """False if it is damaged."""
    for at in range(0, len(batch) - NEWS_BYTES + 1, NEWS_BYTES):
        news = _news_at(address_of(batch) + at)
        is_sound = news.key != 0 and 0 <= news.time <= LAST_SECOND and 0 <= news.served_at <= LAST_SECOND
        for amount in (news.probing, news.misses, news.breadth, news.streak, news.history, news.reading):
            is_sound &= 0 <= amount <= MAX_SUM
        if not is_sound:
            return False
        _merge(clients_at(clients), news)
    return len(batch) % NEWS_BYTES == 0


@entry
def _forget(clients_address: int, address: int, before: float) -> None:
    clients = clients_at(clients_address)
    for slot in range(SLOTS):
        if clients.keys[slot]:
            record = clients.records[slot]
            if address in (0, record.address) and record.time <= before:
                clients.keys[slot] = 0
                clear(clients, slot)


class Visitors:
    """A key is 16 hexadecimal digits for an address, and 16 more for a visitor there."""

    def __init__(self) -> None:
        self.block = Block(Clients)
        self.block.claim()
        self.address = self.block.address
        self.block.fields["salt"] = secrets.randbits(62)
        self._keys: NDArray[np.int64] = self.block.fields["keys"]
        self._records = self.block.fields["records"]
        self._news_read = 0

    def __len__(self) -> int:
        return int(np.count_nonzero(self._keys))

    def start_afresh(self) -> None:
        self._keys[:], self.block.fields["salt"] = 0, 0

    def identify(self, secret: str) -> None:
        """Workers on one memory agree on keys."""
        self.block.fields["salt"] = int.from_bytes(hashlib.blake2b(secret.encode(), digest_size=7).digest())

    def as_asked(self, client: str) -> bytes:
        """An address, or a decision's `visitor`, for a dry run of the kernels."""
        is_key = re.fullmatch("[0-9a-f]{32}", client)
        return b"\0" + bytes.fromhex(client) if is_key else household(client).encode()

    def key(self, address: str, agent: bytes) -> str:
        return self._found(address, agent).tobytes()[:16].hex()

    def address_key(self, address: str) -> str:
        return self.key(address, b"")[:16]

    def is_reading(self, address: str, now: float) -> bool:
        """Whether someone at this address has lately been served more than the home page."""
        served_at = self._records["served_at"][self._found(address, b"")["slot"]]
        return bool(served_at and abs(now - served_at) < LONG_HALF_LIFE)

    def last_changed(self, address_key: str) -> float | None:
        """None if the address has no record."""
        if not re.fullmatch("[0-9a-f]{16}", address_key):
            return None
        times = self._records["time"][:SLOTS][
            (self._keys != 0) & (self._records["address"][:SLOTS] == _number(address_key))
        ]
        return float(times.max()) if len(times) else None

    def take_news(self, since: float) -> NDArray[np.void]:
        """The records that other workers should hear of, if they have changed since that time."""
        written = int(self.block.fields["news_written"])
        numbers, self._news_read = np.arange(max(self._news_read, written - MAX_NEWS), written), written
        slots = np.unique(self.block.fields["news"][numbers % MAX_NEWS])
        news, shared = np.zeros(len(slots), NEWS), _SHARED.split()
        news["key"], news[shared] = self._keys[slots], self._records[slots][shared]
        news = news[(news["key"] != 0) & (news["time"] > since)]
        is_only_reader = (news["probing"] < 0.5) & (news["written"][:, 0] == 0) & (news["key"] != news["address"])
        return np.asarray(news[~is_only_reader | (is_only_reader.cumsum() <= MAX_READERS_TOLD)])

    def hear(self, news: bytes) -> None:
        if not _hear(self.address, news):
            raise ValueError("these are no clients' records")

    def forget(self, address_key: str, before: float) -> None:
        """Clear an address's records, or with an empty key all of them."""
        _forget(self.address, _number(address_key), before)

    def _found(self, address: str, agent: bytes) -> NDArray[np.void]:
        keys = np.empty((), _KEYS)
        _find(self.address, household(address).encode(), agent, keys.ctypes.data)
        return keys


def _number(key: str) -> int:
    return int(np.frombuffer(bytes.fromhex(key), np.int64).item()) if key else 0
