"""Starts to bring memory into the CPU's cache, and does not wait for it."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


def build_prefetch(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading = cgutils.int32_t(0)
    into_nearest_cache = cgutils.int32_t(3)
    as_data = cgutils.int32_t(1)
    builder.call(function, [pointer, for_reading, into_nearest_cache, as_data])


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def hint(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        build_prefetch(builder, builder.inttoptr(arguments[0], cgutils.voidptr_t))

    return numba.void(numba.int64), hint


prefetch: Callable[[int], None] = _prefetch
