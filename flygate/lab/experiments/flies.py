"""The two flies, made of the product's parts. Their answers are linear, so all trials are read out as one product."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from flygate.brain.compartment import Compartment
from flygate.brain.fly import Fly
from flygate.brain.kenyon import Codes
from flygate.circuit.wiring import Circuit
from flygate.gate.likeness import LOOKALIKE, Likeness, untaught_bank
from flygate.gate.parts import adapted, novelty_whiff
from flygate.lab.experiments.corpus import Corpus, Rows, distinct

Scores = NDArray[np.float32]  # One row for each item that a judge tells apart, and one column for each trial.


class Trial(NamedTuple):
    punished: Sequence[int]
    rewarded: Sequence[int] = ()


class Judge(Protocol):
    index: Rows  # The item that each request is.

    def scores(self, trials: Sequence[Trial]) -> Scores: ...


def as_matrix(columns: NDArray[np.integer], values: NDArray[np.number], width: int) -> csr_array:
    """From an equal number of entries in each row."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return csr_array((values.ravel().astype(np.float32), columns.ravel(), starts), shape=(len(columns), width))


class Classic:
    """One odour for path and User-Agent. It avoids where MBON11 falls below 80%, unless MBON01 falls as far."""

    avoids_above = 0.2

    def __init__(self, corpus: Corpus, circuit: Circuit) -> None:
        self.index = corpus.request_index
        self.odours = [f"{target} {agent}" for target, agent in corpus.requests]
        self.fly = Fly(circuit).adapted_to([self.odours[at] for at in self.index[corpus.background]])
        self._codes = self.fly.encode(self.odours)
        self._active = as_matrix(self._codes, np.ones_like(self._codes), len(circuit.kc_classes))

    def scores(self, trials: Sequence[Trial]) -> Scores:
        punishment = self._fall("MBON11", [trial.punished for trial in trials])
        if any(trial.rewarded for trial in trials):
            punishment[punishment <= self._fall("MBON01", [trial.rewarded for trial in trials])] = 0
        return punishment

    def novelty_codes(self) -> Codes:
        """For each of the corpus's different requests."""
        return self._codes

    def _fall(self, mbon: str, lessons: list[Sequence[int]]) -> Scores:
        lost = []
        for rows in lessons:
            compartment = Compartment(self.fly.circuit, [mbon])
            compartment.meet(self._codes[self.index[list(rows)]], np.zeros(len(rows)))
            lost.append(compartment.synapses * compartment.depression(0))
        untaught = np.maximum(self._active @ compartment.synapses, 1)
        return np.asarray(self._active @ np.column_stack(lost) / untaught[:, None])


class Ours:
    """The gate's own likeness to its lessons."""

    avoids_above = float(np.nextafter(np.float32(LOOKALIKE), 0))

    def __init__(self, corpus: Corpus, circuit: Circuit) -> None:
        self.index, self._corpus, self.fly = corpus.pattern_index, corpus, adapted(Fly(circuit))
        self._bank = untaught_bank(self.fly)
        untaught = Likeness(self._bank, corpus.site, ())
        parts = [untaught.weights(pattern) for pattern in corpus.patterns]
        whiffs, columns = distinct(whiff for weights in parts for whiff in weights)
        values = np.array([weight for weights in parts for weight in weights.values()], np.float32)
        starts = np.cumsum([0, *map(len, parts)])
        self._weights = csr_array((values, columns, starts), shape=(len(parts), len(whiffs)))
        picks = self._bank.picks(whiffs).astype(np.int32)
        self._synapses = as_matrix(picks >> 1, 1 - 2 * (picks & 1), len(self._bank.change))

    def taught(self, trial: Trial) -> Likeness:
        corpus = self._corpus
        lessons = [(pattern, 1.0) for pattern in corpus.patterns_of(list(trial.punished))]
        lessons += [(pattern, -1.0) for pattern in corpus.patterns_of(list(trial.rewarded))]
        return Likeness(self._bank, corpus.site, reversed(lessons))

    def scores(self, trials: Sequence[Trial]) -> Scores:
        minds = [self.taught(trial) for trial in trials]
        responses = self._synapses @ np.column_stack([mind.bank.change for mind in minds])
        firing = np.abs(responses) >= [mind.threshold for mind in minds]
        return np.asarray(self._weights @ (firing * responses.clip(-1, 1)))

    def novelty_codes(self) -> Codes:
        corpus = self._corpus
        patterns = corpus.patterns_of(np.unique(corpus.request_index, return_index=True)[1])
        agents = [agent for _, agent in corpus.requests]
        return self.fly.encode(list(map(novelty_whiff, patterns, agents)))


FLIES: dict[str, type[Classic | Ours]] = {"classic": Classic, "ours": Ours}
