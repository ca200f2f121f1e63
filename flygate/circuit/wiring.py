"""The circuit, and the file that holds it. circuits/README.md describes the format."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flygate.errors import InputError
from flygate.files import replace_file
from flygate.shipped import shipped

Counts = NDArray[np.int32]

KC_CLASSES = ("γ", "α'β'", "αβ")
SHIPPED_NAME = "malecns-right.circuit"
MAX_BYTES = 16 << 20
MAX_CELLS = 8192  # In one layer. Both halves of the brain together have 4,064 Kenyon cells.
MAX_PAIRS = 1 << 23  # Between two layers.
MAX_SYNAPSES = 1 << 20  # In one connection.

_MAGIC = b"flygate circuit 1\n"
_DIGEST_SIZE = hashlib.sha256().digest_size
_EDGE = np.dtype([("pre", "<u2"), ("post", "<u2"), ("synapses", "<u4")])
_NAME_LISTS = ("receptor_types", "pn_types", "mbon_types")


@dataclass(frozen=True, eq=False)
class Circuit:
    """Synapse counts between four layers. Rows send and columns receive."""

    receptor_types: tuple[str, ...]
    pn_types: tuple[str, ...]
    kc_classes: NDArray[np.int8]  # Sorted indices into KC_CLASSES.
    mbon_types: tuple[str, ...]
    receptor_pn: Counts  # Unless measured: 1 from each receptor type to each PN of its glomerulus.
    pn_kc: Counts
    kc_mbon: Counts
    receptors_measured: bool


def shipped_path() -> Path:
    return shipped("circuits", SHIPPED_NAME)


def load_circuit(path: str | os.PathLike[str] | None = None) -> Circuit:
    """Read a circuit file, by default the shipped one."""
    path = shipped_path() if path is None else path
    try:
        with open(path, "rb") as file:
            return decode(file.read(MAX_BYTES + 1))
    except (OSError, InputError) as error:
        raise InputError(f"cannot load the circuit {path}: {getattr(error, 'strerror', error)}") from None


def save_circuit(circuit: Circuit, path: Path) -> None:
    """Write the file whole or not at all, and replace nothing but another circuit."""
    _require(path.parent.is_dir(), f"cannot write {path}: there is no directory {path.parent}")
    _require(not path.exists() or _is_circuit(path), f"{path} exists and is not a circuit file. Name another file.")
    data = encode(circuit)
    decode(data)  # Never write what could not be loaded.
    replace_file(path, data)


def encode(circuit: Circuit) -> bytes:
    """The file for a circuit. It is not compressed, so the bytes do not depend on a library's version."""
    layers = [_edges(counts) for counts in (circuit.receptor_pn, circuit.pn_kc, circuit.kc_mbon)]
    header = {
        **{key: getattr(circuit, key) for key in _NAME_LISTS},
        "kc_class_sizes": np.bincount(circuit.kc_classes, minlength=len(KC_CLASSES)).tolist(),
        "edges": [len(edges) for edges in layers],
        "receptors_measured": circuit.receptors_measured,
    }
    body = _MAGIC + json.dumps(header).encode() + b"\n" + b"".join(edges.tobytes() for edges in layers)
    return body + hashlib.sha256(body).digest()


def decode(data: bytes) -> Circuit:
    _require(data.startswith(_MAGIC), "it is not a flygate circuit file of version 1")
    _require(len(data) <= MAX_BYTES, f"it is larger than {MAX_BYTES >> 20} MiB")
    body = data[:-_DIGEST_SIZE]
    digest = data[-_DIGEST_SIZE:]
    _require(hashlib.sha256(body).digest() == digest, "it is damaged or cut short (wrong checksum)")
    line, _, payload = body[len(_MAGIC) :].partition(b"\n")
    header = _read_header(line)
    _require(sum(header["edges"]) * _EDGE.itemsize == len(payload), "the number of edges does not match the header")

    receptors, pns, mbons = (tuple(header[key]) for key in _NAME_LISTS)
    sizes = len(receptors), len(pns), sum(header["kc_class_sizes"]), len(mbons)
    layers = np.split(np.frombuffer(payload, _EDGE), np.cumsum(header["edges"][:-1]))
    receptor_pn, pn_kc, kc_mbon = map(_counts, layers, sizes, sizes[1:])
    kc_classes = np.repeat(np.arange(len(KC_CLASSES), dtype=np.int8), header["kc_class_sizes"])
    return Circuit(receptors, pns, kc_classes, mbons, receptor_pn, pn_kc, kc_mbon, header["receptors_measured"])


def empty_counts(senders: int, receivers: int) -> Counts:
    _require(max(senders, receivers) <= MAX_CELLS, f"a layer has more than {MAX_CELLS:,} cells")
    _require(senders * receivers <= MAX_PAIRS, f"two layers have more than {MAX_PAIRS:,} pairs of cells")
    return np.zeros((senders, receivers), np.int32)


def _read_header(line: bytes) -> Any:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError("its header is not JSON") from None
    _require(isinstance(header, dict), "its header is not a JSON object")
    for key in _NAME_LISTS:
        _require(_is_list(header.get(key), str), f"{key} must be a list of names")
    for key in ("kc_class_sizes", "edges"):
        value = header.get(key)
        is_three_numbers = _is_list(value, int) and len(value) == 3
        _require(is_three_numbers and min(value) > 0, f"{key} must be three positive numbers")
    _require(isinstance(header.get("receptors_measured"), bool), "receptors_measured must be true or false")
    return header


def _is_circuit(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def _edges(counts: Counts) -> NDArray[np.void]:
    pre, post = np.nonzero(counts)
    return np.rec.fromarrays([pre, post, counts[pre, post]], dtype=_EDGE)


def _counts(edges: NDArray[np.void], senders: int, receivers: int) -> Counts:
    counts = empty_counts(senders, receivers)
    pre = edges["pre"]
    post = edges["post"]
    synapses = edges["synapses"]
    _require(pre.max() < senders and post.max() < receivers, "an edge names a cell that does not exist")
    _require(synapses.min() > 0 and synapses.max() <= MAX_SYNAPSES, f"an edge must have 1 to {MAX_SYNAPSES:,} synapses")
    places = pre.astype(int) * receivers + post
    _require((np.diff(places) > 0).all(), "edges are repeated or out of order")
    counts[pre, post] = synapses
    return counts


def _is_list(value: object, item_type: type) -> bool:
    return isinstance(value, list) and all(type(item) is item_type for item in value)


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)
