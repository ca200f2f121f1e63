"""Which couplings a Boltzmann machine may have, and which visible unit shows which feature."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from flygate.circuit.controls import CONTROLS
from flygate.circuit.wiring import Circuit
from flygate.errors import InputError
from flygate.lab.energy import Indices

UNUSED = -1

_DENSE_LAYERS = (64, 32, 16)


@dataclass(frozen=True)
class Masks:
    blocks: list[NDArray[np.bool_]]  # One between each layer and the next.
    feature_of_unit: Indices  # For each visible unit; UNUSED units stay at 0.
    inhibitory: NDArray[np.bool_]  # For each visible unit. Hidden units excite.


def make_masks(circuit: Circuit, wiring: str, features: int, seed: int) -> Masks:
    """Give each feature to one type of projection neuron, at random. Every cell of that type copies it."""
    if wiring == "dense":
        blocks = [np.ones(shape, bool) for shape in pairwise((features, *_DENSE_LAYERS))]
        return Masks(blocks, np.arange(features), np.zeros(features, bool))

    pns = circuit.pn_kc.any(axis=1)
    kcs = circuit.pn_kc.any(axis=0)
    layers = [circuit.pn_kc[pns][:, kcs], circuit.kc_mbon[kcs]]
    if wiring != "fly":
        layers = [CONTROLS[wiring](counts, 2 * seed + depth) for depth, counts in enumerate(layers)]
    types, type_of_unit = np.unique(np.compress(pns, circuit.pn_types), return_inverse=True)
    feature_of_unit = np.random.default_rng(seed).permutation(len(types))[type_of_unit]
    feature_of_unit[feature_of_unit >= features] = UNUSED
    connected = feature_of_unit[layers[0].any(axis=1)]
    if missing := len(np.setdiff1d(np.arange(features), connected)):
        raise InputError(f"{missing} of {features} features reach no Kenyon cell in this circuit")
    # The tables name no transmitters. Projection neurons of the ventral lineage are taken to release GABA.
    inhibitory = np.char.find(types, "_vPN")[type_of_unit] >= 0
    return Masks([counts > 0 for counts in layers], feature_of_unit, inhibitory)
