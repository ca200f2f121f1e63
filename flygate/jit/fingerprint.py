"""A digest of all that a kernel's machine code is made from.

numba watches only a kernel's own file. It would keep old code of the steps that the kernel calls, and old values of
the constants that they read.
"""

import contextlib
import enum
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

_CONSTANTS = (int, float, complex, str, bytes, type(None), enum.Enum, np.generic, np.dtype, numba.types.Type)
_LIBRARIES = ("numba", "numpy", "llvmlite")  # numba's cache knows numba's version, which stands for their code.


def fingerprint(function: Callable[..., Any]) -> str:
    """It changes with the file of any step that `function` reaches, and with the value of any constant."""
    walk = _Walk()
    walk.add(function, [])
    digest = hashlib.sha256(repr((walk.constants, numba.config.BOUNDSCHECK)).encode())
    for file in sorted(walk.files | set(Path(__file__).parent.glob("*.py"))):
        with contextlib.suppress(OSError):  # Code without a file is not cached.
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


class _Walk:
    """Collects what a function refers to, what that refers to, and so on."""

    def __init__(self) -> None:
        self.files: set[Path] = set()
        self.constants: list[str] = []
        self._seen: set[object] = set()

    def add(self, value: Any, names: list[str]) -> None:
        """`names` are all that the referring function spells, and so the attributes that it may read."""
        if isinstance(value, _CONSTANTS):
            self.constants.append(repr(value))
        elif isinstance(value, np.ndarray):
            self.constants.append(repr((value.dtype, value.shape, value.tobytes())))
        elif isinstance(value, tuple):
            self.constants.append(repr((getattr(value, "_fields", None), len(value))))
            for item in value:
                self.add(item, names)
        elif isinstance(value, ModuleType | type):
            self._add_attributes(value, names)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif callable(value) and hasattr(value, "__wrapped__"):  # An intrinsic.
            self.add(value.__wrapped__, names)

    def _add_attributes(self, owner: ModuleType | type, names: list[str]) -> None:
        visit = (owner, *names)
        if visit in self._seen:
            return
        self._seen.add(visit)
        self.constants.append(owner.__name__)
        if _is_ours(owner):
            self.add(vars(owner).get("_fields"), names)  # A named tuple that a kernel makes.
            for name in names:
                self.add(getattr(owner, name, None), names)

    def _add_function(self, function: FunctionType) -> None:
        self.constants.append(function.__name__)
        if function in self._seen or not _is_ours(function):
            return
        self._seen.add(function)
        self.files.add(Path(function.__code__.co_filename))
        names = list(_names_in(function.__code__))
        for name in names:
            self.add(function.__globals__.get(name), names)
        for cell in function.__closure__ or ():
            self.add(cell.cell_contents, names)
        self.add(function.__defaults__, names)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # An inner function or a comprehension.
            yield from _names_in(constant)


def _is_ours(value: ModuleType | type | FunctionType) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return module.partition(".")[0] not in _LIBRARIES
