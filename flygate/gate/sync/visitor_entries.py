"""Clients' records as ledger entries, and back."""

import base64
import secrets
from collections.abc import Iterator

from flygate.gate.site.visitors import Visitors
from flygate.memory.ledger import Entry

VISITORS = "visitors"
VISITORS_LAST = 86_400  # Seconds. By then a record has faded.
VISITORS_IN_ENTRY = 16  # A key for each client would have the store rewrite its whole index.


def take_visitors(clients: Visitors, now: float) -> Iterator[Entry]:
    """Several to an entry, under keys that rise. Those of an old log are left out."""
    news = clients.take_news(since=now - VISITORS_LAST)
    for start in range(0, len(news), VISITORS_IN_ENTRY):
        batch = news[start : start + VISITORS_IN_ENTRY]
        key = f"{int(now):09x}{secrets.token_hex(6)}"
        value = base64.b64encode(batch.tobytes()).decode()
        yield Entry(VISITORS, key, value, float(batch["time"].max()) + VISITORS_LAST)


def apply_visitors(clients: Visitors, entry: Entry) -> None:
    clients.hear(base64.b64decode(entry.value, validate=True))
