"""A path as it is compared with an operator's lessons."""

import math
from typing import Annotated

from flygate.brain.blocks import F8, I8, Array, Record, address_of, as_f4, on_stack
from flygate.brain.nose import digest, scramble
from flygate.brain.vectors import load, store
from flygate.gate import tuning
from flygate.gate.request.innate import CACHE_LINE, Odour
from flygate.gate.request.whiffs import MAX_WHIFFS, NAME, SHAPE, SLASH, TYPE, WORD, Whiffs
from flygate.gate.site.compartments import CODE_BYTES, KenyonCode, Part
from flygate.jit import step

MAX_TAILS = 12
MAX_COMPARED = 64
CUES_OF_A_PART = 2
MAX_CUES = MAX_TAILS + CUES_OF_A_PART * MAX_WHIFFS


class Recollection(Record):
    codes: Annotated[Array, KenyonCode, MAX_WHIFFS]
    parts: Annotated[Array, Part, MAX_WHIFFS]
    cues: Annotated[Array, "i8", MAX_CUES]  # Its tails, shortest first, and then each part's key and onset.
    compared: Annotated[Array, "i8", MAX_COMPARED]  # Keys of lessons.
    unfamiliar: Annotated[Array, "f4", MAX_WHIFFS]
    recurring: Annotated[Array, "f4", MAX_WHIFFS]  # For each part of the lesson that is being compared.
    telling: Annotated[Array, "f4", MAX_WHIFFS]
    count: I8
    tails: I8
    name: I8  # A bit for each part that lies in the file's name.
    smell: F8
    weight: F8


new_recollection = on_stack(Recollection)


@step
def recollect(path: Recollection, whiffs: Whiffs, number: int, odour: Odour, familiar: float) -> None:
    """Take in a path's whiffs in turn. `familiar` says how well the site's own pages know this one."""
    if number == TYPE:
        _begin(path, whiffs)
    path.smell += odour.innate * (1 - familiar)
    start = whiffs.starts[number]
    end = whiffs.ends[number]
    if start == end:
        return
    is_word_of_name = whiffs.kinds[number] == WORD and start >= whiffs.starts[NAME]
    if number == NAME or is_word_of_name:
        path.name |= 1 << path.count
    part: Part = path.parts[path.count]
    part.key = digest(whiffs.text, start, end, 1)
    part.onset = _onset_of(whiffs, number)
    part.code = address_of(path.codes[path.count])
    copy_code(address_of(odour.code), part.code)
    # How surprising the whiff would be from a reader. What smells of no probe hardly matters.
    odds = math.exp(min(odour.innate, as_f4(tuning.MOST_SURPRISE)))
    part.weight = math.log(as_f4(1 + tuning.LEAST_SURPRISE) + odds)
    cue = count_cues(path)
    path.cues[cue] = part.key
    path.cues[cue + 1] = scramble(part.onset)
    path.unfamiliar[path.count] = 1 - familiar
    path.weight += part.weight
    path.count += 1


@step
def _begin(path: Recollection, whiffs: Whiffs) -> None:
    path.count = path.tails = path.name = 0
    path.smell = path.weight = 0
    tail = 0
    for at in range(whiffs.ends[TYPE] - 1, -1, -1):  # The type ends where the pattern does.
        tail = digest(whiffs.text, at, at + 1, tail)
        if whiffs.text[at] == SLASH:
            path.tails = min(path.tails + 1, MAX_TAILS)  # The last is always the whole pattern.
            path.cues[path.tails - 1] = scramble(tail)


@step
def _onset_of(whiffs: Whiffs, number: int) -> int:
    """Only whiffs that begin alike are compared, which leaves out what unrelated ones share by chance."""
    is_shape = whiffs.kinds[number] == SHAPE
    start = whiffs.starts[number]
    onset = 0
    for at in range(start, min(whiffs.ends[number], start + tuning.ONSET - is_shape)):
        onset = onset << 8 | whiffs.text[at]
    return -onset if is_shape else onset


@step
def count_cues(path: Recollection) -> int:
    return path.tails + CUES_OF_A_PART * path.count


@step
def copy_code(source: int, target: int) -> None:
    for at in range(0, CODE_BYTES, CACHE_LINE):
        store(target + at, load(source + at))


@step
def oddness_of(path: Recollection) -> float:
    return 1 / (1 + math.exp(as_f4(tuning.HALF_LIKE - path.smell)))
