"""The five experiments. docs/lab/experiments.md has the protocol."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flygate.brain.compartment import DEPRESSED, Compartment
from flygate.brain.fly import Cells, Fly
from flygate.circuit.controls import CONTROLS, rewire
from flygate.circuit.wiring import Circuit
from flygate.gate.request.innate import Nose
from flygate.gate.tuning import DAY
from flygate.lab.experiments.baselines import baselines
from flygate.lab.experiments.corpus import Corpus, Rows
from flygate.lab.experiments.flies import Classic, Judge, Scores, Trial
from flygate.lab.experiments.ours import Ours, trained_on_first_halves
from flygate.lab.progress import Track

CHOICES = 25  # Each figure is a mean over this many draws of what is punished.
WIRING_SEEDS = 10
FALSE_ALARMS = 0.001  # The share of readers at which recall is measured.
PUNISHMENTS = 6
REWARDS = 3
ROBOTS_SHOWN = 6
ODOURS_A_DRAW = 200  # More than it takes to depress half of α'3.
NOVEL = 0.8  # The share of an untaught response above which α'3 raises an alarm.

Report = dict[str, Any]
Shares = NDArray[np.float64]


def run(corpus: Corpus, noses: Sequence[Nose], seed: int, wiring: bool, track: Track) -> Report:
    """Each log is smelled by its own nose, so that its innate weights can have been trained without it."""
    rng = np.random.default_rng(seed)
    circuit = noses[0].fly.circuit
    single = OnePunishment(corpus, rng)
    six = several_punishments(corpus, rng)
    report: Report = {
        "readers": len(corpus.readers),
        "probes": {name: len(rows) for name, rows in single.later.items()},
        "choices": CHOICES,
        **{part: {} for part in ("novelty", "one_punishment", "recall", "six_punishments", "then_three_rewards")},
    }
    classic = Classic(corpus, circuit)
    ours = Ours(corpus, noses)
    flies: dict[str, Classic | Ours] = {"classic": classic, "ours": ours}
    judges: dict[str, Judge] = {**flies, **baselines(corpus, classic, ours)}
    alarms: dict[str, ArrayLike] = {"0.1%": FALSE_ALARMS}
    scores = {name: fly.scores(single.trials) for name, fly in flies.items()}
    for name, fly in track(list(flies.items()), "flies"):
        avoided, alarms[name] = single.avoided(fly, scores[name], fly.avoids_above)
        report["one_punishment"][name] = {
            "avoided": single.by_family(avoided),
            "readers": single.by_family(alarms[name]),
        }
        report["novelty"][name] = novelty(corpus, circuit, fly.novelty_codes(), rng)
        report["six_punishments"][name] = breakdown(corpus, fly, [Trial(trial.punished) for trial in six])
        report["then_three_rewards"][name] = breakdown(corpus, fly, six)
    report["controls"] = single.controls(ours, scores["ours"])
    for name, judge in track(list(judges.items()), "baselines"):
        own_scores = scores.pop(name) if name in flies else judge.scores(single.trials)
        recalls = single.recalls(judge, own_scores, alarms)
        report["recall"][name] = {level: single.by_family(recall) for level, recall in recalls.items()}
    if wiring:
        report["wiring"] = compare_wirings(corpus, classic, single, seed, track)
    return report


def share_of(rows: Rows, judge: Judge, flagged: NDArray[np.bool_]) -> Shares:
    """For each trial, the share of these requests that is flagged."""
    counts = np.bincount(judge.index[rows])
    items = np.flatnonzero(counts)
    flagged_requests = counts[items].astype(np.float32) @ flagged[items]
    return np.asarray(flagged_requests.astype(float) / max(len(rows), 1))


class OnePunishment:
    """Trials of one punished probe each, family after family."""

    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        self._readers = corpus.readers
        self.later = {name: corpus.probes[corpus.family[corpus.probes] == name] for name in corpus.punishable}
        self.trials = [Trial([row]) for rows in corpus.punishable.values() for row in rng.choice(rows, CHOICES)]

    def avoided(self, judge: Judge, scores: Scores, threshold: ArrayLike) -> tuple[Shares, Shares]:
        """For each trial, the shares of its family and of readers that score above the threshold."""
        flagged = scores > np.asarray(threshold, np.float32)
        families = zip(self.later.values(), np.hsplit(flagged, len(self.later)), strict=True)
        probes = np.concatenate([share_of(rows, judge, own) for rows, own in families])
        return probes, share_of(self._readers, judge, flagged)

    def recalls(self, judge: Judge, scores: Scores, alarms: dict[str, ArrayLike]) -> dict[str, Shares]:
        """At the lowest threshold that blocks no more than each of these shares of readers."""
        items = judge.index[self._readers]
        # Of the readers that score 0 in every trial, one stands for all.
        items = items[np.asarray(scores.any(axis=1))[items]]
        stand_ins = 1 if len(items) < len(self._readers) else 0
        ranked = np.zeros((scores.shape[1], len(items) + stand_ins), np.float32)
        ranked[:, : len(items)] = scores[items].T
        ranked.sort()
        recalls = {}
        for level, share in alarms.items():
            allowed = np.minimum(np.multiply(share, len(self._readers)) + 1e-6, ranked.shape[1] - 1).astype(int)
            thresholds = ranked[np.arange(len(ranked)), -1 - allowed]
            recalls[level], _ = self.avoided(judge, scores, thresholds)
        return recalls

    def recall(self, judge: Judge, scores: Scores) -> Shares:
        """At the usual share of readers."""
        return self.recalls(judge, scores, {"usual": FALSE_ALARMS})["usual"]

    def controls(self, ours: Ours, scores: Scores) -> Report:
        """How much of our recall needs the right lesson, or any lesson."""
        numbers = np.arange(len(self.trials))
        families_ahead = 1 + numbers % max(len(self.later) - 1, 1)
        others = (numbers + CHOICES * families_ahead) % len(numbers)
        controls = {
            "another family's lesson": scores[:, others],
            "innate smell, no lesson": np.repeat(ours.oddness[:, None], len(self.trials), axis=1),
        }
        return {name: self.by_family(self.recall(ours, each)) for name, each in controls.items()}

    def by_family(self, shares: ArrayLike) -> dict[str, float]:
        means = np.reshape(shares, (-1, CHOICES)).mean(axis=1)
        return {**dict(zip(self.later, means.tolist(), strict=True)), "mean": float(means.mean())}


def several_punishments(corpus: Corpus, rng: np.random.Generator) -> list[Trial]:
    """One probe from each of the largest families, and then one request from each of the commonest kinds of reader."""
    families = list(corpus.punishable.values())
    robots = corpus.robot[corpus.background]
    kinds = [corpus.background[robots == name] for name, _ in Counter(robots).most_common(REWARDS)]

    def draw(groups: Sequence[Rows], count: int) -> list[int]:
        return [rng.choice(groups[at % len(groups)]) for at in range(count)]

    return [Trial(draw(families, PUNISHMENTS), draw(kinds, REWARDS)) for _ in range(CHOICES)]


def breakdown(corpus: Corpus, fly: Classic | Ours, trials: Sequence[Trial]) -> Report:
    avoided = fly.scores(trials) > fly.avoids_above
    readers = corpus.readers
    probes = corpus.probes
    robots = corpus.robot[readers]

    def share(rows: Rows) -> float | None:
        return float(share_of(rows, fly, avoided).mean()) if len(rows) else None

    without_wordpress = np.concatenate(
        [np.full(len(rows), not corpus.runs_wordpress(name)) for name, rows in corpus.logs.items()]
    )
    return {
        "probes": share(probes),
        "probes_without_wordpress": share(probes[without_wordpress[probes]]),
        "readers": share(readers),
        "readers_without_wordpress": share(readers[without_wordpress[readers]]),
        "by_family": {name: share(probes[corpus.family[probes] == name]) for name in corpus.punishable},
        "by_robot": {name: share(readers[robots == name]) for name, _ in Counter(robots).most_common(ROBOTS_SHOWN)},
    }


def novelty(corpus: Corpus, circuit: Circuit, codes: Cells, rng: np.random.Generator) -> Report:
    odours = codes[rng.integers(len(codes), size=CHOICES * ODOURS_A_DRAW)]
    needed = [_odours_to_halve(circuit, np.unique(draw, axis=0), rng) for draw in np.split(odours, CHOICES)]
    alarms = np.zeros(len(corpus.times), bool)
    days = 0
    for rows in filter(len, corpus.logs.values()):
        responses = Compartment(circuit).meet(codes[corpus.request_index[rows]], corpus.times[rows])
        alarms[rows] = responses > NOVEL
        days += len(np.unique(corpus.times[rows] // DAY))
    return {
        "odours_to_halve": None if None in needed else float(np.mean(np.array(needed))),
        "alarms_a_day": float(alarms.sum() / days),
        "precision": float(1 - corpus.is_reader[alarms].mean()),
        "chance": float(1 - corpus.is_reader.mean()),
    }


def _odours_to_halve(circuit: Circuit, codes: Cells, rng: np.random.Generator) -> int | None:
    compartment = Compartment(circuit)
    for met, code in enumerate(rng.permutation(codes), 1):
        compartment.meet(code[None], [0])
        if np.average(compartment.depression(0), weights=compartment.synapses) >= (1 - DEPRESSED) / 2:
            return met
    return None


def compare_wirings(corpus: Corpus, classic: Classic, single: OnePunishment, seed: int, track: Track) -> Report:
    """Every wiring gets the same trials and training, so an interval shows only what the rewiring's seed changes."""
    found: dict[str, dict[str, list[list[float]]]] = {"classic": {}, "ours": {}}
    real = classic.fly.circuit
    seeded = [(wiring, seed + at) for wiring in CONTROLS for at in range(WIRING_SEEDS)]
    for wiring, own_seed in track([("real", 0), *seeded], "wirings"):
        circuit = real if wiring == "real" else rewire(real, CONTROLS[wiring], own_seed)
        nose = trained_on_first_halves(corpus, Fly(circuit))
        flies: dict[str, Classic | Ours] = {
            "classic": classic.rewired(circuit),
            "ours": Ours(corpus, [nose] * len(corpus.logs)),
        }
        for name, fly in flies.items():
            scores = fly.scores(single.trials)
            avoided, readers = single.avoided(fly, scores, fly.avoids_above)
            means = [float(each.mean()) for each in (avoided, readers, single.recall(fly, scores))]
            found[name].setdefault(wiring, []).append(means)
    return {name: {wiring: _intervals(runs) for wiring, runs in own.items()} for name, own in found.items()}


def _intervals(runs: list[list[float]]) -> Report:
    """Each measure's mean, and half the width of its 95% interval by Student's t."""
    from scipy.special import stdtrit  # Slow to import.

    seeds = len(runs)
    means = np.mean(runs, axis=0)
    margins = np.zeros_like(means)
    if seeds > 1:
        margins = stdtrit(seeds - 1, 0.975) * np.std(runs, axis=0, ddof=1) / np.sqrt(seeds)
    pairs = zip(("avoided", "readers", "recall"), means.tolist(), margins.tolist(), strict=True)
    return {name: {"mean": mean, "margin": margin} for name, mean, margin in pairs}
