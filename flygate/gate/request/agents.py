"""What a User-Agent calls itself, apart from the words that browsers use."""

import re

MAX_USER_AGENT = 512
MAX_CACHED_AGENTS = 2048

_ASIDE = re.compile(r"(?:https?://|www\.)[^\s;)]*|[^\s;(@]*@[^\s;)]*|\(like [^)]*\)")  # Not its own name.
_ROBOT_SIGN = re.compile(r"bot|spider|crawl|headless|compatible|https?:|@")
_WORD = re.compile(r"[a-z0-9][\w-]*(?:\.[a-z]{2,})*")
_VERSION = re.compile(r"/[^\s;)]*|[-_ ]v?\d[\d._-]*+(?![a-z])")
_PLATFORM = re.compile(r"\((?:linux|android|iphone|ipad|ipod|macintosh|windows|x11)\b[^)]*\)")
_SEPARATOR = re.compile(r"[,;|\n]| and | or ")
_BOT = re.compile(r"[\w-]{2,}(?:bot|spider|crawler)(?:/\S*)?", re.IGNORECASE)
_VERSIONED_BOT = re.compile(r"(?<![\w-])(?=[\w-]*(?:bot|spider|crawler))[\w-]++(?=/\d)")
_BROWSER_WORDS = frozenset(
    "mozilla applewebkit webkit khtml like gecko chrome chromium crios safari mobile version firefox fxios edg edge "
    "edga edgios opr opera opt samsungbrowser yabrowser ucbrowser miuibrowser huaweibrowser vivaldi brave duckduckgo "
    "ddg gsa msie trident compatible windows nt win64 wow64 x64 x86 x86_64 x11 linux ubuntu android iphone ipad ios "
    "macintosh intel mac os x cpu cros rv wv u k en en-us build".split()
)


def words_of(user_agent: str) -> frozenset[str]:
    """Its words, without versions, links and devices. One with no words at all is called `-`."""
    text = user_agent[:MAX_USER_AGENT].lower()
    without_platform = _PLATFORM.sub(_robots_in_platform, text)
    words = _WORD.findall(_VERSION.sub(" ", _ASIDE.sub(" ", without_platform)))
    return frozenset([word for word in words if not word.isdigit()] or ["-"])


def _robots_in_platform(platform: re.Match[str]) -> str:
    """A robot's name has a version, which tells it from a phone such as the CUBOT."""
    return platform[0].partition("compatible")[2] or " ".join(_VERSIONED_BOT.findall(platform[0]))


def robot_name(user_agent: str) -> frozenset[str]:
    """Such as `{"gptbot"}`. A common browser has none."""
    return words_of(user_agent) - _BROWSER_WORDS


def split_robots(text: str) -> list[str]:
    """The robots in a list such as `CCBot, ClaudeBot`. A whole User-Agent is one, whatever commas it has."""
    parts = [part.strip() for part in _SEPARATOR.split(text) if robot_name(part) - {"-"}]
    if len(parts) == 1 and all(_BOT.fullmatch(word) for word in parts[0].split()):
        parts = parts[0].split()
    return parts if len(parts) > 1 and "(" not in text else [text]


def may_be_browser(user_agent: str) -> bool:
    """Also one with a name of its own, such as an app's built-in browser."""
    text = user_agent[:MAX_USER_AGENT].lower()
    return not robot_name(text) or bool(_PLATFORM.search(text) and not _ROBOT_SIGN.search(text))
