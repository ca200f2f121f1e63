"""Where Continue leads: always to this site."""

import re
from urllib.parse import quote, urlsplit

from flygate.web.exchange import Asked, header

# Not a backslash, which browsers read as a slash, nor the tabs and line breaks that they drop.
_UNCHANGED = "/?%!$&'()*+,:;=@[]|"
# `//host` names another site. So may `/%2fhost` or `/.//host`, once a proxy has tidied it.
_LEADING = re.compile(r"(?:/|%2f|%5c|%09|%0a|%0d)*", re.I)
_DOT_SEGMENT = re.compile(r"(?<=/)(?:\.|%2e){1,2}(?:/|$)", re.I)
_PLAIN = re.compile(rb"(?:/[\w-][\w.-]*)+/?")


def on_this_site(target: bytes) -> str:
    """`target` as ASCII that no browser can read as another origin."""
    if _PLAIN.fullmatch(target):  # As most are, and each step below costs as much as this one.
        return target.decode()
    path, mark, query = quote(target, _UNCHANGED).partition("?")
    path = _DOT_SEGMENT.sub("", f"/{path}")  # A browser has resolved these before it asks.
    return f"/{_LEADING.sub('', path, count=1)}{mark}{query}"


def home(asked: Asked) -> str:
    if not asked.root:
        return "/"
    return on_this_site(asked.root.partition(b"?")[0] + b"/").replace(";", "%3B")  # It is also a cookie's Path.


def is_repeatable(asked: Asked) -> bool:
    return asked.method in ("GET", "HEAD")


def wanted(asked: Asked) -> str | None:
    """A form's data cannot follow a redirect, so its sender goes back to the form's page. None if that is not known."""
    if is_repeatable(asked):
        return on_this_site(asked.target)
    try:
        referer = urlsplit(header(asked.headers, b"referer"))
    except ValueError:
        return None
    is_this_site = bool(referer.netloc) and referer.netloc.decode().lower() == asked.host.lower()
    page = referer._replace(scheme=b"", netloc=b"").geturl()
    may_be_origin_only = page in (b"", b"/")  # As some values of Referrer-Policy cut it.
    return on_this_site(page) if is_this_site and not may_be_origin_only else None
