"""The innate smell: MBONs whose trained weights ship with the package. They answer in log-odds of a probe."""

import functools
import re
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import F4, I4, I8, Array, Block, Record, address_of, on_stack, record_at
from flygate.brain.fly import Fly
from flygate.brain.kenyon import CELLS, GROUPS, encode, wiring_at
from flygate.brain.nose import Levels, Text, digest, scramble
from flygate.brain.synapses import MBON_BYTES, respond
from flygate.gate.request.agents import MAX_CACHED_AGENTS, MAX_USER_AGENT
from flygate.gate.request.whiffs import (
    AGENT,
    DIRECTORY,
    MAX_BYTES,
    NAME,
    PAGE,
    SHAPE,
    TYPE,
    WORD,
    Whiffs,
    new_whiffs,
    strip_versions,
)
from flygate.gate.tuning import ONSET, SHAPE_ONSET
from flygate.jit import entry, step
from flygate.jit.prefetching import prefetch
from flygate.jit.results import as_bytes
from flygate.jit.texts import part

# Unrelated whiffs share too many Kenyon cells for one MBON to tell thousands apart, so a whiff's onset picks its MBON.
WORD_MBONS = 128
TYPE_MBONS = 32
SHAPE_MBONS = 32
AGENT_MBONS = 4
INNATE_MBONS = WORD_MBONS + TYPE_MBONS + SHAPE_MBONS + AGENT_MBONS
CACHED_ODOURS = 4096
CACHE_LINE = 64


class Odour(Record):
    code: Annotated[Array, "u4", GROUPS]
    key: I8  # A hash of the whiff.
    onset: I8  # A hash of its first letters.
    innate: F4
    mbon: I4
    padding: Annotated[Array, "u1", 40]  # To whole cache lines.


class Innate(Record):
    weights: Annotated[Array, "i2", (INNATE_MBONS, CELLS)]
    odours: Annotated[Array, Odour, CACHED_ODOURS]
    keys: Annotated[Array, "i8", CACHED_ODOURS]  # Those of the odours, close together for the CPU's cache.
    wiring: I8


ODOUR_BYTES = Odour.dtype.itemsize


class _OdourBytes(Record):
    bytes: Annotated[Array, "u1", ODOUR_BYTES]


_new_buffer = on_stack(_OdourBytes)
_buffer_at = record_at(_OdourBytes)
odour_at = record_at(Odour)
nose_at = record_at(Innate)


@step
def sniff(nose: Innate, kind: int, text: Text, start: int, end: int) -> Odour:
    """The whiff's odour. It lies in a cache, and lasts only until the next sniff."""
    family = _family_of(kind)
    key = scramble(digest(text, start, end, scramble(family)))
    slot = key & CACHED_ODOURS - 1
    odour: Odour = nose.odours[slot]
    for line in range(0, ODOUR_BYTES, CACHE_LINE):
        prefetch(address_of(odour) + line)
    if nose.keys[slot] == key:
        return odour
    nose.keys[slot] = key
    picking_end = min(end, start + (SHAPE_ONSET if kind == SHAPE else ONSET))
    mbon = _pick_mbon(kind, scramble(digest(text, start, picking_end, family)))
    weights = address_of(nose.weights) + MBON_BYTES * mbon
    for line in range(0, MBON_BYTES, CACHE_LINE):  # They arrive while the Kenyon cells are at work.
        prefetch(weights + line)
    encode(wiring_at(nose.wiring), text, start, end, odour.code)
    odour.key = key
    odour.mbon = mbon
    odour.onset = scramble(digest(text, start, end if kind == SHAPE else picking_end, family))
    odour.innate = respond(weights, odour.code, 0)
    return odour


@step
def sniff_whiff(nose: Innate, whiffs: Whiffs, number: int) -> Odour:
    return sniff(nose, whiffs.kinds[number], whiffs.text, whiffs.starts[number], whiffs.ends[number])


@step
def _family_of(kind: int) -> int:
    """A directory smells as the page of its name does, and a word as the file. `/about` is no kin of `/about.php`."""
    if kind == DIRECTORY:
        return PAGE
    return NAME if kind == WORD else kind


@step
def _pick_mbon(kind: int, onset: int) -> int:
    if kind == TYPE:
        return WORD_MBONS + (onset & TYPE_MBONS - 1)
    if kind == SHAPE:
        return WORD_MBONS + TYPE_MBONS + (onset & SHAPE_MBONS - 1)
    if kind == AGENT:
        return INNATE_MBONS - 1 - (onset & AGENT_MBONS - 1)
    return onset & WORD_MBONS - 1


@entry
def odour_of(nose: int, kind: int, text: bytes) -> bytes:
    """A copy, whose key stands for the whole text, with its versions."""
    whiffs = new_whiffs()
    length = min(len(text), MAX_BYTES)
    for at in range(length):
        whiffs.text[at] = text[at]
    if kind == AGENT:
        length = strip_versions(whiffs, length)
    odour = sniff(nose_at(nose), kind, whiffs.text, 0, length)
    buffer = _new_buffer()
    cached = _buffer_at(address_of(odour))
    for at in range(ODOUR_BYTES):
        buffer.bytes[at] = cached.bytes[at]
    odour_at(address_of(buffer)).key = digest(text, 0, len(text), 1)
    return as_bytes(part(buffer.bytes, 0, ODOUR_BYTES))


class Nose:
    """A fly with its innate weights. All sites of a process share one."""

    def __init__(self, fly: Fly, weights: NDArray[np.int16]) -> None:
        self.fly = fly
        self._block = Block(Innate)
        self._block.claim()
        self._block.fields["weights"] = weights
        self._block.fields["wiring"] = fly.wiring.address
        self.address = self._block.address
        # For a User-Agent that is already cut to MAX_USER_AGENT. Verdicts share the copy of it that this gives.
        self.short_agent = functools.lru_cache(MAX_CACHED_AGENTS)(functools.partial(_with_odour, self.address))

    def odour(self, kind: int, text: str) -> NDArray[np.void]:
        return np.frombuffer(odour_of(self.address, kind, text.encode(errors="replace")), Odour.dtype).reshape(())

    def receptors(self, kind: int, text: str) -> Levels:
        if kind == AGENT:
            text = " ".join(re.findall("[a-z]+", text.lower()))
        return self.fly.receptors(text)

    def agent(self, user_agent: str) -> bytes:
        """A User-Agent as the kernels take it: the odour of its words, with a key for the whole text."""
        return self.short_agent(user_agent[:MAX_USER_AGENT])[1]


def _with_odour(nose: int, user_agent: str) -> tuple[str, bytes]:
    return user_agent, odour_of(nose, AGENT, (user_agent or "-").encode(errors="replace"))
