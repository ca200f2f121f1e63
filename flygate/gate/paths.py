"""One spelling for each path: its pattern."""

import re
from urllib.parse import unquote

MAX_PATH = 16_384  # Twice what nginx and Apache accept.
MAX_PATTERN = 200
ID = "{id}"

_ORIGIN = re.compile(r"[a-zA-Z][\w+.-]*://[^/]*")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN = re.compile(r"(?:/[a-z_]{1,19}+(?:[.-][a-z_]{1,19}+)*+)*+/?")  # Most paths need no work.
_MAY_HOLD_ID = re.compile(r"[\dA-Z@]|[a-z]{16}")
_ID_PIECE = re.compile(
    r"""(?x) [\d_:,-]*\d[\d_:,-]*$                                  # A number, a date, an address.
    | (?=.*\d)[0-9a-fA-F:-]{7,}$ | [a-fA-F]{16,}$                   # Hex, a UUID.
    | .*?(?<![a-zA-Z\d])(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{16} # A long run of letters and digits.
    | .*?(?<![a-zA-Z])[a-zA-Z]{32}
    """
)
_RANDOM_TURN = re.compile(r"[a-zA-Z]\d|\d[a-zA-Z]|[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z]")


def decode(path: str) -> str:
    """The path as the most lenient server would read it, in its own letter case."""
    for _ in range(4):  # Scanners encode twice, to get past a proxy that decodes once.
        if "%" not in path:
            break
        path = unquote(path)
    if not path.startswith("/") and (origin := _ORIGIN.match(path)):
        path = path[origin.end() :]
    if not path.isprintable():
        path = _UNPRINTABLE.sub("\ufffd", path)
    return path.replace("\\", "/")


def resolve(decoded: str) -> list[str]:
    """The segments that remain of `.`, `..`, `//` and `;params`."""
    segments: list[str] = []
    for segment in decoded.split("/"):
        segment = segment.partition(";")[0]
        if segment == "..":
            del segments[-1:]
        elif segment and segment != ".":
            segments.append(segment)
    return segments


def pattern_of(decoded: str) -> str:
    if _PLAIN.fullmatch(decoded):
        pattern = decoded.removesuffix("/") or "/"
    else:
        segments = resolve(decoded)
        del segments[MAX_PATTERN // 4 : -MAX_PATTERN // 4]  # They would be cut below.
        pattern = "/" + "/".join([_mask(s) if _MAY_HOLD_ID.search(s) else s for s in segments]).lower()
    if len(pattern) > MAX_PATTERN:
        return f"{pattern[: MAX_PATTERN // 2]}…{pattern[-MAX_PATTERN // 2 + 1 :]}"
    return pattern


def normalise(target: str) -> str:
    """The pattern of a request target: decoded, resolved, in lower case, with no query, and `{id}` for each id."""
    return pattern_of(decode(target.partition("?")[0][:MAX_PATH]))


def _mask(segment: str) -> str:
    """Ids and tokens are masked between dots, which leaves `{id}.php` its extension."""
    if "@" in segment[1:] and "." in segment and not segment.partition("@")[2][:3].rstrip(".x").isdigit():
        return ID  # A mailbox, but not `/@name` or `logo@2x.png`.
    pieces: list[str] = []
    for piece in segment.split(".", 16):
        piece = ID if _is_id(piece) else piece
        if piece != ID or pieces[-1:] != [ID]:
            pieces.append(piece)
    return ".".join(pieces)


def _is_id(piece: str) -> bool:
    if len(piece) > MAX_PATTERN or _ID_PIECE.match(piece):
        return True
    # Random text keeps turning between digits, capitals and small letters. Words, even in camelCase, do not.
    return len(piece) >= 8 and len(_RANDOM_TURN.findall(piece)) >= max(3, min(len(piece) // 9, 5))
