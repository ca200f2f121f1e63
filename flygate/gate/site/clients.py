"""What each client has done, as a few decaying sums. All sites share the table.

A visitor is an address with a User-Agent, because many people can share an address. The address has a record too,
and so has the User-Agent.
Only kernels change records, under the interpreter's lock, so requests and the background thread cannot race.
"""

import math
from typing import Annotated

from flygate.brain.blocks import F4, F8, I8, U1, U2, U4, Array, Flag, Record, address_of, as_f4, record_at
from flygate.brain.nose import digest, scramble
from flygate.gate import tuning
from flygate.gate.request.innate import CACHE_LINE
from flygate.jit import step
from flygate.jit.prefetching import prefetch

WAYS = 4
BUCKETS = 1 << 14
SLOTS = WAYS * BUCKETS
MAX_NEWS = 4096
REFUSED_BY_GATE = 1  # The lowest bit of a missed tag, which is clear where the site refused.
PROBING_LEVELS = 7  # The bits of `announced` that stand for probes.
SETTLED_LEVEL = 8
WORD_LIST_LEVEL = 16
MISSES_KEPT = 8
TREES_KEPT = 4
ODDNESS_STEPS = 255


class Client(Record):
    time: F8  # As of which the sums stand.
    address: I8
    pages: I8  # A Bloom filter of the pages that it was served. A keen reader's holds nearly all.
    reader: I8  # Of an address: the visitor that was last served something that scanners do not ask for.
    read_at: U4  # When that was.
    others_read_at: U4  # The same for other visitors there.
    told_at: U4  # The `read_at` that the ledger holds.
    probing: F4  # Misses and denials, each weighed by its smell.
    misses: F4  # Their number.
    breadth: F4  # The number of sections that they fell in.
    run: F4  # Misses of short names in the last minutes, less several for each page.
    history: F4  # Like `probing`, but it lasts for days, as does `reading`.
    reading: F4
    missed_sections: U4  # One bit for each section, by its hash.
    missed: Annotated[Array, "u2", MISSES_KEPT]  # Tags of patterns, newest first, so that a repeat adds nothing.
    missed_oddness: Annotated[Array, "u1", MISSES_KEPT]
    read: Annotated[Array, "u2", 4]
    written: Annotated[Array, "u4", TREES_KEPT]  # Trees where the site has accepted its writes.
    missed_page: U2  # The tag of a page that answered 404, until the client's next style or script.
    missed_directory: U2  # The tag of its last miss's directory.
    untold: U1  # The newest misses, which the other workers have not been told.
    announced: U1  # The level that they have been told.
    is_watched: Flag  # It was served something odd, and what it does next will show whether rightly.
    is_browser: Flag  # It has loaded a style or a script.
    has_asked_for_secret: Flag
    has_asked_again: Flag  # Its last denial was of a path that it had been denied before.


class Clients(Record):
    keys: Annotated[Array, "i8", SLOTS]
    records: Annotated[Array, Client, SLOTS + 1]  # The last stays blank, for clients with no record.
    news: Annotated[Array, "i4", MAX_NEWS]  # A ring of slots.
    news_written: I8
    salt: I8


RECORD_BYTES = Client.dtype.itemsize


class ClientBytes(Record):
    bytes: Annotated[Array, "u1", RECORD_BYTES]


clients_at = record_at(Clients)
_bytes_at = record_at(ClientBytes)


@step
def keys_of(clients: Clients, household: bytes, agent: int) -> tuple[int, int]:
    """The address's key and the visitor's. They are salted hashes, so that no address is kept."""
    salted = scramble(digest(household, 0, len(household), clients.salt))
    address = scramble(salted ^ clients.salt) | 1
    return address, scramble(address ^ agent) | 1


@step
def _first_slot(key: int) -> int:
    return WAYS * (key >> 8 & BUCKETS - 1)


@step
def slot_of(clients: Clients, key: int) -> int:
    first = _first_slot(key)
    for slot in range(first, first + WAYS):
        if clients.keys[slot] == key:
            return slot
    return SLOTS


@step
def find_client(clients: Clients, key: int) -> Client:
    """To read, never to write: it is the shared blank one if there is none."""
    client: Client = clients.records[slot_of(clients, key)]
    return client


@step
def prefetch_client(clients: Clients, key: int) -> None:
    """Have the CPU fetch the key's bucket, while other work goes on."""
    first = _first_slot(key)
    prefetch(address_of(clients.keys) + clients.keys.itemsize * first)
    for line in range(0, WAYS * RECORD_BYTES, CACHE_LINE):
        prefetch(address_of(clients.records[first]) + line)


@step
def fading(since: float, now: float) -> tuple[float, float]:
    """What is left by now of the brief sums, and of the long ones."""
    if not since:
        return 0.0, 0.0
    age = as_f4(abs(now - since) * math.log(2))
    return math.exp(-age / as_f4(tuning.BRIEF_HALF_LIFE)), math.exp(-age / as_f4(tuning.LONG_HALF_LIFE))


@step
def run_of(client: Client, now: float) -> float:
    return client.run * 0.5 ** as_f4(abs(now - client.time) / tuning.RUN_HALF_LIFE) if client.run else 0.0


@step
def has_been_caught(clients: Clients, key: int, now: float) -> bool:
    """In the last days."""
    client = find_client(clients, key)
    return key != 0 and client.history * fading(client.time, now)[1] >= tuning.CAUGHT


@step
def open_client(clients: Clients, key: int, address: int, now: float) -> Client:
    """The record as of now, to add to."""
    slot = slot_of(clients, key)
    if slot == SLOTS:
        slot = _slot_that_says_least(clients, key, now)
        clear(clients, slot)
        clients.keys[slot] = key
    client: Client = clients.records[slot]
    if abs(now - client.time) >= 1:
        _fade(client, now)
    client.address = address
    return client


@step
def _slot_that_says_least(clients: Clients, key: int, now: float) -> int:
    chosen = first = _first_slot(key)
    least = math.inf
    for slot in range(first, first + WAYS):
        if not clients.keys[slot]:
            return slot
        held: Client = clients.records[slot]
        evidence = min(held.reading + held.history, tuning.MOST_WORTH_KEEPING)
        worth = tuning.BRIEF_HALF_LIFE * evidence - abs(now - held.time)
        if worth < least:
            chosen = slot
            least = worth
    return chosen


@step
def _fade(client: Client, now: float) -> None:
    brief, long = fading(client.time, now)
    client.probing *= brief
    client.misses *= brief
    client.breadth *= brief
    client.run = run_of(client, now)
    client.history *= long
    client.reading *= long
    if client.misses < tuning.SLIGHT:
        client.missed_sections = 0
    if client.reading < tuning.SLIGHT:
        forget_tags(client.read)
    if client.history < tuning.SLIGHT:
        client.has_asked_for_secret = False
    client.time = now


@step
def clear(clients: Clients, slot: int) -> None:
    forget_tags(_bytes_at(address_of(clients.records[slot])).bytes)


@step
def forget_tags(tags: Array) -> None:
    for at in range(len(tags)):
        tags[at] = 0


@step
def is_remembered(tags: Array, tag: int) -> bool:
    found = False
    for at in range(len(tags)):
        found |= tags[at] == tag
    return found


@step
def remember(tags: Array, tag: int) -> None:
    for at in range(len(tags) - 1, 0, -1):
        tags[at] = tags[at - 1]
    tags[0] = tag


@step
def tag_of(key: int) -> int:
    """Sixteen bits of a key. It is never 0, and leaves the lowest bit free."""
    return max(key >> 32 & 0xFFFE, 2)


@step
def section_bit(key: int) -> int:
    return 1 << (key >> 20 & 31)


@step
def page_bits(key: int) -> int:
    return 1 << (key >> 8 & 63) | 1 << (key >> 14 & 63)


@step
def has_missed(client: Client, tag: int) -> bool:
    """Whether the gate or the site refused it."""
    return is_remembered(client.missed, tag & ~REFUSED_BY_GATE) or is_remembered(client.missed, tag | REFUSED_BY_GATE)


@step
def add_miss(client: Client, tag: int, oddness: float, count: float, section: int) -> None:
    """`count` is how far it was a miss at all. A doubtful denial must not make the others look like dead links."""
    remember(client.missed, tag)
    remember(client.missed_oddness, round(oddness * ODDNESS_STEPS))
    client.untold = min(client.untold + 1, MISSES_KEPT)
    client.probing = min(client.probing + oddness, tuning.MAX_SUM)
    client.history = min(client.history + oddness, tuning.MAX_SUM)
    client.misses = min(client.misses + (count if tag & REFUSED_BY_GATE else 1), tuning.MAX_SUM)
    if not client.missed_sections & section:
        client.breadth = min(client.breadth + count, tuning.MAX_SUM)
        client.missed_sections |= section


@step
def add_reading(client: Client, credit: float, ceiling: float) -> None:
    """A page does not clear a record."""
    client.reading = max(client.reading, min(client.reading + credit, ceiling))


@step
def level_of(client: Client) -> int:
    probes = int(min(client.probing + tuning.NEWS_ROUNDING, tuning.NEWS_LEVELS))
    is_heavy = client.probing > tuning.HEAVY_PROBING
    is_settled = client.reading >= tuning.SETTLED
    is_word_list = client.run >= tuning.WORD_LIST
    return probes + is_heavy + SETTLED_LEVEL * is_settled + WORD_LIST_LEVEL * is_word_list


@step
def announce(clients: Clients, client: Client) -> None:
    """Queue the record for the other workers."""
    slot = (address_of(client) - address_of(clients.records)) // RECORD_BYTES
    clients.news[clients.news_written % MAX_NEWS] = slot
    clients.news_written += 1
    client.announced = level_of(client)


@step
def announce_new_level(clients: Clients, client: Client) -> None:
    """Only a level that would change the other workers' verdicts is worth telling."""
    level = level_of(client)
    if level and level != client.announced:
        announce(clients, client)
    client.announced = level
