"""From a corpus to weights. The terms are fitted on the gate's own runs: play, fit, and play again."""

import functools
import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from flygate.brain.fly import Fly, shipped_fly
from flygate.errors import InputError
from flygate.gate import tuning
from flygate.gate.request.innate import Nose
from flygate.gate.request.paths import normalise
from flygate.gate.scoring.terms import KNOT_COUNT, NAMES
from flygate.gate.scoring.weights import DECIMALS, Weights
from flygate.gate.site.visitors import Visitors
from flygate.gate.training import variants
from flygate.gate.training.apps import Namer
from flygate.gate.training.examples import PROBE, READER, UNSURE, Corpus, Example
from flygate.gate.training.fit import Numbers, fit_terms
from flygate.gate.training.innate import InnateTrainer, Sample
from flygate.gate.training.runs import Run
from flygate.gate.training.samples import agent_weights, page_weights, probe_weights
from flygate.gate.training.situations import SITUATIONS
from flygate.gate.training.stage import Stage
from flygate.gate.tuning import SITUATION_COUNT

_Scored = tuple[Numbers, NDArray[np.int64], Numbers]  # Of a run's scored rows: evidence, labels and weights.


class Trainer:
    """With `earlier` weights it only adjusts them, so that one site's logs are enough. `flags` switch parts off."""

    def __init__(self, earlier: Weights | None = None, fly: Fly | None = None, flags: int = 0) -> None:
        self._earlier = earlier
        self._fly = fly or shipped_fly()
        self._flags = flags
        self._innate = InnateTrainer(self._fly)
        self._pattern_of = functools.cache(normalise)

    def train(self, corpus: Corpus, progress: Callable[[float], object] = lambda _: None) -> Weights:
        labels = {row.label for log in corpus.logs.values() for row in log}
        if not {PROBE, READER} <= labels:
            raise InputError("training needs logs with a `category` column that says `reader` or `probe` for some rows")
        terms = self.fit_terms(list(self.runs(corpus)), progress)
        return Weights(self.fit_innate(corpus), terms, self._fly)

    def fit_terms(self, runs: Sequence[Run], progress: Callable[[float], object] = lambda _: None) -> Numbers:
        first = np.repeat([tuning.FIRST_WEIGHTS.get(name, 0.0) for name in NAMES], KNOT_COUNT)
        prior = self._earlier.values.ravel().astype(float) if self._earlier else first
        pull = tuning.PULL_TO_EARLIER if self._earlier else tuning.PULL
        weights = prior
        visitors = Visitors()
        before: list[_Scored] = []
        for done in range(1, tuning.ROUNDS + 1):
            progress(done / (tuning.ROUNDS + 1))
            latest = [_scored_rows(run, weights, visitors) for run in runs]
            both = before + latest  # With the round before, the fit does not swing between two habits.
            evidence, labels, costs = map(np.concatenate, zip(*both, strict=True))
            costs *= np.where(labels == READER, tuning.READER_COST, 1) * len(latest) / len(both)
            weights = fit_terms(evidence.astype(float), labels == PROBE, costs, prior, pull)
            before = latest
        return weights.round(DECIMALS)

    def runs(self, corpus: Corpus) -> Iterator[Run]:
        """Each log, link and app is smelled by a nose that was trained without it, as a user's site would be."""
        names = sorted(corpus.logs)
        dice = random.Random(0)
        folds = min(len(names), tuning.MAX_FOLDS)
        link_folds = max(folds, 2)
        for fold in range(folds):
            held_out = names[fold::folds]
            rest = functools.reduce(Corpus.without, held_out, corpus)
            links = [site for number, site in enumerate(corpus.links) if number % link_folds != fold]
            nose = Nose(self._fly, self.fit_innate(rest._replace(links=links), fold))
            logs = [variants.weighed(corpus.logs[name]) for name in held_out]
            for name, log in zip(held_out, logs, strict=True):
                yield Run(log, nose, flags=self._flags, source=name)
                yield Run(variants.without_referers(log), nose, tuning.VARIANT_WEIGHT, False, self._flags)
                yield Run(variants.from_one_address(log), nose, tuning.VARIANT_WEIGHT, flags=self._flags)
                yield Run(variants.with_exposures(log, dice), nose, flags=self._flags)
            for stage in _situations(dice, corpus.links[fold::link_folds], logs, SITUATION_COUNT // folds):
                visits = stage.earlier_visits
                yield Run(stage.rows, nose, tuning.SITUATION_WEIGHT, True, self._flags, visits, "situation")

    def fit_innate(self, corpus: Corpus, fold: int | None = None) -> NDArray[np.int16]:
        innate = self._innate
        probes = probe_weights(corpus, self._pattern_of)
        pages = page_weights(corpus, self._pattern_of, fold)
        samples = [Sample(innate.path(pattern), True, weight) for pattern, weight in probes.items()]
        samples += [Sample(innate.path(pattern), False, weight) for pattern, weight in pages.items()]
        rows = [row for log in corpus.logs.values() for row in log]
        for label in (PROBE, READER):
            agents = agent_weights(rows, label)
            samples += [Sample(innate.agent(agent), label == PROBE, weight) for agent, weight in agents.items()]
        return innate.fit(samples, self._earlier.innate if self._earlier else None)


def _scored_rows(run: Run, weights: Numbers, visitors: Visitors) -> _Scored:
    reports = run.play(weights.astype(np.float32), visitors).reports
    chosen = reports["is_scored"] & (run.labels != UNSURE)
    at_each_knot = reports["evidence"]["values"][chosen, :, None] * reports["blend"][chosen, None]
    return at_each_knot.reshape(-1, len(weights)), run.labels[chosen], run.weights[chosen]


def _situations(
    dice: random.Random, links: Sequence[Sequence[str]], logs: Sequence[list[Example]], count: int
) -> Iterator[Stage]:
    namer = Namer(dice, links)
    scans = [scan for log in logs for scan in variants.scans_in(log)]
    sites = [site for site in links if len(site) > 1] or [namer.site()]
    for number in range(count if scans else 0):
        stage = Stage(dice, namer, dice.choice(sites), scans)
        SITUATIONS[number % len(SITUATIONS)](stage)
        yield stage
