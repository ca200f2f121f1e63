"""Robots that go wherever a link leads. Anyone can send one to any path, so its address is never banned."""

import functools
import re

from flygate.gate.addresses.groups import robot_group
from flygate.gate.request.agents import MAX_CACHED_AGENTS, MAX_USER_AGENT

_GROUPS = ("search-engine", "social-preview", "feed-reader", "archiver", "monitoring", "ai-crawler")
# No list has them all, since every chat and forum brings its own. But they say what they do, or who runs them.
_SAYS_WHAT_IT_DOES = re.compile(
    r"preview|unfurl|embed|onebox|open-?graph|thumbnail|fetcher|image-?proxy|link[ _-]?(?:check|expand)|\bvia \w",
    re.IGNORECASE,
)
_SAYS_WHO_RUNS_IT = re.compile(r"[+(; ](?:https?://|mailto:|www\.)|\w@[\w-]+\.[a-z]{2}", re.IGNORECASE)
_SAYS_IT_SCANS = re.compile(r"scan|vuln|exploit|pentest|fuzz|\$\{", re.IGNORECASE)


def fetches_for_others(user_agent: str) -> bool:
    return _fetches_for_others(user_agent[:MAX_USER_AGENT])


@functools.lru_cache(MAX_CACHED_AGENTS)
def _fetches_for_others(user_agent: str) -> bool:
    if any(robot_group(name).matches(user_agent) for name in _GROUPS):
        return True
    if _SAYS_IT_SCANS.search(user_agent) or robot_group("scanner").matches(user_agent):
        return False
    if _SAYS_WHAT_IT_DOES.search(user_agent):
        return True
    return bool(_SAYS_WHO_RUNS_IT.search(user_agent)) and not robot_group("http-library").matches(user_agent)
