import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from flygate.cli.main import app
from flygate.lab.exact import boltzmann, completions
from flygate.lab.ising.learner import EXACT, MEAN_FIELD, P_BIT, Learner, Recipe
from flygate.lab.ising.parity import anneal_hand_built, hand_built, patterns
from flygate.lab.ising.studies import STUDIES, Arm, run_arm, run_studies, verdict


def test_each_input_has_one_ground_state_and_it_holds_the_parity():
    network = hand_built()
    for pattern in patterns(network, 3).T:
        states = completions(network, pattern, [3, 4])
        energies = network.energy(states)
        assert np.sort(energies)[:2].tolist() == [-2, -1]
        assert states[3, energies.argmin()] == pattern[:3].prod()


def test_the_hand_built_hamiltonian_anneals_to_all_eight_answers():
    assert [anneal_hand_built(seed) for seed in range(20)] == [8] * 20


def test_the_exact_gradient_is_the_slope_of_the_enumerated_likelihood():
    learner, temperature = Learner(Recipe(EXACT), seed=1), 0.7
    network = learner.network

    def log_likelihood(nudge):
        network.parameters += nudge
        free_energies = [
            [boltzmann(network, completions(network, pattern, free), temperature)[1] for pattern in learner.truth.T]
            for free in ([4, 5, 6], [3, 4, 5, 6])
        ]
        network.parameters -= nudge
        return np.diff(free_energies, axis=0).mean()

    slopes = [(log_likelihood(step) - log_likelihood(-step)) / 2e-4 for step in 1e-4 * np.eye(len(network.parameters))]
    assert learner.direction(temperature) == pytest.approx(slopes, abs=1e-4)


def test_gentle_p_bits_learn_parity_on_twenty_of_twenty_seeds_by_local_updates_alone():
    arm = run_arm(Recipe(P_BIT), range(20))
    assert (arm.solved, arm.local_updates, arm.offline_updates) == (20, 6000, 0)


def test_the_audit_tags_the_exact_gradient_as_offline():
    outcome = Learner(Recipe(EXACT, epochs=20), seed=0).learn()
    assert (outcome.local_updates, outcome.offline_updates) == (0, 20)


@pytest.mark.parametrize("method", [MEAN_FIELD, P_BIT])
def test_the_audit_catches_one_offline_nudge_among_local_updates(method):
    class Cheat(Learner):
        def direction(self, temperature):
            local = super().direction(temperature)
            return local + 0.01 * self._exact_gradient(temperature) if self.audit.tags.total() == 7 else local

    outcome = Cheat(Recipe(method, epochs=20), seed=0).learn()
    assert (outcome.local_updates, outcome.offline_updates) == (19, 1)


@pytest.mark.parametrize(
    ("annealed", "local", "offline_updates", "baseline", "expected"),
    [
        (8, 10, 0, 10, "PASS"),
        (8, 0, 0, 10, "BOUNDARY"),
        (8, 0, 0, 0, "FORECLOSE"),
        (7, 10, 0, 10, "FORECLOSE"),
        (8, 6, 0, 10, "AMBIGUOUS"),
        (8, 10, 1, 10, "AMBIGUOUS"),
    ],
)
def test_the_verdict_follows_the_results(annealed, local, offline_updates, baseline, expected):
    def arm(solved):
        return Arm(Recipe(P_BIT), 10, solved, solved, solved / 10, 100, offline_updates)

    assert verdict(annealed, arm(local), arm(baseline)) == expected


def test_every_study_runs_and_repeats_for_the_same_seed():
    short = {
        name: replace(study, seeds=1, recipes={arm: replace(r, epochs=5) for arm, r in study.recipes.items()})
        for name, study in STUDIES.items()
    }
    first, again, other = (run_studies(seed, studies=short) for seed in (0, 0, 1))
    assert first == again != other
    assert first["schedules"]["verdict"] == "GAP-OPEN"  # Five epochs teach nothing.


def test_the_command_passes():
    assert "VERDICT=PASS" in CliRunner().invoke(app, ["lab", "ising"]).stdout
    report = json.loads(CliRunner().invoke(app, ["lab", "ising", "--json", "--seed", "5"]).stdout)
    assert (report["annealed"], report["arms"][MEAN_FIELD]["solved"]) == (8, 5)
