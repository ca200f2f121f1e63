"""From Kenyon cells to an output neuron (MBON): one 16-bit weight for each cell."""

from flygate.brain.blocks import as_i8
from flygate.brain.kenyon import ACTIVE_CELLS, CELLS, GROUPS, Code
from flygate.brain.vectors import VECTOR_BYTES, Vector, add_product, add_where, count_bits, load, repeated, store, total
from flygate.jit import step

UNIT = 4096  # The sum of weights that stands for a response of 1.
MBON_BYTES = 2 * CELLS


@step
def respond(weights: int, code: Code, signs: int) -> float:
    """A set bit of `signs` makes that group of cells inhibit. Whiffs with other signs then cancel out as noise."""
    even = odd = zero = repeated(0)  # Two sums run side by side, so that neither waits for the other.
    for group in range(0, GROUPS, 2):
        at = weights + VECTOR_BYTES * group
        sign = _sign(signs, group)
        even = add_product(even, add_where(zero, load(at), code[group]), sign)
        odd = add_product(odd, add_where(zero, load(at + VECTOR_BYTES), code[group + 1]), sign)
    return total(add_product(even, odd, repeated(1))) / UNIT


@step
def adjust(weights: int, code: Code, signs: int, dopamine: float) -> None:
    """Change this code's response by `dopamine`."""
    change = repeated(round(dopamine * UNIT / ACTIVE_CELLS))
    for group in range(GROUPS):
        at = weights + VECTOR_BYTES * group
        of_active_cells = add_where(repeated(0), change, code[group])
        store(at, add_product(load(at), of_active_cells, _sign(signs, group)))


@step
def overlap(code: Code, other: Code) -> float:
    """The share of one code's cells that the other has too."""
    shared = 0
    for group in range(GROUPS):
        shared += count_bits(as_i8(code[group] & other[group]))
    return shared / ACTIVE_CELLS


@step
def _sign(signs: int, group: int) -> Vector:
    """1 or −1. Each pair of groups has one bit."""
    return repeated(1 - 2 * (signs >> (group >> 1) & 1))
