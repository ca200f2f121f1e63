"""How lessons about paths lie in memory. Each has compartments of its own, so lessons do not blur each other.

A path is compared only with the lessons that its cues bring up, so its cost does not grow with their number.
"""

from typing import Annotated

from flygate.brain.blocks import F4, F8, I2, I4, I8, Array, Block, Flag, Record, record_at
from flygate.brain.kenyon import GROUPS
from flygate.gate.request.whiffs import MAX_WHIFFS
from flygate.jit import step

REWARD_SALT = 0x5DEECE66D5DEECE6  # Rewards have cues of their own, so that no punishment hides one.


class KenyonCode(Record):
    code: Annotated[Array, "u4", GROUPS]


class Part(Record):
    """One whiff of a path."""

    key: I8
    code: I8  # The address of its Kenyon cells.
    onset: I4  # Its first letters. Negative for a shape.
    weight: F4  # How telling it is.


class TaughtPath(Record):
    key: I8  # Of the whole pattern.
    count: I4
    valence: I2
    is_nameless: Flag
    weight: F8
    parts: Annotated[Array, Part, MAX_WHIFFS]


class Cue(Record):
    """Of the lessons with this cue, the one that it has the greatest `share` in."""

    key: I8
    code: I8
    lesson: I4
    share: F4


class Memory(Record):
    slots: I8
    used: I8
    count: I8
    rewards: I8
    checksum: I8
    cues: I8  # Addresses in the same block.
    lessons: I8
    free_code: I8


LESSON_BYTES = TaughtPath.dtype.itemsize
CUE_BYTES = Cue.dtype.itemsize
CODE_BYTES = KenyonCode.dtype.itemsize
memory_at = record_at(Memory)
code_at = record_at(KenyonCode)
_lesson_at = record_at(TaughtPath)
_cue_at = record_at(Cue)


def new_memory(slots: int) -> Block:
    """`slots` is a power of two. At most half are ever used, and each lesson and each code uses one."""
    most_used = slots // 2
    block = Block(Memory, slots * CUE_BYTES + most_used * (CODE_BYTES + LESSON_BYTES))
    cues = block.address + Memory.dtype.itemsize
    codes = cues + slots * CUE_BYTES
    block.fields["slots"] = slots
    block.fields["cues"] = cues
    block.fields["free_code"] = codes
    block.fields["lessons"] = codes + most_used * CODE_BYTES
    return block


@step
def lesson_in(memory: Memory, number: int) -> TaughtPath:
    return _lesson_at(memory.lessons + LESSON_BYTES * number)


@step
def find_cue(memory: Memory, key: int) -> Cue:
    """Its slot, or the free one that it would take, whose `share` is 0."""
    slot = key ^ key >> 32
    while True:
        cue = _cue_at(memory.cues + CUE_BYTES * (slot & memory.slots - 1))
        if cue.key == key or not cue.share:
            return cue
        slot += 1
