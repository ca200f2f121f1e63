"""Learn parity by the local contrastive rule, or by the exact gradient as a baseline."""

from dataclasses import dataclass

import numpy as np

from flygate.lab.energy import Floats, Network, Rule, States
from flygate.lab.exact import boltzmann, completions
from flygate.lab.ising.audit import Audit
from flygate.lab.ising.parity import patterns

MEAN_FIELD = "mean-field"
P_BIT = "p-bit"
EXACT = "exact gradient"
GENTLE = (1.0, 0.5)

_MEAN_FIELD_SWEEPS = 50
_BURN_IN = 10  # Sweeps of a sampler that are thrown away.
_KEPT = 10


@dataclass(frozen=True)
class Recipe:
    """Temperatures and rates go geometrically from their first value to their second."""

    method: str
    bits: int = 3
    hidden: int = 3
    spread: float = 0.5  # Of the first couplings.
    rates: tuple[float, float] = (0.3, 0.3)
    temperatures: tuple[float, float] = GENTLE
    epochs: int = 300
    chains: int = 10
    persistent: bool = False


@dataclass(frozen=True)
class Outcome:
    """`correct` is the readout: the sign of ⟨y⟩ at the last temperature, by exact enumeration.

    It judges the couplings alone, so no sampler can hide its bias by reading its own answer.
    """

    patterns: int
    correct: int
    correct_by_own_sampler: int
    local_updates: int
    offline_updates: int


class Learner:
    """Inputs, one output and hidden spins. Any two spins of different kinds are coupled."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe = recipe
        self._rng = np.random.default_rng(seed)
        kinds = np.repeat([0, 1, 2], [recipe.bits, 1, recipe.hidden])
        self.network = Network(len(kinds), np.nonzero(kinds[:, None] < kinds), low=-1)
        self.network.couplings[:] = self._rng.normal(0, recipe.spread, len(self.network.couplings))
        self.truth = patterns(self.network, recipe.bits)
        self.audit = Audit(self.network)
        self._output = recipe.bits
        self._hidden = np.flatnonzero(kinds == 2)
        self._unclamped = np.append(self._hidden, self._output)
        self._free_chains: States | None = None

    def learn(self) -> Outcome:
        recipe = self.recipe
        rates = np.geomspace(*recipe.rates, recipe.epochs)
        temperatures = np.geomspace(*recipe.temperatures, recipe.epochs)
        for rate, temperature in zip(rates, temperatures, strict=True):
            self.network.parameters += rate * self.direction(temperature)
            self.audit.tag_update(rate)
        exact = self._exact_output(temperature)
        own = exact
        if recipe.method != EXACT:
            own = self._sample(temperature, clamped=False)[self._output].reshape(-1, len(exact)).mean(axis=0)
        return Outcome(
            patterns=len(exact),
            correct=self._count_correct(exact),
            correct_by_own_sampler=self._count_correct(own),
            local_updates=self.audit.tags["local"],
            offline_updates=self.audit.tags["offline"],
        )

    def direction(self, temperature: float) -> Floats:
        if self.recipe.method == EXACT:
            return self._exact_gradient(temperature)
        clamped = self.audit.saw(self._sample(temperature, clamped=True))
        free = self.audit.saw(self._sample(temperature, clamped=False))
        return self.network.contrast(clamped, free)

    def _count_correct(self, outputs: Floats) -> int:
        return int((outputs * self.truth[self._output] > 0).sum())

    def _sample(self, temperature: float, clamped: bool) -> States:
        free = self._hidden if clamped else self._unclamped
        if self.recipe.method == MEAN_FIELD:
            states = self.truth.copy()
            states[free] = 0
            self.network.relax(states, free, Rule.DAMPED_MEAN_FIELD, np.full(_MEAN_FIELD_SWEEPS, temperature))
            return states
        if clamped or self._free_chains is None:
            states = np.tile(self.truth, self.recipe.chains)
            states[free] = self._rng.integers(2, size=(len(free), states.shape[1])) * 2 - 1
        else:
            states = self._free_chains
        if self.recipe.persistent and not clamped:
            self._free_chains = states
        return self.network.relax(states, free, Rule.P_BIT, np.full(_BURN_IN + _KEPT, temperature), self._rng, _KEPT)

    def _exact_gradient(self, temperature: float) -> Floats:
        """T times the gradient of mean log P(y | x). Given x and y, hidden spins are independent: a sweep is exact."""
        count = self.truth.shape[1]
        states = np.tile(self.truth, 2)
        states[self._output, count:] *= -1
        self.network.relax(states, self._hidden, Rule.MEAN_FIELD, [temperature])
        right, wrong = self.network.free_energy(states, temperature).reshape(2, count)
        error = (1 + np.tanh((right - wrong) / (2 * temperature))) / 2
        return self.network.statistics(states, np.concatenate([error, -error]) / count)

    def _exact_output(self, temperature: float) -> Floats:
        worlds = (completions(self.network, pattern, self._unclamped) for pattern in self.truth.T)
        return np.array([states[self._output] @ boltzmann(self.network, states, temperature)[0] for states in worlds])
