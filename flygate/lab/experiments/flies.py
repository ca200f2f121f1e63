"""What a method must offer, and the classic fly."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from flygate.brain.compartment import Compartment
from flygate.brain.fly import Cells, Fly
from flygate.brain.nose import RECEPTORS, Levels
from flygate.circuit.wiring import Circuit
from flygate.jit import kernel
from flygate.lab.experiments.corpus import Corpus, Rows
from flygate.lab.experiments.odours import Odours

Scores = NDArray[np.float32]  # One row for each item that a judge tells apart, and one column for each trial.


class Trial(NamedTuple):
    punished: Sequence[int]
    rewarded: Sequence[int] = ()


class Judge(Protocol):
    index: Rows  # The item that each request is.

    def scores(self, trials: Sequence[Trial]) -> Scores: ...


@kernel
def _read_out(codes: Cells, items: Rows, synapses: Levels, lost: Scores) -> Scores:
    """The share of each item's response that is lost in each trial."""
    falls = np.zeros((len(codes), lost.shape[1]), np.float32)
    for item in items:
        untaught = np.float32(0)
        fall = falls[item]
        for cell in codes[item]:
            if synapses[cell]:
                untaught += synapses[cell]
                for trial in range(len(fall)):
                    fall[trial] += lost[cell, trial]
        for trial in range(len(fall)):
            fall[trial] /= max(untaught, np.float32(1))
    return falls


class Classic:
    """One odour for path and User-Agent. It avoids where MBON11 falls below 80%, unless MBON01 falls as far."""

    avoids_above = 0.2

    def __init__(self, corpus: Corpus, circuit: Circuit) -> None:
        self.index = corpus.request_index
        self.odours = Odours([f"{target} {agent}" for target, agent in corpus.requests])
        self.scored = np.unique(self.index[corpus.scored])
        # The receptors adapt, and no longer report what readers' requests have in common.
        self._background = self.odours.receptors(Fly(circuit))[self.index[corpus.background]].mean(axis=0)
        self._wire(circuit)

    def rewired(self, circuit: Circuit) -> Self:
        other = copy.copy(self)
        other._wire(circuit)
        return other

    def scores(self, trials: Sequence[Trial]) -> Scores:
        punishment = self._fall("MBON11", [trial.punished for trial in trials])
        if any(trial.rewarded for trial in trials):
            reward = self._fall("MBON01", [trial.rewarded for trial in trials])
            punishment[punishment <= reward] = 0
        return punishment

    def novelty_codes(self) -> Cells:
        """For each of the corpus's different requests."""
        return self._codes

    def _wire(self, circuit: Circuit) -> None:
        self.fly = Fly(circuit)
        self.fly.wiring.fields["background"][:RECEPTORS] = self._background
        self._codes = self.odours.cells(self.fly)

    def _fall(self, mbon: str, lessons: list[Sequence[int]]) -> Scores:
        lost = []
        for rows in lessons:
            compartment = Compartment(self.fly.circuit, [mbon])
            compartment.meet(self._codes[self.index[list(rows)]], np.zeros(len(rows)))
            lost.append(compartment.synapses * compartment.depression(0))
        return _read_out(self._codes, self.scored, compartment.synapses, np.ascontiguousarray(np.transpose(lost)))
