"""Count a replay's verdicts, in bounded memory."""

from collections import Counter
from itertools import compress
from typing import TYPE_CHECKING

from flygate.logs.report import Report
from flygate.logs.row import Row
from flygate.masking import mask_path, mask_text

if TYPE_CHECKING:
    from flygate.gate import Verdict

MAX_LABEL = 300
MAX_LABELS = 200
MAX_KINDS = 4096
MAX_DENIED_PATHS = 20_000
TOP_PATHS = 20
DEFAULT_SITE = "(other hosts)"

Pairs = Counter[tuple[bool, str]]  # by whether they were denied, and by a name


class Tally:
    def __init__(self) -> None:
        self.reasons: Pairs = Counter()
        self._labels: dict[str, Pairs] = {name: Counter() for name in ("category", "bot", "status", "site")}
        self._kinds: Counter[tuple[str, str, int, str, bool, str]] = Counter()
        self._denied_paths: Counter[str] = Counter()
        self._paths_are_exact = True
        self._served = 0

    def add(self, rows: list[Row], verdicts: list["Verdict"], denials: list[bool]) -> None:
        judged = zip(rows, verdicts, strict=True)
        self._kinds.update([(row.category, row.bot, row.status, v.site, v.denied, v.reason) for row, v in judged])
        self._denied_paths.update([verdict.pattern for verdict in compress(verdicts, denials)])
        if len(self._kinds) > MAX_KINDS:
            self._split_kinds()
        if len(self._denied_paths) > MAX_DENIED_PATHS:
            self._denied_paths = Counter(dict(self._denied_paths.most_common(MAX_DENIED_PATHS // 4)))
            self._paths_are_exact = False

    def report(self) -> Report:
        self._split_kinds()
        requests = self.reasons.total()
        denied = sum(count for (is_denied, _), count in self.reasons.items() if is_denied)
        most_denied: Counter[str] = Counter()
        for pattern, count in self._denied_paths.most_common(5 * TOP_PATHS):
            most_denied[mask_path(pattern, lone=count == 1)] += count
        labels = {f"by_{name}": ranked(pairs) for name, pairs in self._labels.items()}
        return {
            "requests": requests,
            "allowed": requests - denied,
            "denied": denied,
            "served": self._served,
            "by_reason": ranked(+self.reasons),
            **labels,
            "by_site": {} if set(labels["by_site"]) == {DEFAULT_SITE} else labels["by_site"],
            "most_denied": [{"path": path, "requests": n} for path, n in most_denied.most_common(TOP_PATHS)],
            "most_denied_is_exact": self._paths_are_exact,
        }

    def _split_kinds(self) -> None:
        for (category, bot, status, site, denied, reason), count in self._kinds.items():
            self.reasons[denied, str(reason)] += count
            self._served += count * (status in Row.SERVED)
            answer = f"{status // 100}xx" if 100 <= status < 600 else ""
            labels = mask_text(category[:MAX_LABEL]), mask_text(bot[:MAX_LABEL]), answer, site or DEFAULT_SITE
            for pairs, label in zip(self._labels.values(), labels, strict=True):
                if label:
                    name = label if (denied, label) in pairs or len(pairs) < 2 * MAX_LABELS else "(others)"
                    pairs[denied, name] += count
                    pairs[not denied, name] += 0
        self._kinds.clear()


def ranked(pairs: Pairs) -> dict[str, dict[str, int]]:
    names = sorted({name for _, name in pairs}, key=lambda name: (-pairs[False, name] - pairs[True, name], name))
    return {name: {"allowed": pairs[False, name], "denied": pairs[True, name]} for name in names}
