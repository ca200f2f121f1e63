"""How flygate compiles a function."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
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
    compiled = numba.njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # A read-only install has nowhere to keep it.
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache first readies the whole compiler, which doubles the start-up. Machine code needs only this."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


@intrinsic(prefer_literal=True)
def stack(_: Any, size: Any) -> Any:
    """A constant number of uninitialised bytes, for `numba.carray`. They last until the calling kernel returns."""

    def reserve(context: Any, builder: Any, *_: Any) -> Any:
        pointer = cgutils.alloca_once(builder, cgutils.int8_t, size=size.literal_value)
        pointer.align = 64
        return pointer

    return numba.types.voidptr(size), reserve
