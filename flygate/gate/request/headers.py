"""Reads a request's headers in one pass. Names may be in any case, and may repeat."""

from flygate.gate.request.agents import MAX_USER_AGENT
from flygate.gate.request.flags import BLAMELESS, SIGNED_IN
from flygate.gate.request.paths import MAX_PATH
from flygate.jit import entry, inlined_step
from flygate.jit.lent_pairs import Pairs, count_pairs
from flygate.jit.results import as_bytes, from_latin1
from flygate.jit.texts import NOWHERE, find, has_at, is_among, is_word, lower, name_at, part, skip_spaces, value_at

MAX_AUTHORIZATION = 8192  # Bytes. Servers refuse longer ones.
MAX_ACCEPT = 512
NAME_THE_VISITOR = tuple(
    b"x-forwarded-for x-real-ip cf-connecting-ip true-client-ip fastly-client-ip x-azure-clientip forwarded".split()
)
SLASH, QUESTION_MARK, HASH, COLON, SEMICOLON, ZERO, NINE, K, Z = b"/?#:;09kz"


@entry
def read_user_agent(headers: Pairs) -> str:
    for number in range(count_pairs(headers)):
        if is_word(name_at(headers, number), b"user-agent"):
            return from_latin1(part(value_at(headers, number), 0, MAX_USER_AGENT))
    return from_latin1(b"")


@entry
def lists_authorization(headers: Pairs) -> bool:
    for number in range(count_pairs(headers)):
        if is_word(name_at(headers, number), b"authorization") and len(value_at(headers, number)):
            return True
    return False


@inlined_step
def _hints_at_credentials(name: bytes) -> bool:
    """Each such name has a letter that few others have."""
    for at in range(len(name)):
        letter = lower(name[at])
        if letter == Z and has_at(name, at - len(b"authori"), b"authorization"):
            return True
        if letter == K and has_at(name, at - len(b"to"), b"token"):
            return True
        if letter == K and has_at(name, at, b"key") and not has_at(name, at - len(b"websocket-"), b"websocket-"):
            return True
    return False


@inlined_step
def _marks_prefetch(name: bytes) -> bool:
    return has_at(name, len(name) - len(b"purpose"), b"purpose") or is_word(name, b"x-moz")


@inlined_step
def _has_apps_cookie(cookies: bytes) -> bool:
    start = 0
    while start < len(cookies):
        start = skip_spaces(cookies, start)
        if start < len(cookies) and cookies[start] != SEMICOLON and not has_at(cookies, start, b"flygate_"):
            return True
        while start < len(cookies) and cookies[start] != SEMICOLON:
            start += 1
        start += 1
    return False


@inlined_step
def _without_port(host: bytes) -> bytes:
    end = len(host)
    while end and ZERO <= host[end - 1] <= NINE:
        end -= 1
    return part(host, 0, end - 1) if end and host[end - 1] == COLON else host


@inlined_step
def _is_same_host(one: bytes, other: bytes) -> bool:
    one = _without_port(one)
    other = _without_port(other)
    is_same = len(one) == len(other)
    for at in range(min(len(one), len(other))):
        is_same &= lower(one[at]) == lower(other[at])
    return is_same


@inlined_step
def _own_path(referer: bytes, host: bytes, forwarded_host: bytes) -> bytes:
    """Without a `host` to compare, any is the site's own. A log's reader has already taken that off."""
    if has_at(referer, 0, b"https://"):
        start = end = len(b"https://")
    elif has_at(referer, 0, b"http://"):
        start = end = len(b"http://")
    else:
        return part(referer, 0, MAX_PATH * has_at(referer, 0, b"/"))
    while end < len(referer) and referer[end] != SLASH and referer[end] != QUESTION_MARK and referer[end] != HASH:
        end += 1
    named = part(referer, start, end)
    if len(host) and not (_is_same_host(named, host) or _is_same_host(named, forwarded_host)):
        return part(referer, 0, 0)
    return part(referer, end, MAX_PATH) if end < len(referer) else part(b"/", 0, 1)


@entry
def scan_headers(headers: Pairs) -> tuple[int, bytes, bytes, bytes, bool, bool, bool, bool]:
    """The fields of an `Asker`."""
    referer = host = forwarded_host = fetch_site = accept = authorization = nothing = part(b"/", 0, 0)
    found = authorizations = 0
    has_our_cookie = is_forwarded = False
    for number in range(count_pairs(headers)):
        name = name_at(headers, number)
        if is_word(name, b"host"):
            host = value_at(headers, number)
        elif is_word(name, b"referer"):
            referer = value_at(headers, number)
        elif is_word(name, b"x-forwarded-host"):
            forwarded_host = value_at(headers, number)
        elif is_word(name, b"sec-fetch-site"):
            fetch_site = value_at(headers, number)
        elif is_word(name, b"accept") and not len(accept):
            accept = part(value_at(headers, number), 0, MAX_ACCEPT)
        elif is_word(name, b"cookie"):
            cookies = value_at(headers, number)
            found |= SIGNED_IN * _has_apps_cookie(cookies)
            has_our_cookie |= find(cookies, b"flygate_", 0) != NOWHERE
        elif is_word(name, b"authorization"):
            authorization = part(value_at(headers, number), 0, MAX_AUTHORIZATION)
            authorizations += 1
            found |= SIGNED_IN
        else:
            found |= SIGNED_IN * _hints_at_credentials(name)
            found |= BLAMELESS * _marks_prefetch(name)
            is_forwarded |= is_among(name, NAME_THE_VISITOR)
    is_cross_site = is_word(fetch_site, b"cross-site")
    if is_word(fetch_site, b"same-origin"):
        host = nothing
        referer = referer if len(referer) else part(b"/", 0, 1)  # A Referrer-Policy has dropped it.
    path = as_bytes(_own_path(referer, host, forwarded_host))
    if is_cross_site or has_at(accept, 0, b"image/"):  # Over plain HTTP, browsers say no more.
        found |= BLAMELESS
    repeats = authorizations > 1
    return found, path, as_bytes(accept), as_bytes(authorization), is_cross_site, has_our_cookie, is_forwarded, repeats
