"""Labelled logs, each a site of its own. The first half of each is for fitting, and the second for scoring."""

import functools
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from flygate.errors import InputError
from flygate.gate.request import flags
from flygate.gate.request.agents import MAX_USER_AGENT, robot_name
from flygate.gate.request.kinds import kind_of
from flygate.gate.request.paths import normalise
from flygate.lab import MAX_REQUESTS
from flygate.logs.row import Row

MAX_TARGET = 512
FAMILY_PREFIX = "probe:"

Rows = NDArray[np.intp]
Item = TypeVar("Item", bound=Hashable)


def distinct(items: Iterable[Item]) -> tuple[list[Item], Rows]:
    """The different items, and where each of the given ones is among them."""
    numbers: dict[Item, int] = {}
    index = np.array([numbers.setdefault(item, len(numbers)) for item in items], np.intp)
    return list(numbers), index


class Pages(NamedTuple):
    """Of one site: those that readers were served in the first half, and those to be judged in the second."""

    known: Rows
    new: Rows


class Corpus:
    """Requests are known by their row number. Those that are neither readers' nor probes are left out."""

    def __init__(self, logs: Mapping[str, Iterable[Row]], readers: Collection[str], probes: Collection[str]) -> None:
        """Without `probes`, the families are the categories that begin with `probe:`."""
        family_of = functools.cache(functools.partial(_family, readers=readers, probes=probes))
        rows, self.logs = _labelled_rows(logs, family_of)
        self.times = np.array([row.time for row in rows])
        self.scored = np.concatenate([np.arange(len(log)) >= len(log) // 2 for log in self.logs.values()])
        self.family = np.array([family_of(row.category) for row in rows], str)
        self.is_reader = self.family == ""
        self.requests, self.request_index = distinct((r.path[:MAX_TARGET], r.user_agent[:MAX_USER_AGENT]) for r in rows)
        pattern_of = functools.cache(normalise)
        self.patterns, of_request = distinct(pattern_of(target) for target, _ in self.requests)
        self.pattern_index = of_request[self.request_index]
        # A page is a pattern on one site.
        log_index = np.repeat(np.arange(len(self.logs)), [len(log) for log in self.logs.values()])
        pages, self.page_index = np.unique(log_index * len(self.patterns) + self.pattern_index, return_inverse=True)
        self.page_log, self.page_pattern = np.divmod(pages, max(len(self.patterns), 1))
        name_robot = functools.cache(_robot_label)
        self.robot = np.array([row.bot or name_robot(row.user_agent) for row in rows], object)

        self.background = np.flatnonzero(self.is_reader & ~self.scored)
        self.readers = np.flatnonzero(self.is_reader & self.scored)
        self.probes = np.flatnonzero(~self.is_reader & self.scored)
        self.punishable = self._punishable_by_family()
        if not len(self.background) or not len(self.readers):
            raise InputError(f"both halves of the logs need readers: rows whose category is {' or '.join(readers)}")
        if not self.punishable:
            wanted = " or ".join(probes) or f"{FAMILY_PREFIX}<family>"
            raise InputError(
                f"both halves of the logs need probes of one family: rows whose category is {wanted}, "
                "for paths that no reader was served"
            )

    def patterns_of(self, rows: Sequence[int] | Rows) -> list[str]:
        return [self.patterns[at] for at in self.pattern_index[rows].tolist()]

    @functools.cached_property
    def sites(self) -> list[Pages]:
        """For each log. The gate never takes a known page or media for a lookalike, so no method has to judge those."""
        known = np.unique(self.page_index[self.background])
        new = np.setdiff1d(self.page_index[self.scored], known)
        texts = (self.patterns[at] for at in self.page_pattern[new])
        new = new[[text != "/" and not kind_of(text) & flags.MEDIA for text in texts]]
        known_on = self.page_log[known]
        new_on = self.page_log[new]
        return [Pages(known[known_on == log], new[new_on == log]) for log in range(len(self.logs))]

    def runs_wordpress(self, log: str) -> bool:
        rows = self.logs[log]
        read = np.unique(self.pattern_index[rows[self.is_reader[rows]]])
        return any("/wp-" in self.patterns[at] for at in read.tolist())

    def _punishable_by_family(self) -> dict[str, Rows]:
        """The first half's probes, largest family first, of the families that the second half has too."""
        # The gate refuses to punish a page that the site serves, so no method is given such a lesson.
        is_served = np.isin(self.page_index, self.page_index[self.background])
        punishable = ~self.scored & ~is_served
        names, sizes = np.unique(self.family[punishable], return_counts=True)
        return {
            str(name): np.flatnonzero(punishable & (self.family == name))
            for name in names[np.argsort(-sizes, kind="stable")]
            if name in self.family[self.probes]
        }


def _labelled_rows(
    logs: Mapping[str, Iterable[Row]], family_of: Callable[[str], str | None]
) -> tuple[list[Row], dict[str, Rows]]:
    """All logs' rows in one list, and the numbers of each log's."""
    rows: list[Row] = []
    numbers = {}
    for name, log in logs.items():
        start = len(rows)
        for row in log:
            if family_of(row.category) is not None:
                rows.append(row)
            if len(rows) > MAX_REQUESTS:
                raise InputError(f"the logs have more than {MAX_REQUESTS:,} labelled requests")
        numbers[name] = np.arange(start, len(rows))
    return rows, numbers


def _robot_label(user_agent: str) -> str:
    return " ".join(sorted(robot_name(user_agent))) or "browsers"


def _family(category: str, readers: Collection[str], probes: Collection[str]) -> str | None:
    """Empty for a reader."""
    folded = category.casefold()
    if folded in map(str.casefold, readers):
        return ""
    is_probe = folded in map(str.casefold, probes) if probes else folded.startswith(FAMILY_PREFIX)
    if not is_probe:
        return None
    return folded.removeprefix(FAMILY_PREFIX) or "probe"
