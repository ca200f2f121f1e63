"""The circuit from receptors to Kenyon cells, ready to smell."""

import functools
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from flygate.brain import kenyon, nose
from flygate.brain.blocks import Array, Block, Record, record_at
from flygate.brain.kenyon import ACTIVE_CELLS, CELLS, GROUPS, Wiring, wiring_at
from flygate.brain.nose import CHANNELS, RECEPTORS
from flygate.circuit.wiring import Circuit, load_circuit
from flygate.errors import InputError
from flygate.jit import entry

RESTING_DRIVE = -11  # A glomerulus's mean drive, which is taken off so that well-connected cells do not always win.
NEVER_FIRES = -(1 << 14)

Cells = NDArray[np.int16]  # A whiff's active cells, or one row of them for each whiff.


class _Trace(Record):
    code: Annotated[Array, "u4", GROUPS]
    receptors: Annotated[Array, "f4", CHANNELS]


_trace_at = record_at(_Trace)


def as_bytes(whiff: str) -> bytes:
    return whiff.encode("utf-8", "replace")


@entry
def trace(wiring: int, text: bytes, out: int) -> None:
    nose.sense(text, 0, len(text), wiring_at(wiring).background, _trace_at(out).receptors)
    kenyon.encode(wiring_at(wiring), text, 0, len(text), _trace_at(out).code)


class Fly:
    """Turns each whiff, a short text, into 102 active Kenyon cells."""

    def __init__(self, circuit: Circuit) -> None:
        cells = len(circuit.kc_classes)
        if len(circuit.receptor_types) != RECEPTORS or not ACTIVE_CELLS <= cells <= CELLS:
            raise InputError(f"a fly needs {RECEPTORS} receptor types and {ACTIVE_CELLS} to {CELLS} Kenyon cells")
        self.circuit = circuit
        self.wiring = Block(Wiring)
        # Sister PNs carry one glomerulus's signal, so their synapses are summed once, here.
        inputs = circuit.receptor_pn / np.maximum(circuit.receptor_pn.sum(axis=0), 1) @ circuit.pn_kc
        # Synaptic scaling: a cell keeps the proportions of its inputs, and all cells are equally excitable.
        weights = np.round(127 * inputs / np.maximum(np.linalg.norm(inputs, axis=0), 1e-9))
        fields = self.wiring.fields
        fields["claws"][:, :cells] = weights
        fields["resting"] = NEVER_FIRES
        fields["resting"][:cells] = np.where(weights.any(axis=0), RESTING_DRIVE * weights.sum(axis=0), NEVER_FIRES)

    def receptors(self, whiff: str) -> nose.Levels:
        return np.asarray(self._traces([whiff])["receptors"][0, :RECEPTORS])

    def codes(self, whiffs: Sequence[str]) -> kenyon.Code:
        """One row of bits for each whiff."""
        return np.ascontiguousarray(self._traces(whiffs)["code"]).reshape(-1, GROUPS)

    def encode(self, whiffs: Sequence[str]) -> Cells:
        _, cells = np.unpackbits(self.codes(whiffs).view(np.uint8), axis=1, bitorder="little").nonzero()
        return cells.astype(np.int16).reshape(len(whiffs), ACTIVE_CELLS)

    def _traces(self, whiffs: Sequence[str]) -> NDArray[np.void]:
        traces = np.empty(len(whiffs), _Trace.dtype)
        first = traces.ctypes.data
        for number, whiff in enumerate(whiffs):
            trace(self.wiring.address, as_bytes(whiff), first + number * _Trace.dtype.itemsize)
        return traces


@functools.cache
def shipped_fly() -> Fly:
    return Fly(load_circuit())
