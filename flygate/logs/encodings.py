"""How CloudFront and IIS encode their fields, whether the log is text, JSON or a table."""

from collections.abc import Collection
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from flygate.logs.row import Row

Encoding = Literal["cloudfront", "iis"] | None

MAX_CACHED = 1024  # characters
ONLY_IIS_HAS = frozenset({"sip", "sport", "ssitename", "scsubstatus", "scwin32status", "csusername"})
SHOW_THE_ENCODING = ONLY_IIS_HAS | {"resulttype"}


def encoding_of(names: Collection[str]) -> Encoding:
    """By the fields' names, in lower case and without punctuation. CloudFront lets its user leave any out."""
    if "csuristem" not in names:
        return "cloudfront" if "resulttype" in names and "requestip" in names else None  # as Athena names them
    return "cloudfront" if ONLY_IIS_HAS.isdisjoint(names) else "iis"


def decode_fields(row: Row, encoding: Encoding) -> None:
    if encoding == "cloudfront":  # It encodes the percent sign of what was encoded already.
        row.path = row.path.replace("%25", "%")
        row.referer = row.referer.replace("%25", "%")
    decode = _remembered if len(row.user_agent) + len(row.forwarded_for) < MAX_CACHED else _decoded
    row.user_agent = decode(row.user_agent, encoding)
    row.forwarded_for = decode(row.forwarded_for, encoding)


def _decoded(text: str, encoding: Encoding) -> str:
    if " " in text:  # Whatever exported it has decoded it.
        return text
    if encoding == "cloudfront":
        return unquote(unquote(text))
    # IIS writes a space as "+", so "++http" was " +http".
    return text.replace("+", " ").replace("  http", " +http").replace("( http", "(+http")


_remembered = lru_cache(4096)(_decoded)
