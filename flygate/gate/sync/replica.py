"""What one worker holds of the memory, and how it turns into ledger entries and back."""

import hashlib
import math
import secrets
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from flygate.gate import tuning
from flygate.gate.lessons.book import LessonBook
from flygate.gate.lessons.index import LessonIndex
from flygate.gate.request.hosts import DEFAULT_SITE, HostTable
from flygate.gate.scoring.counts import Counts
from flygate.gate.site.visitors import Visitors
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.dropped import Dropped
from flygate.gate.sync.lesson_entries import LESSON_KINDS, lesson_entry, read_lesson
from flygate.gate.sync.mode import Mode, Server
from flygate.gate.sync.part import Part
from flygate.gate.sync.site_entries import SiteEntries, Time
from flygate.gate.sync.visitor_entries import RECORDS, RECORDS_OF_0_2, VisitorEntries
from flygate.memory.ledger import DAMAGED, LIMITS, Entry
from flygate.text import printable

CLIENTS_OF_0_1 = "client"  # The kind under which release 0.1.0 stored its clients' records.

# Settings that the gate notes by itself, and their types. The others are the operator's.
_OWN_SETTINGS: dict[str, Any] = dict.fromkeys(("created", "fed", "written", "bouncers"), float)
_OWN_SETTINGS |= {"server": Server, "public": bool}

# From its name and the indexes of its lessons: its own, and those for all sites.
NewSite = Callable[[str, tuple[LessonIndex, ...]], SiteModel]


class Replica:
    """Requests change only its tables. Whoever changes the rest holds `lock`, and meanwhile waits for no storage."""

    def __init__(self, mode: str, hosts: HostTable, clients: Visitors, new_site: NewSite) -> None:
        self.lock = threading.RLock()
        self.mode = Mode(mode)
        self.book = LessonBook()
        self.clients = clients
        self.configured_hosts = hosts
        self.hosts = hosts  # Without any of its own, a gate knows those in the memory.
        self.sites: dict[str, SiteModel] = {}
        self.parts: list[Part] = []
        self.key_listeners: list[Callable[[bytes], None]] = []  # Each is given the signing key when that changes.
        self.notes: dict[tuple[str, str], Any] = {}  # Settings and bookmarks, by kind and key.
        self.dropped = Dropped()
        self.signing_key = secrets.token_bytes(32)
        self.clock = 0.0  # The time as of which the lessons stand.
        self.is_read = False  # Until then, a lesson or a switch may be missing.
        self.has_rules = True  # Whether a lesson about a client or a robot, or being unread, may overrule the kernels.
        self.has_path_lessons = False
        self._new_site = new_site
        self._visitor_entries = VisitorEntries(clients)
        self._site_entries: dict[str, SiteEntries] = {}
        self._unwritten_notes: set[tuple[str, str]] = set()
        self._due = -math.inf  # When time alone next changes what holds.
        self._revision = 0  # Of the book, when it was last put into force.
        self._appliers: dict[str, Callable[[Entry], None]] = {
            "setting": self._apply_note,
            "bookmark": self._apply_note,
            "forgotten": self._apply_forgetting,
            **dict.fromkeys((RECORDS, RECORDS_OF_0_2), self._visitor_entries.apply),
            **dict.fromkeys(LESSON_KINDS, self._apply_lesson),
        }
        self._add_sites()

    def add_part(self, part: Part) -> None:
        """Before the memory is first read."""
        self.parts.append(part)
        self._appliers |= dict.fromkeys(part.limits, part.apply)

    @property
    def sites_served(self) -> list[SiteModel]:
        """Those that have had requests in this worker."""
        return [site for site in self.sites.values() if site.counts.total]

    @property
    def server(self) -> Server | None:
        return msgspec.convert(self.notes.get(("setting", "server")), Server | None)

    def named_site(self, site: str | None) -> str | None:
        """An operator's name for a site. Raises InputError if there is none such."""
        return None if site is None else self.hosts.named(site)

    def sites_meant(self, site: str | None) -> list[SiteModel]:
        """None stands for all, as in a lesson."""
        return [model for model in self.sites.values() if site in (None, model.name)]

    def digest(self) -> str:
        """Equal in two workers if the synapses of their lessons are."""
        digests = "".join(self.sites[name].digest for name in sorted(self.sites))
        return hashlib.blake2b(digests.encode(), digest_size=8).hexdigest()

    def identify(self, identity: str) -> None:
        """Keys come from the memory's own secret, so that workers agree on them."""
        self.clients.identify(identity)
        self.signing_key = hashlib.blake2b(identity.encode(), digest_size=32, person=b"signing").digest()
        for listener in self.key_listeners:
            listener(self.signing_key)

    def note(self, kind: str, key: str, value: Any) -> None:
        with self.lock:
            self.notes[kind, key] = value
            self._unwritten_notes.add((kind, key))

    def pass_time(self, now: float) -> None:
        """Cheap enough for every row of a log."""
        if self.clock - tuning.CLOCK_SET_BACK < now < self._due:
            self.clock = now
        else:
            self.settle(now)

    def settle(self, now: float) -> None:
        """Put the lessons into force as they stand at this time."""
        with self.lock:
            changed_sites = self.book.settle(now)
            indexes = [*self.book.indexes.values()]
            self.has_path_lessons = any(index.paths for index in indexes)
            self.has_rules = any(index.has_rules for index in indexes) or not self.is_read
            for site in self.sites.values():
                if site.name in changed_sites or None in changed_sites:
                    site.renew_lookalikes()
                are_shortcuts_fresh = site.due - tuning.SHORTCUTS_LAST - tuning.CLOCK_SET_BACK <= now < site.due
                if self._revision != self.book.revision or not are_shortcuts_fresh:
                    site.end_shortcuts(now)
            self.clock = now
            self._revision = self.book.revision
            self._due = min(self.book.due, *(site.due for site in self.sites.values()))

    def after_fork(self) -> None:
        for part in self.parts:
            part.after_fork()
        for site in self.sites.values():
            site.counts = Counts()

    @property
    def limits(self) -> dict[str, int]:
        """The most entries of each kind that the ledger keeps."""
        limits = LIMITS | {"worker": LIMITS["worker"] + tuning.REPORTS_PER_SITE * (len(self.sites) - 1)}
        for site_entries in self._site_entries.values():
            limits |= site_entries.limits
        for part in self.parts:
            limits |= part.limits
        return limits

    @property
    def self_taught_kinds(self) -> list[str]:
        kinds = [CLIENTS_OF_0_1, RECORDS_OF_0_2, RECORDS, "bookmark"]
        kinds += [kind for site_entries in self._site_entries.values() for kind in site_entries.limits]
        return kinds + [kind for part in self.parts for kind in part.limits]

    @property
    def has_unstored_pages(self) -> bool:
        has_renewals = any(entries.renewals for entries in self._site_entries.values())
        return has_renewals or any(site.unstored_pages for site in self.sites.values())

    def take_entries(self, now: float) -> list[Entry]:
        """The notes and the parts' entries that are new since the last call."""
        names = self._unwritten_notes
        self._unwritten_notes = set()
        entries = [Entry(*name, self.notes[name]) for name in names if name in self.notes]
        for part in self.parts:
            with self.dropped.on_error(next(iter(part.limits))):
                entries += part.take_entries(now)
        return entries

    def take_learned(self, now: float, most: int, may_wait: bool) -> list[Entry]:
        """What the kernels have learned since the last call, but at `most` so many pages and probes of each site."""
        entries = []
        for site_entries in self._site_entries.values():
            with self.dropped.on_error("page"):
                entries += site_entries.take(self.clock, now, most, may_wait)
        with self.dropped.on_error(RECORDS):
            entries += self._visitor_entries.take(now)
        return entries

    def all_entries(self, now: float) -> list[Entry]:
        """What is worth giving back to a store that has lost it."""
        entries = [Entry(*name, value) for name, value in self.notes.items()]
        entries += map(lesson_entry, self.book.by_id.values())
        for site_entries in self._site_entries.values():
            entries += site_entries.held(now)
        for part in self.parts:
            entries += part.all_entries(now)
        return entries

    def apply(self, entries: list[Entry]) -> None:
        """Raises ValueError if an entry of the operator's is damaged. A later release's kinds are passed over."""
        settings_first = sorted(entries, key=lambda entry: entry.kind != "setting")  # They name the sites.
        for entry in settings_first:
            try:
                if entry.value is DAMAGED:
                    raise ValueError("it is no JSON")
                if apply := self._appliers.get(entry.kind):
                    apply(entry)
            except Exception as error:
                if _is_the_operators(entry):
                    raise ValueError(f"{entry.kind} {printable(entry.key)}: {error}") from None
                self.dropped.note(entry.kind, error, entry.key)

    def _apply_lesson(self, entry: Entry) -> None:
        self.book.put(entry.key, None if entry.value is None else read_lesson(entry.value))

    def _apply_note(self, entry: Entry) -> None:
        name = entry.kind, entry.key
        if name in self._unwritten_notes:  # Ours is newer.
            return
        if entry.kind == "bookmark":
            msgspec.convert(entry.value, str)
        elif entry.key in _OWN_SETTINGS:
            msgspec.convert(entry.value, _OWN_SETTINGS[entry.key])
        elif name == ("setting", "mode"):
            self.mode.apply(entry.value, self.is_read)
        elif name == ("setting", "sites") and not self.configured_hosts:
            self.hosts = HostTable(entry.value.items())
            self._add_sites()
        self.notes[name] = entry.value

    def _apply_forgetting(self, entry: Entry) -> None:
        """The key is an address's, or empty for all that was self-taught."""
        time = msgspec.convert(entry.value, Time)
        self.clients.forget(entry.key, time)
        for site in self.sites.values():
            site.end_shortcuts(time)
        if entry.key:
            return
        for site in self.sites.values():
            site.forget_all(time)
            self._site_entries[site.name].forget()
        for part in self.parts:
            part.forget(None)
        self.notes = {name: value for name, value in self.notes.items() if name[0] != "bookmark"}

    def _add_sites(self) -> None:
        sites = dict(self.sites)  # Requests may be reading the old one.
        for name in (DEFAULT_SITE, *self.hosts.aliases):
            if name not in sites:
                sites[name] = self._new_site(name, (self.book.indexes[name], self.book.indexes[None]))
                sites[name].renew_lookalikes()
                site_entries = self._site_entries[name] = SiteEntries(sites[name], name)
                self._appliers |= dict.fromkeys(site_entries.limits, site_entries.apply)
        self.sites = sites


def _is_the_operators(entry: Entry) -> bool:
    return entry.kind in LESSON_KINDS or (entry.kind == "setting" and entry.key not in _OWN_SETTINGS)
