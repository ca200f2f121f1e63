"""Rewired circuits, to ask what the real wiring is good for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flygate.circuit.wiring import Circuit, Counts

Control = Callable[[Counts, int], Counts]

_SWAPS_PER_EDGE = 10
_MAX_ROUNDS = 400  # A nearly full or nested matrix allows few swaps, or none.


def degree_preserving(counts: Counts, seed: int) -> Counts:
    """Swap the senders of pairs of edges (Maslov and Sneppen 2002), ten times for each edge.

    Every cell keeps its number of partners, and every receiver also keeps its own synapse counts.
    """
    rng = np.random.default_rng(seed)
    pre, post = np.nonzero(counts)
    synapses = counts[pre, post]
    present = counts != 0
    pairs = len(pre) // 2
    swaps = 0
    for _ in range(_MAX_ROUNDS):
        if swaps >= _SWAPS_PER_EDGE * len(pre):
            break
        a, b = rng.permutation(len(pre))[: 2 * pairs].reshape(2, pairs)
        free = ~(present[pre[b], post[a]] | present[pre[a], post[b]])
        a, b = _without_rivals(a[free], b[free], pre, post, counts.shape)
        present[pre[a], post[a]] = present[pre[b], post[b]] = False
        pre[[a, b]] = pre[[b, a]]
        present[pre[a], post[a]] = present[pre[b], post[b]] = True
        swaps += len(a)
    shuffled = np.zeros_like(counts)
    shuffled[pre, post] = synapses
    return shuffled


def erdos_renyi(counts: Counts, seed: int) -> Counts:
    """Scatter the edges, with their synapse counts, uniformly over a matrix of the same shape."""
    return np.random.default_rng(seed).permutation(counts.ravel()).reshape(counts.shape)


CONTROLS: dict[str, Control] = {"degree-preserving": degree_preserving, "erdos-renyi": erdos_renyi}


def rewire(circuit: Circuit, control: Control, seed: int) -> Circuit:
    """Apply a control to the PN→KC synapses.

    Projection neurons that no receptor drives keep theirs. Mixing them in would move input from
    smelling cells to silent ones, and the control would lose for that reason alone.
    """
    driven = circuit.receptor_pn.any(axis=0)
    pn_kc = circuit.pn_kc.copy()
    pn_kc[driven] = control(pn_kc[driven], seed)
    return replace(circuit, pn_kc=pn_kc)


def _without_rivals(
    a: NDArray[np.intp], b: NDArray[np.intp], pre: NDArray[np.intp], post: NDArray[np.intp], shape: tuple[int, ...]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A round makes its swaps all at once, so drop those that would create the same edge."""
    created = np.ravel_multi_index(([pre[b], pre[a]], [post[a], post[b]]), shape)
    _, inverse, claims = np.unique(created, return_inverse=True, return_counts=True)
    alone = (claims[inverse] == 1).reshape(created.shape).all(axis=0)
    return a[alone], b[alone]
