"""The experiments' main results as pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from flygate.lab.experiments.studies import Report
from flygate.text import printable


def write_plots(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    recalls = {name: levels["0.1%"]["mean"] for name, levels in report["recall"].items()}
    _bars("Recall after one punishment, at 0.1% of readers", {"mean of families": recalls}, folder / "recall.png")
    blocked = {
        f"{name}, {stage.replace('_', ' ')}": {"probes": own["probes"], **own["by_robot"]}
        for stage in ("six_punishments", "then_three_rewards")
        for name, own in report[stage].items()
    }
    _bars("Probes and readers blocked", blocked, folder / "six-punishments.png")
    if wirings := report.get("wiring"):
        means = {name: {wiring: own[wiring]["recall"]["mean"] for wiring in own} for name, own in wirings.items()}
        margins = {name: [each["recall"]["margin"] for each in own.values()] for name, own in wirings.items()}
        _bars("Recall by wiring, with 95% intervals", means, folder / "wiring.png", margins)


def _bars(
    title: str,
    series: Mapping[str, Mapping[str, float]],
    path: Path,
    margins: Mapping[str, Sequence[float]] | None = None,
) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(series)
    for at, (name, shares) in enumerate(series.items()):
        places = [row - 0.4 + height * (at + 0.5) for row in range(len(shares))]
        bars = axes.barh(places, list(shares.values()), height, xerr=margins[name] if margins else None, label=name)
        axes.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=8)
    axes.set_yticks(range(len(shares)), [printable(label, 40) for label in shares], parse_math=False)
    axes.invert_yaxis()
    axes.set(title=title, xlim=(0, 1.1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=120)
