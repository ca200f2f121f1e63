import json
import os
import random
import string
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from flygate.brain import kenyon, nose
from flygate.brain.bank import Bank
from flygate.brain.compartment import NOVELTY_MBONS, Compartment
from flygate.brain.fly import shipped_fly
from flygate.gate.likeness import LESSON_MBONS
from tests.brain import naive

FLY = shipped_fly()


def words(count, seed=0):
    rng = random.Random(seed)
    return [f"/{''.join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 12)))}/" for _ in range(count)]


def glomeruli_of(whiff):
    glomeruli = np.zeros(nose.RECEPTORS + 2, np.int16)
    nose.normalise(FLY.receptors(whiff), glomeruli)
    return glomeruli


@given(st.binary(max_size=400))
def test_receptors_count_the_hashed_trigrams(text):
    background, levels = np.linspace(-1, 1, 53, dtype=np.float32), np.empty(53, np.float32)
    nose.sense(text, background, levels)
    assert levels == pytest.approx(naive.receptors(text, background), abs=1e-4)


@given(st.text(max_size=60))
def test_the_antennal_lobe_normalises(whiff):
    assert glomeruli_of(whiff)[:53] == pytest.approx(naive.glomeruli(FLY.receptors(whiff)), abs=1.01)


@given(st.text(max_size=300))
def test_kenyon_cells_sum_their_inputs_without_overflow(whiff):
    glomeruli, sums = glomeruli_of(whiff), np.empty(FLY.claws.shape[1], np.int16)
    kenyon.integrate(glomeruli, FLY.claws, sums)
    claws = FLY.claws.astype(int)
    assert (sums == glomeruli[:53] @ claws[:53] + 8 * kenyon.RESTING_DRIVE * claws[53]).all()


@given(arrays(np.int16, 128, elements=st.integers(-32767, 32767) | st.integers(0, 3)), st.integers(1, 127))
def test_apl_keeps_the_strongest_and_of_equals_the_first(sums, winners):
    firing, code = np.empty(128, np.uint8), np.empty(winners, np.int16)
    kenyon.inhibit(sums, winners, firing)
    assert kenyon.list_firing(firing.view(np.uint64), 0, code, 0) == winners
    assert list(code) == sorted(np.argsort(-sums.astype(int), kind="stable")[:winners])


def test_the_code_is_that_of_the_real_wiring_but_for_rounding():
    circuit, whiffs = FLY.circuit, words(100)
    shared = []
    for whiff, code in zip(whiffs, FLY.encode(whiffs), strict=True):
        drive = naive.kenyon_drive(circuit, naive.glomeruli(naive.receptors(whiff.encode(), 0)))
        shared.append(len(np.intersect1d(code, naive.winners(drive, circuit.kc_classes))))
    assert min(shared) >= 95
    assert np.mean(shared) >= 100


@given(st.text(max_size=300))
def test_any_text_lights_five_percent_of_each_class(whiff):
    code, classes = FLY.encode([whiff])[0], FLY.circuit.kc_classes
    assert (len(classes), len(set(code))) == (2044, 102)
    assert list(np.bincount(classes[code])) == [round(0.05 * cells) for cells in np.bincount(classes)]


def test_the_code_is_the_same_in_every_process():
    program = "from flygate.brain.fly import shipped_fly; print(shipped_fly().encode(['/wp-login.php']).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert json.loads(printed) == FLY.encode(["/wp-login.php"]).tolist()


def test_adapted_receptors_no_longer_report_the_background():
    background = [f"Mozilla/5.0 {word}" for word in words(50)]
    adapted = FLY.adapted_to(background)
    assert np.mean([adapted.receptors(whiff) for whiff in background], axis=0) == pytest.approx(np.zeros(53), abs=1e-4)
    assert len(np.intersect1d(*adapted.encode(background[:2]))) < len(np.intersect1d(*FLY.encode(background[:2])))


def test_a_bank_learns_by_prediction_error_on_real_connections():
    whiffs, targets = words(40), [1.0, -1.0] * 20
    bank = Bank(FLY, LESSON_MBONS, 4, dict(zip(whiffs, targets, strict=True)))
    connections = (FLY.circuit.kc_mbon[:, np.isin(FLY.circuit.mbon_types, LESSON_MBONS)] > 0).sum(axis=1)
    everything = [*whiffs, *words(20, seed=1)]
    picks = [naive.picks(w.encode(), 4, FLY.encode([w])[0], connections) for w in everything]
    change = naive.rehearse(picks[:40], targets, connections.sum())
    assert bank.change[:-1] == pytest.approx(change, abs=1e-4)
    expected = [sum(change[where] * sign for where, sign in chosen) for chosen in picks]
    assert [bank.respond(whiff) for whiff in everything] == pytest.approx(expected, abs=1e-3)
    assert sum(bank.respond_by_mbon(whiffs[0]).values()) == pytest.approx(1, abs=0.02)


def test_a_bank_holds_600_whiffs_and_leaves_others_alone():
    taught = words(600)
    bank = Bank(FLY, LESSON_MBONS, 4, dict.fromkeys(taught, 1.0))
    assert min(map(bank.respond, taught)) > 0.98
    assert np.mean([bank.respond(whiff) > 0.7 for whiff in words(2000, seed=1)]) < 0.01


def test_a_bank_that_is_taught_again_keeps_nothing_of_before():
    first, second = dict.fromkeys(words(30), 1.0), dict.fromkeys(words(50)[20:], 1.0)
    old = Bank(FLY, LESSON_MBONS, 4, first)
    assert (old.retaught(second).change == Bank(FLY, LESSON_MBONS, 4, second).change).all()
    assert old.respond(words(1)[0]) == pytest.approx(1, abs=0.02)


def test_novelty_wears_off_and_recovers():
    compartment, rng = Compartment(FLY.circuit, NOVELTY_MBONS, 3600), np.random.default_rng(0)
    codes, times = FLY.encode(words(10))[rng.integers(10, size=100)], rng.exponential(900, 100).cumsum()
    expected = naive.novelty(compartment.synapses, codes, times, 3600)
    assert compartment.meet(codes, times) == pytest.approx(expected, abs=1e-4)
    assert compartment.meet(codes[[0, 0, 0]], [1e7, 1e7, 2e7]) == pytest.approx([1, 0.1, 1])
