"""The operator's actions, for the API and the commands alike. They block on storage."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from flygate.errors import InputError
from flygate.gate import URL_HOST, Exposure, Gate, Kind, Lesson, LessonRequest, Outcome, Reason, normalise, split_robots
from flygate.masking import mask_path
from flygate.text import printable
from flygate.web.admin.answers import CurrentMode, Explanation, Forgotten, LessonPage, Taught, Undone
from flygate.web.admin.inputs import ExposedPath, Flags, Forget, LessonFilter, Mode, NewLesson, Question, Undo
from flygate.web.admin.reports import as_listed, caught_up, deciding_lesson, lesson_fields

_OPERATORS_WORD = {Reason.ALLOWED_NETWORK, Reason.ALLOWED_PATH, Reason.USER_CONTENT, Reason.REWARDED}


class NotFoundError(InputError):
    pass


def teach(gate: Gate, kind: Kind, lessons: Sequence[NewLesson], flags: Flags, author: str = "api") -> list[Taught]:
    """All or none are given, so one that asks for a dry run makes it one for all."""
    dry_run = flags.dry_run or any(lesson.dry_run for lesson in lessons)
    requests = [each for lesson in lessons for each in _one_for_each_robot(lesson.as_request(flags.force))]
    return [_taught(outcome, dry_run) for outcome in gate.teach(kind, requests, author, dry_run)]


def settle_exposure(gate: Gate, kind: Kind, exposed: ExposedPath, author: str = "api") -> Taught:
    """Close it or mark it public. That forces a lesson, so the path must really be an exposure."""
    found = _exposures_named(gate, exposed)
    if not found:
        raise NotFoundError(f"{printable(exposed.path)} is not an exposure")
    sites = sorted({each.site for each in found})
    if len(sites) > 1:
        raise InputError(f"several sites have this exposure. Give one as the site: {', '.join(map(repr, sites))}")
    settle = gate.close_exposure if kind == "punish" else gate.publish_exposure
    return _taught(settle(found[0].path, found[0].site, author))


def find_lessons(gate: Gate, text: str = "", kind: Kind | None = None, site: str | None = None) -> list[Lesson]:
    """Newest first."""
    found = gate.lessons(site)[::-1]
    if kind:
        found = [lesson for lesson in found if lesson.kind == kind]
    if text := text.lower():
        found = [lesson for lesson in found if text in f"{lesson.pattern}\n{lesson.note}\n{lesson.id}".lower()]
    return found


def page_of_lessons(gate: Gate, wanted: LessonFilter) -> LessonPage:
    found = find_lessons(gate, wanted.q, wanted.kind, wanted.site)
    end = wanted.offset + wanted.limit
    page = [as_listed(gate, lesson) for lesson in found[wanted.offset : end]]
    return LessonPage(lessons=page, total=len(found), next_offset=end if end < len(found) else None)


def undo(gate: Gate, wanted: Undo) -> Undone:
    undone = None if wanted.dry_run else gate.take_back(wanted.id)
    held = caught_up(gate).lessons()
    lesson = undone.lesson if undone else gate.lesson(wanted.id)
    if not lesson:
        raise NotFoundError(f"there is no lesson {printable(wanted.id, 64)}")
    remaining = [as_listed(gate, each) for each in _counting_without(lesson, held)]
    if not undone:
        return Undone(undone=None, remaining=remaining, explanation=None)
    return Undone(undone=lesson.id, remaining=remaining, explanation=undone.sentence)


def explain(gate: Gate, question: Question) -> Explanation:
    host = question.site
    if host and not gate.site_of(host):  # As a Host header, it would fall to the default site.
        raise InputError(f"there is no site {printable(host)}. The sites are: {', '.join(gate.sites) or 'none'}")
    path = question.path
    if url := URL_HOST.match(path):  # A browser sends only the path. The rest would be crooked.
        host = url[1] if host is None else host
        path = f"/{path[url.end() :]}"
    answer = gate.explain(path, question.user_agent or "", question.client or "", host or "", question.method)
    in_words = {
        "sentence": Reason(answer["reason"]).sentence,
        "decided_by": deciding_lesson(gate, answer["lesson"]),
        "caveat": _caveat(gate, answer),
    }
    return Explanation.model_validate(answer | in_words)


def forget(gate: Gate, what: Forget) -> Forgotten:
    if what.client is None:
        gate.forget()
        return Forgotten(forgotten="all", found=True)
    return Forgotten(forgotten=what.client, found=gate.forget(what.client))


def switch_mode(gate: Gate, wanted: Mode) -> CurrentMode:
    gate.switch_mode(wanted.mode)
    return CurrentMode(mode=gate.mode)


def _caveat(gate: Gate, answer: dict[str, Any]) -> str:
    """The verdict is about the request alone, and a secret can be told only by the answer."""
    is_up_to_the_answer = answer["verdict"] == "allow" and answer["reason"] not in _OPERATORS_WORD
    if not (is_up_to_the_answer and gate.health()["sees_responses"]):
        return ""
    exposure = gate.inspector.exposures.find(answer["site"], answer["pattern"])
    if exposure is None or exposure.grade != "secret":
        return ""
    return (
        f"But your site has answered this path with {exposure.what}. "
        "The gate withholds such an answer from a visitor who has not followed a link to it or signed in."
    )


def _exposures_named(gate: Gate, exposed: ExposedPath) -> list[Exposure]:
    """By the path as it is listed, by another spelling of it, or by its real address with the private parts."""
    site = exposed.site
    url = URL_HOST.match(exposed.path)
    if url and site is None:
        site = gate.site_of(url[1])
    listed = caught_up(gate).exposures(site)
    as_listed_there = [each for each in listed if each.path == exposed.path]
    pattern = normalise(exposed.path)
    patterns = pattern, mask_path(pattern)
    return as_listed_there or [each for each in listed if normalise(each.path.replace("?", "%3F")) in patterns]


def _one_for_each_robot(request: LessonRequest) -> Iterator[LessonRequest]:
    if request.user_agent and not (request.path or "").strip():
        yield from (replace(request, user_agent=robot) for robot in split_robots(request.user_agent))
    else:
        yield request


def _counting_without(lesson: Lesson, held: list[Lesson]) -> list[Lesson]:
    """For each site that `lesson` touches, the latest other lesson about the same thing. `held` is oldest first."""
    now = time.time()
    same = (each for each in held if each.pattern == lesson.pattern and each.topic == lesson.topic)
    latest = {each.site: each for each in same if each.id != lesson.id and not each.is_expired(now)}
    if lesson.site is None:
        return [*latest.values()]
    return [latest[site] for site in (lesson.site, None) if site in latest][:1]


def _taught(outcome: Outcome, dry_run: bool = False) -> Taught:
    effects = {name: value for name, value in vars(outcome).items() if name != "lesson"}
    own = {"id": None if dry_run else outcome.id, "dry_run": dry_run}
    return Taught.model_validate({**lesson_fields(outcome.lesson), **effects, **own})
