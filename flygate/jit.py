"""How flygate compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """For long loops: other threads run meanwhile."""
    return _compile(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """For a request's path: it keeps the interpreter, which another thread might not give back for 5 ms."""
    return _compile(function)


def _compile(function: Function, **options: object) -> Function:
    """On first call. The machine code is kept on disk where that is possible."""
    options |= {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # A read-only install has nowhere to keep it.
        return cast(Function, numba.njit(**options)(function))


@intrinsic(prefer_literal=True)
def stack(_: Any, size: Any) -> Any:
    """A constant number of uninitialised bytes, for `numba.carray`. They last until the calling kernel returns."""

    def reserve(context: Any, builder: Any, *_: Any) -> Any:
        pointer = cgutils.alloca_once(builder, cgutils.int8_t, size=size.literal_value)
        pointer.align = 64
        return pointer

    return numba.types.voidptr(size), reserve
