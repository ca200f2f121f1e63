"""Thirty-two 16-bit numbers at a time. LLVM turns each operation into the widest instructions that the CPU has."""

from collections.abc import Callable
from typing import Any, NewType, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32
VECTOR_BYTES = 2 * LANES

Vector = NewType("Vector", object)  # Only kernels hold one.
Result = TypeVar("Result")

_SHORT = ir.IntType(16)
_INT = ir.IntType(32)
_SHORTS = ir.VectorType(_SHORT, LANES)
_INTS = ir.VectorType(_INT, LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)


class _Vector(numba.types.Type):  # type: ignore[misc]
    pass


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _SHORTS)


_NUMBA_TYPES: dict[object, Any] = {Vector: _Vector("flygate_vector"), int: numba.int64, type(None): numba.void}


def _operation(*takes: object, gives: type[Result]) -> Callable[[Callable[..., Any]], Callable[..., Result]]:
    """Makes a step of a function that takes LLVM's builder and the arguments."""
    signature = _NUMBA_TYPES[gives](*(_NUMBA_TYPES[kind] for kind in takes))

    def define(build: Callable[..., Any]) -> Any:
        typed = signature, lambda context, builder, _, arguments: build(builder, *arguments)
        # numba counts the parameters of the function that gives the types.
        by_count = {1: lambda _, a: typed, 2: lambda _, a, b: typed, 3: lambda _, a, b, c: typed}
        return intrinsic(by_count[len(takes)])

    return define


@_operation(int, gives=Vector)
def load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, _SHORTS.as_pointer()), align=1)


@_operation(int, gives=Vector)
def load_bytes(builder: Any, address: Any) -> Any:
    return builder.sext(builder.load(builder.inttoptr(address, _BYTES.as_pointer()), align=1), _SHORTS)


@_operation(int, Vector, gives=type(None))
def store(builder: Any, address: Any, vector: Any) -> Any:
    builder.store(vector, builder.inttoptr(address, _SHORTS.as_pointer()), align=1)


@_operation(int, gives=Vector)
def repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_SHORTS(None), builder.trunc(number, _SHORT), _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


@_operation(Vector, Vector, Vector, gives=Vector)
def add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return builder.add(total, builder.mul(a, b))


@_operation(Vector, Vector, int, gives=Vector)
def add_where(builder: Any, total: Any, vector: Any, bits: Any) -> Any:
    """Adds in the lanes whose bit is set."""
    chosen = builder.bitcast(builder.trunc(bits, _INT), _FLAGS)
    return builder.select(chosen, builder.add(total, vector), total)


@_operation(Vector, Vector, gives=int)
def greater(builder: Any, a: Any, b: Any) -> Any:
    """One bit for each lane."""
    return builder.zext(builder.bitcast(builder.icmp_signed(">", a, b), _INT), cgutils.intp_t)


@_operation(Vector, Vector, Vector, gives=Vector)
def count_greater(builder: Any, counts: Any, a: Any, b: Any) -> Any:
    return builder.sub(counts, builder.sext(builder.icmp_signed(">", a, b), _SHORTS))


@_operation(Vector, gives=int)
def total(builder: Any, vector: Any) -> Any:
    reduce = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_INT, [_INTS]), f"llvm.vector.reduce.add.v{LANES}i32"
    )
    return builder.sext(builder.call(reduce, [builder.sext(vector, _INTS)]), cgutils.intp_t)


@_operation(int, gives=int)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)
