"""How flygate compiles a function. With NUMBA_BOUNDSCHECK=1, an index past an array's end raises IndexError."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from flygate.jit.compiler import STEP_OPTIONS, compile_for
from flygate.jit.lent_bytes import LENT_BYTES
from flygate.jit.lent_pairs import LENT_PAIRS, Pairs

Function = TypeVar("Function", bound=Callable[..., Any])
Utf8 = Any  # An entry's argument that is given as a string or as bytes, and arrives as bytes.

_NUMBERS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_ENTRY_ARGUMENTS = {**_NUMBERS, bytes: LENT_BYTES, Utf8: LENT_BYTES, Pairs: LENT_PAIRS}


def step(function: Function) -> Function:
    """For kernels to call. It is compiled into each of them, and to Python it stays a plain function."""
    return _register_step(function, forceinline=False)


def inlined_step(function: Function) -> Function:
    """For a step that does less than a call would cost, as with bytes, which are passed as seven numbers."""
    return _register_step(function, forceinline=True)


def _register_step(function: Function, forceinline: bool) -> Function:
    # An argument takes its annotated width, whatever the width of the field that it came from.
    numbers = {name: _NUMBERS[hint] for name, hint in _annotations(function).items() if hint in _NUMBERS}
    options = {**STEP_OPTIONS, "locals": numbers, "forceinline": forceinline}
    overload(function, jit_options=options, strict=False)(lambda *_: function)
    return function


def entry(function: Function) -> Function:
    """For a request's path: compiled at once for the annotated types, and called without numba's dispatch.

    It keeps the interpreter's lock, so no other thread ever sees its work half done.
    """
    signature = tuple(_ENTRY_ARGUMENTS[hint] for hint in _annotations(function).values())
    return cast(Function, compile_for(function, signature, nogil=False))


def kernel(function: Function) -> Function:
    """For long loops over arrays: other threads run meanwhile. It is compiled on its first call."""

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        signature = tuple(numba.typeof(argument) for argument in arguments)
        return compile_for(function, signature, nogil=True)(*arguments)

    return cast(Function, call)


def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.annotation for name, each in inspect.signature(function).parameters.items()}
