"""`flygate lab experiments`, and its tables."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from flygate.cli.lab import Seed, require_lab_extra, tracking
from flygate.cli.output import JsonFlag, print_json, print_table
from flygate.text import printable

SAMPLE = "blog-requests.tsv.gz"
# These three keep tables within 100 columns.
FAMILIES_A_TABLE = 7
MAX_FAMILY = 9
MAX_LABEL = 24

Report = dict[str, Any]


def experiments(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOG]...", help="Labelled logs.  [default: the simulated sample]")
    ] = None,
    wiring: Annotated[bool, typer.Option("--wiring", help="Compare with shuffled and random wiring.")] = False,
    reader: Annotated[list[str] | None, typer.Option(help="A category of readers.  [default: reader]")] = None,
    probe: Annotated[list[str] | None, typer.Option(help="A category that is a family.  [default: probe:*]")] = None,
    plots: Annotated[Path | None, typer.Option(file_okay=False, help="Write PNG charts to this folder.")] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Measure the circuit alone: the classic fly, ours, and cosine similarity."""
    require_lab_extra()
    from flygate.gate import shipped_weights
    from flygate.lab.experiments import studies
    from flygate.lab.experiments.corpus import Corpus
    from flygate.logs.read import read_logs
    from flygate.logs.report import input_remarks
    from flygate.shipped import shipped

    logs = {str(path): read_logs([path], "either") for path in paths or [shipped("samples", SAMPLE)]}
    corpus = Corpus(logs, reader or ["reader"], probe or [])
    with tracking() as track:
        report = studies.run(corpus, [shipped_weights().nose] * len(logs), seed, wiring, track)
    report["remarks"] = [remark for log in logs.values() for remark in input_remarks(asdict(log.account()))]
    if not paths:
        report["remarks"].append("The sample is simulated, so these figures say nothing about real sites.")
    if plots:
        from flygate.lab.experiments.plots import write_plots

        write_plots(report, plots)
    if as_json:
        print_json(report)
    else:
        print_report(report)


def print_report(report: Report) -> None:
    probes = sum(report["probes"].values())
    print(f"Scored: {report['readers']:,} readers, {probes:,} probes, {report['choices']} choices each.\n")
    _print_novelty(report)
    _print_one_punishment(report)
    recalls = {name: own["0.1%"] for name, own in report["recall"].items()} | report["controls"]
    _print_recall_by_family(list(report["probes"]), recalls)
    _print_mean_recall(report, recalls)
    _print_six_punishments(report)
    if "wiring" in report:
        _print_wirings(report)
    print(*report["remarks"], sep="\n")


def _print_novelty(report: Report) -> None:
    rows = []
    for name, own in report["novelty"].items():
        odours = f"{own['odours_to_halve']:.0f}" if own["odours_to_halve"] else "-"
        rows.append([name, odours, f"{own['alarms_a_day']:.1f}", _percent(own["precision"]), _percent(own["chance"])])
    print_table("1. Novelty in α'3", ["fly", "odours that depress half", "alarms a day", "precision", "chance"], rows)


def _print_one_punishment(report: Report) -> None:
    probes = report["probes"]
    columns = {f"{name}: {what}": own[what] for name, own in report["one_punishment"].items() for what in own}
    rows = []
    for family in [*probes, "mean"]:
        shares = [_percent(column[family]) for column in columns.values()]
        rows.append([printable(family, MAX_FAMILY), probes.get(family, ""), *shares])
    print_table("2. One punishment, at each fly's own threshold", ["family", "probes", *columns], rows)


def _print_recall_by_family(families: list[str], recalls: Report) -> None:
    title = "3. Recall after one punishment, at 0.1% of readers"
    for first in range(0, len(families), FAMILIES_A_TABLE):
        names = families[first : first + FAMILIES_A_TABLE]
        rows = [[method, *(_percent(own[name]) for name in names)] for method, own in recalls.items()]
        print_table(title, ["method", *(printable(name, MAX_FAMILY) for name in names)], rows)
        title = "   Further families"


def _print_mean_recall(report: Report, recalls: Report) -> None:
    flies = list(report["novelty"])
    rows = []
    for method, own in recalls.items():
        levels = report["recall"].get(method)  # A control has none.
        at_alarms = [levels[fly]["mean"] if levels else None for fly in flies]
        rows.append([method, _percent(own["mean"]), *map(_percent, at_alarms)])
    header = ["method", "at 0.1% of readers", *(f"at alarms of {fly}" for fly in flies)]
    print_table("   Mean of the families. The last two rows are controls", header, rows)


def _print_six_punishments(report: Report) -> None:
    columns = {}
    for fly in report["six_punishments"]:
        columns[fly] = _blocked(report["six_punishments"][fly])
        columns[f"{fly}, rewarded"] = _blocked(report["then_three_rewards"][fly])
    labels = next(iter(columns.values()))
    rows = [[label, *(_percent(column[label]) for column in columns.values())] for label in labels]
    print_table("4. Six punishments, then three rewards", ["blocked", *columns], rows)


def _print_wirings(report: Report) -> None:
    rows = [
        [fly, wiring, *map(_interval, measures.values())]
        for fly, wirings in report["wiring"].items()
        for wiring, measures in wirings.items()
    ]
    header = ["fly", "PN→KC wiring", "family avoided", "readers blocked", "recall at 0.1%"]
    print_table("5. Wiring, with 95% intervals over ten seeds", header, rows)


def _percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:.2%}" if share < 0.01 else f"{share:.1%}"


def _interval(measure: dict[str, float]) -> str:
    mean = f"{measure['mean']:.2%}"
    return f"{mean} ± {measure['margin']:.2%}" if measure["margin"] else mean


def _blocked(stage: Report) -> dict[str, float | None]:
    return {
        "probes": stage["probes"],
        "  probes on sites without WordPress": stage["probes_without_wordpress"],
        **{f"  probe:{printable(name, MAX_LABEL)}": share for name, share in stage["by_family"].items()},
        "readers": stage["readers"],
        "  readers on sites without WordPress": stage["readers_without_wordpress"],
        **{f"  {printable(name, MAX_LABEL)}": share for name, share in stage["by_robot"].items()},
    }
