"""Many odours at once. The wiring control smells each of them with every fly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flygate.brain.fly import Cells, Fly, as_bytes
from flygate.brain.kenyon import ACTIVE_CELLS, GROUPS, encode, wiring_at
from flygate.brain.nose import CHANNELS, RECEPTORS, Levels, sense
from flygate.brain.vectors import LANES, count_bits
from flygate.jit import kernel


@kernel
def _encode_all(wiring: int, text: NDArray[np.uint8], starts: NDArray[np.int64]) -> Cells:
    cells = np.empty((len(starts) - 1, ACTIVE_CELLS), np.int16)
    code = np.empty(GROUPS, np.uint32)
    for odour in range(len(cells)):
        encode(wiring_at(wiring), text, starts[odour], starts[odour + 1], code)
        found = 0
        for group in range(GROUPS):
            bits = np.int64(code[group])
            while bits:
                lowest = bits & -bits
                cells[odour, found] = LANES * group + count_bits(lowest - 1)
                bits -= lowest
                found += 1
    return cells


@kernel
def _sense_all(background: Levels, text: NDArray[np.uint8], starts: NDArray[np.int64]) -> Levels:
    levels = np.empty((len(starts) - 1, CHANNELS), np.float32)
    for odour in range(len(levels)):
        sense(text, starts[odour], starts[odour + 1], background, levels[odour])
    return levels


class Odours:
    """`cells` and `receptors` give what the fly's `encode` and `receptors` would."""

    def __init__(self, texts: Sequence[str]) -> None:
        encoded = list(map(as_bytes, texts))
        self._text = np.frombuffer(b"".join(encoded), np.uint8)
        self._starts = np.cumsum([0, *map(len, encoded)])

    def cells(self, fly: Fly) -> Cells:
        return _encode_all(fly.wiring.address, self._text, self._starts)

    def receptors(self, fly: Fly) -> Levels:
        return _sense_all(fly.wiring.fields["background"], self._text, self._starts)[:, :RECEPTORS]
