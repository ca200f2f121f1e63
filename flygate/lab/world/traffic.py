"""The world model, pointed at a site's visits. It advises, and denies nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from flygate.circuit.wiring import Circuit
from flygate.errors import InputError
from flygate.lab.energy import Floats
from flygate.lab.progress import Track, untracked
from flygate.lab.world.machine import Machine, Rows, Setup
from flygate.lab.world.visits import PAUSE, Step, Traits, Visit, traits_of
from flygate.logs.times import spell

OPENING = 2  # Requests from which the rest of a visit is forecast.
MIN_VISITS = 50
LISTED = 10
MAX_CHANGES = 5
ORDINARY_SHARE = 0.9  # A visit is ordinary if it fits no worse than this share of the site's visits.

_FOLDS = 5


class SiteModel:
    """A machine trained, without labels, on the first `limit` requests of each visit."""

    def __init__(self, circuit: Circuit, visits: list[Visit], limit: int | None, setup: Setup, track: Track) -> None:
        self.visits = visits
        self.seed = setup.seed
        self.traits = [traits_of(visit.user_agent, visit.steps[:limit]) for visit in visits]
        self.features = sorted({pair for traits in self.traits for pair in traits.items()})
        self.rows = self._encode(self.traits)
        self.machine = Machine.trained(circuit, self.rows, setup, track)
        # Most visits have a twin, so each kind is worked out once.
        kinds, self._examples, kind_of, self._twins = np.unique(
            self.rows, return_index=True, return_inverse=True, return_counts=True, axis=0
        )
        misfits = [self._misfit(self.traits[index]) for index in track(self._examples.tolist(), "visits")]
        self.misfit = np.array(misfits)[kind_of]
        self.free_energy = self._free_energy(kinds)[kind_of]
        self.beliefs = self.machine.beliefs(kinds, self.rows)[kind_of]
        self.novelty = np.array([fmean(step.novelty for step in visit.steps[:limit]) for visit in visits])

    def oddest(self) -> list[dict[str, Any]]:
        """The kinds of visit that fit least, each with an example and what would make it ordinary."""
        ordinary = float(np.quantile(self.misfit, ORDINARY_SHARE))
        report = []
        for kind in np.argsort(-self.misfit[self._examples], kind="stable")[:LISTED]:
            index = self._examples[kind]
            if self.misfit[index] <= ordinary:
                break
            facts = {"alike": int(self._twins[kind]), "misfit": float(self.misfit[index]), "traits": self.traits[index]}
            report.append(_describe(self.visits[index]) | facts | self._mend(self.traits[index], ordinary))
        return report

    def compare(self, labels: dict[int, bool]) -> dict[str, Any]:
        """The AUC of each method on the labelled visits. A supervised one never scores a client that it has seen."""
        scored = list(labels)
        probing = np.array(list(labels.values()), bool)
        clients = np.array([self.visits[index].client for index in scored])
        scores: dict[str, Floats] = {}
        if 0 < probing.sum() < len(probing):
            forest = IsolationForest(random_state=self.seed).fit(self.rows)
            scores["misfit"] = self.misfit[scored]
            scores["free energy"] = self.free_energy[scored]
            scores["α'3 novelty"] = self.novelty[scored]
            scores["isolation forest"] = -forest.score_samples(self.rows[scored])
        probers = set(clients[probing])
        others = set(clients[~probing])
        if min(len(probers), len(others)) >= _FOLDS:
            folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=self.seed)
            for name, inputs in {"belief head": self.beliefs, "logistic regression": self.rows}.items():
                held_out = cross_val_predict(
                    _head(), inputs[scored], probing, groups=clients, cv=folds, method="predict_proba"
                )
                scores[name] = held_out[:, 1]
        aucs = {name: float(roc_auc_score(probing, score)) for name, score in scores.items()}
        return {"visits": len(probing), "probing": int(probing.sum()), "auc": aucs}

    def forecast(self, labels: dict[int, bool]) -> list[dict[str, Any]]:
        """Of the visits that were under way when the log ended, those likely to probe if they go on."""
        examples = Counter(labels.values())
        if min(examples[False], examples[True]) < _FOLDS:
            return []
        end = max(visit.steps[-1].time for visit in self.visits)
        current = [index for index, visit in enumerate(self.visits) if end - visit.steps[-1].time <= PAUSE]
        head = _head().fit(self.beliefs[list(labels)], list(labels.values()))
        chances = zip(head.predict_proba(self.beliefs[current])[:, 1], current, strict=True)
        likeliest = sorted((pair for pair in chances if pair[0] > 0.5), reverse=True)
        return [_describe(self.visits[index]) | {"chance": float(chance)} for chance, index in likeliest[:LISTED]]

    def _mend(self, traits: Traits, ordinary: float) -> dict[str, Any]:
        """The single change that makes a visit likeliest and, while it is still odd, the best one after that."""
        changes: list[dict[str, str]] = []
        fits = False
        while not fits and len(changes) < MAX_CHANGES:
            changed = [change["trait"] for change in changes]
            closed = [name in changed or traits[name] == value for name, value in self.features]
            if all(closed):
                break
            name, value = self.features[np.where(closed, np.inf, self._alternatives(traits)).argmin()]
            changes.append({"trait": name, "from": traits[name], "to": value})
            traits = traits | {name: value}
            fits = self._misfit(traits) <= ordinary
        return {"changes": changes, "ordinary_after": fits}

    def _encode(self, visits: list[Traits]) -> Rows:
        return np.array([[traits[name] == value for name, value in self.features] for traits in visits])

    def _misfit(self, traits: Traits) -> float:
        """−Σ log P(trait | the other traits), the pseudo-likelihood of Besag (1975).

        Free energy alone also counts how rare the whole kind of visit is, and lets a large group of
        like-minded scanners crowd out the one visit that contradicts itself.
        """
        energies = self._alternatives(traits)
        own = self._encode([traits])[0]
        _, starts = np.unique([name for name, _ in self.features], return_index=True)
        return float((energies[own] + np.logaddexp.reduceat(-energies, starts)).sum())

    def _alternatives(self, traits: Traits) -> Floats:
        """For each feature, the free energy of this visit with that one value put in."""
        return self._free_energy(self._encode([traits | {name: value} for name, value in self.features]))

    def _free_energy(self, rows: Rows) -> Floats:
        return self.machine.free_energies(rows)["variational"]


def run(circuit: Circuit, visits: list[Visit], setup: Setup, track: Track = untracked) -> dict[str, Any]:
    if len(visits) < MIN_VISITS:
        raise InputError(f"the log has {len(visits)} visits, and a model of the site needs at least {MIN_VISITS}")
    has_categories = any(step.category.startswith("probe") for visit in visits for step in visit.steps)
    label = _by_category if has_categories else _by_verdict
    whole = SiteModel(circuit, visits, None, setup, track)
    opening = SiteModel(circuit, visits, OPENING, setup, track)
    later = _labels(visits, OPENING, label)
    return {
        "visits": len(visits),
        "labels": "category" if has_categories else "verdicts",
        "oddest": whole.oddest(),
        "likely_to_probe": opening.forecast(later),
        "whole_visit": whole.compare(_labels(visits, 0, label)),
        "from_first_requests": opening.compare(later),
    }


def _by_category(steps: Sequence[Step]) -> bool | None:
    if any(step.category.startswith("probe") for step in steps):
        return True
    return False if any(step.category for step in steps) else None


def _by_verdict(steps: Sequence[Step]) -> bool | None:
    return any(step.denied for step in steps) if steps else None


def _labels(visits: list[Visit], start: int, label: Callable[[Sequence[Step]], bool | None]) -> dict[int, bool]:
    """Whether each visit probes from its request number `start` on, where that is known."""
    return {index: known for index, visit in enumerate(visits) if (known := label(visit.steps[start:])) is not None}


def _head() -> LogisticRegression:
    return LogisticRegression(max_iter=1000)


def _describe(visit: Visit) -> dict[str, Any]:
    first = visit.steps[0]
    who = {"client": visit.client, "user_agent": visit.user_agent, "start": spell(int(first.time))}
    return who | {"requests": len(visit.steps), "first_request": f"{first.method} {first.pattern}"}
