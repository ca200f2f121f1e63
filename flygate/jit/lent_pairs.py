"""Pairs of bytes, such as headers, that a kernel reads where Python has them."""

from collections.abc import Callable, Iterable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from flygate.jit.lent_bytes import LENT_BYTES, lend
from flygate.jit.prefetching import build_prefetch

Pairs = Iterable[tuple[bytes, bytes]]
NO_PAIRS = "headers must be pairs of bytes"


class _LentPairs(numba.types.Opaque):  # type: ignore[misc]
    """A list or a tuple."""


register_model(_LentPairs)(models.OpaqueModel)
LENT_PAIRS = _LentPairs("flygate_pairs")


def _call(builder: Any, name: str, gives: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(gives, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@unbox(_LentPairs)
def _lend_argument(kind: Any, given: Any, unboxing: Any) -> Any:
    """Any other iterable is copied to a list."""
    builder = unboxing.builder
    complaint = unboxing.context.insert_const_string(builder.module, NO_PAIRS)
    pairs = _call(builder, "PySequence_Fast", given.type, given, complaint)
    return NativeValue(pairs, is_error=cgutils.is_null(builder, pairs), cleanup=lambda: unboxing.pyapi.decref(pairs))


@intrinsic
def _count_pairs(_: Any, pairs: Any) -> Any:
    """Also sends for them all, or the caller would wait for memory at each in turn."""

    def count(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        size = _call(builder, "PySequence_Size", cgutils.intp_t, arguments[0])
        with cgutils.for_range(builder, size) as loop:
            build_prefetch(builder, _item_of(python, arguments[0], loop.index))
        return size

    return numba.int64(LENT_PAIRS), count


def _item_of(python: Any, sequence: Any, place: Any) -> Any:
    """Borrowed. Null, with Python's error set, unless it is a list or a tuple that has such an item."""
    builder = python.builder
    item = cgutils.alloca_once(builder, python.pyobj)
    is_list = builder.icmp_unsigned("==", python.get_type(sequence), python.get_c_object("PyList_Type"))
    with builder.if_else(is_list) as (of_list, of_tuple):
        with of_list:
            builder.store(python.list_getitem(sequence, place), item)
        with of_tuple:
            builder.store(_call(builder, "PyTuple_GetItem", python.pyobj, sequence, place), item)
    return builder.load(item)


@intrinsic
def _side_of_pair(_: Any, pairs: Any, number: Any, side: Any) -> Any:
    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        start = cgutils.alloca_once_value(builder, cgutils.voidptr_t(None))
        size = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
        pair = _item_of(python, arguments[0], arguments[1])
        with builder.if_then(cgutils.is_not_null(builder, pair), likely=True):
            text = _item_of(python, pair, arguments[2])
            with builder.if_then(cgutils.is_not_null(builder, text), likely=True):
                python.bytes_as_string_and_size(text, start, size)
        is_read = cgutils.is_not_null(builder, builder.load(start))
        with builder.if_then(builder.not_(is_read), likely=False):
            python.err_clear()
        lent = lend(context, builder, builder.load(start), builder.load(size))
        return context.make_tuple(builder, signature.return_type, [lent, is_read])

    return numba.types.Tuple([LENT_BYTES, numba.boolean])(LENT_PAIRS, numba.int64, numba.int64), read


count_pairs: Callable[[Pairs], int] = _count_pairs
side_of_pair: Callable[[Pairs, int, int], tuple[bytes, bool]] = _side_of_pair  # And whether it is bytes at all.
