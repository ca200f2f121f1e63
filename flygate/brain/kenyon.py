"""From glomeruli to a sparse code of Kenyon cells (Dasgupta, Stevens and Navlakha 2017). A code has one bit a cell."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import Array, Record, address_of, as_i8, as_u8, on_stack, record_at
from flygate.brain.nose import CHANNELS, RECEPTORS, Text, normalise, sense
from flygate.brain.vectors import (
    LANES,
    VECTOR_BYTES,
    add_product,
    count_greater,
    greater,
    load,
    load_bytes,
    repeated,
    store,
    total,
)
from flygate.jit import step

CELLS = 2048  # The fly has 2,044, and the rest never fire.
ACTIVE_CELLS = 102
GROUPS = CELLS // LANES
# These two change how soon APL settles, not where.
USUAL_THRESHOLD = 5800
TAIL = 4400

Code = NDArray[np.uint32]


class Wiring(Record):
    claws: Annotated[Array, "i1", (RECEPTORS, CELLS)]  # The weight from each glomerulus to each cell.
    resting: Annotated[Array, "i2", CELLS]  # Each cell's sum before any input.
    background: Annotated[Array, "f4", CHANNELS]  # What the receptors have adapted to.


class Activity(Record):
    sums: Annotated[Array, "i2", CELLS]
    receptors: Annotated[Array, "f4", CHANNELS]
    glomeruli: Annotated[Array, "i2", CHANNELS]
    active: Annotated[Array, "u1", CHANNELS]  # The numbers of the glomeruli that are not silent.


wiring_at = record_at(Wiring)
_new_activity = on_stack(Activity)


@step
def integrate(wiring: Wiring, activity: Activity) -> None:
    """Each cell sums its inputs. Four groups of cells at a time stay in registers."""
    count = 0
    for glomerulus in range(RECEPTORS):
        activity.active[as_u8(count)] = glomerulus
        count += activity.glomeruli[glomerulus] != 0
    for cell in range(0, CELLS, 4 * LANES):
        resting = address_of(wiring.resting) + 2 * cell
        first = load(resting)
        second = load(resting + VECTOR_BYTES)
        third = load(resting + 2 * VECTOR_BYTES)
        fourth = load(resting + 3 * VECTOR_BYTES)
        for number in range(count):
            glomerulus = activity.active[number]
            drive = repeated(activity.glomeruli[glomerulus])
            claws = address_of(wiring.claws) + CELLS * as_i8(glomerulus) + cell
            first = add_product(first, drive, load_bytes(claws))
            second = add_product(second, drive, load_bytes(claws + LANES))
            third = add_product(third, drive, load_bytes(claws + 2 * LANES))
            fourth = add_product(fourth, drive, load_bytes(claws + 3 * LANES))
        sums = address_of(activity.sums) + 2 * cell
        store(sums, first)
        store(sums + VECTOR_BYTES, second)
        store(sums + 2 * VECTOR_BYTES, third)
        store(sums + 3 * VECTOR_BYTES, fourth)


@step
def count_above(sums: int, level: int) -> int:
    """Four counts run side by side, so that none waits for another."""
    threshold = repeated(level)
    first = second = third = fourth = repeated(0)
    for at in range(sums, sums + 2 * CELLS, 4 * VECTOR_BYTES):
        first = count_greater(first, load(at), threshold)
        second = count_greater(second, load(at + VECTOR_BYTES), threshold)
        third = count_greater(third, load(at + 2 * VECTOR_BYTES), threshold)
        fourth = count_greater(fourth, load(at + 3 * VECTOR_BYTES), threshold)
    one = repeated(1)
    return total(add_product(add_product(first, second, one), add_product(third, fourth, one), one))


@step
def _settle(sums: int) -> tuple[int, int]:
    """A threshold that no more than ACTIVE_CELLS pass, and how many do. Fewer means that the next cells are tied."""
    too_low = -(1 << 15)
    high_enough = (1 << 15) - 1
    firing = 0
    level = USUAL_THRESHOLD
    while firing != ACTIVE_CELLS and high_enough - too_low > 1:
        count = count_above(sums, level)
        if count > ACTIVE_CELLS:
            too_low = level
        else:
            high_enough = level
            firing = count
        # The count falls about exponentially with the threshold, which gives a better next try than halving.
        guess = level + int(np.float32(TAIL * (count - ACTIVE_CELLS)) / np.float32(count + ACTIVE_CELLS))
        level = guess if too_low < guess < high_enough else (too_low + high_enough) >> 1
    return high_enough, firing


@step
def inhibit(sums: int, code: Code) -> None:
    """APL rises until only ACTIVE_CELLS fire. Of equal cells, the first win."""
    threshold, firing = _settle(sums)
    for group in range(GROUPS):
        code[group] = greater(load(sums + VECTOR_BYTES * group), repeated(threshold))
    group = 0
    while firing < ACTIVE_CELLS:
        tied = greater(load(sums + VECTOR_BYTES * group), repeated(threshold - 1)) & ~as_i8(code[group])
        while tied and firing < ACTIVE_CELLS:
            first_tied = tied & -tied
            code[group] |= first_tied
            tied -= first_tied
            firing += 1
        group += 1


@step
def encode(wiring: Wiring, text: Text, start: int, end: int, code: Code) -> None:
    """Smell `text[start:end]`."""
    activity = _new_activity()
    sense(text, start, end, wiring.background, activity.receptors)
    normalise(activity.receptors, activity.glomeruli)
    integrate(wiring, activity)
    inhibit(address_of(activity.sums), code)
