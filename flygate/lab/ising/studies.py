"""The headline experiment and the four studies, as tables of recipes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from flygate.lab.ising.learner import EXACT, MEAN_FIELD, P_BIT, Learner, Recipe
from flygate.lab.ising.parity import anneal_hand_built
from flygate.lab.progress import Track, untracked


@dataclass(frozen=True)
class Arm:
    """What one recipe did over several seeds."""

    recipe: Recipe
    seeds: int
    solved: int  # Seeds with every pattern right.
    solved_by_own_sampler: int
    accuracy: float
    local_updates: int
    offline_updates: int

    @property
    def share(self) -> float:
        return self.solved / self.seeds


@dataclass(frozen=True)
class Study:
    seeds: int
    recipes: dict[str, Recipe]
    judge: Callable[[dict[str, Arm]], str]


def verdict(annealed: int, local: Arm, offline: Arm) -> str:
    """The source's four verdicts. The local rule may solve up to one seed in ten fewer than the baseline."""
    is_learnable = offline.solved or local.solved
    if annealed < 8 or not is_learnable:
        return "FORECLOSE"
    if not local.solved:
        return "BOUNDARY"
    stable = local.share >= 0.9  # And so within a tenth of any baseline.
    return "PASS" if stable and not local.offline_updates else "AMBIGUOUS"


def _judge_tax(arms: dict[str, Arm]) -> str:
    return "TAX" if arms[P_BIT].share < arms[MEAN_FIELD].share - _MARGIN else "NO-TAX"


def _judge_schedules(arms: dict[str, Arm]) -> str:
    """Judged from the slow start, since from the usual one every schedule solves every seed."""
    constant = arms["constant, slow start"].share
    gentle = arms["gentle, slow start"].share
    if constant == 1:
        return "NO-GAP"
    if gentle == 1:
        return "GAP-CLOSED"
    return "GAP-NARROWED" if gentle > constant + _MARGIN else "GAP-OPEN"


def _judge_noise(arms: dict[str, Arm]) -> str:
    gap = arms[P_BIT].share - arms[MEAN_FIELD].share
    if abs(gap) <= _MARGIN:
        return "NO-DIFFERENCE"
    return "NOISE-HELPS" if gap > 0 else "NOISE-HURTS"


def _judge_scaling(arms: dict[str, Arm]) -> str:
    low, middle, high = (
        arms[f"k={k} H={k} {P_BIT}"].accuracy - arms[f"k={k} H={k} {MEAN_FIELD}"].accuracy for k in (3, 4, 5)
    )
    return "ADVANTAGE-GROWS" if low < middle < high and high > 0 else "ADVANTAGE-FLAT"


_MARGIN = 0.2
_METHODS = (MEAN_FIELD, P_BIT, EXACT)
_ROOMY = Recipe(MEAN_FIELD, hidden=8, rates=(0.5, 0.5))
_SLOW = Recipe(P_BIT, spread=0.1, rates=(0.1, 0.1))


def _schedules(gentle: Recipe, suffix: str = "") -> dict[str, Recipe]:
    constant = replace(gentle, temperatures=(1.0, 1.0))
    falling = (2 * gentle.rates[0], gentle.rates[0] / 5)
    recipes = {
        "constant": constant,
        "hot": replace(constant, temperatures=(2.0, 0.8)),
        "falling rate": replace(constant, rates=falling),
        "persistent chains": replace(constant, persistent=True),
        "three times the chains": replace(constant, chains=30),
        "gentle": gentle,
        "gentle and falling rate": replace(gentle, rates=falling),
        "gentle and persistent chains": replace(gentle, persistent=True),
    }
    return {name + suffix: recipe for name, recipe in recipes.items()}


HEADLINE = {method: replace(_ROOMY, method=method) for method in _METHODS}
STUDIES = {
    "p-bit tax": Study(20, {name: replace(r, temperatures=(1.0, 1.0)) for name, r in HEADLINE.items()}, _judge_tax),
    "schedules": Study(20, _schedules(Recipe(P_BIT)) | _schedules(_SLOW, ", slow start"), _judge_schedules),
    "noise as a resource": Study(12, {method: Recipe(method) for method in _METHODS}, _judge_noise),
    "scaling": Study(
        12,
        {
            f"k={k} H={hidden} {method}": Recipe(method, k, hidden, epochs=1000 * (k - 2) if method == EXACT else 600)
            for k in (3, 4, 5)
            for hidden in (k, k + 2, k + 4)
            for method in _METHODS
        },
        _judge_scaling,
    ),
}


def run_headline(seed: int, track: Track = untracked) -> dict[str, Any]:
    annealed = anneal_hand_built(seed)
    arms = _run_arms(HEADLINE, range(seed, seed + 5), "parity-3", track)
    return {"annealed": annealed, **_report(arms, verdict(annealed, arms[MEAN_FIELD], arms[EXACT]))}


def run_studies(seed: int, track: Track = untracked, studies: dict[str, Study] = STUDIES) -> dict[str, Any]:
    reports = {}
    for name, study in studies.items():
        arms = _run_arms(study.recipes, range(seed, seed + study.seeds), name, track)
        reports[name] = _report(arms, study.judge(arms))
    return reports


def run_arm(recipe: Recipe, seeds: range) -> Arm:
    outcomes = [Learner(recipe, seed).learn() for seed in seeds]
    return Arm(
        recipe,
        seeds=len(seeds),
        solved=sum(outcome.correct == outcome.patterns for outcome in outcomes),
        solved_by_own_sampler=sum(outcome.correct_by_own_sampler == outcome.patterns for outcome in outcomes),
        accuracy=fmean(outcome.correct / outcome.patterns for outcome in outcomes),
        local_updates=sum(outcome.local_updates for outcome in outcomes),
        offline_updates=sum(outcome.offline_updates for outcome in outcomes),
    )


def _run_arms(recipes: dict[str, Recipe], seeds: range, title: str, track: Track) -> dict[str, Arm]:
    return {name: run_arm(recipes[name], seeds) for name in track(list(recipes), title)}


def _report(arms: dict[str, Arm], outcome: str) -> dict[str, Any]:
    return {"verdict": outcome, "arms": {name: asdict(arm) for name, arm in arms.items()}}
