"""The three tasks on Purchase World: consistency, prediction and uplift, all from one frozen machine."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

from flygate.circuit.wiring import Circuit
from flygate.lab.energy import Floats, States
from flygate.lab.progress import Track, untracked
from flygate.lab.world.heads import HEADS, Examples
from flygate.lab.world.machine import Machine, Setup
from flygate.lab.world.panel import ACTIONS, LAGS, SPLITS, Bits, Panel

RAW = "raw"  # No machine: the head reads the features themselves.

# For each outcome, the action to intervene on and the hidden trait that sets its true effect.
_INTERVENTIONS = {"visit": ("push", "gamma"), "purchase": ("sale1", "alpha")}


def run(circuit: Circuit, panel: Panel, setup: Setup, heads: Iterable[str], track: Track = untracked) -> dict[str, Any]:
    days, consumers, _ = panel.features.shape
    rows = _flat(panel.features)
    seen = _flat(panel.features[SPLITS["train"]])
    report = asdict(setup)
    if setup.wiring == RAW:
        beliefs = 2 * (rows - seen.mean(axis=0, dtype=np.float32))
    else:
        machine = Machine.trained(circuit, seen, setup, track)
        report |= {"layers": machine.layers, "couplings": len(machine.network.couplings)}
        report["clamp"] = clamp_test(machine, panel)
        beliefs = machine.beliefs(rows, seen, track)
    beliefs = beliefs.reshape(days, consumers, -1)
    report["heads"] = {head: predict(panel, beliefs, head, setup.seed, track) for head in heads}
    return report


def clamp_test(machine: Machine, panel: Panel) -> dict[str, dict[str, float]]:
    """Make people who bought nothing lately buy daily, unprompted. That should be odd, and less so for keen buyers."""

    def lags(*names: str) -> list[int]:
        return [panel.feature_names.index(f"{name} lag {n}") for name in names for n in LAGS]

    features = panel.features[SPLITS["test"]]
    eligible = ~features[..., lags("purchase")].any(axis=-1)
    original = features[eligible]
    edited = original.copy()
    edited[:, [*lags("purchase"), panel.feature_names.index("purchase within 7")]] = True
    edited[:, lags("campaign", "push")] = False
    appetite = np.broadcast_to(panel.traits["beta"], eligible.shape)[eligible]
    keen = appetite >= np.median(appetite)
    before = machine.free_energies(original)
    after = machine.free_energies(edited)
    return {name: _compare(before[name], after[name], keen) for name in before}


def predict(panel: Panel, beliefs: States, head: str, seed: int, track: Track = untracked) -> dict[str, float]:
    """AUC on the test month, and the rank correlation of the predicted uplift with the trait behind it."""
    scores = {}
    for outcome in track(list(_INTERVENTIONS), f"{head} head"):
        action, trait = _INTERVENTIONS[outcome]
        train, validation, test = (_examples(panel, beliefs, outcome, days) for days in SPLITS.values())
        logits = HEADS[head](train, validation, seed)
        is_action = np.equal(ACTIONS, action)
        with_action = logits(test.beliefs, np.where(is_action, 1, test.actions))
        without_action = logits(test.beliefs, np.where(is_action, 0, test.actions))
        uplift = with_action - without_action
        true_trait = np.resize(panel.traits[trait], len(uplift))
        scores[f"{outcome}_auc"] = float(roc_auc_score(test.outcomes, logits(test.beliefs, test.actions)))
        scores[f"rho_{trait}"] = float(stats.spearmanr(uplift, true_trait).statistic)
    return scores


def _examples(panel: Panel, beliefs: States, outcome: str, days: slice) -> Examples:
    actions = _flat(panel.actions[days]).astype(np.float32)
    return Examples(_flat(beliefs[days]), actions, panel.outcomes[outcome][days].ravel())


def _compare(before: Floats, after: Floats, keen: Bits) -> dict[str, float]:
    change = after - before
    figures = {
        "mean": change.mean(),
        "positive_share": (change > 0).mean(),
        "paired_t": stats.ttest_rel(after, before).statistic,
        "wilcoxon_p": stats.wilcoxon(change).pvalue,
        "auc": roc_auc_score(np.repeat([False, True], len(change)), np.concatenate([before, after])),
        "welch_t": stats.ttest_ind(change[keen], change[~keen], equal_var=False).statistic,
        "mann_whitney_p": stats.mannwhitneyu(change[keen], change[~keen]).pvalue,
    }
    return {name: float(value) for name, value in figures.items()}


def _flat(by_day: Any) -> Any:
    return by_day.reshape(-1, by_day.shape[-1])
