"""A deep Boltzmann machine (Salakhutdinov and Hinton 2009) with masked couplings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from flygate.circuit.wiring import Circuit
from flygate.lab.energy import Floats, Network, Rule, States
from flygate.lab.progress import Track, untracked
from flygate.lab.world.masks import UNUSED, Masks, make_masks

Rows = NDArray[np.bool_]  # One example in each row, one feature in each column.

BATCH = 128
_MEAN_FIELD_ROUNDS = np.ones(10)
_GIBBS_SWEEPS = np.ones(5)
_LEARNING_RATE = 1e-2
_WEIGHT_DECAY = 1e-4
_BELIEF_WIDTH = 64
_PCA_ROWS = 8000


@dataclass(frozen=True)
class Setup:
    wiring: str = "fly"
    seed: int = 0
    dale: bool = False
    updates: int = 1500


class _Adam:
    """Adam (Kingma and Ba 2015), with a rate that falls to zero."""

    def __init__(self, size: int, updates: int) -> None:
        self._updates = updates
        self._momentum = np.zeros(size)
        self._power = np.zeros(size)

    def change(self, gradient: Floats, update: int) -> Floats:
        """Updates count from 1."""
        self._momentum += 0.1 * (gradient - self._momentum)
        self._power += 0.001 * (gradient**2 - self._power)
        falling = _LEARNING_RATE * (1 - (update - 1) / self._updates)
        unbiased = falling * np.sqrt(1 - 0.999**update) / (1 - 0.9**update)
        return np.asarray(unbiased * self._momentum / (np.sqrt(self._power) + 1e-8))


class Machine:
    """With `dale`, a coupling keeps the sign of the cell that sends it."""

    def __init__(self, masks: Masks, seed: int, dale: bool = False) -> None:
        self.masks = masks
        self._rng = np.random.default_rng(seed)
        self.layers = [len(masks.blocks[0]), *(block.shape[1] for block in masks.blocks)]
        starts = np.cumsum([0, *self.layers])
        edges = [np.argwhere(block) + ends for block, ends in zip(masks.blocks, pairwise(starts), strict=False)]
        net = Network(starts[-1], np.concatenate(edges).T, low=0)
        self.network = net
        self._hidden_edges = slice(len(edges[0]), None)
        self._shown = np.flatnonzero(masks.feature_of_unit != UNUSED)
        self._hidden = np.arange(self.layers[0], net.size)
        self._signs = np.where(np.isin(net.first, np.flatnonzero(masks.inhibitory)), -1, 1) if dale else None
        net.couplings[:] = self._rng.normal(0, 0.01, len(net.couplings))
        if self._signs is not None:
            net.couplings[:] = self._signs * abs(net.couplings)

    @classmethod
    def trained(cls, circuit: Circuit, rows: Rows, setup: Setup, track: Track = untracked) -> Self:
        machine = cls(make_masks(circuit, setup.wiring, rows.shape[1], setup.seed), setup.seed, setup.dale)
        machine.train(rows, setup.updates, track)
        return machine

    def train(self, rows: Rows, updates: int, track: Track = untracked) -> None:
        """Persistent contrastive divergence (Tieleman 2008)."""
        net = self.network
        rng = self._rng
        means = rows.mean(axis=0).clip(1e-4, 1 - 1e-4)[self.masks.feature_of_unit[self._shown]]
        net.biases[self._shown] = np.log(means / (1 - means))
        net.biases[:] -= self._field(net.couplings, self._clamp(rows[:BATCH]).mean(axis=1))
        chains = self._clamp(rows[rng.integers(len(rows), size=BATCH)])
        everything = np.concatenate([self._hidden, self._shown])
        adam = _Adam(len(net.parameters), updates)
        for update in track(range(1, updates + 1), "training"):
            data = self.settle(rows[rng.integers(len(rows), size=BATCH)])
            net.relax(chains, everything, Rule.P_BIT, _GIBBS_SWEEPS, rng)
            # Without centring (Montavon and Müller 2012), an MBON's thousand inputs move together and saturate it.
            centre = data.mean(axis=1, keepdims=True)
            gradient = net.contrast(data - centre, chains - centre)
            gradient[: len(net.couplings)] -= _WEIGHT_DECAY * net.couplings
            before = net.couplings.copy()
            net.parameters += adam.change(gradient, update)
            if self._signs is not None:
                net.couplings[self._signs * net.couplings < 0] = 0
            net.biases[:] -= self._field(net.couplings - before, centre[:, 0])

    def settle(self, rows: Rows) -> States:
        """The mean of every unit, given what the visible ones show."""
        states = self._clamp(rows)
        self.network.relax(states, self._hidden, Rule.MEAN_FIELD, _MEAN_FIELD_ROUNDS)
        return states

    def beliefs(self, rows: Rows, seen: Rows, track: Track = untracked) -> States:
        """The hidden units' means for each row, along their principal directions among `seen`, at unit variance.

        Uncompressed, the fly's beliefs about the panel would take 3 GB.
        """
        hidden = slice(self.layers[0], None)
        evenly_spaced = np.linspace(0, len(seen) - 1, min(len(seen), _PCA_ROWS), dtype=int)
        sample = self.settle(seen[evenly_spaced])[hidden].T
        pca = PCA(min(_BELIEF_WIDTH, *sample.shape), random_state=0).fit(sample)
        axes = pca.components_ / np.sqrt(pca.explained_variance_[:, None] + 1e-4)  # Rounding noise stays small.
        batches = self._settle_batches(rows, track)
        return np.vstack([(axes @ (states[hidden] - pca.mean_[:, None])).T for states in batches])

    def free_energies(self, rows: Rows) -> dict[str, Floats]:
        """The variational free energy, and the score of the Boltzmann-fly code.

        That score leaves the entropy out and counts couplings between hidden layers twice.
        """
        net = self.network
        batches = [
            (net.free_energy(states), net.energy(states) + net.coupling_energy(states, self._hidden_edges))
            for states in self._settle_batches(rows)
        ]
        return dict(zip(("variational", "source"), np.hstack(batches), strict=True))

    def _settle_batches(self, rows: Rows, track: Track = untracked) -> Iterator[States]:
        return (self.settle(rows[start : start + BATCH]) for start in track(range(0, len(rows), BATCH), "beliefs"))

    def _clamp(self, rows: Rows) -> States:
        states = np.zeros((self.network.size, len(rows)), np.float32)
        states[self._shown] = rows.T[self.masks.feature_of_unit[self._shown]]
        states[self.layers[0] :] = 0.5
        return states

    def _field(self, couplings: Floats, means: States) -> Floats:
        net = self.network
        upward = np.bincount(net.second, couplings * means[net.first], net.size)
        downward = np.bincount(net.first, couplings * means[net.second], net.size)
        return np.asarray(upward + downward, float)
