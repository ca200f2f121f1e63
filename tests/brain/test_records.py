from typing import Annotated

import numpy as np
import pytest

from flygate.brain.blocks import F4, F8, I8, U1, Array, Block, Flag, Record, address_of, as_f4, on_stack, record_at
from flygate.jit import entry


class Point(Record):
    key: I8
    weight: F4


class Sample(Record):
    marks: U1
    time: F8
    is_open: Flag
    first: Point
    counts: Annotated[Array, "u2", 3]
    grid: Annotated[Array, "i2", (2, 4)]
    points: Annotated[Array, Point, 5]


sample_at = record_at(Sample)
new_point = on_stack(Point)


@entry
def fill(address: int, slot: int) -> int:
    sample = sample_at(address)
    point = new_point()
    point.weight = as_f4(0.5)
    sample.time = 2.5
    sample.is_open = not sample.is_open
    sample.first.weight = point.weight
    sample.counts[2] = 9
    sample.grid[1, 3] = -4
    sample.points[slot].key = 7
    return address_of(sample.points[slot])


def test_a_record_is_laid_out_as_c_would():
    offsets = {name: offset for name, (_, offset) in Sample.dtype.fields.items()}
    assert offsets == {"marks": 0, "time": 8, "is_open": 16, "first": 24, "counts": 40, "grid": 46, "points": 64}
    assert Sample.dtype.itemsize == 64 + 5 * 16


def test_python_reads_what_a_kernel_wrote():
    block = Block(Sample)
    assert fill(block.address, 4) == block.address + 64 + 4 * 16
    expected = np.zeros((), Sample.dtype)
    expected["time"] = 2.5
    expected["is_open"] = True
    expected["first"]["weight"] = 0.5
    expected["counts"][2] = 9
    expected["grid"][1, 3] = -4
    expected["points"]["key"][4] = 7
    assert block.fields == expected


def test_a_field_without_a_width_is_refused():
    with pytest.raises(TypeError, match="needs a width"):

        class Vague(Record):
            count: int
