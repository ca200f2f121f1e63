"""The parity task, and a Hamiltonian built by hand whose ground states compute it."""

import numpy as np

from flygate.lab.energy import Network, Rule, States
from flygate.lab.exact import all_states

_RUNS = 10


def patterns(network: Network, bits: int) -> States:
    """The truth table. Units are the inputs, then the output, then hidden ones, which are left at 0."""
    states = np.zeros((network.size, 1 << bits), np.float32)
    states[:bits] = all_states(bits, low=-1)
    states[bits] = states[:bits].prod(axis=0)
    return states


def hand_built() -> Network:
    """E = (x1 + x2 + x3 − y − 2·aux)² / 4 − 2, which is lowest only when y = x1·x2·x3."""
    charges = np.array([1, 1, 1, -1, -2])
    network = Network(5, np.triu_indices(5, 1), low=-1)
    network.couplings[:] = -charges[network.first] * charges[network.second] / 2
    return network


def anneal_hand_built(seed: int) -> int:
    """How many of the eight inputs simulated annealing answers rightly, taking the lowest of ten runs."""
    network = hand_built()
    rng = np.random.default_rng(seed)
    truth = patterns(network, 3)
    states = np.repeat(truth, _RUNS, axis=1)
    states[3:] = rng.choice([-1, 1], states[3:].shape)
    network.relax(states, [3, 4], Rule.METROPOLIS, np.geomspace(3, 0.05, 200), rng)
    lowest = network.energy(states).reshape(-1, _RUNS).argmin(axis=1)
    answers = states[3].reshape(-1, _RUNS)[np.arange(8), lowest]
    return int((answers == truth[3]).sum())
