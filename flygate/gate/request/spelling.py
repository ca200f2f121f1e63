"""A path as a server would read it."""

import re
from urllib.parse import unquote

MAX_DECODINGS = 4  # Scanners encode twice, to get past a proxy that decodes once.

_ORIGIN = re.compile(r"[a-zA-Z][\w+.-]*://[^/]*")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def decode(path: str) -> str:
    """The path as the most lenient server would read it, in its own letter case."""
    rounds = 0
    while "%" in path and rounds < MAX_DECODINGS:
        path = unquote(path)
        rounds += 1
    if path[:1] != "/":
        origin = _ORIGIN.match(path)
        path = (path[origin.end() :] or "/") if origin else f"/{path}"
    if not path.isprintable():
        path = _UNPRINTABLE.sub("\ufffd", path)
    return path.replace("\\", "/")


def resolve(decoded: str) -> str:
    """What remains of `.`, `..`, `//`, `;params` and a closing slash."""
    if "/." not in decoded and "//" not in decoded and ";" not in decoded:
        return decoded.removesuffix("/") or "/"
    segments: list[str] = []
    for segment in decoded.split("/"):
        segment = segment.partition(";")[0]
        if segment == "..":
            del segments[-1:]
        elif segment and segment != ".":
            segments.append(segment)
    return "/" + "/".join(segments)


def climbs_above_root(decoded: str) -> bool:
    depth = 0
    for segment in decoded.split("/"):
        name = segment.partition(";")[0]
        if name == "..":
            depth -= 1
        elif name not in ("", "."):
            depth += 1
        if depth < 0:
            return True
    return False
