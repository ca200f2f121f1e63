"""The core of both energy models: sparse symmetric couplings, samplers, mean-field and the contrastive rule.

E(s) = −Σ couplings[e]·s[i]·s[j] − Σ biases[i]·s[i], with one term for each edge e = (i, j).
States have a row for each unit and a column for each chain, so that the inner loops run along memory.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flygate.jit import kernel, step

States = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Rule(IntEnum):
    """How a unit answers its local field."""

    MEAN_FIELD = 0
    DAMPED_MEAN_FIELD = 1
    P_BIT = 2  # Heat-bath, or Gibbs, sampling.
    METROPOLIS = 3

    @property
    def is_random(self) -> bool:
        return self >= Rule.P_BIT


class Network:
    """Units that are either `low` or 1: −1 makes spins and 0 makes bits.

    `ends` is two rows of units, with a column for each edge. Nothing else has a coupling, so a masked one stays zero.
    """

    def __init__(self, size: int, ends: ArrayLike, low: int) -> None:
        self.size = size
        self.low = low
        self.first, self.second = np.ascontiguousarray(ends, np.intp)
        edges = len(self.first)
        self.parameters = np.zeros(edges + size)
        self.couplings = self.parameters[:edges]
        self.biases = self.parameters[edges:]
        owners = np.concatenate([self.first, self.second])
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(size + 1))
        neighbours = np.concatenate([self.second, self.first])[order]
        self._adjacency = starts, neighbours, order % edges

    def relax(
        self,
        states: States,
        free: ArrayLike,
        rule: Rule,
        temperatures: ArrayLike,
        rng: np.random.Generator | None = None,
        keep: int = 0,
    ) -> States:
        """Update the `free` units in place and in order, one sweep for each temperature.

        Returns the states after the last `keep` sweeps, side by side.
        """
        free = np.array(free, np.intp)
        temperatures = np.array(temperatures, np.float32)
        noise = np.empty((0, 0, 0), np.float32)
        if rule.is_random:
            assert rng is not None, "a sampler needs a random generator"
            noise = rng.random((len(temperatures), len(free), states.shape[1]), np.float32)
        kept = np.empty((self.size, keep, states.shape[1]), np.float32)
        weights = self.couplings.astype(np.float32), self.biases.astype(np.float32)
        _sweep(self._adjacency, weights, np.float32(self.low), states, free, int(rule), temperatures, noise, kept)
        return kept.reshape(self.size, -1)

    def statistics(self, states: States, shares: ArrayLike | None = None) -> Floats:
        """⟨s_i·s_j⟩ and ⟨s_i⟩, laid out like `parameters`. Columns count equally unless given `shares`."""
        weighted = states * (np.float32(1 / states.shape[1]) if shares is None else np.asarray(shares, np.float32))
        return np.concatenate([_correlate(self.first, self.second, weighted, states), weighted.sum(axis=1)])

    def contrast(self, clamped: States, free: States) -> Floats:
        """The local rule of Ackley, Hinton and Sejnowski (1985): each coupling sees only its own two units."""
        return self.statistics(clamped) - self.statistics(free)

    def energy(self, states: States) -> Floats:
        return self.coupling_energy(states) - self.biases @ states

    def coupling_energy(self, states: States, edges: slice = slice(None)) -> Floats:
        return -_weigh(self.first[edges], self.second[edges], self.couplings[edges], states)

    def free_energy(self, means: States, temperature: float = 1.0) -> Floats:
        """Energy less entropy of independent units with these means: an upper bound on the true free energy."""
        high = (means - self.low) / np.float32(1 - self.low)
        entropy = -sum((p * np.log(np.maximum(p, 1e-30))).sum(axis=0, dtype=float) for p in (high, 1 - high))
        return self.energy(means) - temperature * entropy


@step
def _logistic(x: np.float32) -> np.float32:
    """Within 1e-6 of the real one. A call to exp would stop the loop around it from being vectorised."""
    one = np.float32(1)
    t = min(abs(x), np.float32(20)) * np.float32(1 / 16)
    growth = np.float32(1 / 120)
    for term in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):  # The series of exp(t).
        growth = growth * t + np.float32(term)
    for _ in range(4):  # exp(16·t).
        growth *= growth
    tail = one / (one + growth)
    return one - tail if x > 0 else tail


@step
def _metropolis(own: States, field: States, low: np.float32, temperature: np.float32, draws: States) -> None:
    """Always proposing a flip would make a unit with no field oscillate, so either value is proposed."""
    for chain in range(len(own)):
        flipped = low + np.float32(1) - own[chain]
        fall_in_energy = (flipped - own[chain]) * field[chain]
        if 2 * draws[chain] < np.exp(min(fall_in_energy / temperature, 0)):
            own[chain] = flipped


@step
def _p_bit(own: States, field: States, low: np.float32, temperature: np.float32, draws: States) -> None:
    one = np.float32(1)
    gain = (one - low) / temperature
    for chain in range(len(own)):
        own[chain] = one if draws[chain] < _logistic(gain * field[chain]) else low


@step
def _mean_field(own: States, field: States, low: np.float32, temperature: np.float32, inertia: np.float32) -> None:
    one = np.float32(1)
    gain = (one - low) / temperature
    for chain in range(len(own)):
        mean = low + (one - low) * _logistic(gain * field[chain])
        own[chain] = inertia * own[chain] + (one - inertia) * mean


@kernel
def _sweep(
    adjacency: tuple[Indices, Indices, Indices],
    weights: tuple[States, States],
    low: np.float32,
    states: States,
    free: Indices,
    rule: int,
    temperatures: States,
    noise: States,
    kept: States,
) -> None:
    starts, neighbours, edges = adjacency
    couplings, biases = weights
    chains = states.shape[1]
    inertia = np.float32(0.5 if rule == Rule.DAMPED_MEAN_FIELD else 0)
    field = np.empty(chains, np.float32)
    for sweep, temperature in enumerate(temperatures):
        for place, unit in enumerate(free):
            field[:] = biases[unit]
            for link in range(starts[unit], starts[unit + 1]):
                coupling = couplings[edges[link]]
                other = states[neighbours[link]]
                for chain in range(chains):
                    field[chain] += coupling * other[chain]
            if rule == Rule.METROPOLIS:
                _metropolis(states[unit], field, low, temperature, noise[sweep, place])
            elif rule == Rule.P_BIT:
                _p_bit(states[unit], field, low, temperature, noise[sweep, place])
            else:
                _mean_field(states[unit], field, low, temperature, inertia)
        slot = sweep - len(temperatures) + kept.shape[1]
        if slot >= 0:
            for unit in range(len(states)):
                for chain in range(chains):
                    kept[unit, slot, chain] = states[unit, chain]


@kernel
def _correlate(first: Indices, second: Indices, left: States, right: States) -> Floats:
    sums = np.empty(len(first))
    for edge in range(len(first)):
        one_end = left[first[edge]]
        other_end = right[second[edge]]
        total = np.float32(0)
        for chain in range(len(one_end)):
            total += one_end[chain] * other_end[chain]
        sums[edge] = total
    return sums


@kernel
def _weigh(first: Indices, second: Indices, couplings: Floats, states: States) -> Floats:
    sums = np.zeros(states.shape[1])
    for edge, coupling in enumerate(couplings):
        one_end = states[first[edge]]
        other_end = states[second[edge]]
        for chain in range(len(sums)):
            sums[chain] += coupling * one_end[chain] * other_end[chain]
    return sums
