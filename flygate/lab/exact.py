"""Exact answers for small networks, by listing every state."""

import numpy as np
from numpy.typing import ArrayLike

from flygate.lab.energy import Floats, Network, States

MAX_FREE_UNITS = 16


def all_states(units: int, low: int) -> States:
    """Every state of some units, one in each column."""
    if units > MAX_FREE_UNITS:
        raise ValueError(f"cannot enumerate more than {MAX_FREE_UNITS} units")
    bits = np.arange(1 << units) >> np.arange(units)[:, None] & 1
    return np.where(bits, 1, low).astype(np.float32)


def completions(network: Network, state: ArrayLike, free: ArrayLike) -> States:
    """Every state that differs from `state` only in the `free` units."""
    free = np.asarray(free)
    states = np.repeat(np.asarray(state, np.float32)[:, None], 1 << len(free), axis=1)
    states[free] = all_states(len(free), network.low)
    return states


def boltzmann(network: Network, states: States, temperature: float = 1.0) -> tuple[Floats, float]:
    """The probability of each of these states, and their free energy, −T·log Z."""
    exponents = -network.energy(states) / temperature
    log_z = np.logaddexp.reduce(exponents)
    return np.exp(exponents - log_z), -temperature * log_z
