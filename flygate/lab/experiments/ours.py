"""The gate's own likeness to its lessons, read out for many trials at once."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import F8, I8, Record, record_at
from flygate.brain.fly import Cells, Fly
from flygate.gate.request.innate import Nose, nose_at, sniff_whiff
from flygate.gate.request.whiffs import new_whiffs, split
from flygate.gate.scoring.novelty import novelty_whiff
from flygate.gate.site.kernels import ADD_PAGE
from flygate.gate.site.likeness import recognise
from flygate.gate.site.memorising import PUNISHMENT, REWARD, LessonMemory, Shelf
from flygate.gate.site.plasticity import familiarity
from flygate.gate.site.recollection import new_recollection, oddness_of, recollect
from flygate.gate.site.site import Site
from flygate.gate.site.tables import KNOWN, site_at
from flygate.gate.site.visitors import Visitors
from flygate.gate.training.innate import InnateTrainer, Sample
from flygate.gate.tuning import LOOKALIKE
from flygate.jit import entry
from flygate.lab.experiments.corpus import Corpus
from flygate.lab.experiments.flies import Scores, Trial
from flygate.lab.experiments.odours import Odours

NOW = 1e9


class _Reading(Record):
    """One path's likeness to one trial's lessons."""

    shelf: I8
    likeness: F8


_READING_BYTES = _Reading.dtype.itemsize
_reading_at = record_at(_Reading)


@entry
def _read_out(site_address: int, pattern: bytes, readings: int, count: int) -> float:
    """The gate's steps, with the path smelled once for all trials. Returns its oddness."""
    site = site_at(site_address)
    whiffs = new_whiffs()
    path = new_recollection()
    split(pattern, whiffs)
    for number in range(whiffs.count):
        odour = sniff_whiff(nose_at(site.nose), whiffs, number)
        recollect(path, whiffs, number, odour, familiarity(site, odour))
    for number in range(count):
        reading = _reading_at(readings + _READING_BYTES * number)
        reading.likeness = recognise(reading.shelf, path)[1]
    return oddness_of(path)


class Ours:
    """Each log is a site that knows its own pages, and every lesson is for all sites."""

    avoids_above = float(np.nextafter(np.float32(LOOKALIKE), 0))

    def __init__(self, corpus: Corpus, noses: Sequence[Nose]) -> None:
        self.index = corpus.page_index
        self._corpus = corpus
        self.sites = [Site(nose, np.zeros(0, np.float32), _visitors(), lambda *_: None) for nose in noses]
        for site, pages in zip(self.sites, corpus.sites, strict=True):
            for pattern in corpus.page_pattern[pages.known]:
                site.change(ADD_PAGE, corpus.patterns[pattern], NOW, 1.0, marks=KNOWN)

    @functools.cached_property
    def oddness(self) -> Scores:
        """For each page, what our likeness takes from the innate and the site's synapses alone."""
        return self._read([])[1]

    def scores(self, trials: Sequence[Trial]) -> Scores:
        return self._read(trials)[0]

    def shelf(self, nose: Nose, trial: Trial) -> Shelf:
        lessons = dict.fromkeys(self._corpus.patterns_of(list(trial.punished)), PUNISHMENT)
        lessons |= dict.fromkeys(self._corpus.patterns_of(list(trial.rewarded)), REWARD)
        return Shelf([LessonMemory(nose, [*lessons.items()])])

    def novelty_codes(self) -> Cells:
        corpus = self._corpus
        _, first_rows = np.unique(corpus.request_index, return_index=True)
        patterns = corpus.patterns_of(first_rows)
        ending = functools.cache(functools.partial(novelty_whiff, ""))  # A robot's name is slow to find.
        whiffs = [pattern + ending(agent) for pattern, (_, agent) in zip(patterns, corpus.requests, strict=True)]
        return Odours(whiffs).cells(self.sites[0].nose.fly)

    def _read(self, trials: Sequence[Trial]) -> tuple[Scores, Scores]:
        corpus = self._corpus
        readings = np.zeros(len(trials), _Reading.dtype)
        noses = {site.nose for site in self.sites}
        shelves = {nose: [self.shelf(nose, trial) for trial in trials] for nose in noses}
        oddness = np.zeros(len(corpus.page_pattern), np.float32)
        scores: NDArray[np.float32] = np.zeros((len(oddness), len(trials)), np.float32)
        address = readings.ctypes.data
        likeness = readings["likeness"]
        for site, pages in zip(self.sites, corpus.sites, strict=True):
            readings["shelf"] = [shelf.address for shelf in shelves[site.nose]]
            for page, pattern in zip(pages.new.tolist(), corpus.page_pattern[pages.new].tolist(), strict=True):
                oddness[page] = _read_out(site.address, corpus.patterns[pattern].encode(), address, len(trials))
                scores[page] = likeness
        return scores, oddness


def trained_on_first_halves(corpus: Corpus, fly: Fly) -> Nose:
    """The shipped weights fit only the real wiring, so wirings are compared with weights from the logs themselves."""
    trainer = InnateTrainer(fly)
    rows = np.flatnonzero(~corpus.scored)
    labelled = np.column_stack([corpus.pattern_index[rows], ~corpus.is_reader[rows]])
    different = np.unique(labelled, axis=0).tolist()
    examples = [Sample(trainer.path(corpus.patterns[at]), bool(is_probe), 1.0) for at, is_probe in different]
    return Nose(fly, trainer.fit(examples))


@functools.cache
def _visitors() -> Visitors:
    """A site needs them, though no client is judged here."""
    return Visitors()
