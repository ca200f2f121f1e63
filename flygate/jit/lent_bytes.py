"""Bytes that last as long as the call. numba's own would allocate an owner for each argument."""

from typing import Any

import numba
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox


class _LentBytes(numba.types.Bytes):  # type: ignore[misc]
    pass


register_model(_LentBytes)(models.ArrayModel)
LENT_BYTES = _LentBytes(numba.uint8, 1, "C", readonly=True)


def lend(context: Any, builder: Any, start: Any, size: Any) -> Any:
    lent = cgutils.create_struct_proxy(LENT_BYTES)(context, builder)
    lent.data = start
    lent.nitems = size
    lent.itemsize = cgutils.intp_t(1)
    lent.shape = cgutils.pack_array(builder, [size])
    lent.strides = cgutils.pack_array(builder, [lent.itemsize])
    return lent._getvalue()


@unbox(_LentBytes)
def _lend_argument(kind: Any, given: Any, unboxing: Any) -> Any:
    """A string lends its UTF-8, which for ASCII costs no copy."""
    builder = unboxing.builder
    python = unboxing.pyapi
    data = cgutils.alloca_once(builder, cgutils.voidptr_t)
    size = cgutils.alloca_once(builder, cgutils.intp_t)
    is_bytes = builder.icmp_unsigned("==", python.get_type(given), python.get_c_object("PyBytes_Type"))
    with builder.if_else(is_bytes) as (of_bytes, of_string):
        with of_bytes:
            python.bytes_as_string_and_size(given, data, size)
        with of_string:
            _, utf8, utf8_size = python.string_as_string_and_size(given)
            builder.store(utf8, data)
            builder.store(utf8_size, size)
    start = builder.load(data)
    lent = lend(unboxing.context, builder, start, builder.load(size))
    return NativeValue(lent, is_error=cgutils.is_null(builder, start))
