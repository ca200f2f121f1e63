"""Take what could identify a person, or let someone in, out of a path, a User-Agent or a log line.

This goes by shape and by place, so a name or a code that reads like a word may not be found.
"""

import re
from functools import lru_cache
from ipaddress import IPv6Address
from string import ascii_lowercase
from urllib.parse import quote, unquote

MAX_TEXT = 2048
MAX_LINE = 300
MAX_CACHED = 128
TOKEN = "[token]"
# What the segments so far say about the next one.
NO_HINT = 0
CODE_MAY_COME = 1
CODE_IS_DUE = 2
IN_A_VALUE = -1

AT = r"(?:@|\s?[\[({]at[\])}]\s?)"
# logo@2x.png is a picture.
MAILBOX = re.compile(rf"(?<![\w.+'-])[\w.+'-]++{AT}(?!\d(?:\.\d)?x\.[a-z]{{3,4}}\b)(?:[\w-]++\.)+[^\W\d_]{{2,}}", re.I)
OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
IPV4 = re.compile(rf"(?<!\d){OCTET}(?:\.{OCTET}){{3}}(?!\d)|(?:(?<=ip-)|(?<=ec2-)){OCTET}(?:-{OCTET}){{3}}(?!\d)")
IPV6 = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{0,4}:){2,8}[0-9a-f]{0,4}", re.I)
# Telephones, cards, and social security and account numbers, however they are grouped.
GROUPED_NUMBER = re.compile(r"\+?\(?\d++(?:[-._ +()]{1,2}\d++)*+")
DATE = re.compile(r"(?:19|20)\d\d[-._][01]\d[-._][0-3]\d(?!\d)|[0-3]\d[-._][0-3]\d[-._](?:19|20)\d\d(?!\d)")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
JWT = re.compile(r"ey[Jj][\w-]{8,}+(?:\.[\w-]*+)*")
RUN = re.compile(r"[A-Za-z0-9_+=~-]{6,}")
WORD = re.compile(r"[A-Za-z0-9]+")
OPAQUE = re.compile(r"[0-9a-fA-F]{16}|[a-z0-9]{24}|(?=[a-z]{0,13}\d++[a-z])[a-z0-9]{14}|[A-Z0-9]{16}")

# For each letter, those that follow it in 99% of the letter pairs of real links' words.
FOLLOWERS = (
    "abcdefghiklmnpqrstuvwxyz abcdeijlmorsuy acdefhiklmoprstuy abcdefghilmnoprstuvwy abcdefghijklmnopqrstuvwxyz "
    "aefilorstuy aeghilmnorstuy adeilmnoprstuy abcdefgjklmnoprstuvxz aeiosu abceilnorstuy abcdefgiklmoprstuvwy "
    "abceilmnopsuy abcdefghiklmnoprstuvyz abcdefghijklmnoprstuvwxyz abcdefghilmoprstuy lu abcdefghiklmnoprstuvwy "
    "acdefhiklmnopqrstuwy abcdefghilmnoprstuwyz abcdefgiklmnprstxyz aeiosu adehilnorst aceimptx abceilmnoprstw aeiouz"
).split()
RARE_PAIR = "|".join(
    f"{letter}(?![{after}])(?=[a-z])" for letter, after in zip(ascii_lowercase, FOLLOWERS, strict=True)
)
# What random text does all the time and words do seldom. camelCase and a closing number are left out.
ODDITY = re.compile(rf"{RARE_PAIR}|[a-z](?=[A-Z](?![a-z]{{2}}))|[A-Z](?=[A-Z][a-z](?![a-z]))|\d(?=[A-Za-z])")
INNER_NUMBER = re.compile(r"[A-Za-z]\d+(?=[A-Za-z])")

# After the first kind of word comes a code, unless it is the name of a step. After the second, it may be a title.
BEFORE_A_CODE = re.compile(
    r"(?<!p)reset|token(?!i)|invit|verif|confirm|unsubscribe|activat|magic.?l|passwo|passcode|recover|redeem|voucher|coupon"
    r"|referral|rsvp|api.?key|\b(?:otp|ssn|pin|magic|secret)\b"
)
BEFORE_A_NAME_OR_CODE = re.compile(
    r"share|session|hook|secret|\b(?:join|codes?|keys?|auth|login|claim|gift|orders?|tickets?|booking|track|[dijlrst])\b"
)
BEFORE_A_PERSON = re.compile(r"(?:user|member|profile|customer|patient|student|employee|contact)s?|people|u", re.I)
STEPS = frozenset(
    "accept account activate add admin all api auth callback cancel change check code complete config confirm create "
    "decline delete done edit email error expired failed forgot form help id index info invalid key link list login "
    "logout mail new password pending phone refresh request resend reset revoke send sent set settings start status "
    "submit success thanks token update user users v1 v2 v3 validate verify".split()
)
ENDING = re.compile(r"\.(?:pdf|html?|json|xml|txt|csv|ics|zip|png|jpe?g|gif|svg|js|css)$")
FILE_NAME = re.compile(r"\.[a-z].*|.*\.[a-z][a-z0-9]{1,5}", re.DOTALL)
SCRIPT_NAME = re.compile(r"[\w.-]{1,20}\.(?:php\d?|phtml|aspx?|jsp|cgi)", re.I)
PLACEHOLDER = re.compile(r"\{id\}|\[(?:token|value|email|ip|host|cut|name)\]")
LABELLED_VALUE = re.compile(r"([=?]|(?:passw(?:or)?d|token|secret|key):).+", re.I | re.DOTALL)
OPENS_A_VALUE = re.compile(r"\?|(?:pass|pwd|token|secret|key|auth)\w{0,8}=", re.I)

# Chrome/141.0.0.0 and rv:1.9.2.13 look like addresses.
VERSION = re.compile(r"((?<![^\s(;])(?:[A-Za-z][\w-]*+/|rv:)\d[\d.]*+(?![^\s);,])|\b(?:Mobile|Build)/[\w.-]{1,24}+\b)")
PARAMETER_NAME = re.compile(r"[A-Za-z_][\w.\[\]-]{0,39}")
AUTHORITY = re.compile(r"^([A-Za-z][\w+.-]*://)[^/?#]*|^[\w.\[\]:-]+:\d+$")
CREDENTIALS = re.compile(r"(?<=/)[^\s/@:]*+:[^\s/@]*+@|(?<=://)[^\s/@]++@")
ASSIGNMENT = re.compile(r"=[^\s;&)]+")
LABELLED_SECRET = re.compile(r"((?:token|key|secret|password|bearer)[: ]\s*)[^\s;)]+", re.I)
PRIVATE_FIELD = re.compile(
    r"""(?i)((?:cookie|authorization|token|key|secret|password|user(?:_?id|_?name)?|query|args)"?\s?:\s?\[?"?)[^"]+"""
)
USER_NAME = re.compile(r"(?<= - )(?!- )[^\[\"]{1,256}(?= \[)")
LINE_PIECE = re.compile(r'[^\s"]+')


def mask_path(path: str, lone: bool = False) -> str:
    """Mask a path as it was sent, or the gate's pattern of it. The spelling stays where there is nothing to hide.

    A `lone` path, which only one client has asked for, also loses each short segment that could be a code or a name.
    """
    path = cut(path)
    if "@" in path:
        path = CREDENTIALS.sub("", path)
    segments: list[str] = []
    hint = NO_HINT
    for segment in path.split("/"):
        mask_segment = _remembered if len(segment) <= MAX_CACHED else _mask_segment
        masked, hint = mask_segment(segment, hint)
        segments.append(_mask_lone(masked, segments[-1]) if lone and segments else masked)
        if hint == IN_A_VALUE:  # The value goes on past the slash.
            break
    return "/".join(segments)


def mask_target(target: str, lone: bool = False) -> str:
    """Mask a request target: its host, its path, and every value in its query."""
    target = AUTHORITY.sub(r"\1[host]", cut(target).partition("#")[0])
    path, mark, query = target.partition("?")
    return mask_path(path, lone) + mark + "&".join(map(_mask_parameter, query.split("&") if query else ()))


def mask_user_agent(agent: str) -> str:
    agent = CREDENTIALS.sub("", _decoded(cut(agent)))
    agent = LABELLED_SECRET.sub(r"\1[token]", ASSIGNMENT.sub("=[value]", agent))
    return "".join(piece if place % 2 else mask_text(piece) for place, piece in enumerate(VERSION.split(agent)))


def mask_line(line: str) -> str:
    """Mask the start of a log line in any format, so that it can be quoted."""
    line = PRIVATE_FIELD.sub(r"\1[value]", USER_NAME.sub("[user]", cut(line, MAX_LINE)))
    return LINE_PIECE.sub(lambda piece: _mask_line_piece(piece[0]), LABELLED_SECRET.sub(r"\1[token]", line))


def mask_text(text: str) -> str:
    """Mask mailboxes, addresses, long numbers and random-looking words."""
    text = IPV4.sub("[ip]", MAILBOX.sub("[email]", text))
    if ":" in text:
        text = IPV6.sub(_mask_ipv6, text)
    text = RUN.sub(_mask_run, UUID.sub(TOKEN, JWT.sub(TOKEN, text)))
    return GROUPED_NUMBER.sub(_mask_number, text)


def cut(text: str, limit: int = MAX_TEXT) -> str:
    """Shorten at a separator, since half a mailbox would not be recognised."""
    if len(text) <= limit:
        return text
    last_separator = max(text.rfind(mark, 0, limit) for mark in '/ &"\t')
    return text[: last_separator + 1] + "[cut]"


def _mask_segment(segment: str, hint: int) -> tuple[str, int]:
    """The masked segment, and the hint for the next one."""
    plain = _decoded(segment)
    words = PLACEHOLDER.sub(" ", plain.lower()).replace("_", "-")
    if hint and not SCRIPT_NAME.fullmatch(plain) and _is_code(plain, words, hint):
        return TOKEN + (ending[0] if (ending := ENDING.search(plain)) else ""), hint
    masked = plain
    if not SCRIPT_NAME.fullmatch(plain) or sum(map(str.isdigit, plain)) > 6:  # Scanners' scripts have odd names.
        masked = _mask_after_label(mask_text(LABELLED_VALUE.sub(r"\1[value]", plain)))
    if OPENS_A_VALUE.search(plain):
        hint = IN_A_VALUE
    elif not _is_title(words):
        hint = max(hint, _hint_in(words))
    return segment if masked == plain else quote(masked, safe="[]{}=;:@,+"), hint


_remembered = lru_cache(8192)(_mask_segment)


def _is_title(words: str) -> bool:
    return len(words) > 32 or words.count("-") > 3


def _hint_in(words: str) -> int:
    if BEFORE_A_CODE.search(words):
        return CODE_IS_DUE
    return CODE_MAY_COME if BEFORE_A_NAME_OR_CODE.search(words) else NO_HINT


def _mask_lone(segment: str, parent: str) -> str:
    if SCRIPT_NAME.fullmatch(segment) or segment[:1] == "." or PLACEHOLDER.match(segment) or segment.lower() in STEPS:
        return segment
    if segment == "_flygate":  # A replay of a sample must know a press of Continue.
        return segment
    if BEFORE_A_PERSON.fullmatch(parent) and segment and "." not in segment[-5:]:
        return "[name]"
    stem, dot, ending = segment.partition(".")
    words = WORD.findall(_decoded(stem))
    is_code = len(words) <= 2 and any(_seems_random(word, 1) for word in words if len(word) >= 7 - word.isdigit())
    return TOKEN + dot + ending if is_code else segment


def _is_code(plain: str, words: str, hint: int) -> bool:
    if hint == CODE_IS_DUE and not FILE_NAME.fullmatch(plain):
        return not STEPS.issuperset(re.findall(r"[^\W_]+", words))
    stem = PLACEHOLDER.sub(" ", plain).partition(".")[0]
    return len(stem) >= 5 and any(_seems_random(word, 1) for word in WORD.findall(stem) if len(word) >= 4)


def _mask_after_label(text: str) -> str:
    """Such as `invite-x7k2p9qm`."""
    label, dash, rest = text.replace("_", "-").rpartition("-")
    if dash and BEFORE_A_CODE.search(label.rpartition("-")[2].lower()) and _is_code(rest, rest, CODE_MAY_COME):
        return text[: len(label) + 1] + TOKEN
    return text


def _seems_random(word: str, least: int) -> bool:
    if word.isdigit():
        return least == 1 and len(word) > 4
    oddities = len(ODDITY.findall(word.lower() if word.isupper() else word)) + len(INNER_NUMBER.findall(word))
    if least == 1:
        return oddities * 12 >= len(word) or not word.isalpha()
    return oddities >= least and oddities * (4 if len(word) < 16 else 6) >= len(word)


def _mask_run(match: re.Match[str]) -> str:
    run = match[0]
    words = WORD.findall(run)
    if len(run) >= 12 and len(words) * 6 <= len(run) + 6 and _seems_random("".join(words), 3 + len(words)):
        return TOKEN  # base64, whose dashes part no words
    return WORD.sub(_mask_word, run)


def _mask_word(match: re.Match[str]) -> str:
    word = match[0]
    if len(word) < 6 or word.isdigit():
        return word
    return TOKEN if OPAQUE.search(word) or _seems_random(word, 3) else word


def _mask_number(match: re.Match[str]) -> str:
    number = match[0]
    if len(number) < 8 or number[1:4:2] == "..":  # such as version 3.0.4506.2152
        return number
    digits = sum(map(str.isdigit, DATE.sub("", number)))
    is_local_telephone = len(number) == 8 and number[3] == "-" and digits == 7
    return TOKEN if digits >= (7 if number[0] == "+" else 9) or is_local_telephone else number


def _mask_ipv6(match: re.Match[str]) -> str:
    for candidate in (match[0], match[0].strip(":"), match[0].removeprefix(":"), match[0].rpartition(":")[0]):
        try:
            return "[ip]" if int(IPv6Address(candidate)) else match[0]
        except ValueError:
            continue
    return match[0]


def _mask_parameter(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    name = _decoded(name)
    is_padding = bool(value) and not value.strip("=")  # Then the name is a token in base64.
    if is_padding or not (equals and PARAMETER_NAME.fullmatch(name)):
        return "[value]"
    return f"{mask_text(name)}={'[value]' if value else ''}"


def _mask_line_piece(piece: str) -> str:
    if "/" in piece or "?" in piece:
        return mask_target(piece)
    return mask_text(ASSIGNMENT.sub("=[value]", _decoded(piece)))


def _decoded(text: str) -> str:
    return unquote(unquote(unquote(text))) if "%" in text else text
