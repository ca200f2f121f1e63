"""Whether a client is the robot that it claims to be. Requests read what is known, and threads find out the rest."""

import enum
import functools
import time
from collections import OrderedDict
from collections.abc import Iterable

from flygate.gate.addresses.errands import Errands
from flygate.gate.addresses.evidence import PRIVATE
from flygate.gate.addresses.networks import canonical, household
from flygate.gate.addresses.ranges import FULL_NAMES, RangeFile, RangeFiles, read_range_files
from flygate.gate.addresses.reverse_dns import ReverseDns
from flygate.gate.request.agents import MAX_CACHED_AGENTS, MAX_USER_AGENT, words_of
from flygate.gate.tuning import GENUINE_LASTS, IMPOSTOR_LASTS, UNKNOWN_LASTS

# How a robot's name starts, and the domains that its operator names for verifying it.
# Not googleusercontent.com: any customer of Google's cloud has a name there.
_GOOGLE = ("googlebot.com", "google.com")
_BING = ("search.msn.com",)
DOMAINS = {
    **dict.fromkeys(("googlebot", "googleother", "google-inspectiontool", "storebot-google"), _GOOGLE),
    **dict.fromkeys(("adsbot-google", "mediapartners-google", "apis-google"), _GOOGLE),
    **dict.fromkeys(("bingbot", "msnbot", "adidxbot", "bingpreview"), _BING),
    **dict.fromkeys(("yandexbot", "yandeximages", "yandexmobilebot"), ("yandex.ru", "yandex.net", "yandex.com")),
    "amazonbot": ("crawl.amazonbot.amazon",),
    "applebot": ("applebot.apple.com",),
    "baiduspider": ("crawl.baidu.com", "crawl.baidu.jp"),
    "petalbot": ("petalsearch.com",),
    "seznambot": ("seznam.cz",),
    "slurp": ("crawl.yahoo.net",),
}
# Answers about genuine robots, and again about all others, so that a flood of impostors displaces no robot.
MAX_CACHED = 10_000


class Identity(enum.Enum):
    GENUINE = "genuine"
    IMPOSTOR = "impostor"
    UNKNOWN = "unknown"  # DNS has not answered yet, or has failed.
    UNVERIFIABLE = "unverifiable"  # There is no way to check this name.


_LASTS = {Identity.GENUINE: GENUINE_LASTS, Identity.IMPOSTOR: IMPOSTOR_LASTS, Identity.UNKNOWN: UNKNOWN_LASTS}

_Question = tuple[str, tuple[str, ...]]  # An address, and the domains in which its name must lie.


class RobotVerifier:
    """A robot with a file of ranges is checked by that alone. Others are checked by DNS, if `use_dns`."""

    def __init__(self, ranges: RangeFiles = (), dns_servers: Iterable[str] = (), use_dns: bool = False) -> None:
        self._files = read_range_files(ranges)
        self._dns = ReverseDns(dns_servers)
        self._names = (*(robot for file in self._files for robot in file.robots), *(DOMAINS if use_dns else ()))
        self._claimed_name = functools.lru_cache(MAX_CACHED_AGENTS)(functools.partial(claimed_name, names=self._names))
        self._genuine: OrderedDict[_Question, tuple[Identity, float]] = OrderedDict()  # The oldest answer is first.
        self._others: OrderedDict[_Question, tuple[Identity, float]] = OrderedDict()
        self._errands = Errands()

    def admits(self, robot: str, address: str) -> bool:
        """Whether a reward for this robot holds at this address. Until DNS has answered, it does not."""
        return self.identify(robot, address) in (Identity.GENUINE, Identity.UNVERIFIABLE)

    def is_proven(self, user_agent: str, address: str) -> bool:
        """Whether it is known to be a true robot. A private address is a proxy's, so DNS is not asked about it."""
        if not self._claimed_name(user_agent[:MAX_USER_AGENT]):
            return False
        return self.identify(user_agent, address, address not in PRIVATE) is Identity.GENUINE

    def identify(self, robot: str, address: str, look_up: bool = True) -> Identity:
        """`robot` is a name or a whole User-Agent. This never waits, and may start a look-up for next time."""
        name = self._claimed_name(robot[:MAX_USER_AGENT])
        if not name:
            return Identity.UNVERIFIABLE
        files = [file for file in self._files if name in file.robots]
        if files:
            return Identity.GENUINE if self._is_in(files, address) else Identity.IMPOSTOR
        address = canonical(address)
        if not address:
            return Identity.IMPOSTOR
        if address.startswith("64:ff9b::"):  # A translator stands between us and an IPv4 address.
            address = household(address)
        question = (address, DOMAINS[name])
        identity, until = self._genuine.get(question) or self._others.get(question) or (Identity.UNKNOWN, -1.0)
        if look_up and time.monotonic() > until:  # The old answer stands until there is a new one.
            self._errands.add(question, functools.partial(self._look_up, question))
        return identity

    def is_in_ranges(self, address: str) -> bool:
        return self._is_in(self._files, address)

    def _is_in(self, files: list[RangeFile], address: str) -> bool:
        for file in files:
            if file.is_due():
                self._errands.add(file, file.refresh)
        return any(address in file.networks for file in files)

    def _look_up(self, question: _Question) -> None:
        confirmed = self._dns.confirms(*question)
        identity = {True: Identity.GENUINE, False: Identity.IMPOSTOR, None: Identity.UNKNOWN}[confirmed]
        until = time.monotonic() + _LASTS[identity]
        if confirmed is None and question in self._genuine:  # An outage unmasks nobody.
            identity = Identity.GENUINE
        is_genuine = identity is Identity.GENUINE
        cache = self._genuine if is_genuine else self._others
        other = self._others if is_genuine else self._genuine
        cache[question] = (identity, until)
        cache.move_to_end(question)
        if len(cache) > MAX_CACHED:
            cache.popitem(last=False)
        other.pop(question, None)


def claimed_name(user_agent: str, names: tuple[str, ...] = tuple(DOMAINS)) -> str:
    """The first of `names` that it calls itself, or "". `Googlebot-Image` is a Googlebot."""
    lowered = user_agent.lower()
    if not any(map(lowered.__contains__, (*names, *FULL_NAMES))):  # As with most, and finding the words costs more.
        return ""
    words = [FULL_NAMES.get(word, word) for word in words_of(user_agent)]
    return next((name for name in names if _has_start(words, name)), "")


def short_names(words: frozenset[str]) -> frozenset[str]:
    """What else a robot with these words is called, so that a lesson about `AdsBot` finds `AdsBot-Google-Mobile`."""
    names = {name for short, full in FULL_NAMES.items() for name in (short, full) if _has_start(words, full)}
    return frozenset(names)


def _has_start(words: Iterable[str], start: str) -> bool:
    return any(word.startswith(start) for word in words)
