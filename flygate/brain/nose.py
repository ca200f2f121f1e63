"""From text to glomeruli. The nose is the one invented part of the circuit."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import Array, Record, address_of, as_i8, as_u8, on_stack, record_at
from flygate.jit import step

RECEPTORS = 53
CHANNELS = 64  # With silent ones, to fill whole vectors.
MAX_TRIGRAMS = 255  # What a one-byte counter holds. A longer text is smelled by its start.
INHIBITION = 0.5  # Of the mean drive. It silences about two glomeruli in three.
DRIVE = 200.0  # The length of the antennal lobe's output, which keeps a Kenyon cell's sum within 16 bits.
OPENING = ord("^")
CLOSING = ord("$")

Levels = NDArray[np.float32]
Text = bytes | NDArray[np.uint8]


class _Lanes(Record):
    """A one-byte counter for each receptor, eight to a word, so that eight additions count a whole hash."""

    words: Annotated[Array, "u8", CHANNELS // 8]


class _Counters(Record):
    """The same memory, a counter at a time."""

    excited: Annotated[Array, "u1", CHANNELS]


_new_lanes = on_stack(_Lanes)
_counters_at = record_at(_Counters)


@step
def scramble(value: int) -> int:
    """SplitMix64's finaliser. Unlike `hash`, it is the same in every process."""
    bits = as_u8(value) + as_u8(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> as_u8(30))) * as_u8(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> as_u8(27))) * as_u8(0x94D049BB133111EB)
    return as_i8(bits ^ (bits >> as_u8(31)))


@step
def digest(text: Text, start: int, end: int, seed: int) -> int:
    """FNV-1a. The digest of a text's beginning is the seed for the rest."""
    for at in range(start, end):
        seed = (seed ^ as_i8(text[as_u8(at)])) * 0x100000001B3  # An unsigned index spares the test for a negative one.
    return seed


@step
def sense(text: Text, start: int, end: int, background: Levels, receptors: Levels) -> None:
    """Each trigram of `^text$` excites or inhibits each receptor, by one bit of its hash."""
    trigrams = min(end - start, MAX_TRIGRAMS)
    lanes = _new_lanes()
    for lane in range(8):
        lanes.words[lane] = 0
    first = as_i8(text[start]) if trigrams else 0
    trigram = OPENING << 8 | first
    for at in range(start + 1, start + 1 + trigrams):
        letter = as_i8(text[as_u8(at)]) if at < end else CLOSING
        trigram = (trigram << 8 | letter) & 0xFFFFFF
        bits = as_u8(scramble(trigram))
        for lane in range(8):
            lanes.words[lane] += (bits >> as_u8(lane)) & as_u8(0x0101010101010101)
    counters = _counters_at(address_of(lanes))
    scale = np.float32(1) / np.sqrt(np.float32(max(trigrams, 1)))
    for receptor in range(CHANNELS):
        level = np.float32(2 * np.int32(counters.excited[receptor]) - trigrams) * scale - background[receptor]
        receptors[receptor] = level if receptor < RECEPTORS else 0


@step
def normalise(receptors: Levels, glomeruli: NDArray[np.int16]) -> None:
    """The antennal lobe: local neurons silence weak glomeruli, and divide the rest by their joint activity."""
    power = np.float32(0)
    for receptor in range(CHANNELS):
        power += receptors[receptor] * receptors[receptor]
    floor = np.float32(INHIBITION) * np.sqrt(power / np.float32(RECEPTORS))
    power = np.float32(1e-12)
    for receptor in range(CHANNELS):
        above = receptors[receptor] - floor
        above = above if above > 0 else np.float32(0)
        receptors[receptor] = above
        power += above * above
    gain = np.float32(DRIVE) / np.sqrt(power)
    for receptor in range(CHANNELS):
        glomeruli[receptor] = np.int16(receptors[receptor] * gain)
