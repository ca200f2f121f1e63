"""How like an operator's lesson a path is. Two whiffs are alike by the share of Kenyon cells that both make fire."""

import math
from typing import Annotated

from flygate.brain.blocks import F8, Array, Record, on_stack, record_at
from flygate.brain.kenyon import ACTIVE_CELLS, CELLS
from flygate.brain.synapses import overlap
from flygate.gate import tuning
from flygate.gate.request.innate import Odour
from flygate.gate.site.compartments import REWARD_SALT, Part, TaughtPath, code_at, find_cue, lesson_in, memory_at
from flygate.gate.site.recollection import MAX_COMPARED, Recollection, count_cues, oddness_of
from flygate.jit import step

CHANCE = ACTIVE_CELLS / CELLS  # The overlap of two random codes.
LAYER = 1 << 24  # A lesson's number is its memory's place on the shelf times this, plus its own place.
SHELF_LENGTH = 4
NO_LESSON = -1


class Memories(Record):
    addresses: Annotated[Array, "i8", SHELF_LENGTH + 1]  # And then 0. An earlier one overrides a later one.


class Comparison(Record):
    """Sums over the parts of a path and a lesson."""

    shared: F8  # The path's parts that the lesson has.
    shared_weight: F8
    recurring: F8  # The lesson's parts that the path has.
    recurring_weight: F8
    unexplained: F8  # The smell of the path's other parts.
    same_name: F8


_memories_at = record_at(Memories)
_new_comparison = on_stack(Comparison)


@step
def recognise(shelf: int, path: Recollection) -> tuple[int, float, float]:
    """The nearest lesson's number, the likeness to it, and the evidence. Both are negative for a reward."""
    nearest, rank = _find_nearest(shelf, path)
    if abs(rank) > 1:
        sign = math.copysign(1, rank)
        return nearest, rank - sign, sign
    if rank < tuning.LOOKALIKE:
        return NO_LESSON, rank, 0.0
    return nearest, rank, tuning.HINT * min(rank / tuning.PLAIN_LOOKALIKE, 1)


@step
def _find_nearest(shelf: int, path: Recollection) -> tuple[int, float]:
    memories = _memories_at(shelf).addresses
    cues = count_cues(path)
    nearest = NO_LESSON
    best = 0.0
    compared = layer = 0
    while memories[layer]:
        memory = memory_at(memories[layer])
        for turn in range(2 * cues if memory.rewards else cues):
            is_for_rewards = turn >= cues
            number = turn - cues * is_for_rewards
            cue = find_cue(memory, path.cues[number] ^ REWARD_SALT * is_for_rewards)
            if not cue.share or compared == MAX_COMPARED:
                continue
            lesson = lesson_in(memory, cue.lesson)
            if _was_compared(path, compared, lesson):
                continue
            path.compared[compared] = lesson.key
            compared += 1
            rank = _rank(path, lesson, number < path.tails)
            if abs(rank) > abs(best):
                nearest = layer * LAYER + cue.lesson
                best = rank
        layer += 1
    return nearest, best


@step
def _was_compared(path: Recollection, compared: int, lesson: TaughtPath) -> bool:
    found = False
    for earlier in range(compared):
        found |= path.compared[earlier] == lesson.key
    return found


@step
def _rank(path: Recollection, lesson: TaughtPath, is_tail: bool) -> float:
    """The likeness, plus 1 for a near copy. A reward counts only for its near copies, and is negative."""
    sums = _new_comparison()
    _compare(path, lesson, sums)
    parts = max(path.count - 1, 1)  # The shape is none.
    closeness = math.sqrt(sums.shared / parts * sums.recurring / max(lesson.count - 1, 1))
    if lesson.is_nameless and closeness < tuning.NEAR_COPY:
        closeness = 0
    # Pages in one deep directory share most parts, and are still no copies of each other.
    has_name = is_tail or sums.same_name >= tuning.SAME_NAME
    if lesson.valence < 0:
        # A reward excuses no smell of probes that it did not have itself.
        explained = math.sqrt(parts / (parts + sums.unexplained / tuning.UNEXPLAINED_SMELL))
        is_near = closeness >= tuning.NEAR_COPY or closeness * explained >= tuning.CLOSE
        return -1 - closeness if has_name and is_near else 0.0
    likeness = oddness_of(path) * math.sqrt(sums.shared_weight / path.weight * sums.recurring_weight / lesson.weight)
    if closeness >= (tuning.CLOSE if is_tail else tuning.SIMILAR):
        likeness = max(likeness, closeness)
    # Scanners ask for a site's real files in wrong places, so a path that lacks a part of the lesson is no copy.
    has_all = has_name and lesson.count - 1 - sums.recurring <= 1 - tuning.SAME_NAME
    is_copy = closeness >= tuning.SIMILAR if is_tail else closeness >= tuning.NEAR_COPY and has_all
    return min(likeness, 1.0) + is_copy


@step
def _compare(path: Recollection, lesson: TaughtPath, sums: Comparison) -> None:
    sums.shared = sums.shared_weight = sums.recurring = sums.recurring_weight = sums.unexplained = sums.same_name = 0
    for other in range(lesson.count):
        path.recurring[other] = path.telling[other] = 0
    for number in range(path.count):
        part: Part = path.parts[number]
        match = _best_match(path, number, lesson)
        weight = path.unfamiliar[number] * part.weight
        sums.shared_weight += match * weight
        if part.onset > 0:
            sums.shared += match
            sums.unexplained += (1 - match) * weight
        if path.name >> number & 1:
            sums.same_name = max(sums.same_name, match)
    for other in range(lesson.count):
        sums.recurring += path.recurring[other]
        sums.recurring_weight += path.telling[other]


@step
def _best_match(path: Recollection, number: int, lesson: TaughtPath) -> float:
    """For one part of the path. Also notes how well it matches each of the lesson's."""
    part: Part = path.parts[number]
    match = 0.0
    for other in range(lesson.count):
        taught: Part = lesson.parts[other]
        if taught.onset != part.onset:
            continue
        cells = 1.0 if taught.key == part.key else overlap(code_at(taught.code).code, code_at(part.code).code)
        alike = (cells - CHANCE) / (1 - CHANCE)
        match = max(match, alike)
        path.recurring[other] = max(path.recurring[other], alike * (part.onset > 0))
        path.telling[other] = max(path.telling[other], alike * path.unfamiliar[number] * taught.weight)
    return match


@step
def recall(shelf: int, odour: Odour) -> int:
    """1 if a punishment has this very whiff, -1 if a reward has, and 0 for neither or both. `odour` is a Nose's."""
    memories = _memories_at(shelf).addresses
    punished = rewarded = False
    layer = 0
    while memories[layer]:
        memory = memory_at(memories[layer])
        punished |= find_cue(memory, odour.key).share > 0
        rewarded |= find_cue(memory, odour.key ^ REWARD_SALT).share > 0
        layer += 1
    return punished - rewarded
