"""Probes and readers denied on labelled logs, with parts of the gate switched off.

python -m benchmarks.accuracy LOG...
"""

import sys
from collections import Counter
from pathlib import Path
from statistics import mean

from flygate import Gate
from flygate.logs.read import read_logs
from flygate.logs.replay import play

VARIANTS = {
    "all": {},
    "no reflexes": {"reflexes": False},
    "no circuit": {"circuit": False},
    "no client record": {"client_records": False},
}


def score(log: str, options: dict[str, bool]) -> tuple[Counter[str], Counter[str]]:
    """How many requests of each kind there were, and how many were denied."""
    asked, denied = Counter[str](), Counter[str]()
    with Gate(mode="enforce", memory=":memory:", allow=(), background=False, **options) as gate:
        for row in read_logs([log]):
            verdict = play(gate, row)
            kinds = [row.category.partition(":")[0]]
            if kinds == ["probe"] and not verdict.route.is_media:
                kinds.append("probe, not media")
            asked.update(kinds)
            denied.update(kinds * verdict.denied)
    return asked, denied


def main(logs: list[str]) -> None:
    header = ["", *(Path(log).name.partition(".")[0] for log in logs), "Mean", "Without media", "Readers denied"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for name, options in VARIANTS.items():
        scores = [score(log, options) for log in logs]
        shares, without_media = ([d[kind] / a[kind] for a, d in scores] for kind in ("probe", "probe, not media"))
        cells = [f"{share:.1%}" for share in (*shares, mean(shares), mean(without_media))]
        readers = f"{sum(d['reader'] for _, d in scores)} of {sum(a['reader'] for a, _ in scores):,}"
        print("|", " | ".join([name, *cells, readers]), "|")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
