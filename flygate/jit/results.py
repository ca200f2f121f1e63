"""Python objects that an entry makes from bytes. It must return each one, or that is never freed."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import box, intrinsic, models, register_model


class _Result(numba.types.Opaque):  # type: ignore[misc]
    """A new reference."""


register_model(_Result)(models.OpaqueModel)
box(_Result)(lambda kind, result, c: result)


def _made_by(name: str, *more_arguments: Any) -> Any:
    """`name` is that of a function in Python's C API which takes a start and a length."""

    @intrinsic
    def make(_: Any, text: Any) -> Any:
        def call(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            given = cgutils.create_struct_proxy(text)(context, builder, value=arguments[0])
            passed = [given.data, given.nitems, *more_arguments]
            kind = ir.FunctionType(cgutils.voidptr_t, [each.type for each in passed])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), passed)

        return _Result("flygate_result")(text), call

    return make


as_bytes: Callable[[bytes], bytes] = _made_by("PyBytes_FromStringAndSize")
from_utf8: Callable[[bytes], str] = _made_by("PyUnicode_FromStringAndSize")
from_latin1: Callable[[bytes], str] = _made_by("PyUnicode_DecodeLatin1", cgutils.voidptr_t(None))
