"""What one site has shown, in tables of bounded size. Paths are held as hashes."""

import math
from typing import Annotated

from flygate.brain.blocks import F8, I8, U1, U2, U4, Array, Flag, Record, address_of, record_at
from flygate.brain.kenyon import CELLS
from flygate.brain.nose import scramble
from flygate.gate import tuning
from flygate.gate.request.innate import CACHE_LINE
from flygate.gate.site.keys import Keys, low_half
from flygate.jit import step
from flygate.jit.prefetching import prefetch

LAST_SECOND = 4e9  # That 32 bits hold.
MAX_COUNT = 255  # That one byte holds.
PAGE_LASTS = tuning.PAGE_DAYS * tuning.DAY
PROBE_LASTS = tuning.PROBE_DAYS * tuning.DAY
WAYS = 8
FIRST_BUCKETS = 1 << 8
MAX_BUCKETS = 1 << 16
PROBE_SLOTS = 8192
SIZE_SLOTS = 256
PLASTIC_MBONS = 16

# Marks of a page.
SERVED = 1  # The site has answered it with content.
KNOWN = 2  # It passes without a score.
SHARED = 4  # Two addresses have asked for it, so it is nobody's private link.
ROUTE = 8  # The app declares it.
TAUGHT = 16  # It is counted in its directories and its type.
INCIDENTAL = 32  # Media, or an upload: it does not show what kinds of page its directory has.
LEAKS = 64  # Its answer was a secret or a revealing file, for a client that nothing had invited.
MANY_ASKERS = 1  # In place of a tag: two addresses have been served under this directory.


class Name(Record):
    """A page, a directory, or both. Also a file type, and a file type within one directory."""

    key: I8
    time: U4  # When it, or something under it, was last served.
    size: U4
    pages: U2  # Under it.
    types: U2  # One bit for each type of file under it but incidental ones, by its hash.
    asker: U2  # A tag of the last address that was served it.
    innocents: U1  # How many were served it, and how many scanners were.
    scanners: U1
    page_time: U4
    marks: U1
    tree_asker: U2


class Probe(Record):
    """A path that the site has refused, or a section with doubtful denials."""

    tag: U4
    time: U4
    refused_at: U4
    asker: U2
    refusals: U1
    doubts: U1


class Size(Record):
    """A size that the answers to several patterns had."""

    size: U4
    tags: Annotated[Array, "u2", 2]
    votes: U2
    is_ordinary: Flag
    odd_votes: U1


class Echo(Record):
    """A run of odd paths whose answers had nearly one size."""

    size: I8
    page: I8
    count: I8


class Tables(Record):
    served: Annotated[Array, "i2", (PLASTIC_MBONS, CELLS)]  # The plastic synapses.
    refused: Annotated[Array, "i2", (PLASTIC_MBONS, CELLS)]
    probes: Annotated[Array, Probe, PROBE_SLOTS]
    sizes: Annotated[Array, Size, SIZE_SLOTS]
    blank_name: Name  # These stand for whatever is not held, so nothing may write to them.
    blank_probe: Probe
    nose: I8  # Addresses of other blocks.
    clients: I8
    weights: I8
    lessons: I8
    names: I8
    buckets: I8
    skipped_guards: I8  # One bit for each, to measure what it is worth.
    visits: I8  # Pages served, counted once for each client.
    home_size: I8
    faded_at: F8
    home_watched_at: F8
    is_graded: Flag  # Somebody looks at its answers, and withholds secrets.
    redirects_all: Flag  # Even its home page, as to HTTPS.
    live_echo: Echo
    audited_echo: Echo  # What a log says of a denied request must change no verdict.


NAME_BYTES = Name.dtype.itemsize
BUCKET_BYTES = WAYS * NAME_BYTES
ALL_NAMES_BYTES = MAX_BUCKETS * BUCKET_BYTES


class NameWords(Record):
    words: Annotated[Array, "i8", NAME_BYTES // 8]


site_at = record_at(Tables)
_name_at = record_at(Name)
_words_at = record_at(NameWords)


@step
def seconds(now: float) -> int:
    return int(min(max(now, 1.0), LAST_SECOND))


@step
def one_more(count: int) -> int:
    return min(count + 1, MAX_COUNT)


@step
def _slot_bits(key: int) -> int:
    """A key's lowest bit is always set."""
    return key >> 8


@step
def _bucket_of(site: Tables, key: int) -> int:
    return site.names + BUCKET_BYTES * (_slot_bits(key) & site.buckets - 1)


@step
def prefetch_path(site: Tables, keys: Keys) -> None:
    """Have the CPU fetch what the site holds about the path, while other work goes on."""
    for key in (keys.page, keys.section, keys.siblings, keys.cousins):
        for line in range(0, BUCKET_BYTES, CACHE_LINE):
            prefetch(_bucket_of(site, key) + line)
    prefetch(address_of(_probe_slot(site, keys.page)))


@step
def _is_fresh(name: Name, now: float) -> bool:
    return name.marks & ROUTE != 0 or now - name.time < PAGE_LASTS


@step
def find_name(site: Tables, key: int, now: float) -> Name:
    """To read, never to write: it is the shared blank one if it is not held, or has not been served lately."""
    first = _bucket_of(site, key)
    for way in range(WAYS):
        name = _name_at(first + way * NAME_BYTES)
        if name.key == key and _is_fresh(name, now):
            return name
        if not name.key:
            break
    return site.blank_name


@step
def open_name(site: Tables, key: int, now: float) -> Name:
    """The name, renewed or new. When the table can grow no more, it displaces the least used of its bucket."""
    name = _place_for(site, key)
    while _worth(name, key) >= now - PAGE_LASTS and site.buckets < MAX_BUCKETS:
        _grow(site)
        name = _place_for(site, key)
    if name.key != key or not _is_fresh(name, now):
        _copy(address_of(site.blank_name), address_of(name))
    name.key = key
    name.time = max(name.time, seconds(now))
    return name


@step
def _place_for(site: Tables, key: int) -> Name:
    first = _bucket_of(site, key)
    chosen = _name_at(first)
    for way in range(1, WAYS):
        held = _name_at(first + way * NAME_BYTES)
        if _worth(held, key) < _worth(chosen, key):
            chosen = held
    return chosen


@step
def _worth(held: Name, newcomer: int) -> float:
    """What is lost if the newcomer takes this place, as the time of its last use. Free places come last in a bucket."""
    if held.key == newcomer or not held.key:
        return -math.inf
    is_shared = held.marks & SHARED != 0 or held.pages > 1
    is_route = held.marks & ROUTE != 0
    return held.time + tuning.SHARED_HEAD_START * is_shared + LAST_SECOND * is_route


@step
def _grow(site: Tables) -> None:
    """Split each bucket in place. The block has room for the largest table, which costs nothing until it is used."""
    for bucket in range(site.buckets):
        low = first = site.names + BUCKET_BYTES * bucket
        high = first + BUCKET_BYTES * site.buckets
        for at in range(first, first + BUCKET_BYTES, NAME_BYTES):
            if _slot_bits(_name_at(at).key) & site.buckets:
                _copy(at, high)
                high += NAME_BYTES
            elif _name_at(at).key:
                _copy(at, low)
                low += NAME_BYTES
        for at in range(low, first + BUCKET_BYTES, NAME_BYTES):
            _copy(address_of(site.blank_name), at)
    site.buckets *= 2


@step
def _copy(source: int, target: int) -> None:
    words = _words_at(source).words
    for at in range(len(words)):
        _words_at(target).words[at] = words[at]


@step
def page_marks(name: Name, now: float) -> int:
    """A directory can outlive the page of the same name."""
    is_fresh = name.marks & ROUTE != 0 or now - name.page_time < PAGE_LASTS
    return int(name.marks) if is_fresh else 0


@step
def marks_of(site: Tables, key: int, now: float) -> int:
    return page_marks(find_name(site, key, now), now)


@step
def is_exposed(name: Name) -> bool:
    """It leaks, or nobody has seen its answer and it has been served to scanners and not to more others."""
    is_cleared = name.innocents > max(name.scanners, tuning.FEW_INNOCENTS) or name.marks & KNOWN != 0
    return name.marks & LEAKS != 0 or (name.scanners > 0 and not is_cleared)


@step
def _probe_slot(site: Tables, key: int) -> Probe:
    probe: Probe = site.probes[_slot_bits(key) & PROBE_SLOTS - 1]
    return probe


@step
def _probe_tag(key: int) -> int:
    return low_half(key >> 32)


@step
def find_probe(site: Tables, key: int, now: float) -> Probe:
    """To read, never to write: it is the shared blank one if it is not held."""
    probe = _probe_slot(site, key)
    is_held = probe.tag == _probe_tag(key) and now - probe.time < PROBE_LASTS
    return probe if is_held else site.blank_probe


@step
def open_probe(site: Tables, key: int, now: float) -> Probe:
    probe = _probe_slot(site, key)
    if not find_probe(site, key, now).time:
        probe.tag = _probe_tag(key)
        probe.refused_at = probe.asker = probe.refusals = probe.doubts = 0
    probe.time = seconds(now)
    return probe


@step
def size_slot(site: Tables, size: int) -> Size:
    slot: Size = site.sizes[scramble(size) & SIZE_SLOTS - 1]
    return slot
