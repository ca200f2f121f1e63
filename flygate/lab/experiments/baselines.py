"""Plain ways to compare a request with one punished probe. They get the same background as the flies."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from flygate.lab.experiments.corpus import Corpus, Rows, distinct
from flygate.lab.experiments.flies import Classic, Judge, Scores, Trial

BLOCK = 1024


class Exact:
    def __init__(self, index: Rows) -> None:
        self.index = index

    def scores(self, trials: Sequence[Trial]) -> Scores:
        punished = self.index[[trial.punished[0] for trial in trials]]
        return np.asarray(np.arange(self.index.max() + 1)[:, None] == punished, np.float32)


class Cosine:
    def __init__(self, vectors: csr_array, index: Rows, discount_near: Rows | None = None) -> None:
        """With `discount_near`, an item counts for less the nearer it is to one of these items."""
        self.index = index
        lengths = np.sqrt(vectors.power(2).sum(axis=1))
        self._vectors = self._discounted = diags_array(1 / np.maximum(lengths, 1e-9)) @ vectors
        if discount_near is not None:
            blocks = [self._vectors[at : at + BLOCK] for at in range(0, len(lengths), BLOCK)]
            known = self._vectors[discount_near].T.tocsr()
            nearest = np.concatenate([(block @ known).toarray().max(axis=1) for block in blocks])
            self._discounted = diags_array(1 - np.minimum(nearest, 1)) @ self._vectors

    def scores(self, trials: Sequence[Trial]) -> Scores:
        punished = self._vectors[self.index[[trial.punished[0] for trial in trials]]]
        return np.asarray(self._discounted @ punished.T.toarray(order="C"), np.float32)


def baselines(corpus: Corpus, classic: Classic) -> dict[str, Judge]:
    by_request, by_pattern = corpus.request_index, corpus.pattern_index
    requests, pages = np.unique(by_request[corpus.background]), np.unique(by_pattern[corpus.background])
    channels = np.array([classic.fly.receptors(odour) for odour in classic.odours])
    targets, agents = (trigrams(texts) for texts in zip(*corpus.requests, strict=True))
    paths = trigrams([f"{pattern}$" for pattern in corpus.patterns])
    return {
        "exact match": Exact(by_pattern),
        "cosine, 53 channels": Cosine(csr_array(channels), by_request),
        "cosine, path and User-Agent": Cosine(tf_idf(hstack([targets, agents], format="csr"), requests), by_request),
        "cosine, path": Cosine(paths, by_pattern),
        "cosine, path, tf-idf": Cosine(tf_idf(paths, pages), by_pattern),
        "cosine, path, known pages": Cosine(paths, by_pattern, pages),
    }


def trigrams(texts: Sequence[str]) -> csr_array:
    """How often each text has each run of three characters."""
    different, index = distinct(texts)
    _, columns = distinct(text[at : at + 3] for text in different for at in range(len(text) - 2))
    starts = np.cumsum([0, *(max(len(text) - 2, 0) for text in different)])
    shape = len(different), columns.max(initial=0) + 1
    counts = csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
    counts.sum_duplicates()
    return counts[index]


def tf_idf(counts: csr_array, background: Rows) -> csr_array:
    """What is common in the background counts for less."""
    having = (counts[background] > 0).sum(axis=0)
    return counts @ diags_array(np.log((1 + len(background)) / (1 + having)).astype(np.float32) + 1)
