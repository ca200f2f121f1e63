"""Blocks of memory that kernels reach by address. An array as an argument would cost as much as a whiff."""

import contextlib
import mmap
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

HUGE_PAGE = 2 << 20

# The types of a record's fields. The letter is for float, integer or unsigned, and the digit counts bytes.
F8 = Annotated[float, "f8"]
F4 = Annotated[float, "f4"]
I8 = Annotated[int, "i8"]
I4 = Annotated[int, "i4"]
I2 = Annotated[int, "i2"]
U4 = Annotated[int, "u4"]
U2 = Annotated[int, "u2"]
U1 = Annotated[int, "u1"]
Flag = Annotated[bool, "?"]
Array = NDArray[Any]  # As a field: Annotated[Array, item, shape], where the item is a dtype's name or a Record.

# NumPy's conversions, typed as the plain numbers that they are inside a kernel.
as_f4 = cast(Callable[[float], float], np.float32)
as_i8 = cast(Callable[[float], int], np.int64)
as_u8 = cast(Callable[[float], int], np.uint64)


class Record:
    """A subclass's annotations lay out a struct. Only kernels hold one: Python reads it through `dtype`."""

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = get_type_hints(cls, include_extras=True)
        del fields["dtype"]
        cls.dtype = np.dtype([(name, _field_dtype(hint)) for name, hint in fields.items()], align=True)


SomeRecord = TypeVar("SomeRecord", bound=Record)


def _field_dtype(hint: Any) -> np.dtype[Any]:
    match get_args(hint):
        case (_, str(name)):
            return np.dtype(name)
        case (_, item, shape):
            return np.dtype((getattr(item, "dtype", item), shape))
        case () if issubclass(hint, Record):
            return cast(np.dtype[Any], hint.dtype)
    raise TypeError(f"a record's field needs a width, as F8 and U1 have, and {hint} has none")


class Block:
    """One zeroed record. Its pages take no memory until they are written, and a forked child gets its own copy."""

    def __init__(self, kind: type[Record], spare_bytes: int = 0) -> None:
        dtype = kind.dtype
        size = dtype.itemsize + spare_bytes
        is_large = size > HUGE_PAGE // 2
        slack = 2 * HUGE_PAGE if is_large else 0  # Room to begin and end on a huge page's edge.
        self._memory = mmap.mmap(-1, size + slack, access=mmap.ACCESS_COPY)
        whole = np.frombuffer(self._memory, np.uint8)
        self._start = -whole.ctypes.data % HUGE_PAGE if is_large else 0
        self.bytes = whole[self._start :][:size]
        self.fields: Any = self.bytes[: dtype.itemsize].view(dtype).reshape(())
        self.spare = self.bytes[dtype.itemsize :]
        self.address: int = self.bytes.ctypes.data

    def claim(self) -> None:
        """Take all its memory now, so that no request waits for any."""
        self.use_huge_pages(0)
        self.bytes[:: mmap.PAGESIZE] |= 0

    def use_huge_pages(self, start: int) -> None:
        """From `start`, a multiple of HUGE_PAGE, on. They are quicker to reach, but each is taken whole."""
        with contextlib.suppress(AttributeError, OSError):  # Only Linux has them, and not always.
            self._memory.madvise(mmap.MADV_HUGEPAGE, self._start + start)


def record_at(kind: type[SomeRecord]) -> Callable[[int], SomeRecord]:
    """Makes the step that reads an address as a record of this kind."""
    record = numba.from_dtype(kind.dtype)

    @intrinsic
    def at(_: Any, address: Any) -> Any:
        def point(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(record))

        return record(numba.int64), point

    return cast(Callable[[int], SomeRecord], at)


@intrinsic
def _address_of(_: Any, value: Any) -> Any:
    def locate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = arguments[0]
        if not isinstance(value, numba.types.Record):
            pointer = cgutils.create_struct_proxy(value)(context, builder, value=arguments[0]).data
        return builder.ptrtoint(pointer, cgutils.intp_t)

    return numba.int64(value), locate


address_of: Callable[[Record | Array | bytes], int] = _address_of  # Of an array or bytes, the first item's.


def on_stack(kind: type[SomeRecord]) -> Callable[[], SomeRecord]:
    """Makes the step that gives an uninitialised record, which lasts until the calling kernel returns."""
    dtype = kind.dtype
    record = numba.from_dtype(dtype)

    @intrinsic
    def reserve(_: Any) -> Any:
        def allocate(context: Any, builder: Any, *_: Any) -> Any:
            pointer = cgutils.alloca_once(builder, cgutils.int8_t, size=dtype.itemsize)
            pointer.align = 64
            return builder.bitcast(pointer, context.get_value_type(record))

        return record(), allocate

    return cast(Callable[[], SomeRecord], reserve)
