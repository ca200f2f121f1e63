"""Groups of robots, by the tags of the `crawler-user-agents` list. The list is read when a group is first used."""

import functools
import re
from typing import Any

from flygate.errors import InputError
from flygate.gate.request.agents import MAX_CACHED_AGENTS, MAX_USER_AGENT, may_be_browser
from flygate.text import printable

# Each group's description, and who else is hurt when it is punished.
_GROUPS = {
    "academic": ("research crawlers", ""),
    "advertising": ("ad networks' crawlers", ""),
    "ai-crawler": ("crawlers and fetchers for AI models", ""),
    "archiver": ("web archives and site copiers", ""),
    "browser-automation": ("headless and scripted browsers", "your own end-to-end tests"),
    "feed-reader": ("feed readers and podcast apps", "the people who subscribe to the site"),
    "http-library": ("general HTTP libraries and tools", "most apps, webhooks and scripts that use the site"),
    "monitoring": ("uptime and performance checks", "your own health checks"),
    "scanner": ("attack tools, and scanners of security or compliance", ""),
    "search-engine": ("search engines' crawlers", "the search engines that bring readers"),
    "seo": ("SEO, marketing and data-mining crawlers", ""),
    "social-preview": ("link previews for chats and social sites", "previews of the links that people share"),
}
_ALIASES = {"ai": "ai-crawler", "attack-tool": "scanner", "http-librarie": "http-library"}

# The list tags everything, also services that a site's owner depends on. These are in no group.
_SERVICES = re.compile(
    r"Let's Encrypt|Google.Trust.Services|DigiCert|Certificates-Bridge"  # Certificates.
    r"|CloudFront|Cloudflare-(?:SSL|Custom|Stream)|Prefetch|AppEngine|Salesforce"  # They carry other people's requests.
    r"|Site-?(?:Verification|Association)|AssociationService"  # Proofs of owning the site.
    r"|cron"  # They run the site's jobs.
    r"|gotosocial|VaultPress|BlogVault|Akismet|MoodleBot|Pywikibot|Vercel|kinsta|Nitro|HubSpot|Bling ?ERP"
    r"|ShortPixel",
    re.IGNORECASE,
)
_CALLS_THE_SITE = re.compile(r"webhook|-hook\b|callback|payment|billing|banking|\bIPN\b", re.IGNORECASE)
# It tags as `seo` whatever fits nowhere else. So a robot is one only if that shows in its name or its description.
_CRAWLS = re.compile(r"bot|spider|crawl|scrap|seo|audit", re.IGNORECASE)
_IS_ABOUT_SEO = re.compile(r"\bSEO\b|backlink", re.IGNORECASE)
# The list also has in-app browsers, editors and a phone's build number. So only these count in a browser's User-Agent.
_NEVER_A_PERSON = re.compile(
    r"bot|spider|crawl|scan|preview|imageproxy|synthetic|lighthouse|nikto|cunetix|openvas|nessus|sqlmap|playwright"
    r"|selenium",
    re.IGNORECASE,
)
_PLAIN_TEXT = re.compile(r"(?:[^\\.^$*+?()\[\]{}|]|\\\W)*")


class RobotGroup:
    def __init__(self, name: str, patterns: list[str]) -> None:
        self.name = name
        self.description, also_hurt = _GROUPS[name]
        self.caution = also_hurt and f"punishing the group {name} also denies {also_hurt}"
        self.robots = tuple(sorted({name for pattern in patterns for name in _names_in(pattern)}, key=str.lower))
        self._all = _Patterns(patterns)
        self._in_browsers = _Patterns(list(filter(_NEVER_A_PERSON.search, patterns)))
        self._cached_search = functools.lru_cache(MAX_CACHED_AGENTS)(self._search)

    def matches(self, user_agent: str) -> bool:
        return self._cached_search(user_agent[:MAX_USER_AGENT])

    def _search(self, user_agent: str) -> bool:
        if not self._all.occur_in(user_agent):
            return False
        if self.name != "http-library" and _CALLS_THE_SITE.search(user_agent):
            return False
        return self._in_browsers.occur_in(user_agent) or not may_be_browser(user_agent)


class _Patterns:
    """Nearly all are plain text, which `in` finds many times faster than one long alternation does."""

    def __init__(self, patterns: list[str]) -> None:
        self._texts = [_unescaped(pattern) for pattern in patterns if _PLAIN_TEXT.fullmatch(pattern)]
        self._expressions = [re.compile(pattern) for pattern in patterns if not _PLAIN_TEXT.fullmatch(pattern)]

    def occur_in(self, text: str) -> bool:
        return any(map(text.__contains__, self._texts)) or any(each.search(text) for each in self._expressions)


def group_name(given: str) -> str:
    """The group that an operator means by `AI crawlers` or `attack-tools`. Raises InputError."""
    name = "-".join(given.lower().replace("_", " ").split()).removesuffix("s")
    name = _ALIASES.get(name, name)
    if name not in _GROUPS:
        raise InputError(f"there is no group of robots called '{printable(given)}'. There are: {', '.join(_GROUPS)}")
    return name


def robot_group(name: str) -> RobotGroup:
    """Raises InputError."""
    return _load(group_name(name))


def robot_groups() -> list[RobotGroup]:
    return list(map(_load, _GROUPS))


@functools.cache
def _load(name: str) -> RobotGroup:
    from crawleruseragents import CRAWLER_USER_AGENTS_DATA

    return RobotGroup(name, [robot["pattern"] for robot in CRAWLER_USER_AGENTS_DATA if _belongs(robot, name)])


def _belongs(robot: dict[str, Any], group: str) -> bool:
    if group not in robot.get("tags", ()):
        return False
    pattern = robot["pattern"]
    description = robot.get("description", "")
    examples = robot.get("instances", ())
    if _SERVICES.search(pattern) or _CALLS_THE_SITE.search(f"{pattern} {description}"):
        return False
    is_never_matched = examples and all(map(may_be_browser, examples)) and not _NEVER_A_PERSON.search(pattern)
    if is_never_matched:
        return False
    return group != "seo" or bool(_CRAWLS.search(" ".join([pattern, *examples])) or _IS_ABOUT_SEO.search(description))


def _names_in(pattern: str) -> list[str]:
    """For people to read: `Ahrefs(Bot|SiteAudit)` stands for two, and `[wW]get` for one."""
    text = re.sub(r"\(\^\| \)|\(\[\^-\]\|\$\)|^\^|\$$", "", pattern)
    text = re.sub(r"\[\\s\\S\]\*|\\d[\\.d+]*", "…", text)
    text = re.sub(r"\[(\w)\w\]", r"\1", text)
    choice = re.fullmatch(r"(.*)(?<!\\)\((.*\|.*)\)(.*)", text)
    names = [f"{choice[1]}{each}{choice[3]}" for each in choice[2].split("|")] if choice else text.split("|")
    return [_unescaped(name).strip(" /;") for name in names]


def _unescaped(pattern: str) -> str:
    return re.sub(r"\\(\W)", r"\1", pattern)
