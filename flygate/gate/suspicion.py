"""Which of the probes that a site has answered may be leaks, where nobody has seen the answer."""

import re

from flygate.gate.answers import places
from flygate.gate.guessing.doors import is_sign_in
from flygate.gate.request import flags
from flygate.gate.request.kinds import kind_of
from flygate.gate.request.paths import ID

_DIAGNOSTICS = re.compile(r"info\b|status|actuator|debug|dump|trace|profiler|\benv\b")
_LEAKING_NAMES = places.is_of_settings, places.is_guessed_archive, places.is_guessed_log, places.is_of_dump


def is_worth_reporting(pattern: str, is_sites_type: bool) -> bool:
    """`is_sites_type` says that the site serves readers other files with this ending."""
    if places.is_secret_name(pattern):
        return True
    name = pattern.rpartition("/")[2]
    # A site means to serve its sign-in page, a directory's own page, and numbered ones such as `/404.php`.
    if is_sign_in(pattern) or kind_of(pattern) & flags.DEFAULT_DOCUMENT or name.startswith(ID):
        return False
    is_foreign_file = "." in name and not is_sites_type
    if is_foreign_file or _DIAGNOSTICS.search(pattern):
        return True
    is_script = not places.is_safe_to_fetch(pattern.replace(ID, "0"))  # It runs, and shows nothing of itself.
    return not is_script and is_named_like_leak(pattern)


def is_named_like_leak(pattern: str) -> bool:
    return bool(_DIAGNOSTICS.search(pattern)) or any(is_named(pattern) for is_named in _LEAKING_NAMES)
