"""`flygate circuit`: build a circuit file, and say what one holds."""

from pathlib import Path
from typing import Annotated

import typer

from flygate.cli.output import JsonFlag, print_json, print_table, progress_bar
from flygate.text import printable

app = typer.Typer(help="Build or inspect the fly's wiring, or train its weights.", no_args_is_help=True)

_MAX_FILE_NAME = 4096
_NEURONS = {
    "receptor_types": "receptor types",
    "projection_neurons": "projection neurons (PN)",
    "projection_neurons_that_smell": "  driven by receptors",
    "kenyon_cells": "Kenyon cells (KC)",
}
_LAYERS = {"receptor_pn": "receptor → PN", "pn_kc": "PN → KC", "kc_mbon": "KC → MBON"}


@app.command()
def build(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Holds the two MaleCNS Feather tables.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write.")] = Path("malecns-right.circuit"),
    as_json: JsonFlag = False,
) -> None:
    """Make a circuit file from the MaleCNS annotations and weights."""
    from flygate.circuit.build import build_circuit, find_tables
    from flygate.circuit.wiring import save_circuit

    with progress_bar() as progress:
        task = progress.add_task("Reading weights", total=None)
        circuit = build_circuit(*find_tables(directory), lambda n, of: progress.update(task, completed=n, total=of))
    save_circuit(circuit, output)
    stats(output, as_json)


@app.command()
def train(
    logs: Annotated[
        list[Path],
        typer.Argument(metavar="LOG...", help="A log for each site, with `reader` or `probe` in a `category` column."),
    ],
    probes: Annotated[Path | None, typer.Option(help="A list of paths that scanners ask for.")] = None,
    links: Annotated[Path | None, typer.Option(help="A list of real pages' paths.")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Start from nothing, not from the shipped weights.")] = False,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write.")] = Path("flygate.weights"),
    as_json: JsonFlag = False,
) -> None:
    """Fit the innate smell and the terms of the score. Load the result with the `weights` option."""
    from flygate.gate import Trainer, check_output, save_weights, shipped_weights
    from flygate.logs.corpus import read_corpus

    check_output(output)
    corpus = read_corpus(logs, probes, links)
    with progress_bar() as progress:
        task = progress.add_task("Training", total=1)
        trainer = Trainer(None if afresh else shipped_weights())
        weights = trainer.train(corpus, lambda done: progress.update(task, completed=done))
    save_weights(weights, output)
    terms = {name: [round(value, 3) for value in values] for name, values in weights.terms.items()}
    if as_json:
        print_json({"file": str(output), "terms": terms})
    else:
        rows = [(name, *(f"{value:+.2f}" for value in values)) for name, values in terms.items()]
        title = printable(str(output), _MAX_FILE_NAME)
        print_table(title, ["term", "ordinary path", "doubtful path", "odd path"], rows)


@app.command()
def stats(
    file: Annotated[Path | None, typer.Argument(help="A circuit file; by default the shipped one.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count neurons and synapses by layer, and say which layers are measured."""
    from flygate.circuit.stats import describe
    from flygate.circuit.wiring import load_circuit, shipped_path

    name = printable(str(file or shipped_path()), _MAX_FILE_NAME)
    report = describe(load_circuit(file))
    if as_json:
        print_json({"file": name, **report})
        return
    neurons = report["neurons"]
    counts = [(label, neurons[key]) for key, label in _NEURONS.items()]
    counts += [(f"  {kind}", count) for kind, count in neurons["kenyon_cells_by_class"].items()]
    counts += [("  reached from receptors", neurons["kenyon_cells_that_smell"]), ("MBONs", neurons["mbons"])]
    print_table(name, ["neurons", "count"], counts)
    sources = {True: "measured", False: "assumed: each receptor type drives its own glomerulus equally"}
    layers = [
        (_LAYERS[key], layer["connections"], layer["synapses"] or "-", sources[layer["measured"]])
        for key, layer in report["layers"].items()
    ]
    print_table("Synapses", ["layer", "connections", "synapses", "source"], layers)
    print(f"Modelled by rules, not by wiring: {', '.join(report['not_in_the_file'])}.")
