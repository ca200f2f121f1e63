"""A log as it might also have been, so that the fit leans on no one kind of evidence."""

import random
from collections import Counter, defaultdict

from flygate.gate import tuning
from flygate.gate.training.examples import PROBE, READER, UNSURE, Example

MISSING = 404
SERVED = 200
LEAK_SIZES = range(300, 9000)


def weighed(log: list[Example]) -> list[Example]:
    """Each log's probes weigh the same together, and a reader's path weighs little more for being asked often.

    A row without a label counts as a reader's, lightly, if its client reads and never probes.
    """
    readers = {row.client for row in log if row.label == READER} - {row.client for row in log if row.label == PROBE}
    log = [
        row._replace(label=READER, weight=tuning.LIKELY_READER)
        if row.label == UNSURE and row.client in readers
        else row
        for row in log
    ]
    repeats = Counter((row.label, row.path.partition("?")[0]) for row in log)
    damped = [row.weight * repeats[row.label, row.path.partition("?")[0]] ** -tuning.REPEATS_POWER for row in log]
    of_probes = sum(weight for row, weight in zip(log, damped, strict=True) if row.label == PROBE)
    scale = tuning.PROBES_WEIGHT / max(of_probes, tuning.FEWEST_PROBES)
    return [
        row._replace(weight=weight * (scale if row.label == PROBE else 1))
        for row, weight in zip(log, damped, strict=True)
    ]


def without_referers(log: list[Example]) -> list[Example]:
    """As on a site whose Referrer-Policy drops them."""
    return [row._replace(referer="") for row in log]


def from_one_address(log: list[Example]) -> list[Example]:
    """As behind a proxy that nobody configured."""
    return [row._replace(client="proxy") for row in log]


def with_exposures(log: list[Example], dice: random.Random) -> list[Example]:
    """The site serves some files that several scanners asked for."""
    askers = defaultdict(set)
    for row in log:
        if row.label == PROBE and row.status == MISSING and "." in row.path:
            askers[row.path].add(row.client)
    popular = [path for path, clients in askers.items() if len(clients) > 1]
    sizes = {path: dice.choice(LEAK_SIZES) for path in dice.sample(popular, min(tuning.EXPOSED_PATHS, len(popular)))}
    return [
        row._replace(status=SERVED, size=sizes[row.path], weight=tuning.EXPOSURE_WEIGHT * row.weight)
        if row.path in sizes and row.status == MISSING
        else row._replace(weight=tuning.BESIDE_EXPOSURES * row.weight)
        for row in log
    ]


def scans_in(log: list[Example]) -> list[list[Example]]:
    """Each scanner's probes."""
    scans = defaultdict(list)
    for row in log:
        if row.label == PROBE:
            scans[row.client].append(row)
    return list(scans.values())
