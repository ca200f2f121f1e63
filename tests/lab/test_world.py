import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from flygate.circuit.wiring import load_circuit
from flygate.cli.main import app
from flygate.errors import InputError
from flygate.lab.exact import boltzmann, completions
from flygate.lab.world import purchase
from flygate.lab.world.heads import HEADS, Examples
from flygate.lab.world.machine import Machine, Setup
from flygate.lab.world.masks import Masks, make_masks
from flygate.lab.world.panel import LAGS, SPLITS, simulate

CIRCUIT = load_circuit()


@pytest.fixture(scope="module")
def panel():
    return simulate()


def tiny_machine(dale=False):
    """Trained on rows in which the first two features always agree."""
    blocks = [np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]], bool), np.array([[1, 0], [1, 1], [0, 1]], bool)]
    machine = Machine(Masks(blocks, np.arange(3), np.array([False, False, True])), seed=0, dale=dale)
    machine.train(np.array([[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]], bool), 1500)
    return machine


def dense_couplings(machine):
    dense = np.zeros((machine.network.size,) * 2)
    dense[machine.network.first, machine.network.second] = machine.network.couplings
    return dense


def test_the_panel_matches_its_check_values(panel):
    assert panel.features.shape == (365, 1024, 72)
    assert [panel.outcomes["visit"].sum(), panel.outcomes["purchase"].sum()] == [187_845, 83_589]
    assert panel.features.sum() == 7_706_104
    bought = panel.features[..., [panel.feature_names.index(f"purchase lag {n}") for n in LAGS]].any(axis=-1)
    assert [(~bought[days]).sum() for days in SPLITS.values()] == [129_568, 12_694, 12_432]


@pytest.mark.parametrize("wiring", ["fly", "degree-preserving", "erdos-renyi"])
def test_all_72_features_reach_a_kenyon_cell_through_the_flys_number_of_edges(wiring):
    masks = make_masks(CIRCUIT, wiring, 72, seed=0)
    assert set(masks.feature_of_unit[masks.blocks[0].any(axis=1)]) >= set(range(72))
    assert sum(block.sum() for block in masks.blocks) == 33_859
    assert np.array_equal(masks.blocks[0], CIRCUIT.pn_kc[:, CIRCUIT.pn_kc.any(axis=0)] > 0) == (wiring == "fly")


def test_a_circuit_with_too_few_inputs_is_refused():
    with pytest.raises(InputError, match="71 of 72 features reach no Kenyon cell"):
        make_masks(replace(CIRCUIT, pn_types=("DM1_lPN",) * 161), "fly", 72, seed=0)


def test_masked_couplings_stay_zero_while_the_others_learn():
    machine = tiny_machine()
    allowed = np.zeros((8, 8), bool)
    allowed[:3, 3:6], allowed[3:6, 6:] = machine.masks.blocks
    assert np.array_equal(dense_couplings(machine) != 0, allowed)
    usual, odd = machine.free_energies(np.array([[1, 1, 0], [1, 0, 0]], bool))["variational"]
    assert odd > usual + 1


def test_dales_law_keeps_the_sign_of_the_sending_cell():
    dense = dense_couplings(tiny_machine(dale=True))
    assert (dense[2] <= 0).all()
    assert (np.delete(dense, 2, axis=0) >= 0).all()
    assert dense.max() > 1


def test_both_free_energies_follow_their_definitions():
    machine, rows = tiny_machine(), np.array([[1, 1, 0], [0, 1, 1]], bool)
    net, dense, scores = machine.network, dense_couplings(machine), machine.free_energies(rows)
    for means, variational, source in zip(machine.settle(rows).T, scores["variational"], scores["source"], strict=True):
        exact = boltzmann(net, completions(net, means, range(3, 8)))[1]
        assert exact - 1e-5 <= variational < exact + 1
        twice = means @ dense @ means + means[3:] @ dense[3:, 3:] @ means[3:]
        assert source == pytest.approx(-twice - net.biases @ means, abs=1e-4)


@pytest.mark.parametrize("head", HEADS)
def test_a_head_finds_who_responds_to_an_action(head):
    rng = np.random.default_rng(0)
    beliefs, actions = rng.normal(size=(8000, 4)).astype("f4"), rng.integers(2, size=(8000, 1)).astype("f4")
    outcomes = rng.random(8000) < expit(beliefs[:, 0] + actions[:, 0] * beliefs[:, 1])
    train, validation = (Examples(beliefs[part], actions[part], outcomes[part]) for part in np.s_[:6000, 6000:])
    logits = HEADS[head](train, validation, 0)
    uplift = logits(beliefs, np.ones_like(actions)) - logits(beliefs, np.zeros_like(actions))
    assert np.corrcoef(uplift, beliefs[:, 1])[0, 1] > 0.85


def test_the_logistic_head_does_not_mistake_noise_for_differences_in_effect():
    rng = np.random.default_rng(0)
    beliefs, actions = rng.normal(size=(8000, 40)).astype("f4"), np.zeros((8000, 2), "f4")  # One is never taken.
    actions[::2, 0] = 1
    examples = Examples(beliefs, actions, rng.random(8000) < expit(beliefs[:, 0] + actions[:, 0]))
    logits = HEADS["logistic"](examples, examples, 0)
    uplift = logits(beliefs, np.ones_like(actions)) - logits(beliefs, np.zeros_like(actions))
    assert uplift.mean() == pytest.approx(1, abs=0.15)
    assert uplift.std() < 0.15


def test_the_dense_anchor_finds_unprompted_buying_odd_and_less_so_for_keen_buyers(panel):
    machine = Machine.trained(CIRCUIT, panel.features[SPLITS["train"]].reshape(-1, 72), Setup("dense", updates=600))
    for result in purchase.clamp_test(machine, panel).values():
        assert result["mean"] > 0 > result["welch_t"]


def test_the_same_seed_gives_the_same_report():
    small = simulate(16)
    first, again, other = (
        purchase.run(CIRCUIT, small, Setup("dense", seed, updates=5), ["logistic"]) for seed in (0, 0, 1)
    )
    assert first == again
    assert first["clamp"] != other["clamp"]


def test_the_quick_fly_predicts_about_as_well_as_the_raw_features():
    command = ["lab", "world-model", "--quick", "--wiring", "fly", "--wiring", "raw", "--json"]
    fly, raw = (run["heads"]["logistic"] for run in json.loads(CliRunner().invoke(app, command).stdout)["runs"])
    for score in ("visit_auc", "purchase_auc"):
        assert fly[score] > max(raw[score] - 0.02, 0.6)
