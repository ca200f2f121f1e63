import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flygate.lab.energy import Network, Rule
from flygate.lab.exact import all_states, boltzmann, completions

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)
seeds, lows = st.integers(0, 10_000), st.sampled_from([-1, 0])


def random_network(seed, low, size=6, spread=0.6):
    """A network, and its couplings as a dense symmetric matrix."""
    rng = np.random.default_rng(seed)
    ends = rng.permutation(np.transpose(np.triu_indices(size, 1)))[: 2 * size - 2].T
    network = Network(size, ends, low)
    network.parameters[:] = rng.normal(0, spread, len(network.parameters))
    dense = np.zeros((size, size))
    dense[*ends] = network.couplings
    return network, dense + dense.T


@quick
@given(seeds, lows)
def test_energy_and_statistics_match_dense_algebra(seed, low):
    network, dense = random_network(seed, low)
    states = all_states(6, low)[:, seed % 7 :: 3].copy()
    assert network.energy(states) == pytest.approx(-(states * (dense @ states)).sum(0) / 2 - network.biases @ states)
    pairs = (states @ states.T / states.shape[1])[network.first, network.second]
    assert network.statistics(states) == pytest.approx([*pairs, *states.mean(axis=1)], abs=1e-6)


@quick
@given(seeds, lows, st.sampled_from([0.1, 1, 30]), st.sampled_from([Rule.MEAN_FIELD, Rule.DAMPED_MEAN_FIELD]))
def test_a_mean_field_sweep_matches_a_naive_one(seed, low, spread, rule):
    network, dense = random_network(seed, low, spread=spread)
    states = all_states(6, low)
    expected, inertia = states.astype(float), 0.5 * (rule is Rule.DAMPED_MEAN_FIELD)
    for unit in (4, 1):
        high = (1 + np.tanh((1 - low) * (dense[unit] @ expected + network.biases[unit]) / 0.7 / 2)) / 2
        expected[unit] = inertia * expected[unit] + (1 - inertia) * (low + (1 - low) * high)
    network.relax(states, [4, 1], rule, [0.7])
    assert states == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rule", [Rule.P_BIT, Rule.METROPOLIS])
@pytest.mark.parametrize("low", [-1, 0])
@pytest.mark.parametrize("spread", [0, 0.6])
def test_samplers_draw_from_the_boltzmann_distribution(rule, low, spread):
    network, _ = random_network(3, low, spread=spread)
    free = [1, 2, 3, 4]
    chances, _ = boltzmann(network, completions(network, np.ones(6), free), 1.3)
    kept = network.relax(np.ones((6, 2000), np.float32), free, rule, [1.3] * 81, np.random.default_rng(0), keep=41)
    assert (kept[[0, 5]] == 1).all()
    seen = np.bincount([1, 2, 4, 8] @ (kept[free] == 1), minlength=16) / kept.shape[1]
    assert seen == pytest.approx(chances, abs=0.01)


@pytest.mark.parametrize("rule", [Rule.P_BIT, Rule.METROPOLIS])
def test_annealing_finds_the_ground_state(rule):
    network, _ = random_network(5, -1, size=12)
    states = np.ones((12, 20), np.float32)
    network.relax(states, range(12), rule, np.geomspace(3, 0.02, 300), np.random.default_rng(0))
    assert network.energy(states).min() == pytest.approx(network.energy(all_states(12, -1)).min())


@quick
@given(seeds, lows, st.sampled_from([0.02, 1]))
def test_mean_field_bounds_the_free_energy_and_is_tight_for_weak_couplings(seed, low, spread):
    network, _ = random_network(seed, low, spread=spread)
    means = np.full((6, 1), 0.3, np.float32)
    network.relax(means, range(6), Rule.MEAN_FIELD, [0.8] * 30)
    gap = network.free_energy(means, 0.8)[0] - boltzmann(network, all_states(6, low), 0.8)[1]
    assert -1e-5 < gap < (0.02 if spread < 1 else np.inf)


def test_the_request_path_imports_none_of_the_lab():
    code = "import sys; from flygate import FlyGate, Gate; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "flygate.gate.gate" in modules
    assert not [name for name in modules if name.startswith(("flygate.lab", "sklearn"))]
