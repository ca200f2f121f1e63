"""What each term of the score and each guard is worth: it is taken away, with nothing refitted, and all is replayed.

    python -m benchmarks.ablation LOG... --probes LIST --links LIST

Each log is smelled by a nose that was trained without it. The simulated situations are those of training.
"""

import argparse
from pathlib import Path

import numpy as np

from flygate.gate import Trainer, shipped_weights
from flygate.gate.scoring.guards import GUARDS
from flygate.gate.scoring.terms import NAMES
from flygate.gate.site.visitors import Visitors
from flygate.gate.training.examples import PROBE, READER
from flygate.logs.corpus import read_corpus

COLUMNS = ("Verdicts changed", "Probes let in", "Readers denied")


def denials(runs, weights, skipped_guards=0):
    visitors = Visitors()
    return np.concatenate([run.play(weights, visitors, skipped_guards).denied for run in runs])


class Traffic:
    def __init__(self, runs, labels, weights):
        self.runs = runs
        self.labels = np.array(labels)
        self.whole = denials(runs, weights)

    def changes(self, weights, skipped_guards):
        denied = denials(self.runs, weights, skipped_guards)
        more_denied = denied.astype(int) - self.whole
        probes_let_in = -more_denied[self.labels == PROBE].sum()
        readers_denied = more_denied[self.labels == READER].sum()
        return f"{np.count_nonzero(more_denied):,}", f"{probes_let_in:+,}", f"{readers_denied:+,}"


def parts(weights):
    """Each part's name, and the weights and skipped guards without it."""
    for number, name in enumerate(NAMES):
        if name != "base":
            without = weights.copy()
            without[number] = 0
            yield f"term `{name}`", without, 0
    for number, guard in enumerate(GUARDS):
        yield f"guard `{guard.__name__}`", weights, 1 << number


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--probes", type=Path, required=True)
    parser.add_argument("--links", type=Path, required=True)
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.logs, arguments.probes, arguments.links)
    weights = shipped_weights().values
    runs = list(Trainer().runs(corpus))
    logs = [run for run in runs if run.source in corpus.logs]
    situations = [run for run in runs if run.source == "situation"]
    real = Traffic(logs, [row.label for run in logs for row in corpus.logs[run.source]], weights)
    simulated = Traffic(situations, [row.label for run in situations for row in run.rows], weights)
    print(f"Of {len(real.whole):,} logged requests, and then of {len(simulated.whole):,} simulated ones:\n")
    print("| Without |", " | ".join(COLUMNS * 2), "|")
    print("|---" * (1 + 2 * len(COLUMNS)) + "|")
    for name, *without in parts(weights):
        print("|", " | ".join([name, *real.changes(*without), *simulated.changes(*without)]), "|", flush=True)


if __name__ == "__main__":
    main()
