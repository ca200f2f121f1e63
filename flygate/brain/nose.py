"""From text to glomeruli. The nose is the one invented part of the circuit."""

import numpy as np
from numba import carray
from numpy.typing import NDArray

from flygate.jit import brief_kernel, stack

RECEPTORS = 53
MAX_TRIGRAMS = 255  # What a one-byte counter holds. A longer text is smelled by its start.
INHIBITION = 0.5  # Of the mean drive. It silences about two glomeruli in three.
DRIVE = 200.0  # The length of the antennal lobe's output, which keeps a Kenyon cell's sum within 16 bits.

Levels = NDArray[np.float32]


@brief_kernel
def scramble(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser. Unlike `hash`, it is the same in every process."""
    bits = value + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@brief_kernel
def sense(text: bytes, background: Levels, receptors: Levels) -> None:
    """Each trigram excites or inhibits each receptor, by one bit of its hash. The background is not smelled."""
    trigrams = max(0, min(len(text) - 2, MAX_TRIGRAMS))
    counters = stack(64)  # One byte each, so that eight additions count a whole hash.
    lanes, excited = carray(counters, 8, np.uint64), carray(counters, 64, np.uint8)
    for lane in range(8):
        lanes[lane] = 0
    for at in range(trigrams):
        bits = scramble(np.uint64(text[at] << 16 | text[at + 1] << 8 | text[at + 2]))
        for lane in range(8):
            lanes[lane] += (bits >> np.uint64(lane)) & np.uint64(0x0101010101010101)
    scale = np.float32(1 / np.sqrt(max(trigrams, 1)))
    for receptor in range(RECEPTORS):
        receptors[receptor] = np.float32(2 * np.int32(excited[receptor]) - trigrams) * scale - background[receptor]


@brief_kernel
def normalise(receptors: Levels, glomeruli: NDArray[np.int16]) -> None:
    """The antennal lobe: local neurons silence weak glomeruli, and divide the rest by their joint activity."""
    power = np.float32(0)
    for level in receptors:
        power += level * level
    floor = np.float32(INHIBITION * np.sqrt(power / RECEPTORS))
    power = np.float32(1e-12)
    for level in receptors:
        power += max(level - floor, np.float32(0)) ** 2
    gain = np.float32(DRIVE / np.sqrt(power))
    for receptor in range(RECEPTORS):
        glomeruli[receptor] = np.int16(max(receptors[receptor] - floor, np.float32(0)) * gain)
