import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from flygate.circuit.controls import CONTROLS, degree_preserving, erdos_renyi, rewire
from flygate.circuit.wiring import load_circuit

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
matrices = arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=8), elements=st.sampled_from([0, 0, 1, 7]))


@quick
@given(matrices, st.integers(0, 99))
def test_shuffling_keeps_every_degree_and_each_receivers_synapses(counts, seed):
    shuffled = degree_preserving(counts, seed)
    assert np.array_equal(np.count_nonzero(shuffled, axis=1), np.count_nonzero(counts, axis=1))
    assert np.array_equal(np.sort(shuffled, axis=0), np.sort(counts, axis=0))


@quick
@given(matrices, st.integers(0, 99))
def test_random_wiring_keeps_the_shape_and_the_synapse_counts(counts, seed):
    scattered = erdos_renyi(counts, seed)
    assert scattered.shape == counts.shape
    assert sorted(scattered.flat) == sorted(counts.flat)


@pytest.mark.parametrize("control", CONTROLS.values())
def test_a_control_moves_most_olfactory_edges_and_nothing_else(control):
    circuit = load_circuit()
    first, again, other = (rewire(circuit, control, seed) for seed in (1, 1, 2))
    driven = circuit.receptor_pn.any(axis=0)
    assert (first.pn_kc[driven][circuit.pn_kc[driven] > 0] > 0).mean() < 0.15
    assert np.array_equal(first.pn_kc[~driven], circuit.pn_kc[~driven])
    assert np.array_equal(first.kc_mbon, circuit.kc_mbon)
    assert np.array_equal(circuit.pn_kc, load_circuit().pn_kc)
    assert np.array_equal(first.pn_kc, again.pn_kc)
    assert not np.array_equal(first.pn_kc, other.pn_kc)
