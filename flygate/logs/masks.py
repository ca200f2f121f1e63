"""Take what could identify a person, or let someone in, out of a path or a User-Agent."""

import re
from ipaddress import IPv6Address
from urllib.parse import quote, unquote

MAX_TEXT = 2048
AT = r"(?:@|\s?[\[({]at[\])}]\s?)"
# logo@2x.png is a picture.
MAILBOX = re.compile(rf"(?<![\w.+'-])[\w.+'-]++{AT}(?!\d(?:\.\d)?x\.[a-z]{{3,4}}\b)(?:[\w-]++\.)+[^\W\d_]{{2,}}", re.I)
OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
IPV4 = re.compile(rf"(?<!\d){OCTET}(?:\.{OCTET}){{3}}(?!\d)|(?:(?<=ip-)|(?<=ec2-)){OCTET}(?:-{OCTET}){{3}}(?!\d)")
IPV6 = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{0,4}:){2,8}[0-9a-f]{0,4}", re.I)
# Chrome/141.0.0.0 and rv:1.9.2.13 look like addresses.
VERSION = re.compile(r"((?<![^\s(;])(?:[A-Za-z][\w-]*+/|rv:)\d[\d.]*+(?![^\s);,]))")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
JWT = re.compile(r"eyJ[\w-]{8,}+(?:\.[\w-]*+)*")
RUN = re.compile(r"[A-Za-z0-9_+=-]{9,}")
SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
OPAQUE = re.compile(r"\d{9}|[0-9a-fA-F]{16}|[a-z0-9]{24}|(?=[a-z]{0,13}\d)[a-z0-9]{14}|[A-Z0-9]{16}")
BEFORE_A_TOKEN = re.compile(
    r"reset|token|invit|verif|confirm|unsubscribe|activat|magic|share|session|hook|secret", re.I
)
PLAIN_NAME = re.compile(r"[a-z]{0,11}(?:[._-][a-z]{1,11})*")
PARAMETER_NAME = re.compile(r"[A-Za-z_][\w.\[\]-]{0,39}")
AUTHORITY = re.compile(r"^([A-Za-z][\w+.-]*://)[^/?#]*|^[\w.\[\]:-]+:\d+$")
CREDENTIALS = re.compile(r"(?<=://)[^\s/@]++@")
ASSIGNMENT = re.compile(r"=[^\s;&)]+")
LABELLED_SECRET = re.compile(r"((?:token|key|secret|password|bearer)[: ]\s*)[^\s;)]+", re.I)


def mask_target(target: str) -> str:
    target = AUTHORITY.sub(r"\1[host]", cut(target).partition("#")[0])
    path, mark, query = target.partition("?")
    segments, after_hint = [], False
    for segment in path.split("/"):
        is_token = after_hint and not PLAIN_NAME.fullmatch(segment)
        segments.append("[token]" if is_token else mask_segment(segment))
        after_hint = after_hint or (len(segment) <= 20 and bool(BEFORE_A_TOKEN.search(segment)))
    return "/".join(segments) + mark + "&".join(map(mask_parameter, query.split("&") if query else ()))


def mask_segment(segment: str) -> str:
    """Keep the spelling, which may be a scanner's trick, unless there is something to hide."""
    plain = decoded(segment)
    masked = mask_text(re.sub(r"([=?]).+", r"\1[value]", plain, flags=re.DOTALL))
    return segment if masked == plain else quote(masked, safe="[]=;:@,+")


def mask_parameter(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    name = decoded(name)
    if not (equals and PARAMETER_NAME.fullmatch(name)) or value.strip("=") == "" != value:
        return "[value]"
    return f"{mask_text(name)}={'[value]' if value else ''}"


def mask_user_agent(agent: str) -> str:
    agent = CREDENTIALS.sub("", decoded(cut(agent)))
    agent = LABELLED_SECRET.sub(r"\1[token]", ASSIGNMENT.sub("=[value]", agent))
    return "".join(piece if place % 2 else mask_text(piece) for place, piece in enumerate(VERSION.split(agent)))


def mask_text(text: str) -> str:
    text = IPV4.sub("[ip]", MAILBOX.sub("[email]", text))
    if ":" in text:
        text = IPV6.sub(mask_ipv6, text)
    return RUN.sub(mask_run, UUID.sub("[token]", JWT.sub("[token]", text)))


def mask_ipv6(match: re.Match[str]) -> str:
    for candidate in (match[0], match[0].strip(":"), match[0].removeprefix(":"), match[0].rpartition(":")[0]):
        try:
            return "[ip]" if int(IPv6Address(candidate)) else match[0]
        except ValueError:
            continue
    return match[0]


def mask_run(match: re.Match[str]) -> str:
    """Words change between letters, capitals and digits seldom; random text does so all the time."""
    run = match[0]
    words = re.split(r"[_+=-]+", run)
    changes = len(SYLLABLE.findall(run)) - len(words)
    restless = changes >= 4 and changes * 5 > len(run)
    return "[token]" if restless or OPAQUE.search(run) else run


def decoded(text: str) -> str:
    return unquote(unquote(unquote(text)))


def cut(text: str) -> str:
    """Shorten at a separator, since half a mailbox would not be recognised."""
    return text if len(text) <= MAX_TEXT else text[: max(text.rfind(mark, 0, MAX_TEXT) for mark in "/ &") + 1] + "[cut]"
