"""From glomeruli to a sparse code of Kenyon cells (Dasgupta, Stevens and Navlakha 2017).

The loops are shaped for the compiler: 16-bit sums, no branches inside, and lengths that are multiples of 64.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from flygate.brain.nose import RECEPTORS, Levels, end_of_line, normalise, sense
from flygate.jit import kernel

BLOCK = 64
RESTING_DRIVE = -11  # A glomerulus's mean drive, which is taken off so that well-connected cells do not always win.

Claws = NDArray[np.int8]  # One row for each glomerulus, then the sum of the rows in quarters.
Classes = NDArray[np.int64]  # One row for each class: its first column, its columns, its first cell, its winners.
Codes = NDArray[np.int16]  # One row for each whiff: its active cells.
Sums = NDArray[np.int16]


@kernel
def integrate(glomeruli: Sums, claws: Claws, sums: Sums) -> None:
    """Each cell sums its inputs. Four glomeruli are added in one pass."""
    rows, active = np.zeros(RECEPTORS + 4, np.int64), 0
    for glomerulus in range(RECEPTORS):
        rows[active] = glomerulus
        active += glomeruli[glomerulus] != 0
    rows[active : active + 4] = RECEPTORS + 1  # Silent.
    resting = claws[RECEPTORS]
    for cell in range(len(sums)):
        sums[cell] = resting[cell] * (8 * RESTING_DRIVE)
    for at in range(0, active, 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        from_a, from_b, from_c, from_d = claws[a], claws[b], claws[c], claws[d]
        a, b, c, d = glomeruli[a], glomeruli[b], glomeruli[c], glomeruli[d]
        for cell in range(len(sums)):
            sums[cell] += a * from_a[cell] + b * from_b[cell] + c * from_c[cell] + d * from_d[cell]


@kernel
def inhibit(sums: Sums, winners: int, firing: NDArray[np.uint8]) -> None:
    """APL rises until only `winners` cells of a class fire. Of equal cells, the first win."""
    low, high, above = -(1 << 15), (1 << 15) - 1, 0
    middle = np.int16(5000)  # A guess that saves a few rounds.
    while above != winners and high - low > 1:
        count = np.int16(0)
        for cell in range(len(sums)):
            count = np.int16(count + (sums[cell] > middle))
        if count > winners:
            low = int(middle)
        else:
            high, above = int(middle), int(count)
        middle = np.int16(min(max((low + high) >> 1, middle - 2048), middle + 2048))
    threshold = np.int16(high)
    for cell in range(len(sums)):
        firing[cell] = sums[cell] > threshold
    cell = 0
    while above < winners:
        if sums[cell] == threshold:
            firing[cell] = 1
            above += 1
        cell += 1


@kernel
def list_firing(firing: NDArray[np.uint64], first_cell: int, code: Codes, filled: int) -> int:
    """Append the cells whose byte in `firing` is 1."""
    for block in range(len(firing) // 8):
        bits = np.uint64(0)
        for word in range(8):  # The product gathers eight bytes into eight bits.
            gathered = firing[8 * block + word] * np.uint64(0x0102040810204080) >> np.uint64(56)
            bits |= gathered << np.uint64(8 * word)
        while bits:
            code[filled] = first_cell + BLOCK * block + np.int64(trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            filled += 1
    return filled


@kernel
def encode(text: bytes, background: Levels, claws: Claws, classes: Classes, codes: Codes) -> None:
    """Smell each line of `text` on its own, and write its active cells to a row of `codes`."""
    receptors, glomeruli = np.empty(RECEPTORS, np.float32), np.zeros(RECEPTORS + 2, np.int16)
    sums, firing = np.empty(claws.shape[1], np.int16), np.empty(claws.shape[1], np.uint8)
    start = np.int64(0)
    for whiff in range(len(codes)):
        stop = end_of_line(text, start)
        sense(text, start, stop, background, receptors)
        normalise(receptors, glomeruli)
        integrate(glomeruli, claws, sums)
        filled = np.int64(0)
        for kind in range(len(classes)):
            first, last = classes[kind, 0], classes[kind, 0] + classes[kind, 1]
            inhibit(sums[first:last], classes[kind, 3], firing[first:last])
            filled = list_firing(firing[first:last].view(np.uint64), classes[kind, 2], codes[whiff], filled)
        start = stop + 1
