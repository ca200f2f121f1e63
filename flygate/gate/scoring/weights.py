"""All that training fits, and the file that holds it: the innate MBONs' weights, and one weight for each term."""

import functools
import io
import os
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flygate.brain.fly import Fly, shipped_fly
from flygate.brain.kenyon import CELLS
from flygate.errors import InputError
from flygate.files import replace_file
from flygate.gate.request.innate import INNATE_MBONS, Nose
from flygate.gate.scoring.terms import KNOT_COUNT, NAMES
from flygate.shipped import shipped

FORMAT = "flygate weights 1"
_OF_EVERY_RELEASE = {"base", "smell", "lessons"}
DECIMALS = 3  # Of a term's weight.
MAX_BYTES = 4 << 20  # Packed or unpacked.


class Weights:
    """The threshold is 0: `base` holds it."""

    def __init__(self, innate: NDArray[np.int16], terms: ArrayLike, fly: Fly | None = None) -> None:
        self.innate = innate
        self.nose = Nose(fly or shipped_fly(), innate)
        self.values = np.array(terms, np.float32).reshape(len(NAMES), KNOT_COUNT)

    @property
    def terms(self) -> dict[str, list[float]]:
        return dict(zip(NAMES, self.values.tolist(), strict=True))


@functools.cache
def shipped_weights() -> Weights:
    return load_weights(shipped("circuits", "innate.weights"))


def load_weights(path: str | os.PathLike[str]) -> Weights:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_BYTES >> 20} MiB")
            if archive.read("format").decode() != FORMAT:
                raise ValueError(f"its format is not {FORMAT!r}")
            innate = np.frombuffer(archive.read("innate"), "<i2").reshape(INNATE_MBONS, CELLS)
            terms = {name: values for name, *values in map(str.split, archive.read("terms").decode().splitlines())}
        values = _values_of(terms)
    except (zipfile.BadZipFile, KeyError, zlib.error, EOFError, RuntimeError):
        raise InputError(
            f"cannot load the weights {path}: it is damaged, or not from `flygate circuit train`"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the weights {path}: {getattr(error, 'strerror', None) or error}") from None
    return Weights(innate, values)


def _values_of(terms: dict[str, list[str]]) -> NDArray[np.float32]:
    """Another release's file may have terms that are gone, and lack new ones. Those get the shipped weights."""
    given = np.array(list(terms.values()), np.float32)
    is_sound = given.shape[1:] == (KNOT_COUNT,) and np.isfinite(given).all()
    if not is_sound or not terms.keys() >= _OF_EVERY_RELEASE:
        raise ValueError(f"it needs {KNOT_COUNT} finite weights for each term")
    return np.array([terms.get(name) or shipped_weights().terms[name] for name in NAMES], np.float32)


def check_output(path: Path) -> None:
    """Only weights are ever replaced."""
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no directory {path.parent}")
    if path.exists():
        try:
            load_weights(path)
        except InputError:
            raise InputError(f"{path} exists and is not a file of weights. Name another file") from None


def save_weights(weights: Weights, path: Path) -> None:
    check_output(path)
    lines = [[name, *(f"{value:.{DECIMALS}f}" for value in values)] for name, values in weights.terms.items()]
    terms = "".join(" ".join(line) + "\n" for line in lines)
    data = io.BytesIO()
    innate = weights.innate.astype("<i2").tobytes()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in ("format", FORMAT.encode()), ("terms", terms.encode()), ("innate", innate):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # Undated, so the bytes repeat.
    replace_file(path, data.getvalue())
