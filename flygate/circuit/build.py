"""Cut the right olfactory circuit out of the MaleCNS Feather tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flygate.circuit.wiring import MAX_SYNAPSES, Circuit, Counts, empty_counts
from flygate.errors import InputError, missing_extra

try:
    import pyarrow as pa
    import pyarrow.compute as pc
except ModuleNotFoundError:
    raise missing_extra("Building a circuit", "pyarrow", "arrow") from None

OnProgress = Callable[[int, int], object]

_KC_PREFIXES = ("KCg", "KCa'b'", "KCab")  # In the order of KC_CLASSES.
_SHARED_GLOMERULI = {"VM6": ("VM6l", "VM6m", "VM6v")}
_NEURON_COLUMNS = {"bodyId": pa.int64(), "type": pa.string(), "class": pa.string(), "somaSide": pa.string()}
_EDGE_COLUMNS = {"body_pre": pa.int64(), "body_post": pa.int64(), "weight": pa.int64()}


class _Layer(NamedTuple):
    """The units of a layer. A unit is one neuron, or all the receptor neurons of a type."""

    types: list[str]
    body_ids: pa.Array
    unit_of_body: NDArray[np.intp]


def find_tables(directory: Path) -> tuple[Path, Path]:
    """The annotations and the weights in a directory."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory")
    return _find(directory, "body-annotations*.feather"), _find(directory, "connectome-weights*.feather")


def build_circuit(annotations: Path, weights: Path, on_progress: OnProgress = lambda done, total: None) -> Circuit:
    """The result does not depend on the order of rows or on how the tables are split into batches."""
    layers = _read_layers(annotations)
    receptors, pns, kcs, mbons = layers
    receptor_pn, pn_kc, kc_mbon = _count_synapses(weights, layers, on_progress)
    kept_pns = pn_kc.any(axis=1)
    kept_mbons = kc_mbon.any(axis=0)
    if not (kept_pns.any() and kept_mbons.any()):
        raise InputError(f"{weights} does not connect projection neurons to Kenyon cells and those to MBONs")

    pn_types = tuple(np.compress(kept_pns, pns.types).tolist())
    receptor_types = tuple(receptors.types)
    receptor_pn = receptor_pn[:, kept_pns]
    measured = bool(receptor_pn.any())
    if not measured:
        receptor_types, receptor_pn = _stand_in_receptors(pn_types)
    return Circuit(
        receptor_types=receptor_types,
        pn_types=pn_types,
        kc_classes=np.array([_kc_class(name) for name in kcs.types], np.int8),
        mbon_types=tuple(np.compress(kept_mbons, mbons.types).tolist()),
        receptor_pn=receptor_pn,
        pn_kc=pn_kc[kept_pns],
        kc_mbon=kc_mbon[:, kept_mbons],
        receptors_measured=measured,
    )


def _find(directory: Path, pattern: str) -> Path:
    matches = sorted(directory.glob(pattern))
    if len(matches) != 1:
        found = ", ".join(match.name for match in matches) or "none"
        raise InputError(f"{directory} must hold exactly one {pattern}; found {found}")
    return matches[0]


@contextmanager
def _open_table(path: Path, columns: dict[str, pa.DataType]) -> Iterator[pa.ipc.RecordBatchFileReader]:
    try:
        with pa.OSFile(str(path)) as file:  # Not mapped: mapped pages would count as memory in use.
            reader = pa.ipc.open_file(file)
            if missing := [name for name in columns if reader.schema.names.count(name) != 1]:
                raise InputError(f"{path} needs one column named {' and one named '.join(missing)}")
            yield reader
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as a Feather table: {error}") from None


def _read_layers(path: Path) -> tuple[_Layer, _Layer, _Layer, _Layer]:
    with _open_table(path, _NEURON_COLUMNS) as reader:
        table = reader.read_all()
        table.validate(full=True)
        if "status" in table.column_names:
            table = table.filter(pc.equal(table["status"].cast(pa.string()), "Traced"))
        table = table.select(list(_NEURON_COLUMNS)).cast(pa.schema(_NEURON_COLUMNS))
    if pc.count_distinct(table["bodyId"]).as_py() != len(table):
        raise InputError(f"{path} has a missing or repeated bodyId")

    def neurons(name: str, prefixes: tuple[str, ...] = ("",), side: str | None = None) -> list[tuple[str, int]]:
        rows = table.filter(pc.equal(table["class"], name)).to_pylist()
        named = [(row["type"] or "", row["bodyId"]) for row in rows if side in (None, row["somaSide"])]
        return sorted(neuron for neuron in named if neuron[0].startswith(prefixes))

    kcs = sorted(neurons("Kenyon_Cell", _KC_PREFIXES, side="R"), key=lambda neuron: _kc_class(neuron[0]))
    for prefix in _KC_PREFIXES:
        if not any(name.startswith(prefix) for name, _ in kcs):
            raise InputError(f"{path} has no Kenyon cell of a type {prefix}* on the right side")
    return (
        _pooled_layer(neurons("olfactory", ("ORN_",))),
        _layer(neurons("ALPN")),
        _layer(kcs),
        _layer(neurons("MBON", side="R")),
    )


def _kc_class(name: str) -> int:
    return next(index for index, prefix in enumerate(_KC_PREFIXES) if name.startswith(prefix))


def _layer(neurons: list[tuple[str, int]]) -> _Layer:
    body_ids = pa.array([body_id for _, body_id in neurons], pa.int64())
    return _Layer([name for name, _ in neurons], body_ids, np.arange(len(neurons)))


def _pooled_layer(neurons: list[tuple[str, int]]) -> _Layer:
    layer = _layer(neurons)
    types, unit_of_body = np.unique(layer.types, return_inverse=True)
    return _Layer(types.tolist(), layer.body_ids, unit_of_body)


def _count_synapses(path: Path, layers: tuple[_Layer, ...], on_progress: OnProgress) -> list[Counts]:
    """Sum the weights between neighbouring layers, holding one batch of the table at a time."""
    stages = [(a, b, empty_counts(len(a.types), len(b.types)).astype(np.float64)) for a, b in pairwise(layers)]
    receivers = pa.concat_arrays([layer.body_ids for layer in layers[1:]])
    with _open_table(path, _EDGE_COLUMNS) as reader:
        for index in range(reader.num_record_batches):
            batch = reader.get_batch(index).select(list(_EDGE_COLUMNS))
            batch.validate(full=True)
            batch = batch.cast(pa.schema(_EDGE_COLUMNS))
            batch = batch.filter(pc.is_in(batch["body_post"], receivers))
            for sender, receiver, counts in stages:
                pre = pc.index_in(batch["body_pre"], sender.body_ids)
                post = pc.index_in(batch["body_post"], receiver.body_ids)
                inside = pc.and_(pre.is_valid(), post.is_valid())
                columns = (pre, post, batch["weight"])
                pre, post, weight = (column.filter(inside).to_numpy(zero_copy_only=False) for column in columns)
                if not (weight >= 0).all():
                    raise InputError(f"{path} has a missing or negative weight")
                np.add.at(counts, (sender.unit_of_body[pre], receiver.unit_of_body[post]), weight)
            on_progress(index + 1, reader.num_record_batches)
    if any(counts.max(initial=0) > MAX_SYNAPSES for _, _, counts in stages):
        raise InputError(f"{path} has a connection of more than {MAX_SYNAPSES:,} synapses")
    return [counts.astype(np.int32) for _, _, counts in stages]


def _stand_in_receptors(pn_types: tuple[str, ...]) -> tuple[tuple[str, ...], Counts]:
    """Let each receptor type drive the projection neurons of its own glomerulus, with equal weight."""
    homes = [name.partition("_")[0] if "_" in name else "" for name in pn_types]
    # M is multiglomerular, and the VP glomeruli sense heat and humidity.
    glomeruli = {home for home in homes if home not in ("", "M", "MZ", "Z") and not home.startswith("VP")}
    if not glomeruli:
        raise InputError("the tables have neither receptor neurons nor projection neurons named for a glomerulus")
    receptors = sorted((f"ORN_{name}", home) for home in glomeruli for name in _SHARED_GLOMERULI.get(home, (home,)))
    names, targets = zip(*receptors, strict=True)
    return names, np.equal.outer(targets, homes).astype(np.int32)
