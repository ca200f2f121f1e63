"""Fits the weights of the terms: logistic regression, with each weight held to its sign."""

import numpy as np
from numpy.typing import NDArray

from flygate.gate import tuning
from flygate.gate.scoring.terms import KNOT_COUNT, TERMS

SIGNS = np.repeat([term.sign for term in TERMS], KNOT_COUNT)

Numbers = NDArray[np.float64]


def fit_terms(evidence: Numbers, is_probe: NDArray[np.bool_], costs: Numbers, prior: Numbers, pull: float) -> Numbers:
    """Newton's method. A weight that would cross zero stays there, and `pull` draws the rest toward the prior."""
    stiffness = pull * _stiffness()

    def loss(weights: Numbers) -> float:
        margins = np.where(is_probe, -1, 1) * (evidence @ weights)
        return float(costs @ np.logaddexp(0, margins) + (weights - prior) @ stiffness @ (weights - prior) / 2)

    weights = prior
    least = loss(prior)
    for _ in range(tuning.NEWTON_STEPS):
        chances = (1 + np.tanh(evidence @ weights / 2)) / 2
        slope = evidence.T @ (costs * (chances - is_probe)) + stiffness @ (weights - prior)
        curve = (evidence.T * (costs * chances * (1 - chances))) @ evidence + stiffness
        free = (weights != 0) | (SIGNS * slope <= 0)
        change = np.zeros_like(weights)
        change[free] = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        for halving in range(tuning.HALVINGS):
            tried = weights - change / 2**halving
            tried[SIGNS * tried < 0] = 0
            found = loss(tried)
            if found < least:
                break
        if found > least * (1 - tuning.LEAST_GAIN):
            break
        weights = tried
        least = found
    return weights


def _stiffness() -> Numbers:
    """It draws each weight to its prior, and a term's weights at neighbouring knots to each other."""
    steps = np.kron(np.eye(len(TERMS)), np.diff(np.eye(KNOT_COUNT), axis=0))
    steps[: KNOT_COUNT - 1] *= tuning.BASE_SMOOTHING
    return np.asarray(np.eye(len(SIGNS)) + tuning.SMOOTHING * steps.T @ steps)
