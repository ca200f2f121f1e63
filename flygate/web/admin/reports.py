"""What the workers have reported to the memory, put together. These block on storage."""

import contextlib
import time
from typing import Any

from flygate.brain.fly import shipped_fly
from flygate.circuit.wiring import KC_CLASSES
from flygate.errors import StorageError
from flygate.gate import Exposure, Gate, Lesson, Reason, robot_groups
from flygate.web.admin import answers, inputs


def caught_up(gate: Gate) -> Gate:
    """The gate, knowing what other workers were told a moment ago, unless storage is down."""
    with contextlib.suppress(StorageError):
        gate.sync()
    return gate


def lesson_fields(lesson: Lesson) -> dict[str, Any]:
    return lesson._asdict() | {"pattern": lesson.pattern, "description": lesson.description}


def as_listed(gate: Gate, lesson: Lesson) -> answers.Listed:
    later = gate.overridden_by(lesson)
    expired = lesson.is_expired(time.time())
    return answers.Listed(**lesson_fields(lesson), expired=expired, overridden_by=later.id if later else None)


def deciding_lesson(gate: Gate, lesson_id: str | None) -> answers.Listed | None:
    """None if no lesson decided, or if it has been undone since."""
    lesson = gate.lesson(lesson_id) if lesson_id else None
    return as_listed(gate, lesson) if lesson else None


def stats(gate: Gate, site: str | None = None) -> answers.Stats:
    return answers.Stats(**gate.stats(site), sentences={reason: reason.sentence for reason in Reason})


def decisions(gate: Gate, wanted: inputs.DecisionFilter) -> answers.Decisions:
    is_counted = wanted.lesson is not None
    found = gate.decisions(**wanted.model_dump(exclude={"limit"}), limit=None if is_counted else wanted.limit)
    page = [_decision(gate, decision) for decision in found[: wanted.limit]]
    return answers.Decisions(decisions=page, total=len(found) if is_counted else None)


def exposures(gate: Gate, wanted: inputs.ExposureFilter) -> answers.Exposures:
    found = [each for each in gate.exposures(wanted.site) if wanted.state in (None, each.state)]
    return answers.Exposures(exposures=[_exposure(gate, each) for each in found])


def continues(gate: Gate, wanted: inputs.ContinueFilter) -> answers.Continues:
    found = gate.continues(wanted.site)
    return answers.Continues(continues=[answers.Continue(**use) for use in found[: wanted.limit]], total=len(found))


def addresses(gate: Gate, wanted: inputs.Newest) -> answers.Addresses:
    found = gate.listed_addresses()
    page = [answers.Address(**each._asdict()) for each in found[: wanted.limit]]
    is_listing = gate.lists_addresses and gate.mode == "enforce"
    return answers.Addresses(addresses=page, total=len(found), listing=is_listing)


def groups() -> answers.Groups:
    return answers.Groups(groups=[answers.Group.model_validate(g, from_attributes=True) for g in robot_groups()])


def anatomy() -> answers.Anatomy:
    circuit = shipped_fly().circuit
    cells = {name: int((circuit.kc_classes == number).sum()) for number, name in enumerate(KC_CLASSES)}
    return answers.Anatomy(receptors=list(circuit.receptor_types), kenyon_cells=cells)


def _decision(gate: Gate, stored: dict[str, Any]) -> answers.Decision:
    return answers.Decision.model_validate(stored | {"decided_by": deciding_lesson(gate, stored["lesson"])})


def _exposure(gate: Gate, found: Exposure) -> answers.Exposure:
    return answers.Exposure(**found._asdict(), summary=found.summary, decided_by=deciding_lesson(gate, found.lesson))
