"""`flygate lab`: experiments on the fly's wiring. Nothing here is on a request's path."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flygate.cli.logs import progress as log_progress
from flygate.cli.output import JsonFlag, print_json, print_table, progress_bar
from flygate.errors import InputError, missing_extra

if TYPE_CHECKING:
    from flygate.lab.progress import Step, Track
    from flygate.lab.world.machine import Setup

app = typer.Typer(help="Experiments and energy models on the fly's wiring.", no_args_is_help=True)

Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]

QUICK_CONSUMERS = 128
QUICK_UPDATES = 200
TRAFFIC_UPDATES = 600
PANEL_UPDATES = 1500

_ARM_COLUMNS = {
    "seeds solved": "{solved}/{seeds}",
    "by own sampler": "{solved_by_own_sampler}/{seeds}",
    "patterns right": "{accuracy:.0%}",
    "local updates": "{local_updates:,}",
    "offline updates": "{offline_updates:,}",
}
_HEAD_COLUMNS = {
    "visit AUC": "{visit_auc:.3f}",
    "purchase AUC": "{purchase_auc:.3f}",
    "ρ γ": "{rho_gamma:.3f}",
    "ρ α": "{rho_alpha:.3f}",
}
_CLAMP_COLUMNS = {"mean ΔF": "{mean:+.2f}", "ΔF > 0": "{positive_share:.0%}", "Welch t": "{welch_t:+.1f}"}


class Wiring(StrEnum):
    FLY = "fly"
    DENSE = "dense"
    DEGREE_PRESERVING = "degree-preserving"
    ERDOS_RENYI = "erdos-renyi"
    RAW = "raw"


class Head(StrEnum):
    LOGISTIC = "logistic"
    MLP = "mlp"


def require_lab_extra() -> None:
    if not (find_spec("sklearn") and find_spec("scipy")):
        raise missing_extra("This command", "scikit-learn and SciPy", "lab")


@contextmanager
def tracking() -> Iterator["Track"]:
    """A bar for each loop that is under way."""
    with progress_bar() as progress:

        def track(steps: "Sequence[Step]", title: str) -> "Iterable[Step]":
            task = progress.add_task(title, total=len(steps))
            for step in steps:
                yield step
                progress.advance(task)
            progress.remove_task(task)

        yield track


@app.command()
def ising(
    study: Annotated[bool, typer.Option("--study", help="Run the four studies of noise and schedules.")] = False,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Compute parity with an Ising machine, and learn it by a local rule."""
    from flygate.lab.ising.studies import run_headline, run_studies

    with tracking() as track:
        report = run_studies(seed, track) if study else run_headline(seed, track)
    if as_json:
        print_json(report)
    elif study:
        for title, result in report.items():
            _print_arms(title, result)
    else:
        print(f"The hand-built Hamiltonian anneals to {report['annealed']}/8.\n")
        _print_arms("Learning parity-3", report)


def _print_arms(title: str, result: dict[str, Any]) -> None:
    rows = [[name, *(cell.format_map(arm) for cell in _ARM_COLUMNS.values())] for name, arm in result["arms"].items()]
    print_table(title, ["learner", *_ARM_COLUMNS], rows)
    print(f"VERDICT={result['verdict']}\n")


@app.command("world-model")
def world_model(
    traffic: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="Model a site's visits instead of the simulated shoppers.")
    ] = None,
    wiring: Annotated[
        list[Wiring] | None, typer.Option(help="Repeat to compare; `raw` has no machine.  [default: fly]")
    ] = None,
    head: Annotated[list[Head] | None, typer.Option(help="What reads the belief.  [default: logistic]")] = None,
    dale: Annotated[bool, typer.Option("--dale", help="Keep each coupling to the sign of its sending cell.")] = False,
    seed: Seed = 0,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many seeds to run, counting from --seed.")] = 1,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer shoppers and shorter training.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a deep Boltzmann machine on the fly's wiring: consistency, prediction and uplift."""
    require_lab_extra()
    from flygate.circuit.wiring import load_circuit
    from flygate.lab.world import panel, purchase
    from flygate.lab.world.machine import Setup

    full_updates = TRAFFIC_UPDATES if traffic else PANEL_UPDATES
    updates = QUICK_UPDATES if quick else full_updates
    setups = [Setup(name.value, seed + n, dale, updates) for name in wiring or [Wiring.FLY] for n in range(seeds)]
    if traffic:
        is_one_machine = len(setups) == 1 and setups[0].wiring != Wiring.RAW
        if head or not is_one_machine:
            raise InputError("--traffic takes one seed and one wiring other than raw, and no --head")
        show = print_json if as_json else _print_traffic
        show(_model_traffic(traffic, setups[0]))
        return
    shoppers = panel.simulate(QUICK_CONSUMERS) if quick else panel.simulate()
    heads = [name.value for name in head or [Head.LOGISTIC]]
    with tracking() as track:
        runs = [purchase.run(load_circuit(), shoppers, setup, heads, track) for setup in track(setups, "models")]
    show = print_json if as_json else _print_runs
    show({"consumers": shoppers.features.shape[1], "runs": runs})


def _model_traffic(paths: list[Path], setup: "Setup") -> dict[str, Any]:
    from flygate.circuit.wiring import load_circuit
    from flygate.lab.world import traffic
    from flygate.lab.world.visits import read_visits
    from flygate.logs.read import read_logs

    logs = read_logs(paths, "either")
    with log_progress("Reading") as logs.on_progress:
        visits = read_visits(logs)
    with tracking() as track:
        return traffic.run(load_circuit(), visits, setup, track) | asdict(logs.account())


def _print_runs(report: dict[str, Any]) -> None:
    scores = []
    clamps = []
    for run in report["runs"]:
        model = [run["wiring"], run["seed"]]
        for head, figures in run["heads"].items():
            scores.append([*model, head, *(cell.format_map(figures) for cell in _HEAD_COLUMNS.values())])
        for energy, figures in run.get("clamp", {}).items():
            clamps.append([*model, energy, *(cell.format_map(figures) for cell in _CLAMP_COLUMNS.values())])
    title = f"Prediction and uplift, {report['consumers']:,} simulated shoppers"
    print_table(title, ["wiring", "seed", "head", *_HEAD_COLUMNS], scores)
    if clamps:
        header = ["wiring", "seed", "free energy", *_CLAMP_COLUMNS]
        print_table("Clamp test: ΔF should be positive, and Welch's t negative", header, clamps)


def _print_traffic(report: dict[str, Any]) -> None:
    from flygate.logs.report import input_remarks

    def who(visit: dict[str, Any]) -> list[object]:
        return [visit["start"], visit["client"], visit["user_agent"][-50:], visit["first_request"], visit["requests"]]

    def advice(visit: dict[str, Any]) -> str:
        changes = "; ".join(map("{trait}: {from} → {to}".format_map, visit["changes"]))
        return changes if visit["ordinary_after"] else f"{changes} (still odd)"

    def auc(task: dict[str, Any], method: str) -> str:
        return f"{task['auc'][method]:.3f}" if method in task["auc"] else "-"

    header = ["start", "client", "end of User-Agent", "first request", "requests"]
    rows = [[*who(visit), visit["alike"], advice(visit)] for visit in report["oddest"]]
    print_table(f"Of {report['visits']:,} visits, these fit least", [*header, "alike", "to make it ordinary"], rows)
    if rows := [[*who(visit), f"{visit['chance']:.0%}"] for visit in report["likely_to_probe"]]:
        print_table("Under way at the end of the log, and likely to probe", [*header, "chance"], rows)
    tasks = report["whole_visit"], report["from_first_requests"]
    rows = [[method, *(auc(task, method) for task in tasks)] for method in report["whole_visit"]["auc"]]
    rows.append(["probing / scored visits", *(f"{task['probing']:,} / {task['visits']:,}" for task in tasks)])
    truth = "the log's categories" if report["labels"] == "category" else "the gate's own denials"
    print_table(f"AUC for probing, judged by {truth}", ["method", "whole visit", "from first requests"], rows)
    print(*input_remarks(report), "This is advice: nothing was denied or stored.", sep="\n")
