"""All that one worker has learned, and how it turns into ledger entries and back."""

import hashlib
import math
import secrets
import sys
from collections.abc import Iterable
from typing import Any

from flygate.gate.clients import TRUST_LASTS, Clients
from flygate.gate.decision import Decider
from flygate.gate.experience import DAY, MAX_MISSES, PAGE_DAYS, PROBE_DAYS, Experience, Probe
from flygate.gate.feedback import MAX_WAITING, Feedback
from flygate.gate.lessons import Lesson, Lessons
from flygate.memory.ledger import Entry

SELF_TAUGHT = ("page", "probe", "client", "bookmark")
REMOVALS_LAST = 30 * DAY  # How long a worker may be cut off and still hear of a removal.


class Mind:
    """Requests only read it and queue events. One thread at a time calls the methods here."""

    def __init__(self, circuit: bool) -> None:
        self.lessons: dict[str, Lesson] = {}
        self.notes: dict[tuple[str, str], Any] = {}  # Settings and bookmarks, by kind and key.
        self.clients = Clients(secrets.token_bytes(16))
        self.experience = Experience()
        self.decider = Decider(self.experience, Lessons((), self.experience, 0), circuit)
        self.feedback = Feedback(self.decider)
        self.unwritten: dict[tuple[str, str], None] = {}  # An ordered set.
        self.clock = 0.0  # The time as of which the synapses stand.
        self.due = -math.inf  # When something next fades or expires.
        self._lessons_changed = False

    def note(self, kind: str, key: str, value: Any) -> None:
        self.notes[kind, key] = value
        self.unwritten[kind, key] = None

    def learn(self, now: float, most_events: int = sys.maxsize, patient: bool = False, rebuild: bool = True) -> None:
        """Take in queued events and lessons, and let time pass. Self-taught synapses wait for a `rebuild`."""
        site, events = self.experience, self.feedback.events
        for _ in range(min(len(events), most_events)):
            event, pattern, time = events.popleft()
            if event == "page":
                if pattern in site.pages or site.has_room:  # A flood displaces no page.
                    site.add_page(pattern, time)
                    self.decider.just_served.pop(pattern, None)
                    self.unwritten["page", pattern] = None
            elif event == "fallback":
                site.remove_page(pattern)
                self.decider.just_served.pop(pattern, None)
                self.unwritten["page", pattern] = None
            else:
                self._learn_probe(pattern, time, event == "miss")
        if not events and len(self.decider.just_served) >= MAX_WAITING:  # Pages for which there was no room.
            self.decider.just_served.clear()
        if not self.due - DAY <= now < self.due:  # Also when the clock was set back.
            site.fade(now)
            self.decider.just_served.clear()
            self._lessons_changed |= bool(self.lessons)
        site_changed = rebuild and site.consolidate(patient)
        lessons = self.decider.lessons
        if self._lessons_changed:
            self._lessons_changed = False
            self.decider.lessons = Lessons(self.lessons.values(), site, now, lessons.likeness.bank)
        elif site_changed and lessons.by_path:
            lessons.adapt(lessons.likeness.bank)
        self.clock = now
        self.due = min((now // DAY + 1) * DAY, self.decider.lessons.next_expiry)

    def _learn_probe(self, pattern: str, time: float, missed: bool) -> None:
        site = self.experience
        if site.is_news(pattern, missed, time):
            misses = site.probes[pattern].misses if pattern in site.probes else 0
            if dropped := site.add_probe(pattern, Probe(time, min(misses + missed, MAX_MISSES))):
                self.unwritten.pop(("probe", dropped), None)
            self.unwritten["probe", pattern] = None

    def entries(self, keys: Iterable[tuple[str, str]], now: float) -> list[Entry]:
        """What is learned ages from when it is stored, so an old log still makes a trained gate."""
        entries = []
        for kind, key in keys:
            if kind == "page":
                entries.append(Entry(kind, key, now if key in self.experience.pages else None, _end(now, PAGE_DAYS)))
            elif kind == "probe":
                if probe := self.experience.probes.get(key):
                    entries.append(Entry(kind, key, [now, probe.misses], _end(now, PROBE_DAYS)))
            elif kind == "lesson":
                entries.append(Entry(kind, key, self.lessons[key]._asdict()))
            elif (kind, key) in self.notes:
                entries.append(Entry(kind, key, self.notes[kind, key]))
        return entries

    def everything(self) -> list[tuple[str, str]]:
        held: dict[str, Iterable[str]] = {
            "lesson": self.lessons,
            "page": self.experience.pages,
            "probe": self.experience.probes,
        }
        return [*self.notes, *((kind, key) for kind, keys in held.items() for key in keys)]

    def client_news(self, now: float) -> list[Entry]:
        news = self.feedback.news
        clients = {news.popleft() for _ in range(len(news))}
        records = clients | {client.address for client in clients if client.address}
        entries = [Entry("client", r.key, r.as_news(), max(r.read_at, r.scored_at) + TRUST_LASTS) for r in records]
        return [entry for entry in entries if entry.key and (entry.expires or 0) > now]

    def apply(self, entries: Iterable[Entry]) -> None:
        site = self.experience
        for kind, key, value, _ in entries:
            if kind == "lesson":
                self._lessons_changed = True
                if value is None:
                    self.lessons.pop(key, None)
                else:
                    self.lessons[key] = Lesson(**value)
            elif kind == "page":
                site.remove_page(key) if value is None else site.add_page(key, value)
            elif kind == "probe":
                site.add_probe(key, Probe(*value))
            elif kind == "client":
                if (record := self.clients.by_key(key)).merge(value):  # The other worker wrote over our news.
                    self.feedback.news.append(record)
            elif kind == "forgotten":
                self._forget(key, value)
            else:
                self.notes[kind, key] = value

    def _forget(self, address_key: str, time: float) -> None:
        self.clients.forget(address_key, time)
        if not address_key:
            self.experience.fade(1e18)
            self.decider.just_served.clear()
            self.feedback.events.clear()
            self.notes = {name: value for name, value in self.notes.items() if name[0] not in SELF_TAUGHT}
            self.unwritten = {name: None for name in self.unwritten if name[0] not in SELF_TAUGHT}

    def digest(self) -> str:
        """Equal in two workers if their lasting synapses are."""
        banks = self.experience.avoidance, self.experience.approach, self.decider.lessons.likeness.bank
        return hashlib.blake2b(b"".join(bank.change.tobytes() for bank in banks), digest_size=8).hexdigest()


def _end(now: float, days: int) -> float:
    return (now // DAY + days + 1) * DAY
