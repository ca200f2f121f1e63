"""From glomeruli to a sparse code of Kenyon cells (Dasgupta, Stevens and Navlakha 2017).

The loops are shaped for the compiler: 16-bit sums, no branches inside, and lengths that are multiples of 64.
"""

import numpy as np
from numba import carray
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from flygate.brain.nose import RECEPTORS, Levels, normalise, sense
from flygate.circuit.wiring import MAX_CELLS
from flygate.jit import brief_kernel, stack

BLOCK = 64
USUAL_THRESHOLD, TAIL = 5800, 4400  # They change how soon APL settles, not where.
_WIDEST = MAX_CELLS + 3 * BLOCK
_SUM_BYTES = 2 * _WIDEST
RESTING_DRIVE = -11  # A glomerulus's mean drive, which is taken off so that well-connected cells do not always win.

Claws = NDArray[np.int8]  # One row for each glomerulus, then the sum of the rows in quarters.
Classes = NDArray[np.int64]  # One row for each class: its first column, its columns, its first cell, its winners.
Codes = NDArray[np.int16]  # A whiff's active cells, or one row of them for each whiff.
Sums = NDArray[np.int16]


@brief_kernel
def integrate(glomeruli: Sums, claws: Claws, sums: Sums) -> None:
    """Each cell sums its inputs. Four glomeruli are added in one pass."""
    rows, active = carray(stack(512), RECEPTORS + 4, np.int64), 0
    for glomerulus in range(RECEPTORS):
        rows[active] = glomerulus
        active += glomeruli[glomerulus] != 0
    for spare in range(4):
        rows[active + spare] = RECEPTORS + 1  # Silent.
    resting = claws[RECEPTORS]
    for cell in range(len(sums)):
        sums[cell] = resting[cell] * (8 * RESTING_DRIVE)
    for at in range(0, active, 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        from_a, from_b, from_c, from_d = claws[a], claws[b], claws[c], claws[d]
        a, b, c, d = glomeruli[a], glomeruli[b], glomeruli[c], glomeruli[d]
        for cell in range(len(sums)):
            sums[cell] += a * from_a[cell] + b * from_b[cell] + c * from_c[cell] + d * from_d[cell]


@brief_kernel
def inhibit(sums: Sums, winners: int, firing: NDArray[np.uint8]) -> None:
    """APL rises until only `winners` cells of a class fire. Of equal cells, the first win."""
    low, high, above = -(1 << 15), (1 << 15) - 1, 0
    middle = np.int16(USUAL_THRESHOLD)
    while above != winners and high - low > 1:
        count = np.int16(0)
        for cell in range(len(sums)):
            count = np.int16(count + (sums[cell] > middle))
        too_many = count > winners
        low, high, above = (int(middle), high, above) if too_many else (low, int(middle), int(count))
        # The count falls about exponentially with the threshold, which gives a better next try than halving.
        guess = int(middle) + int(np.float32(TAIL * (int(count) - winners)) / np.float32(int(count) + winners))
        middle = np.int16(guess if low < guess < high else (low + high) >> 1)
    threshold = np.int16(high)
    for cell in range(len(sums)):
        firing[cell] = sums[cell] > threshold
    cell = 0
    while above < winners:
        if sums[cell] == threshold:
            firing[cell] = 1
            above += 1
        cell += 1


@brief_kernel
def list_firing(firing: NDArray[np.uint64], first_cell: int, code: Codes, filled: int) -> int:
    """Append the cells whose byte in `firing` is 1."""
    found, count = carray(stack(_SUM_BYTES), _WIDEST, np.int16), np.uint64(0)
    for block in range(len(firing) // 8):
        bits = np.uint64(0)
        for word in range(8):  # The product gathers eight bytes into eight bits.
            gathered = firing[8 * block + word] * np.uint64(0x0102040810204080) >> np.uint64(56)
            bits |= gathered << np.uint64(8 * word)
        while True:  # Six at a time, which is nearly always all: a mispredicted branch costs more than spare steps.
            for _ in range(6):
                found[count] = BLOCK * block + np.int64(trailing_zeros(bits))
                count += np.uint64(bits != 0)
                bits &= bits - np.uint64(1)
            if not bits:
                break
    for at in range(np.int64(count)):
        code[np.uint64(filled + at)] = first_cell + found[at]
    return filled + int(np.int64(count))


@brief_kernel
def encode(text: bytes, background: Levels, claws: Claws, classes: Classes, code: Codes) -> None:
    """Smell `text`, and write its active cells to `code`."""
    receptors, glomeruli = carray(stack(256), RECEPTORS, np.float32), carray(stack(128), RECEPTORS + 2, np.int16)
    sums, flags = carray(stack(_SUM_BYTES), claws.shape[1], np.int16), stack(_WIDEST)
    sense(text, background, receptors)
    normalise(receptors, glomeruli)
    glomeruli[RECEPTORS + 1] = 0
    integrate(glomeruli, claws, sums)
    filled = 0 * len(code)  # A literal 0 would compile `list_firing` twice.
    for kind in range(len(classes)):
        first, width = classes[kind, 0], classes[kind, 1]
        inhibit(sums[first : first + width], classes[kind, 3], carray(flags, width, np.uint8))
        filled = list_firing(carray(flags, width // 8, np.uint64), classes[kind, 2], code, filled)
