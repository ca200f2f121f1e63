import json
from itertools import islice

import numpy as np
import pytest
from typer.testing import CliRunner

from flygate.brain.compartment import Compartment
from flygate.circuit.wiring import load_circuit
from flygate.cli.experiments import SAMPLE
from flygate.cli.main import app
from flygate.errors import InputError
from flygate.lab.experiments import studies
from flygate.lab.experiments.baselines import Cosine, Exact, trigrams
from flygate.lab.experiments.corpus import Corpus
from flygate.lab.experiments.flies import Classic, Ours, Trial
from flygate.logs.read import read_logs
from flygate.logs.row import Row
from flygate.shipped import shipped


@pytest.fixture(scope="module")
def rows():
    return list(islice(read_logs([shipped("samples", SAMPLE)]), 6000))


@pytest.fixture(scope="module")
def corpus(rows):
    return Corpus({"sample": rows}, ["reader"], [])


@pytest.fixture(scope="module")
def trials(corpus):
    return studies.several_punishments(corpus, np.random.default_rng(0))[:3]


def test_nothing_is_scored_that_was_fitted_to(corpus):
    fitted = np.concatenate([corpus.background, *corpus.punishable.values()])
    assert fitted.max() < min(corpus.readers.min(), corpus.probes.min())


def test_ours_scores_as_the_gate_does(corpus, trials):
    fly = Ours(corpus, load_circuit())
    for trial, column in zip(trials, fly.scores(trials).T, strict=True):
        likeness = fly.taught(trial)
        assert column == pytest.approx([likeness.score(pattern)[0] for pattern in corpus.patterns], abs=1e-4)
        assert column.max() > 1


def test_classic_scores_as_a_compartment_answers(corpus, trials):
    fly, punished = Classic(corpus, load_circuit()), list(trials[0].punished)
    scores = fly.scores([Trial(punished)])[:, 0]
    for item in range(0, len(scores), 97):
        codes = fly.novelty_codes()[[*fly.index[punished], item]]
        response = Compartment(fly.fly.circuit, ["MBON11"]).meet(codes, np.zeros(len(codes)))[-1]
        assert scores[item] == pytest.approx(1 - response, abs=1e-4)


def test_cosine_counts_shared_trigrams():
    cosine = Cosine(trigrams(["abcd", "bcde", "xyz", ""]), np.arange(4))
    assert cosine.scores([Trial([0])])[:, 0] == pytest.approx([1, 0.5, 0, 0])


def test_a_threshold_never_blocks_more_readers_than_allowed(corpus):
    single, judge = studies.OnePunishment(corpus, np.random.default_rng(0)), Exact(corpus.pattern_index)
    all_alike = np.ones((len(corpus.patterns), len(single.trials)), np.float32)
    assert not single.recalls(judge, all_alike, {"": 0.5})[""].any()
    all_alike[corpus.pattern_index[corpus.readers]] = 0
    assert single.recalls(judge, all_alike, {"": 0})[""].min() == 1


def test_the_command_takes_other_labels_and_reports_all_five_experiments(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "WIRING_SEEDS", 2)
    log = tmp_path / "log.tsv"
    lines = [f"{r.time}\t{r.path}\t{r.category.replace('reader', 'Page')}\t{r.user_agent}\n" for r in rows]
    log.write_text("time\tpath\tcategory\tuser_agent\n" + "".join(lines))
    command = ["lab", "experiments", str(log), "--reader", "page", "--wiring"]
    report = json.loads(CliRunner().invoke(app, [*command, "--json", "--plots", str(tmp_path)]).stdout)
    recall = {name: levels["0.1%"]["mean"] for name, levels in report["recall"].items()}
    assert recall["ours"] > 3 * max(recall["classic"], recall["exact match"])
    assert report["six_punishments"]["ours"]["readers"] < 0.005 < 0.3 < report["six_punishments"]["classic"]["readers"]
    assert 10 < report["novelty"]["classic"]["odours_to_halve"] < 25
    assert list(report["wiring"]["ours"]) == ["real", "degree-preserving", "erdos-renyi"]
    assert len(list(tmp_path.glob("*.png"))) == 3
    text = CliRunner().invoke(app, command).stdout
    assert all(f"\n{number}. " in text for number in range(1, 6))
    assert f"{recall['ours']:.1%}" in text


@pytest.mark.parametrize(
    ("category", "cause"), [("", "need readers"), ("reader", "need probes"), ("probe:x", "need readers")]
)
def test_a_log_without_both_kinds_of_label_is_refused(category, cause):
    with pytest.raises(InputError, match=cause):
        Corpus({"log": [Row(0, "GET", "/", category=category)] * 4}, ["reader"], [])
