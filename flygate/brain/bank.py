"""Lasting memory, spread over the KC→MBON connections of several compartments.

Learning follows the prediction error (Bennett, Philippides and Nowotny 2021): nothing changes once the answer is
right. The gating is ours. Unrelated whiffs share too many Kenyon cells for one compartment to hold more than a dozen,
so a whiff's onset picks, for each active cell, one of its real connections and the direction of the change.
Whiffs that begin alike use the same synapses, and generalise as far as their codes overlap.
"""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Self

import numpy as np
from numba import carray
from numpy.typing import NDArray

from flygate.brain.fly import Fly, as_bytes
from flygate.brain.kenyon import Classes, Claws, Codes, encode
from flygate.brain.nose import Levels, scramble
from flygate.circuit.wiring import MAX_CELLS
from flygate.jit import brief_kernel, kernel, stack

TOLERANCE = 0.01
MAX_REHEARSALS = 60
MAX_CACHED = 4096
_CODE_BYTES = MAX_CELLS // 4  # Room for 5% of the cells, at four bytes each.

Offsets = NDArray[np.uint32]  # Where each cell's connections start in the bank, and then where the last ones end.
Picks = NDArray[np.uint32]  # For each whiff and active cell: twice the connection's index, plus 1 to weaken it.


@brief_kernel
def pick_connections(text: bytes, onset: int, code: Codes, offsets: Offsets, picks: Picks) -> None:
    """A cell with no connection in the bank gets the spare last index, which never changes."""
    spare, beginning = np.uint32(2 * offsets[-1]), np.int64(0)
    for at in range(min(len(text), onset)):
        beginning = beginning * 257 + text[at]
    key = scramble(np.uint64(beginning)) | np.uint64(1)
    for active in range(len(code)):
        cell = np.uint16(code[active])
        first, count = offsets[cell], offsets[cell + np.uint16(1)] - offsets[cell]
        draw = (np.uint64(cell) * key + key) * (np.uint64(cell) + key) >> np.uint64(32)
        picks[active] = 2 * first + (2 * count * draw >> np.uint64(32)) if count else spare


@brief_kernel
def read_out(picks: Picks, change: Levels) -> float:
    total = np.float32(0)
    for pick in picks:
        total += change[pick >> np.uint32(1)] * np.float32(1 - 2 * np.int32(pick & 1))
    return float(total)


@brief_kernel
def smell(
    text: bytes, background: Levels, claws: Claws, classes: Classes, onset: int, offsets: Offsets, change: Levels
) -> float:
    """From bytes to the bank's output."""
    active = 0
    for kind in range(len(classes)):
        active += classes[kind, 3]
    code, picks = carray(stack(_CODE_BYTES), active, np.int16), carray(stack(_CODE_BYTES), active, np.uint32)
    encode(text, background, claws, classes, code)
    pick_connections(text, onset, code, offsets, picks)
    return read_out(picks, change)


@kernel
def rehearse(picks: Picks, targets: Levels, change: Levels) -> None:
    """Present the whiffs in turn, with dopamine in proportion to each error, until all answers are right."""
    spare = len(change) - 1
    for _ in range(MAX_REHEARSALS):
        settled = True
        for whiff in range(len(picks)):
            error = targets[whiff] - read_out(picks[whiff], change)
            if abs(error) > TOLERANCE:
                settled, reached = False, 0
                for pick in picks[whiff]:
                    reached += pick >> 1 != spare
                for pick in picks[whiff]:
                    change[pick >> 1] += error / max(reached, 1) * (1 - 2 * np.int32(pick & 1))
                change[spare] = 0
        if settled:
            return


class Bank:
    """The synapses onto some MBONs, taught to give each whiff its target. An untaught whiff gives about 0."""

    def __init__(self, fly: Fly, mbon_types: Collection[str], onset: int, targets: Mapping[str, float]) -> None:
        self.fly, self.mbon_types, self.onset = fly, mbon_types, onset
        self._mbons = np.flatnonzero([kind in mbon_types for kind in fly.circuit.mbon_types])
        self._connected = fly.circuit.kc_mbon[:, self._mbons] > 0
        self._offsets = np.append(0, self._connected.sum(axis=1).cumsum()).astype(np.uint32)
        self._taught: dict[str, Picks] = {}
        self._responses: dict[str, float]
        self._teach(targets)

    def retaught(self, targets: Mapping[str, float]) -> Self:
        """The same as a new bank with these targets, sooner."""
        if list(targets.items()) == list(self.targets.items()):
            return self
        bank = copy.copy(self)
        bank._teach(targets)
        return bank

    def respond(self, whiff: str) -> float:
        response = self._responses.get(whiff)
        if response is None:
            if len(self._responses) >= MAX_CACHED:
                self._responses = {}
            response = self._responses[whiff] = smell(as_bytes(whiff), *self.wiring)
        return response

    def respond_by_mbon(self, whiff: str) -> dict[str, float]:
        """How much of the response each type of MBON gives."""
        picks = self.picks([whiff])[0]
        owners = np.append(self._mbons[self._connected.nonzero()[1]], -1)[picks >> 1]
        types = np.array([*self.fly.circuit.mbon_types, ""])[owners]
        return {kind: read_out(picks[types == kind], self.change) for kind in self.mbon_types}

    def picks(self, whiffs: Sequence[str]) -> Picks:
        """The same for every bank of this fly, these MBONs and this onset, whatever it was taught."""
        codes = self.fly.encode(whiffs)
        picks = np.empty(codes.shape, np.uint32)
        for whiff, code, own in zip(whiffs, codes, picks, strict=True):
            pick_connections(as_bytes(whiff), self.onset, code, self._offsets, own)
        return picks

    def _teach(self, targets: Mapping[str, float]) -> None:
        fly, known = self.fly, self._taught
        self._taught = {whiff: known[whiff] if whiff in known else self.picks([whiff])[0] for whiff in targets}
        picks = np.array(list(self._taught.values()), np.uint32).reshape(len(targets), fly.active_cells)
        self.targets, self.change = targets, np.zeros(self._offsets[-1] + 1, np.float32)
        rehearse(picks, np.array(list(targets.values()), np.float32), self.change)
        self.wiring = fly.background, fly.claws, fly.classes, self.onset, self._offsets, self.change
        self._responses = {}
