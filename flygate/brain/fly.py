"""The circuit from receptors to Kenyon cells, ready to smell."""

import copy
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from flygate.brain import kenyon, nose
from flygate.circuit.wiring import Circuit, load_circuit

ACTIVE_SHARE = 0.05


def as_bytes(whiff: str) -> bytes:
    return whiff.encode("utf-8", "replace")


class Fly:
    """Turns each whiff, a short text, into 102 active Kenyon cells."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.background = np.zeros(nose.RECEPTORS, np.float32)
        # Sister PNs carry one glomerulus's signal, so their synapses are summed once, here.
        inputs = circuit.receptor_pn / np.maximum(circuit.receptor_pn.sum(axis=0), 1) @ circuit.pn_kc
        # Synaptic scaling: a cell keeps the proportions of its inputs, and all cells are equally excitable.
        weights = 127 * inputs / np.maximum(np.linalg.norm(inputs, axis=0), 1e-9)
        blocks, classes, column = [], [], 0
        for kind in np.unique(circuit.kc_classes):
            cells = np.flatnonzero(circuit.kc_classes == kind)
            block = np.zeros((nose.RECEPTORS + 2, len(cells) + -len(cells) % kenyon.BLOCK))
            block[: nose.RECEPTORS, : len(cells)] = weights[:, cells]
            block[nose.RECEPTORS] = 127  # Padding rests too low to fire.
            block[nose.RECEPTORS, : len(cells)] = weights[:, cells].sum(axis=0) / 8
            blocks.append(block)
            classes.append((column, block.shape[1], cells[0], round(ACTIVE_SHARE * len(cells))))
            column += block.shape[1]
        self.claws = np.hstack(blocks).round().astype(np.int8)
        self.classes = np.array(classes, np.int64)
        self.active_cells = int(self.classes[:, 3].sum())

    def adapted_to(self, whiffs: Sequence[str]) -> Self:
        """The same fly, with receptors that no longer report what these whiffs have in common."""
        fly = copy.copy(self)
        fly.background = self.background + np.mean([self.receptors(whiff) for whiff in whiffs], axis=0)
        return fly

    def receptors(self, whiff: str) -> nose.Levels:
        levels = np.empty(nose.RECEPTORS, np.float32)
        nose.sense(as_bytes(whiff), self.background, levels)
        return levels

    def encode(self, whiffs: Sequence[str]) -> kenyon.Codes:
        codes = np.empty((len(whiffs), self.active_cells), np.int16)
        for whiff, code in zip(whiffs, codes, strict=True):
            kenyon.encode(as_bytes(whiff), self.background, self.claws, self.classes, code)
        return codes


@functools.cache
def shipped_fly() -> Fly:
    return Fly(load_circuit())
