"""The API as a table. Both the routes and the OpenAPI document are made from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from flygate.gate import Gate, Kind
from flygate.web.admin import answers, inputs, metrics, reports, teaching
from flygate.web.admin.reports import caught_up


class Call(NamedTuple):
    gate: Gate
    query: Any  # Of the operation's `query` type.
    body: Any
    author: str  # Of any lesson that it gives.


@dataclass(frozen=True)
class Operation:
    name: str
    route: str
    summary: str
    run: Callable[[Call], Any]
    answer: Any  # A type. `bytes` is Prometheus text.
    query: type[inputs.Query] = inputs.NoQuery  # With the path's parameters.
    body: type[inputs.Body] | None = None
    list_body: Any = None  # The type of a body that is a list, where one is taken.
    refusals: tuple[int, ...] = ()  # Beside those of any request.

    @property
    def method(self) -> str:
        return self.route.split()[0]

    @property
    def path(self) -> str:
        return f"/_flygate/{self.route.split()[1]}"


def _teach(kind: Kind, call: Call) -> answers.Taught | list[answers.Taught]:
    is_list = isinstance(call.body, list)
    taught = teaching.teach(call.gate, kind, call.body if is_list else [call.body], call.query, call.author)
    return taught if is_list or len(taught) > 1 else taught[0]


_lesson = partial(
    Operation,
    answer=answers.Taught | list[answers.Taught],
    query=inputs.Flags,
    body=inputs.NewLesson,
    list_body=inputs.NewLessons,
    refusals=(409, 503),
)
_exposure = partial(Operation, answer=answers.Taught, body=inputs.ExposedPath, refusals=(404, 503))

OPERATIONS = (
    Operation(
        "exposures",
        "GET exposures",
        "List the files that the site serves by mistake, or may.",
        lambda call: reports.exposures(caught_up(call.gate), call.query),
        answers.Exposures,
        query=inputs.ExposureFilter,
    ),
    _exposure(
        "close_exposure",
        "POST exposures/close",
        "Deny an exposure to everyone.",
        lambda call: teaching.settle_exposure(call.gate, "punish", call.body, call.author),
    ),
    _exposure(
        "publish_exposure",
        "POST exposures/publish",
        "Mark an exposure as public, so that anyone may fetch it.",
        lambda call: teaching.settle_exposure(call.gate, "reward", call.body, call.author),
    ),
    _lesson("punish", "POST punish", "Deny a path and its lookalikes, robots or clients.", partial(_teach, "punish")),
    _lesson("reward", "POST reward", "Let a path, robots or clients in.", partial(_teach, "reward")),
    Operation(
        "lessons",
        "GET lessons",
        "List the operators' lessons.",
        lambda call: teaching.page_of_lessons(caught_up(call.gate), call.query),
        answers.LessonPage,
        query=inputs.LessonFilter,
    ),
    Operation(
        "undo",
        "DELETE lessons/{id}",
        "Leave the gate as if this lesson had never been given.",
        lambda call: teaching.undo(call.gate, call.query),
        answers.Undone,
        query=inputs.Undo,
        refusals=(404, 503),
    ),
    Operation(
        "explain",
        "POST explain",
        "Say what the gate would do with a request, and how the fly smells it.",
        lambda call: teaching.explain(caught_up(call.gate), call.body),
        answers.Explanation,
        body=inputs.Question,
    ),
    Operation(
        "forget",
        "POST forget",
        "Drop one client's record and lift its hold, or drop all that was self-taught.",
        lambda call: teaching.forget(call.gate, call.body),
        answers.Forgotten,
        body=inputs.Forget,
        refusals=(503,),
    ),
    Operation(
        "switch_mode",
        "POST mode",
        "Switch every worker to shadow or enforce.",
        lambda call: teaching.switch_mode(call.gate, call.body),
        answers.CurrentMode,
        body=inputs.Mode,
        refusals=(503,),
    ),
    Operation(
        "decisions",
        "GET decisions",
        "List recent denials, and a sample of recent passes.",
        lambda call: reports.decisions(call.gate, call.query),
        answers.Decisions,
        query=inputs.DecisionFilter,
        refusals=(503,),
    ),
    Operation(
        "continues",
        "GET continues",
        "List each use of Continue.",
        lambda call: reports.continues(call.gate, call.query),
        answers.Continues,
        query=inputs.ContinueFilter,
        refusals=(503,),
    ),
    Operation(
        "addresses",
        "GET addresses",
        "List the addresses that are scanners beyond doubt.",
        lambda call: reports.addresses(caught_up(call.gate), call.query),
        answers.Addresses,
        query=inputs.Newest,
    ),
    Operation(
        "stats",
        "GET stats",
        "Give counts and health.",
        lambda call: reports.stats(call.gate, call.query.site),
        answers.Stats,
        query=inputs.SiteFilter,
    ),
    Operation("metrics", "GET metrics", "Give the stats for Prometheus.", lambda call: metrics.text(call.gate), bytes),
    Operation("groups", "GET groups", "List the groups of robots.", lambda _: reports.groups(), answers.Groups),
    Operation("circuit", "GET circuit", "Name the fly's neurons.", lambda _: reports.anatomy(), answers.Anatomy),
)
