"""The gate that the middleware, the gateway and replay all run. Its parts do the work: see `assembly`."""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from flygate.errors import StorageError
from flygate.gate.addresses.listing import AddressChange, ListedAddress
from flygate.gate.answers.exposure import Exposure
from flygate.gate.assembly import assemble
from flygate.gate.lessons.importing import LessonLine
from flygate.gate.lessons.index import as_sent
from flygate.gate.lessons.lesson import Kind, Lesson, LessonRequest, Outcome, Undone
from flygate.gate.options import GateOptions
from flygate.gate.reports.decisions import DecisionFilter
from flygate.gate.reports.figures import Report
from flygate.gate.request.paths import normalise
from flygate.gate.scoring.verdict import Verdict
from flygate.memory.ledger import IN_PROCESS
from flygate.memory.location import open_store


class Gate:
    """Call `judge` for each request, and `observe` with the app's answer. It is safe to use from several threads.

    Without `background`, no thread runs: the gate learns as it goes, by the clock that it is given, and stores what
    it has learned on `sync` or `close`. `reflexes`, `circuit` and `client_records` switch parts off, for ablations.
    """

    def __init__(
        self,
        *,
        background: bool = True,
        sees_responses: bool = True,
        reflexes: bool = True,
        circuit: bool = True,
        client_records: bool = True,
        **given: Unpack[GateOptions],
    ) -> None:
        parts = assemble(
            given,
            background=background,
            sees_responses=sees_responses,
            reflexes=reflexes,
            circuit=circuit,
            client_records=client_records,
        )
        self._parts = parts
        self._replica = parts.replica
        self._syncer = parts.syncer
        self.sees_responses = sees_responses
        self.lists_addresses = parts.firewall.lists
        self.trusted_proxies = parts.proxies
        self.inspector = parts.inspector  # Grades answers, for whoever sees them.
        self.confirm_exposure = parts.inspector.confirm

        # The parts' own methods, so that a request pays for no call in between.
        self.judge = parts.judge.judge
        self.observe = parts.learner.observe
        self.withhold = parts.learner.withhold
        self.audit = parts.learner.audit

        if background:
            self._syncer.start()
        try:
            self.sync()
        except StorageError:
            if not background:  # A live gate runs without its memory, and has logged that.
                raise

    @classmethod
    def copy_of(cls, memory: str | os.PathLike[str], **options: Any) -> Self:
        """A gate that starts from a stored memory and never changes it."""
        gate = cls(**{"background": False, **options, "memory": IN_PROCESS})
        with contextlib.closing(open_store(memory, create=False)) as store:
            gate._syncer.copy_from(store)
        return gate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The memory.

    @property
    def location(self) -> str:
        """The memory's absolute path, or its URL without the password."""
        return self._syncer.store.location

    @property
    def signing_key(self) -> bytes:
        """Secret, and the same for all workers on one memory. It changes when that is first read, or is emptied."""
        return self._replica.signing_key

    def sync(self) -> None:
        """Exchange lessons with the memory now. Raises StorageError."""
        self._syncer.sync()

    def close(self) -> None:
        """Store what is still unwritten, and stop. The gate can still judge, and closing it again does nothing."""
        self._syncer.close()

    # Sites and clients.

    @property
    def sites(self) -> tuple[str, ...]:
        """The named ones. A gate that was given none has those of the gate that last served from its memory."""
        return tuple(self._replica.hosts.aliases)

    def site_of(self, host: str) -> str:
        """The site's name for a Host header, or "" for the default site."""
        return self._replica.hosts.site_of(host)

    def add_routes(self, paths: Iterable[str], host: str = "") -> None:
        """The app's literal routes, which are known pages at once. Without a `host`, they are every site's."""
        patterns = [normalise(path) for path in paths]
        with self._replica.lock:
            for site in self._replica.sites_meant(self.site_of(host) if host else None):
                site.add_routes(patterns, time.time())

    def client_address(self, peer: str, forwarded_for: str = "") -> str:
        return self.trusted_proxies.first_outside(peer, forwarded_for)

    @property
    def is_public(self) -> bool:
        """Whether a worker on this memory has said that strangers reach the gate, with no password in front of it."""
        return bool(self._replica.notes.get(("setting", "public")))

    def note_public(self, is_public: bool) -> None:
        if is_public != self.is_public:
            self._replica.note("setting", "public", is_public)

    # Addresses for firewalls.

    def listed_addresses(self, now: float | None = None) -> list[ListedAddress]:
        """The addresses that are beyond doubt, newest first."""
        return self._parts.firewall.addresses.listed(time.time() if now is None else now)

    def listed_address(self, address: str) -> ListedAddress | None:
        return self._parts.firewall.addresses.find(address, time.time())

    def address_changes(self) -> list[AddressChange]:
        return self._parts.firewall.addresses.changes(time.time())

    def announce_bouncers(self) -> None:
        """Say that bouncers follow the list, so that they hear of a listing's end even after a restart."""
        self._parts.firewall.announce_bouncers()

    def is_strike(self, verdict: Verdict) -> bool:
        """Whether a log's reader, such as fail2ban, may count this denial against the address."""
        return self._parts.firewall.strikes.is_strike(verdict)

    # Logs.

    def bookmark(self, name: str) -> str | None:
        return self._replica.notes.get(("bookmark", name))

    def set_bookmark(self, name: str, value: str) -> None:
        """Note how far a log has been learned. It is stored together with what was learned."""
        self._replica.note("bookmark", name, value)

    def announce_feed(self) -> None:
        """Tell gates that cannot see responses that a log is supplying them."""
        self._parts.feed.announce()

    def is_fed(self, now: float) -> bool:
        return self._parts.feed.is_fed(now)

    # Reports, as plain data.

    def explain(
        self, target: str, user_agent: str = "", client: str = "", host: str = "", method: str = "GET"
    ) -> Report:
        """What the gate would do and why. `client` is an address or a decision's `visitor`."""
        address = self._parts.visitors.stand_in(client, host)
        return self._parts.judge.explain(target, user_agent, client, host, method, address)

    def health(self) -> Report:
        """As of the last sync. This one never waits."""
        return self._parts.figures.health()

    def stats(self, site: str | None = None) -> Report:
        """For one site or all. While storage is down, it covers only this worker."""
        return self._parts.figures.stats(site)

    def decisions(self, **wanted: Unpack[DecisionFilter]) -> list[Report]:
        """Recent denials and a sample of passes, newest first."""
        return self._parts.decisions.find(**wanted)

    def exposures(self, site: str | None = None) -> list[Exposure]:
        """Probes that were served: the open ones first, and then the worst. As of the last sync."""
        return self._parts.exposure_report.find(site)

    def note_continue(self, pattern: str, site: str = "", denial_id: str = "", user_agent: str = "") -> None:
        """Someone has pressed Continue. This never waits."""
        self._parts.decisions.note_continue(pattern, site, denial_id, user_agent)

    def continues(self, site: str | None = None, limit: int | None = None) -> list[Report]:
        """Each use of Continue, newest first, with `time`, `site`, `pattern`, `denial_id` and `user_agent`."""
        return self._parts.decisions.continues(site, limit)

    # What an operator does. A change is stored when its method returns, or else it raises StorageError.

    @property
    def mode(self) -> str:
        """An operator's switch lasts until a gate starts with another configured mode.

        A gate with no background, no mode of its own and no requests has that of the gate that last served.
        """
        return self._syncer.setup.mode

    def switch_mode(self, mode: str) -> None:
        """For all workers."""
        self._parts.teacher.switch_mode(mode)

    def punish(self, path: str | None = None, user_agent: str | None = None, **options: Any) -> Outcome:
        """Deny a path and its lookalikes, a robot, a `client` (an address or a network), or a `group` of robots.

        It also takes `site` (by default all), `note`, `expires`, `force` and `dry_run`.
        """
        return self._teach_one("punish", path, user_agent, **options)

    def reward(self, path: str | None = None, user_agent: str | None = None, **options: Any) -> Outcome:
        """Let a path, a robot, a `client` or a `group` in. Takes the same options as `punish`."""
        return self._teach_one("reward", path, user_agent, **options)

    def close_exposure(self, path: str, site: str = "", author: str = "api") -> Outcome:
        return self.punish(as_sent(path), note="An exposure, closed.", force=True, site=site, author=author)

    def publish_exposure(self, path: str, site: str = "", author: str = "api") -> Outcome:
        return self.reward(as_sent(path), note="An exposure, marked public.", force=True, site=site, author=author)

    def teach(
        self, kind: Kind, requests: Sequence[LessonRequest], author: str = "api", dry_run: bool = False
    ) -> list[Outcome]:
        """Give all of these lessons, or none. One that the gate already holds is not given twice."""
        return self._parts.teacher.teach(kind, requests, author, dry_run)

    def restore(self, lessons: Iterable[Lesson]) -> int:
        """Store lessons as they are, and return how many were new."""
        return self._parts.teacher.restore(lessons)

    def import_lessons(self, lines: Mapping[int, LessonLine], force: bool = False) -> int:
        """Store all of a file's lines, which are given by their numbers, or none. Returns how many were new."""
        return self._parts.teacher.import_lessons(lines, force)

    def lessons(self, site: str | None = None) -> list[Lesson]:
        """Oldest first, with those that have expired or are overridden. A site's include those for all sites."""
        return self._parts.teacher.lessons(site)

    def lesson(self, lesson_id: str) -> Lesson | None:
        return self._replica.book.by_id.get(lesson_id)

    def overridden_by(self, lesson: Lesson) -> Lesson | None:
        """The later lesson that counts instead."""
        return self._replica.book.overriding(lesson, time.time())

    def undo(self, lesson_id: str) -> bool:
        """Whether there was such a lesson."""
        return self.take_back(lesson_id) is not None

    def take_back(self, lesson_id: str) -> Undone | None:
        """Undo a lesson, and say what holds from now on. None if there was no such lesson."""
        return self._parts.teacher.take_back(lesson_id)

    def forget(self, client: str | None = None) -> bool:
        """Drop the records at an address or a decision's `client`, and return whether there were any.

        With no client, drop all that was self-taught. The operator's lessons stay.
        """
        return self._parts.teacher.forget(client)

    def _teach_one(
        self, kind: Kind, *about: Any, author: str = "api", dry_run: bool = False, **options: Any
    ) -> Outcome:
        return self.teach(kind, [LessonRequest(*about, **options)], author, dry_run)[0]
