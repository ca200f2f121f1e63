"""Whether an address has a token that nobody could guess."""

import re

from flygate.gate import tuning
from flygate.gate.request.ids import mask_ids
from flygate.gate.request.paths import ID, MAX_PATH
from flygate.gate.request.spelling import decode

_LONG_RUNS = re.compile(rf"[A-Za-z0-9_-]{{{tuning.UNGUESSABLE_LENGTH},}}").findall
_TURNS = re.compile(r"[A-Za-z][0-9]|[a-z][A-Z]").findall
# Not any parameter, since scanners add random ones to get past caches.
_SIGNATURES = re.compile(r"(?:sig|signature|token|key|hmac|auth|code|secret)=([^&]+)", re.IGNORECASE).findall


def has_token(target: str, pattern: str) -> bool:
    """In the path, or as a signature in the query. Those of the files in `.git/` do not count."""
    if ID not in pattern and "?" not in target:
        return False
    path, _, query = target[:MAX_PATH].partition("?")
    texts = [decode(path).partition("/.")[0], *_SIGNATURES(query)]
    return any(map(_is_random, _LONG_RUNS(" ".join(texts))))


def _is_random(run: str) -> bool:
    """A date or a counter is an id too, but can be guessed."""
    return len(_TURNS(run)) >= tuning.UNGUESSABLE_TURNS and mask_ids(f"/{run}") == f"/{ID}"
