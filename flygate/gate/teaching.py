"""What an operator does to a gate. A change is stored when its method returns, or else it raises StorageError."""

import time
from collections.abc import Iterable, Mapping, Sequence

from flygate.errors import ConflictError, InputError
from flygate.gate import tuning
from flygate.gate.addresses.networks import Networks
from flygate.gate.judge import Judge
from flygate.gate.lessons.clashes import Clashes
from flygate.gate.lessons.importing import LessonLine, lessons_of
from flygate.gate.lessons.index import as_sent
from flygate.gate.lessons.lesson import MAX_LESSONS, Kind, Lesson, LessonRequest, Outcome, Undone, in_order
from flygate.gate.lessons.review import Reviewer
from flygate.gate.preview import Preview
from flygate.gate.reports.decisions import Decisions
from flygate.gate.request.target import Targets
from flygate.gate.scoring.reasons import Reason
from flygate.gate.sync.journal import ADDRESS_KEY_LENGTH
from flygate.gate.sync.lesson_entries import checked_entry, removal_entry
from flygate.gate.sync.syncer import Syncer
from flygate.memory.ledger import Entry


class Teacher:
    """`Gate` describes the public methods."""

    def __init__(
        self, syncer: Syncer, judge: Judge, decisions: Decisions, targets: Targets, allowed: Networks, proxies: Networks
    ) -> None:
        self._syncer = syncer
        self._replica = syncer.replica
        self._judge = judge
        self._decisions = decisions
        self._targets = targets
        self._allowed = allowed
        self._proxies = proxies

    def teach(self, kind: Kind, requests: Sequence[LessonRequest], author: str, dry_run: bool) -> list[Outcome]:
        syncer = self._syncer
        with syncer.lock:
            syncer.sync()
            is_first = not self._replica.book.by_id
            outcomes = self._reviewer().review(kind, requests, author)
            self._warn_of_clashes(outcomes, kind)
            if dry_run:
                self._preview(outcomes)
            else:
                _refuse_conflicts(outcomes, requests)
                self.restore(outcome.lesson for outcome in outcomes)
            syncer.check_durability()
        for outcome in outcomes:
            outcome.durable = syncer.is_durable
            outcome.new_memory = bool(syncer.newness)
            outcome.warnings += filter(None, [syncer.risk_of_loss, syncer.newness if is_first else None])
        return outcomes

    def restore(self, lessons: Iterable[Lesson]) -> int:
        with self._syncer.lock:
            held = self._replica.book.by_id
            given = {lesson.id: lesson for lesson in lessons}
            new = [lesson for lesson in given.values() if held.get(lesson.id) != lesson]
            if len(held) + sum(lesson.id not in held for lesson in new) > MAX_LESSONS:
                raise InputError(f"the memory holds at most {MAX_LESSONS:,} lessons: undo some first")
            # An edited lesson may be stored under another kind than before.
            replaced = [removal_entry(held[lesson.id], time.time()) for lesson in new if lesson.id in held]
            self._syncer.sync([*replaced, *map(checked_entry, new)])
        return len(new)

    def import_lessons(self, lines: Mapping[int, LessonLine], force: bool) -> int:
        with self._syncer.lock:
            self._syncer.sync()
            return self.restore(lessons_of(lines, self._reviewer(), force))

    def lessons(self, site: str | None) -> list[Lesson]:
        with self._replica.lock:
            return in_order(self._replica.book.for_site(self._replica.named_site(site)))

    def take_back(self, lesson_id: str) -> Undone | None:
        with self._syncer.lock:
            self._syncer.sync()
            lesson = self._replica.book.by_id.get(lesson_id)
            if lesson is None:
                return None
            self._syncer.sync([removal_entry(lesson, time.time())])
            return self._what_holds(lesson)

    def forget(self, client: str | None) -> bool:
        if client is not None and not client.strip():
            raise InputError("the client to forget is empty")
        with self._syncer.lock:
            self._syncer.sync()
            now = time.time()
            with self._replica.lock:
                removals = [entry for part in self._replica.parts for entry in part.forget(client)]
            if client is None:
                everything = Entry("forgotten", "", now, now + tuning.REMOVALS_LAST)
                self._syncer.sync([everything, *removals], self._replica.self_taught_kinds)
                return True
            entries = self._forget_records(client, now) + removals
            self._syncer.sync(entries)
        return bool(entries)

    def switch_mode(self, mode: str) -> None:
        switch = self._replica.mode.switch(mode, self._syncer.setup.spoken_for)
        self._syncer.sync([Entry("setting", "mode", switch)])

    def _forget_records(self, client: str, now: float) -> list[Entry]:
        """The client may be a key or an address, so both are tried."""
        clients = self._replica.clients
        entries = []
        for key in (client[:ADDRESS_KEY_LENGTH], clients.address_key(client)):
            changed_at = clients.last_changed(key)
            if changed_at is not None:
                until = max(now, changed_at)  # The clock that dated the record may have been ahead of ours.
                entries.append(Entry("forgotten", key, until, now + tuning.REMOVALS_LAST))
        return entries

    def _warn_of_clashes(self, outcomes: list[Outcome], kind: Kind) -> None:
        book = self._replica.book
        needs_denials = kind == "reward" and any(index.clients for index in book.indexes.values())
        denials = self._decisions.recent(("denial",), tuning.DECISIONS_REVIEWED) if needs_denials else []
        with self._replica.lock:
            clashes = Clashes(book, denials, time.time())
            for outcome in outcomes:
                outcome.warnings += clashes.of(outcome.lesson)

    def _preview(self, outcomes: list[Outcome]) -> None:
        replica = self._replica
        paths = [outcome.pattern for outcome in outcomes if outcome.lesson.path]
        recent = self._decisions.recent(("pass", "denial"), tuning.DECISIONS_REVIEWED, paths)
        if not recent:
            return
        with replica.lock:
            replica.pass_time(time.time())
            Preview(outcomes, replica.clients, self._targets.read).add(recent, replica.sites)

    def _reviewer(self) -> Reviewer:
        return Reviewer(self._replica.book, self._replica.hosts, self._is_known, self._allowed, self._proxies)

    def _is_known(self, site: str | None, pattern: str) -> bool:
        return any(model.is_known(pattern, self._replica.clock) for model in self._replica.sites_meant(site))

    def _what_holds(self, undone: Lesson) -> Undone:
        self._replica.pass_time(time.time())
        if holding := self._lesson_in_place_of(undone):
            return Undone(undone, holding, f"Undone, but {holding.statement}, and that holds now.")
        sentence = f"No lesson is about {undone.description} now, so the gate judges it by itself."
        if undone.path and (reason := self._reason_to_deny(undone.path, undone.site)):
            sentence += f" A new visitor is still denied. {reason.sentence}"
        return Undone(undone, None, sentence)

    def _lesson_in_place_of(self, undone: Lesson) -> Lesson | None:
        book = self._replica.book
        now = time.time()
        if holding := book.holding(undone.subject, now) or book.holding(undone._replace(site=None).subject, now):
            return holding
        for site in self._replica.sites_meant(undone.site):
            if undone.path:
                holding = site.lessons.about_path(undone.path)
            elif undone.client:
                holding = site.lessons.about_client(undone.client.partition("/")[0])
            elif undone.robot:
                holding = site.lessons.about_agent(undone.robot, "")
            if holding:
                return holding
        return None

    def _reason_to_deny(self, pattern: str, site: str | None) -> Reason | None:
        for model in self._replica.sites_meant(site):
            explained = self._judge.explain(as_sent(pattern), host=model.name)
            if explained["verdict"] == "deny":
                return Reason(explained["reason"])
        return None


def _refuse_conflicts(outcomes: list[Outcome], requests: Sequence[LessonRequest]) -> None:
    unforced = [outcome for outcome, request in zip(outcomes, requests, strict=True) if not request.force]
    if conflicts := [conflict for outcome in unforced for conflict in outcome.conflicts]:
        raise ConflictError(f"{'; '.join(conflicts[: tuning.EFFECTS_SHOWN])}. Use force to give the lesson anyway")
