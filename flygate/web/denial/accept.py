"""Which kind of denial a client asks for."""

import re

HTML = b"text/html; charset=utf-8"
JSON = b"application/json"
TEXT = b"text/plain; charset=utf-8"

_KINDS = {b"text/html": HTML, b"application/xhtml+xml": HTML, b"application/json": JSON, b"text/plain": TEXT}
_QUALITY = re.compile(rb";\s*q=(\d(?:\.\d*)?)")


def preferred(accept: bytes) -> bytes:
    """The content type to answer in. Wildcards get text: a browser names HTML when it shows a page."""
    best = TEXT
    best_quality = 0.0
    for item in accept.lower().split(b","):
        name = item.partition(b";")[0].strip()
        kind = JSON if name.endswith(b"+json") else _KINDS.get(name)
        stated = _QUALITY.search(item)
        quality = float(stated[1]) if stated else 1.0
        if kind and quality > best_quality:
            best = kind
            best_quality = quality
    return best
