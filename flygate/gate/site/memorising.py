"""Puts lessons into compartments. Those depend only on the lessons and their order, so undo is exact."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import Block, as_f4
from flygate.brain.nose import scramble
from flygate.brain.synapses import UNIT
from flygate.gate.request.flags import DEFAULT_DOCUMENT
from flygate.gate.request.innate import Nose, nose_at, sniff_whiff
from flygate.gate.request.kinds import kind_of
from flygate.gate.request.paths import ID
from flygate.gate.request.whiffs import new_whiffs, split
from flygate.gate.site.compartments import (
    CODE_BYTES,
    REWARD_SALT,
    Cue,
    Memory,
    Part,
    find_cue,
    lesson_in,
    memory_at,
    new_memory,
)
from flygate.gate.site.likeness import Memories
from flygate.gate.site.recollection import CUES_OF_A_PART, MAX_CUES, copy_code, new_recollection, recollect
from flygate.jit import entry, step

PUNISHMENT = 1
REWARD = -1
FEWEST_SLOTS = 256
SLOTS_A_LESSON = 8
GROWTH = 4

Taught = tuple[str, int]  # A pattern, and PUNISHMENT or REWARD.


@step
def _add_cue(memory: Memory, key: int, share: float) -> Cue:
    """For the lesson that is being added."""
    cue = find_cue(memory, key)
    memory.used += not cue.share
    if as_f4(share) >= cue.share:
        cue.key = key
        cue.lesson = memory.count
        cue.share = share
    return cue


@step
def _keep_part(memory: Memory, cue: Cue, part: Part, kept: Part) -> None:
    if not cue.code:  # Lessons that share a whiff share its code.
        cue.code = memory.free_code
        memory.free_code += CODE_BYTES
        copy_code(part.code, cue.code)
    kept.key = part.key
    kept.code = cue.code
    kept.onset = part.onset
    kept.weight = part.weight


@entry
def _add_lesson(memory_address: int, nose: int, pattern: bytes, valence: int, is_nameless: int) -> bool:
    """Returns whether there was room."""
    memory = memory_at(memory_address)
    if 2 * (memory.used + MAX_CUES) > memory.slots:
        return False
    whiffs = new_whiffs()
    path = new_recollection()
    split(pattern, whiffs)
    for number in range(whiffs.count):
        recollect(path, whiffs, number, sniff_whiff(nose_at(nose), whiffs, number), 0.0)
    is_reward = valence == REWARD
    salt = REWARD_SALT * is_reward
    lesson = lesson_in(memory, memory.count)
    lesson.key = path.cues[max(path.tails - 1, 0)]
    lesson.count = path.count
    lesson.valence = valence
    lesson.weight = path.weight
    lesson.is_nameless = is_nameless > 0
    _add_cue(memory, lesson.key ^ salt, 1.0)
    for number in range(path.count):
        part: Part = path.parts[number]
        place = path.tails + CUES_OF_A_PART * number
        share = part.weight / path.weight
        _keep_part(memory, _add_cue(memory, path.cues[place] ^ salt, share), part, lesson.parts[number])
        _add_cue(memory, path.cues[place + 1] ^ salt, share)
    memory.count += 1
    memory.rewards += is_reward
    memory.checksum = scramble(memory.checksum ^ lesson.key) + 2 * int(path.smell * UNIT) + is_reward
    return True


def _is_nameless(pattern: str) -> bool:
    """Any directory may have an `index.html` or a `7.php`."""
    return bool(kind_of(pattern) & DEFAULT_DOCUMENT) or pattern.rpartition("/")[2].startswith(ID)


class LessonMemory:
    """It only grows, in place until it needs a larger block."""

    def __init__(self, nose: Nose, lessons: Sequence[Taught]) -> None:
        self.nose = nose
        self._lessons: list[Taught] = []
        self.block = new_memory(max(1 << (SLOTS_A_LESSON * len(lessons)).bit_length(), FEWEST_SLOTS))
        self.extend(lessons)

    def extend(self, lessons: Sequence[Taught]) -> None:
        self._lessons += lessons
        while not self._fit(lessons):
            self.block = new_memory(GROWTH * int(self.block.fields["slots"]))
            lessons = self._lessons

    def _fit(self, lessons: Iterable[Taught]) -> bool:
        memory = self.block.address
        nose = self.nose.address
        return all(
            _add_lesson(memory, nose, pattern.encode(), valence, _is_nameless(pattern)) for pattern, valence in lessons
        )


class Shelf:
    """The memories that hold on one site, the overriding one first. Kernels may use `address` while it lives."""

    def __init__(self, memories: Iterable[LessonMemory]) -> None:
        self._blocks: list[Block] = [memory.block for memory in memories]
        self._addresses: NDArray[np.void] = np.zeros((), Memories.dtype)
        self._addresses["addresses"][: len(self._blocks)] = [block.address for block in self._blocks]
        self.address: int = self._addresses.ctypes.data if self._blocks else 0

    @property
    def digest(self) -> str:
        return " ".join(str(block.fields["checksum"]) for block in self._blocks)
