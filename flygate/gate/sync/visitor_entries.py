"""Clients' records as ledger entries, and back."""

import base64
import secrets
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from cachetools import FIFOCache

from flygate.brain.blocks import F4, F8, I8, U4, Array, Record
from flygate.gate import tuning
from flygate.gate.site.sharing import SharedRecord, Sharing
from flygate.gate.site.tables import LAST_SECOND
from flygate.gate.site.visitors import Visitors
from flygate.memory.ledger import Entry

RECORDS = "records"
RECORDS_OF_0_2 = "visitors"
RECORDS_IN_ENTRY = 16  # A key for each client would have the store rewrite its whole index.
MAX_OWN_KEYS = 1024


class _RecordOf02(Record):
    key: I8
    address: I8
    time: F8
    served_at: F8
    probing: F4
    misses: F4
    breadth: F4
    streak: F4
    history: F4
    reading: F4
    missed_sections: U4
    read_sections: U4
    written: Annotated[Array, "u4", 4]


_KEPT_FIELDS = [name for name in _RecordOf02.dtype.names or () if name in (SharedRecord.dtype.names or ())]


class VisitorEntries:
    def __init__(self, clients: Visitors) -> None:
        self._sharing = Sharing(clients)
        self._own_keys: FIFOCache[str, bool] = FIFOCache(MAX_OWN_KEYS)  # Their misses must not be added again.

    def take(self, now: float) -> Iterator[Entry]:
        """Several to an entry, under keys that rise. Those of an old log are left out."""
        records = self._sharing.take(since=now - tuning.RECORDS_LAST)
        for start in range(0, len(records), RECORDS_IN_ENTRY):
            batch = records[start : start + RECORDS_IN_ENTRY]
            key = f"{int(now):09x}{secrets.token_hex(6)}"
            self._own_keys[key] = True
            value = base64.b64encode(batch.tobytes()).decode()
            yield Entry(RECORDS, key, value, float(batch["time"].max()) + tuning.RECORDS_LAST)

    def apply(self, entry: Entry) -> None:
        if self._own_keys.pop(entry.key, False):
            return
        batch = base64.b64decode(entry.value, validate=True)
        self._sharing.merge(_upgraded(batch) if entry.kind == RECORDS_OF_0_2 else batch)


def _upgraded(batch: bytes) -> bytes:
    old = np.frombuffer(batch, _RecordOf02.dtype)
    new = np.zeros(len(old), SharedRecord.dtype)
    new[_KEPT_FIELDS] = old[_KEPT_FIELDS]
    new["others_read_at"] = np.nan_to_num(old["served_at"]).clip(0, LAST_SECOND)
    return new.tobytes()
