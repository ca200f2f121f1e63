"""Fits the innate MBONs: logistic regression on the Kenyon cells of each path's whiffs."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flygate.brain.fly import Fly
from flygate.brain.kenyon import CELLS
from flygate.brain.synapses import UNIT
from flygate.gate import tuning
from flygate.gate.request.innate import INNATE_MBONS, Nose
from flygate.gate.request.whiffs import AGENT, whiffs_of
from flygate.jit import kernel

Indices = NDArray[np.int64]


class Sample(NamedTuple):
    whiffs: tuple[int, ...]  # Their numbers.
    is_probe: bool
    weight: float


@kernel
def _descend(
    weights: NDArray[np.float32],
    synapses: NDArray[np.int32],
    first_synapse: Indices,
    whiffs: Indices,
    first_whiff: Indices,
    targets: NDArray[np.float64],
    costs: NDArray[np.float64],
    order: Indices,
    rate: float,
    surprises: NDArray[np.float64],
) -> None:
    for sample in order:
        own = whiffs[first_whiff[sample] : first_whiff[sample + 1]]
        response = 0.0
        for whiff in own:
            for synapse in synapses[first_synapse[whiff] : first_synapse[whiff + 1]]:
                response += weights[synapse]
        # What many sites have in common must be recognised by a wider margin.
        response -= tuning.MARGIN * (2 * targets[sample] - 1) * math.log(max(costs[sample], 1))
        dopamine = costs[sample] * (targets[sample] - 1 / (1 + math.exp(-response)))
        if abs(dopamine) > tuning.LEAST_DOPAMINE:
            for whiff in own:
                surprises[whiff] += dopamine**2  # AdaGrad: a common whiff settles, and a rare one still learns.
                change = rate * dopamine / math.sqrt(surprises[whiff])
                for synapse in synapses[first_synapse[whiff] : first_synapse[whiff + 1]]:
                    weights[synapse] += change


class InnateTrainer:
    """Smells each whiff once, however many fits use it."""

    def __init__(self, fly: Fly) -> None:
        self._nose = Nose(fly, np.zeros((INNATE_MBONS, CELLS), np.int16))
        self._numbers: dict[tuple[int, str], int] = {}
        self._synapses: list[NDArray[np.int32]] = []
        self._paths: dict[str, tuple[int, ...]] = {}

    def path(self, pattern: str) -> tuple[int, ...]:
        if pattern not in self._paths:
            self._paths[pattern] = tuple(map(self._number, whiffs_of(pattern)))
        return self._paths[pattern]

    def agent(self, user_agent: str) -> tuple[int, ...]:
        return (self._number((AGENT, user_agent)),)

    def fit(self, samples: Sequence[Sample], start: NDArray[np.int16] | None = None) -> NDArray[np.int16]:
        """From nothing, or gently from earlier weights."""
        weights = np.zeros(INNATE_MBONS * CELLS, np.float32)
        prior = weights.copy() if start is None else (start.ravel() / UNIT).astype(np.float32)
        weights += prior
        whiffs, targets, costs = zip(*samples, strict=True)
        circuit = np.concatenate(self._synapses), _starts(self._synapses), np.concatenate(whiffs), _starts(whiffs)
        dice = np.random.default_rng(0)
        surprises = np.ones(len(self._synapses))
        for epoch in range(tuning.EPOCHS):
            left = 1 - epoch / tuning.EPOCHS
            order = dice.permutation(len(samples))
            _descend(
                weights,
                *circuit,
                np.array(targets, float),
                np.array(costs),
                order,
                tuning.INNATE_RATE * left,
                surprises,
            )
            weights -= tuning.FORGETTING * left * (weights - prior)
        rounded = np.round(UNIT * weights.clip(-tuning.MAX_SYNAPSE, tuning.MAX_SYNAPSE))
        return np.asarray(rounded, np.int16).reshape(INNATE_MBONS, CELLS)

    def _number(self, whiff: tuple[int, str]) -> int:
        if whiff not in self._numbers:
            odour = self._nose.odour(*whiff)
            self._numbers[whiff] = len(self._synapses)
            cells = np.flatnonzero(np.unpackbits(odour["code"].view(np.uint8), bitorder="little"))
            self._synapses.append((CELLS * odour["mbon"] + cells).astype(np.int32))
        return self._numbers[whiff]


def _starts(groups: Iterable[Sequence[int] | NDArray[np.int32]]) -> Indices:
    return np.cumsum([0, *map(len, groups)])
