"""What workers tell each other of their clients. Each has seen only some of a client's requests."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import F4, F8, I8, U1, U4, Array, Flag, Record, address_of, record_at
from flygate.gate import tuning
from flygate.gate.site.clients import (
    MAX_NEWS,
    MISSES_KEPT,
    ODDNESS_STEPS,
    TREES_KEPT,
    Client,
    Clients,
    add_miss,
    clients_at,
    fading,
    find_client,
    has_been_caught,
    has_missed,
    is_remembered,
    level_of,
    open_client,
    remember,
)
from flygate.gate.site.tables import LAST_SECOND
from flygate.gate.site.visitors import Visitors
from flygate.jit import entry, step


class SharedRecord(Record):
    """The key, and those of a Client's fields that other workers need. The ledger holds these very bytes."""

    key: I8
    address: I8
    time: F8
    reader: I8
    pages: I8
    read_at: U4
    others_read_at: U4
    probing: F4
    misses: F4
    breadth: F4
    history: F4
    reading: F4
    run: F4
    missed_sections: U4
    written: Annotated[Array, "u4", TREES_KEPT]
    missed: Annotated[Array, "u2", MISSES_KEPT]
    missed_oddness: Annotated[Array, "u1", MISSES_KEPT]
    untold: U1
    is_browser: Flag
    has_asked_for_secret: Flag


RECORD_BYTES = SharedRecord.dtype.itemsize
_SHARED_FIELDS = [name for name in SharedRecord.dtype.names or () if name != "key"]
_record_at = record_at(SharedRecord)


@step
def _is_sound(told: SharedRecord) -> bool:
    is_sound = told.key != 0 and 0 <= told.time <= LAST_SECOND and 0 <= told.run <= tuning.LONGEST_RUN
    for amount in (told.probing, told.misses, told.breadth, told.history, told.reading):
        is_sound &= 0 <= amount <= tuning.MAX_SUM
    return is_sound


@step
def _merge_misses(client: Client, told: SharedRecord) -> None:
    """Each new miss is added, unless this worker has it too. Beyond those, the greater sum holds."""
    brief, long = fading(told.time, client.time)
    untold = client.untold
    for at in range(min(told.untold, MISSES_KEPT)):
        if not has_missed(client, told.missed[at]):
            oddness = brief * told.missed_oddness[at] / ODDNESS_STEPS
            add_miss(client, told.missed[at], oddness, oddness, told.missed_sections)
    client.untold = min(untold + MISSES_KEPT * (untold > 0), MISSES_KEPT)  # Ours now lie further back.
    client.probing = max(client.probing, brief * told.probing)
    client.misses = max(client.misses, brief * told.misses)
    client.breadth = max(client.breadth, brief * told.breadth)
    client.history = max(client.history, long * told.history)
    client.missed_sections |= told.missed_sections
    client.has_asked_for_secret |= told.has_asked_for_secret


@step
def _merge_reading(clients: Clients, client: Client, told: SharedRecord) -> None:
    client.reading = max(client.reading, fading(told.time, client.time)[1] * told.reading)
    client.pages |= told.pages
    client.is_browser |= told.is_browser
    for at in range(TREES_KEPT):
        if told.written[at] and not is_remembered(client.written, told.written[at]):
            remember(client.written, told.written[at])
    client.others_read_at = max(client.others_read_at, told.others_read_at)
    is_later = told.read_at > client.read_at
    earlier_reader = client.reader if is_later else told.reader
    if told.reader != client.reader and not has_been_caught(clients, earlier_reader, client.time):
        client.others_read_at = max(client.others_read_at, min(client.read_at, told.read_at))
    if is_later:
        client.reader = told.reader
        client.read_at = told.read_at
        client.told_at = told.read_at


@entry
def _merge(clients_address: int, batch: bytes) -> bool:
    """Returns whether all its records were sound. The others are passed over."""
    clients = clients_at(clients_address)
    are_sound = len(batch) % RECORD_BYTES == 0
    for at in range(0, len(batch) - RECORD_BYTES + 1, RECORD_BYTES):
        told = _record_at(address_of(batch) + at)
        if not _is_sound(told):
            are_sound = False
            continue
        held_time = find_client(clients, told.key).time
        client = open_client(clients, told.key, told.address, max(told.time, held_time))
        if told.time >= held_time - tuning.RUN_TOLD_WITHIN:
            client.run = max(client.run, told.run)
        _merge_misses(client, told)
        _merge_reading(clients, client, told)
        client.announced = level_of(client)
    return are_sound


class Sharing:
    def __init__(self, visitors: Visitors) -> None:
        self._visitors = visitors
        self._taken = 0  # Announcements.

    def take(self, since: float) -> NDArray[np.void]:
        """The records that other workers should hear of, if they have changed since that time."""
        fields = self._visitors.block.fields
        records = self._visitors.records
        written = int(fields["news_written"])
        numbers = np.arange(max(self._taken, written - MAX_NEWS), written)
        self._taken = written
        slots = np.unique(fields["news"][numbers % MAX_NEWS])
        slots = slots[(self._visitors.keys[slots] != 0) & (records["time"][slots] > since)]
        is_only_reader = (records["probing"][slots] < tuning.WORTH_TELLING) & (records["written"][slots, 0] == 0)
        is_only_reader &= records["run"][slots] < tuning.WORD_LIST
        is_address = records["read_at"][slots] > 0  # Its readers keep it off the firewall's list after a restart.
        is_only_reader &= ~is_address | (is_address.cumsum() > tuning.MAX_ADDRESSES_TOLD)
        slots = slots[~is_only_reader | (is_only_reader.cumsum() <= tuning.MAX_READERS_TOLD)]
        told = np.zeros(len(slots), SharedRecord.dtype)
        told["key"] = self._visitors.keys[slots]
        told[_SHARED_FIELDS] = records[slots][_SHARED_FIELDS]
        records["untold"][slots] = 0
        records["told_at"][slots] = told["read_at"]
        return told

    def merge(self, batch: bytes) -> None:
        """Raises ValueError if a record is damaged, after it has taken the others."""
        if not _merge(self._visitors.address, batch):
            raise ValueError("a client's record is damaged")
