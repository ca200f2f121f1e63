"""From a corpus to weights. The terms are fitted on the gate's own runs: play, fit, and play again."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from flygate.brain.fly import Fly, shipped_fly
from flygate.errors import InputError
from flygate.gate.request.flags import MEDIA
from flygate.gate.request.innate import Nose
from flygate.gate.request.target import Targets, kind_of
from flygate.gate.scoring.terms import KNOT_COUNT, NAMES
from flygate.gate.scoring.weights import Weights
from flygate.gate.site.visitors import Visitors
from flygate.gate.training import variants
from flygate.gate.training.apps import BROWSERS, CRAWLERS, PROGRAMS, Namer, apps
from flygate.gate.training.examples import PROBE, READER, Corpus, Example
from flygate.gate.training.fit import fit_terms
from flygate.gate.training.innate import InnateTrainer, Sample
from flygate.gate.training.runs import Run
from flygate.gate.training.situations import SITUATIONS
from flygate.gate.training.stage import Stage

ROUNDS = 5
MOST_SITES, POWER = 12, 0.8
MAX_FOLDS = 8
SITUATION_COUNT = 7200
READER_COST = 2.8  # Against a probe's 1. It sets the threshold.
SITUATION_WEIGHT, VARIANT_WEIGHT = 0.4, 0.3
PULL, PULL_TO_EARLIER = 2.0, 2000.0
FILLINGS = 6  # Of each template of an app.
# No log has an operator's lessons, so their weight stays as it is here: enough to outweigh all else.
FIRST_TERMS = dict.fromkeys(NAMES, 0.0) | {"base": -4.0, "smell": 0.5, "probing": 2.0, "lessons": 60.0}


class Trainer:
    """With `earlier` weights it only adjusts them, so that one site's logs are enough. `flags` switch parts off."""

    def __init__(self, earlier: Weights | None = None, fly: Fly | None = None, flags: int = 0) -> None:
        self._earlier, self._fly, self._flags = earlier, fly or shipped_fly(), flags
        self._innate, self._targets = InnateTrainer(self._fly), Targets()
        self._patterns: dict[str, str] = {}

    def train(self, corpus: Corpus, progress: Callable[[float], object] = lambda _: None) -> Weights:
        labels = {row.label for log in corpus.logs.values() for row in log}
        if not {PROBE, READER} <= labels:
            raise InputError("training needs logs with a `category` column that says `reader` or `probe` for some rows")
        runs = list(self.runs(corpus))
        prior = self._earlier.values.ravel() if self._earlier else np.repeat([*FIRST_TERMS.values()], KNOT_COUNT)
        weights, visitors, gathered = prior, Visitors(), []
        for done in range(1, ROUNDS + 1):
            progress(done / (ROUNDS + 1))
            for run in runs:
                reports = run.play(weights.astype(np.float32), visitors).reports
                chosen = (reports["is_scored"] > 0) & (run.labels != 0)
                blended = reports["evidence"]["values"][chosen, :, None] * reports["blend"][chosen, None]
                gathered.append((blended.reshape(-1, len(prior)), run.labels[chosen], run.weights[chosen]))
            del gathered[: -2 * len(runs)]  # With the round before, the fit does not swing between two habits.
            evidence, found, costs = map(np.concatenate, zip(*gathered, strict=True))
            costs *= np.where(found == READER, READER_COST, 1) * len(runs) / len(gathered)
            pull = PULL_TO_EARLIER if self._earlier else PULL
            weights = fit_terms(evidence.astype(float), found == PROBE, costs, prior.astype(float), pull)
        return Weights(self.fit_innate(corpus), weights.round(3), self._fly)

    def runs(self, corpus: Corpus) -> Iterator[Run]:
        """Each log, link and app is smelled by a nose that was trained without it, as a user's site would be."""
        names, dice = sorted(corpus.logs), random.Random(0)
        folds = min(len(names), MAX_FOLDS)
        for fold in range(folds):
            held_out, rest = names[fold::folds], corpus
            for name in held_out:
                rest = rest.without(name)
            links = [site for number, site in enumerate(corpus.links) if number % max(folds, 2) != fold]
            nose = Nose(self._fly, self.fit_innate(rest._replace(links=links), skipped_templates=fold))
            logs = [variants.weighed(corpus.logs[name]) for name in held_out]
            for log in logs:
                yield Run(log, nose, flags=self._flags)
                yield Run(log, nose, VARIANT_WEIGHT, reflexes=False, flags=self._flags)
                yield Run(variants.from_one_address(log), nose, VARIANT_WEIGHT, flags=self._flags)
                yield Run(variants.with_exposures(log, dice), nose, flags=self._flags)
            for stage in _situations(dice, corpus.links[fold :: max(folds, 2)], logs, SITUATION_COUNT // folds):
                yield Run(stage.rows, nose, SITUATION_WEIGHT, flags=self._flags, visits=stage.earlier_visits)

    def fit_innate(self, corpus: Corpus, skipped_templates: int | None = None) -> NDArray[np.int16]:
        rows = [row for log in corpus.logs.values() for row in log]
        sites: Counter[str] = Counter()
        for log in corpus.logs.values():
            asked = Counter(
                each for each, _ in sorted({(self._pattern(r.path), r.client) for r in log if r.label == PROBE})
            )
            sites.update({pattern: round(scanners**0.5) for pattern, scanners in asked.items()})
        for probe in corpus.probes:
            pattern = self._pattern(probe.path)
            sites[pattern] = max(sites[pattern], len(probe.logs) + probe.elsewhere)
        pages = {self._pattern(path): 1.0 for site in corpus.links for path in site}
        pages |= {self._pattern(row.path): 1.0 for row in rows if row.label == READER}
        # Media are never denied, and a thousand of one site's images would vouch for `wp-content` everywhere.
        pages = {pattern: weight for pattern, weight in pages.items() if not kind_of(pattern) & MEDIA}
        # Links lead deep, but people open the sections above them too.
        sections = Counter(each for site in corpus.links for each in sorted({_section(self._pattern(p)) for p in site}))
        pages |= {each: min(count, MOST_SITES) ** POWER for each, count in sections.items() if count > 1}
        namer = Namer(random.Random(1), corpus.links)
        templates = [template for app in apps().values() if not app.is_odd for template in app.templates]
        for number, template in enumerate(templates):
            if skipped_templates is None or (number + skipped_templates) % 3:
                for _ in range(FILLINGS * (8 if "{t}" in template else 1)):
                    pattern = self._pattern(namer.request(template)[1])
                    pages[pattern] = min(pages.get(pattern, 0) + 1, MOST_SITES)
        # Nearly all scripts in the lists are probes. Without others, `/recipes.php` would smell as `/shell.php` does.
        odd = [template for app in apps().values() if app.is_odd for template in app.templates]
        for template in [each for each in odd if "{w}" in each and not each.startswith("/wp-")]:
            for _ in range(FILLINGS):
                pages.setdefault(self._pattern(namer.request(template)[1]), 1.0)
        # What many sites are asked for matters most.
        samples: list[Sample] = [
            (self._innate.path(each), 1.0, min(count, MOST_SITES) ** POWER) for each, count in sites.items()
        ]
        samples += [(self._innate.path(pattern), 0.0, weight) for pattern, weight in pages.items()]
        samples += self._agent_samples(rows)
        return self._innate.fit(samples, self._earlier.innate if self._earlier else None)

    def _agent_samples(self, rows: Sequence[Example]) -> Iterator[Sample]:
        """Scanners weigh as much as readers, so a User-Agent that both use smells of nothing."""
        clients = Counter(
            (agent, label) for _, agent, label in sorted({(r.client, r.user_agent, r.label) for r in rows})
        )
        clients.update({(agent, READER): 10 for agent in (*BROWSERS, *CRAWLERS, *PROGRAMS)})
        for label in (PROBE, READER):
            weights = {agent: count**0.5 for (agent, own), count in clients.items() if own == label}
            scale = 1000 / max(sum(weights.values()), 300)
            yield from ((self._innate.agent(agent), float(label == PROBE), scale * w) for agent, w in weights.items())

    def _pattern(self, path: str) -> str:
        if path not in self._patterns:
            self._patterns[path] = self._targets.read(path)[0]
        return self._patterns[path]


def _section(pattern: str) -> str:
    return "/" + pattern.split("/")[1]


def _situations(
    dice: random.Random, links: Sequence[Sequence[str]], logs: Sequence[list[Example]], count: int
) -> Iterator[Stage]:
    namer, scans = Namer(dice, links), [scan for log in logs for scan in variants.scans_in(log)]
    sites = [site for site in links if len(site) > 1] or [[namer.fill("/{w}/{s}") for _ in range(4)]]
    for number in range(count if scans else 0):
        stage = Stage(dice, namer, dice.choice(sites), scans)
        SITUATIONS[number % len(SITUATIONS)](stage)
        yield stage
