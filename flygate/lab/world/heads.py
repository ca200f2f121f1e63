"""Predict an outcome from a frozen belief and the day's actions."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from flygate.lab.energy import Floats, States

Predictor = Callable[[States, States], States]  # From beliefs and actions to logits.

_RIDGE = 10.0
_MAX_RIDGE = 1e6
_MAX_EPOCHS = 30
_PATIENCE = 5  # Epochs without a better loss, after which training stops.


class Examples(NamedTuple):
    beliefs: States
    actions: States
    outcomes: NDArray[np.bool_]

    def loss(self, predict: Predictor) -> float:
        return float(log_loss(self.outcomes, expit(predict(self.beliefs, self.actions)), labels=[False, True]))


def fit_logistic(train: Examples, validation: Examples, seed: int) -> Predictor:
    """Logistic regression in which the effect of an action may vary from one person to the next.

    Differences in effect are faint, so the model looks first along one direction, the person's
    baseline propensity. Every other direction is shrunk, unless the training rows show that it matters.
    """
    width = train.beliefs.shape[1]
    actions = train.actions.shape[1]
    plain = _fit(np.hstack([train.beliefs, train.actions]), train.actions[:, :0], train.outcomes, np.array(_RIDGE))
    propensity = plain[1 : 1 + width]

    def traits(beliefs: States) -> States:
        return np.hstack([beliefs @ propensity, beliefs])

    def fit(interaction_ridges: Floats) -> Predictor:
        ridges = np.full((2 + width, 1 + actions), _RIDGE)
        ridges[2:, 1:] = interaction_ridges
        weights = _fit(traits(train.beliefs), train.actions, train.outcomes, ridges)
        return lambda beliefs, acts: _logits(_with_one(traits(beliefs)), _with_one(acts), weights)

    return fit(_estimate_ridges(train, fit(np.array(_MAX_RIDGE))))


def fit_mlp(train: Examples, validation: Examples, seed: int) -> Predictor:
    """The published adapter's shape, 64–32–16, stopped early."""
    inputs = np.hstack([train.beliefs, train.actions])
    model = MLPClassifier(
        (64, 32, 16), batch_size=256, learning_rate_init=5e-4, random_state=np.random.RandomState(seed)
    )

    def frozen(model: MLPClassifier) -> Predictor:
        return lambda beliefs, actions: logit(model.predict_proba(np.hstack([beliefs, actions]))[:, 1])

    epochs: list[Predictor] = []
    losses: list[float] = []
    for _ in range(_MAX_EPOCHS):
        model.partial_fit(inputs, train.outcomes, classes=[False, True])
        epochs.append(frozen(deepcopy(model)))
        losses.append(validation.loss(epochs[-1]))
        if min(losses[-_PATIENCE:]) > min(losses):
            break
    return epochs[np.argmin(losses)]


HEADS = {"logistic": fit_logistic, "mlp": fit_mlp}


def _estimate_ridges(train: Examples, without_interactions: Predictor) -> Floats:
    """For each action, one over the variance of its interactions: empirical Bayes, by the method of moments.

    A month of validation rows is too few to choose by: the ridge that it prefers can let noise swamp the uplift.
    """
    chances = expit(without_interactions(train.beliefs, train.actions))
    actions = train.actions - train.actions.mean(axis=0)
    slopes = train.beliefs.T @ (actions * (train.outcomes - chances)[:, None])
    curvatures = np.square(train.beliefs).T @ (np.square(actions) * (chances * (1 - chances))[:, None])
    # A squared slope is expected to be its curvature, plus the variance times the square of that.
    excess = np.maximum((slopes**2 - curvatures).sum(axis=0), 1e-9)
    return np.asarray(np.clip((curvatures**2).sum(axis=0) / excess, _RIDGE, _MAX_RIDGE), float)


def _fit(traits: States, actions: States, outcomes: NDArray[np.bool_], ridges: Floats) -> States:
    """One weight for each product of a trait and an action, without building those products."""
    traits = _with_one(traits)
    actions = _with_one(actions)
    # Solve in units in which every weight has about the same curvature.
    scale = (np.square(traits).T @ np.square(actions) / 4 + ridges) ** -0.5

    def objective(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled.reshape(scale.shape) * scale
        logits = _logits(traits, actions, weights.astype(np.float32))
        surprise = np.logaddexp(0, np.where(outcomes, -logits, logits)).sum(dtype=float)
        loss = surprise + (ridges * weights**2).sum() / 2
        gradient = traits.T @ (actions * (expit(logits) - outcomes)[:, None]) + ridges * weights
        return loss, (gradient * scale).ravel()

    best = minimize(objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    return np.asarray(best.x.reshape(scale.shape) * scale, np.float32)


def _logits(traits: States, actions: States, weights: States) -> States:
    return np.asarray(np.einsum("ra,ra->r", traits @ weights, actions))


def _with_one(columns: States) -> States:
    return np.hstack([np.ones((len(columns), 1), np.float32), columns])
