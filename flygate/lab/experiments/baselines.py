"""Plain ways to compare a request with one punished probe. They get the same training data as the flies."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from flygate.lab.experiments.corpus import Corpus, Rows, distinct
from flygate.lab.experiments.flies import Classic, Judge, Scores, Trial
from flygate.lab.experiments.ours import Ours

BLOCK = 1024  # Pages that are compared with all known pages at a time.


class Exact:
    def __init__(self, index: Rows) -> None:
        self.index = index

    def scores(self, trials: Sequence[Trial]) -> Scores:
        punished = self.index[[trial.punished[0] for trial in trials]]
        return np.asarray(np.arange(self.index.max() + 1)[:, None] == punished, np.float32)


class Cosine:
    def __init__(self, vectors: csr_array, index: Rows, factors: Scores | None = None) -> None:
        """Each item's likeness is multiplied by its factor."""
        self.index = index
        self._vectors = unit(vectors)
        self._scaled = self._vectors if factors is None else diags_array(factors) @ self._vectors

    def scores(self, trials: Sequence[Trial]) -> Scores:
        punished = self._vectors[self.index[[trial.punished[0] for trial in trials]]]
        return np.asarray(self._scaled @ punished.T.toarray(order="C"), np.float32)


def baselines(corpus: Corpus, classic: Classic, ours: Ours) -> dict[str, Judge]:
    by_request = corpus.request_index
    by_page = corpus.page_index
    usual_requests = np.unique(by_request[corpus.background])
    usual_pages = np.unique(by_page[corpus.background])
    channels = classic.odours.receptors(classic.fly)
    targets = trigrams([target for target, _ in corpus.requests])
    agents = trigrams([agent for _, agent in corpus.requests])
    requests = hstack([targets, agents], format="csr")
    paths = unit(trigrams([f"{pattern}$" for pattern in corpus.patterns]))[corpus.page_pattern]
    is_new = np.zeros(len(corpus.page_pattern), np.float32)
    for site in corpus.sites:
        is_new[site.new] = 1
    strangeness = _strangeness(corpus, paths)
    return {
        "exact match": Exact(corpus.pattern_index),
        "cosine, 53 channels": Cosine(csr_array(channels), by_request),
        "cosine, path and User-Agent": Cosine(tf_idf(requests, usual_requests), by_request),
        "cosine, path": Cosine(paths, by_page, is_new),
        "cosine, path, tf-idf": Cosine(tf_idf(paths, usual_pages), by_page, is_new),
        "cosine, path, known pages": Cosine(paths, by_page, strangeness),
        "cosine, path, innate smell": Cosine(paths, by_page, ours.oddness),
        "cosine, path, both": Cosine(paths, by_page, strangeness * ours.oddness),
    }


def _strangeness(corpus: Corpus, paths: csr_array) -> Scores:
    """For each new page, how unlike it is to the nearest known page of its site."""
    strangeness = np.zeros(len(corpus.page_pattern), np.float32)
    for site in corpus.sites:
        known = paths[site.known].T.tocsr()
        for block in np.split(site.new, range(BLOCK, len(site.new), BLOCK)):
            nearest = (paths[block] @ known).toarray().max(axis=1, initial=0)
            strangeness[block] = 1 - nearest.clip(max=1)
    return strangeness


def unit(vectors: csr_array) -> csr_array:
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    return diags_array(1 / np.maximum(lengths, 1e-9)) @ vectors


def trigrams(texts: Sequence[str]) -> csr_array:
    """How often each text has each run of three characters."""
    different, index = distinct(texts)
    lengths = np.array(list(map(len, different)))
    letters = np.frombuffer("".join(different).encode("utf-32-le", "replace"), "<u4").astype(np.int64)
    runs = letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:]  # A character has 21 bits.
    left_in_text = np.repeat(lengths.cumsum(), lengths) - np.arange(len(letters))
    is_within_text = left_in_text[:-2] > 2
    _, columns = np.unique(runs[is_within_text], return_inverse=True)
    starts = np.cumsum([0, *np.maximum(lengths - 2, 0).tolist()])
    shape = len(different), columns.max(initial=0) + 1
    counts = csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
    counts.sum_duplicates()
    return counts[index]


def tf_idf(counts: csr_array, background: Rows) -> csr_array:
    """What is common in the background counts for less."""
    having = (counts[background] > 0).sum(axis=0)
    rarity = np.log((1 + len(background)) / (1 + having))
    return counts @ diags_array(rarity.astype(np.float32) + 1)
