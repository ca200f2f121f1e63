"""Steps that read bytes without copying them. Each `word` is given in lower case, and is found in either."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from flygate.jit import inlined_step
from flygate.jit.lent_bytes import LENT_BYTES, lend
from flygate.jit.lent_pairs import NO_PAIRS, Pairs, side_of_pair

NOWHERE = -1
BLOCK = 64  # Bytes that are compared at once.
CASE_BIT = 32
FIRST_CAPITAL, LAST_CAPITAL, TAB, CARRIAGE_RETURN, SPACE = b"AZ\t\r "

_BYTES = ir.VectorType(cgutils.int8_t, BLOCK)


@intrinsic
def _lend_span(_: Any, text: Any, start: Any, end: Any) -> Any:
    def narrow(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        whole = cgutils.create_struct_proxy(text)(context, builder, value=arguments[0])
        return lend(context, builder, builder.gep(whole.data, [arguments[1]]), builder.sub(arguments[2], arguments[1]))

    return LENT_BYTES(text, numba.int64, numba.int64), narrow


@intrinsic
def _match_block(_: Any, text: Any, start: Any, letter: Any) -> Any:
    """A bit for each of BLOCK bytes that differs from the letter at most in CASE_BIT."""

    def compare(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        whole = cgutils.create_struct_proxy(text)(context, builder, value=arguments[0])
        block = builder.load(builder.bitcast(builder.gep(whole.data, [arguments[1]]), _BYTES.as_pointer()), align=1)
        first = builder.insert_element(_BYTES(None), arguments[2], cgutils.int32_t(0))
        letters = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, BLOCK)(None))
        difference = builder.and_(builder.xor(block, letters), _BYTES([~CASE_BIT] * BLOCK))
        return builder.bitcast(builder.icmp_unsigned("==", difference, _BYTES(None)), cgutils.intp_t)

    return numba.int64(text, numba.int64, numba.uint8), compare


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    return numba.int64(numba.int64), lambda context, builder, _, given: builder.cttz(given[0], cgutils.false_bit)


_span: Callable[[Any, int, int], bytes] = _lend_span
_places_of: Callable[[bytes, int, int], int] = _match_block
_first_place: Callable[[int], int] = _lowest_bit


@inlined_step
def part(text: Any, start: int, end: int) -> bytes:
    """`text[start:end]`, of bytes or of an array of them."""
    end = min(end, len(text))
    return _span(text, min(start, end), end)


@inlined_step
def lower(byte: int) -> int:
    return byte | CASE_BIT if FIRST_CAPITAL <= byte <= LAST_CAPITAL else byte


@inlined_step
def has_at(text: bytes, place: int, word: bytes) -> bool:
    if place < 0 or place + len(word) > len(text):
        return False
    matched = 0
    while matched < len(word) and lower(text[place + matched]) == word[matched]:
        matched += 1
    return matched == len(word)


@inlined_step
def is_word(text: bytes, word: bytes) -> bool:
    return len(text) == len(word) and has_at(text, 0, word)


@inlined_step
def is_among(text: bytes, words: tuple[bytes, ...]) -> bool:
    is_found = False
    for word in words:
        is_found |= is_word(text, word)
    return is_found


@inlined_step
def find(text: bytes, word: bytes, start: int) -> int:
    """The word's first place from `start` on, or NOWHERE."""
    last = len(word) - 1
    middle = last // 2
    while start + last + BLOCK <= len(text):
        places = _places_of(text, start, word[0]) & _places_of(text, start + last, word[last])
        places &= _places_of(text, start + middle, word[middle])
        while places:
            if has_at(text, start + _first_place(places), word):
                return start + _first_place(places)
            places &= places - 1
        start += BLOCK
    for place in range(start, len(text) - last):
        if text[place] | CASE_BIT == word[0] | CASE_BIT and has_at(text, place, word):
            return place
    return NOWHERE


@inlined_step
def skip_spaces(text: bytes, place: int) -> int:
    while place < len(text) and (text[place] == SPACE or TAB <= text[place] <= CARRIAGE_RETURN):
        place += 1
    return place


@inlined_step
def name_at(headers: Pairs, number: int) -> bytes:
    return _checked_side(headers, number, 0)


@inlined_step
def value_at(headers: Pairs, number: int) -> bytes:
    return _checked_side(headers, number, 1)


@inlined_step
def _checked_side(headers: Pairs, number: int, side: int) -> bytes:
    text, is_read = side_of_pair(headers, number, side)
    if not is_read:
        raise TypeError(NO_PAIRS)
    return text
