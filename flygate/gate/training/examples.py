"""What training learns from: labelled requests, and lists of paths."""

from collections.abc import Sequence
from typing import NamedTuple

PROBE = 1
UNSURE = 0
READER = -1


class Example(NamedTuple):
    """One row of a log."""

    time: float
    method: str
    path: str
    status: int
    client: str
    user_agent: str
    size: int
    label: int
    weight: float = 1.0
    referer: str = ""  # The path of a page of the same site.
    is_signed_in: bool = False


class ListedProbe(NamedTuple):
    """`logs` names the training logs that have it, and `elsewhere` counts other sites that do."""

    path: str
    logs: frozenset[str] = frozenset()
    elsewhere: int = 2


class Corpus(NamedTuple):
    logs: dict[str, list[Example]]
    probes: Sequence[ListedProbe] = ()
    links: Sequence[Sequence[str]] = ()  # The real pages of each of many sites.

    def without(self, log: str) -> "Corpus":
        """As if that site had never been seen. A listed probe must still have been asked of two sites."""
        logs = {name: rows for name, rows in self.logs.items() if name != log}
        probes = []
        for probe in self.probes:
            rest = probe._replace(logs=probe.logs - {log})
            if rest == probe or len(rest.logs) + rest.elsewhere > 1:
                probes.append(rest)
        return Corpus(logs, probes, self.links)


def label_of(category: str) -> int:
    category = category.strip().lower()
    if category.startswith("probe"):
        return PROBE
    return READER if category == "reader" else UNSURE
