"""What a circuit holds, layer by layer."""

from typing import Any

import numpy as np

from flygate.circuit.wiring import KC_CLASSES, Circuit, Counts


def describe(circuit: Circuit) -> dict[str, Any]:
    driven = circuit.receptor_pn.any(axis=0)
    sizes = np.bincount(circuit.kc_classes, minlength=len(KC_CLASSES)).tolist()
    return {
        "neurons": {
            "receptor_types": len(circuit.receptor_types),
            "projection_neurons": len(circuit.pn_types),
            "projection_neurons_that_smell": int(driven.sum()),
            "kenyon_cells": len(circuit.kc_classes),
            "kenyon_cells_by_class": dict(zip(KC_CLASSES, sizes, strict=True)),
            "kenyon_cells_that_smell": int(circuit.pn_kc[driven].any(axis=0).sum()),
            "mbons": len(circuit.mbon_types),
        },
        "layers": {
            "receptor_pn": _layer(circuit.receptor_pn, circuit.receptors_measured),
            "pn_kc": _layer(circuit.pn_kc, measured=True),
            "kc_mbon": _layer(circuit.kc_mbon, measured=True),
        },
        "not_in_the_file": ["local neurons", "APL", "dopamine neurons"],
    }


def _layer(counts: Counts, measured: bool) -> dict[str, Any]:
    synapses = int(counts.sum(dtype=np.int64)) if measured else None
    return {"connections": int(np.count_nonzero(counts)), "synapses": synapses, "measured": measured}
