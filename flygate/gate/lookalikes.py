"""Keeps the compartments in step with the lessons about paths. Sites that share lessons share their compartments."""

from itertools import islice
from weakref import WeakKeyDictionary

from flygate.gate import tuning
from flygate.gate.lessons.index import LessonIndex
from flygate.gate.lessons.lesson import Lesson
from flygate.gate.request.innate import Nose
from flygate.gate.site.likeness import LAYER
from flygate.gate.site.memorising import PUNISHMENT, REWARD, LessonMemory, Shelf

_Memorised = tuple[list[Lesson], LessonMemory]  # Oldest first.
_memorised: WeakKeyDictionary[LessonIndex, _Memorised] = WeakKeyDictionary()


class Lookalikes(Shelf):
    """What the kernels need to tell a path like a lesson's. The lessons must not change while it is made."""

    def __init__(self, nose: Nose, indexes: tuple[LessonIndex, ...]) -> None:
        layers = [layer for index in indexes if (layer := _memorise(nose, index))]
        super().__init__(memory for _, memory in layers)
        self._lessons = [lessons for lessons, _ in layers]

    def lesson(self, number: int) -> Lesson | None:
        return self._lessons[number // LAYER][number % LAYER] if number >= 0 else None


def _memorise(nose: Nose, index: LessonIndex) -> _Memorised | None:
    """New lessons are added to the memory. After any other change it is made anew."""
    lessons, memory = _memorised.pop(index, ([], None))
    surplus = max(len(index.paths) - tuning.MIN_REACHING, 0)
    dropped = surplus - surplus % tuning.DROPPED_TOGETHER
    wanted = list(islice(reversed(index.paths.values()), len(index.paths) - dropped))[::-1]
    if not wanted:
        return None
    has_only_grown = wanted[: len(lessons)] == lessons
    if memory and memory.nose is nose and has_only_grown:
        new = wanted[len(lessons) :]
        lessons.extend(new)  # First, since a request may meet a lesson as soon as it is in the memory.
        memory.extend(_as_taught(new))
    else:
        lessons = wanted
        memory = LessonMemory(nose, _as_taught(wanted))
    _memorised[index] = lessons, memory
    return lessons, memory


def _as_taught(lessons: list[Lesson]) -> list[tuple[str, int]]:
    return [(lesson.pattern, PUNISHMENT if lesson.kind == "punish" else REWARD) for lesson in lessons]
