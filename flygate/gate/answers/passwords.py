"""Finds a real-looking password, key or token in settings of any syntax.

Every pattern starts at a literal and has bounded or possessive repeats, so its time is linear in the text.
"""

import re
from itertools import islice

from flygate.gate import tuning
from flygate.gate.answers.search import has_word
from flygate.gate.answers.strength import Strength, strength_of
from flygate.gate.answers.text import Source, Text

MAX_LEAD = 120  # Bytes of a line before a setting's last word, which hold the rest of its name.
MAX_CANDIDATES = 64  # Of each word in one text. More are a table or a schema, whose first rows have told.

_AFTER_NAME = rb"""
    (?: [_-] (?:hash|base|data|prod|production|live|\d) | \d )?
    (?: ["']?\]?\ *+ (?: => | [:?]= | [:=] ) [\ \t]*+ (?: \{\s*+"value"\ ?:\ ? )?    # Most syntaxes, and Spring's
      | (?P<argument> ["'],\ *+ (?=["']) )                                        # define('NAME', 'value')
      | ["']\ ++value= | ["']?\s++value:\ ++                                       # XML, Kubernetes
      | ["']?(?:\ encoding="\w++")?> (?: <!\[cdata\[ )?
      | (?P<spaced> [\ \t]++ )                                                    # .netrc, Redis, Apache
    )
    (?: [bru]?" (?P<double> [^"\s]{1,200}+ ) " | [bru]?' (?P<single> [^'\s]{1,200}+ ) '
      | (?P<data> (?<=cdata\[) [^\s\]]{1,200}+ ) \]\]>
      | (?P<bare> [^\s"'<;\0]{1,200}+ ) (?= [\ \t]*+ (?: [\r\n;\0\#"'] | </ | \Z ) | [\w+/] )
    )
"""
_WORDS = {
    b"pass": rb"pass(?:word|wd|phrase)?",
    b"pwd": rb"pwd",
    b"secret": rb"secret",
    b"key": rb"key(?<![\"'\s]key)",  # Alone, it names a row or a button.
    b"token": rb"token",
}
_ASSIGNMENTS = {word: re.compile(name + _AFTER_NAME, re.VERBOSE) for word, name in _WORDS.items()}

_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_-.$@"
# What may stand before a setting's name. In running text, a word does.
_OPENING = re.compile(
    rb"(?:^\s*+(?:(?:export|declare\ -x|set|setenv|env|define|const|let|var"
    rb"|final|static|public|private|string|-|fastcgi_param)\ ++)*+"
    rb"|(?<!\\)[\"']|[;{,(<\[\0]\ ?|[\"']\ |->|/?:|=[^\s=]++\ |^environment=|jdbc:\S*[?&]"
    rb"|^(?:machine|default)\ .*\ )\Z"
)
_SPACED = re.compile(rb"\s*+(?:(?:machine\ .*\ |default\ .*\ )?pass$|requirepass|(?:setenv|env|fastcgi_param)\ )")
_CODE = re.compile(rb"^\$?[a-z_][\w.:>-]{2,}+[(\[{]|[)\]},:]$|^[`&*-]|^\$\w++->")
# Not `bypass` or `render_pass`, nor the name of an action or an error.
_NOT_A_PASSWORD = re.compile(
    rb"(?:by|com|sur|tres|mini|multi|low|high|render|first|last|must|should)[_-]?pass$"
    rb"|(?:reset|forgot|change|confirm|invalid|incorrect|wrong|bad|weak|missing)[_-]?(?:pass|secret)$"
)
_PUBLIC = re.compile(
    rb"public|publishable|site_?key|csrf|xsrf|anon|^(?:vite|react_app|vue_app|gatsby|mix)_|next|page|contin"
    rb"|gpg_?key$"
)
_PRIVATE_KEY = re.compile(
    rb"(?:secret|private|priv|secret.?access|crypt(?:ion)?|master|signing|account|validation|preshared|jwt)[_.-]?key$"
    rb"|^app_key$|client-key$"
)
_API_KEY = re.compile(rb"(?:api|access|auth|app|admin|service|license|session)[_.-]?key$|token$")
_INFRASTRUCTURE = re.compile(
    rb"(?<![a-z])(?:db|database|datasource|dsn|jdbc|mysql|mariadb|postgres\w*|mongo\w*"
    rb"|redis|smtp|ldap|s?ftp|amqp|rabbitmq|aws|jwt(?!\": ?\")|connection_?strings?)(?![a-z])"
)
_ACCOUNT = re.compile(rb"user|admin|login|host|server|client|mail|auth")  # What a password would open.
_NAMED = re.compile(rb"""(?:user(?:name)?|image|db|database)["']?\ ?[:=]\ ?["']?(\w++)""")
_LABEL = re.compile(rb"[A-Z][a-z]++|[A-Z\d]++[a-z]*+\d?(?:-[A-Za-z][a-z]++)++")  # In a translation.
_OF_THE_SERVER = re.compile(rb"(?:admin|root|master|app|session|cookie|signing)[_.-]?(?:pass|secret)|^secret_?key$")
_PROVIDERS_KEY = re.compile(
    rb"(?:gh[ps]_|github_pat_|glpat-|[sr]k_live_|sk-|xox[abp]-|SG\.|npm_|pypi-|hvs\.|dop_v1_)[\w.-]{20}"
)
_FOR_CALLERS = re.compile(rb"""example|["'](?:turns?|stun):""")  # Beside it: documentation, or a call's relay.

_URL = re.compile(rb"://[^\s:/@\"']{0,64}+:(?P<password>[^\s@\"']{1,128}+)@(?P<host>[\w.-]++)")
_LEAST_IN_URL = {Source.SECRET_NAME: Strength.WORD, Source.SPECIMEN: Strength.RANDOM}
_ONLY_A_NAME = re.compile(rb"\d*+(?:[/?].*)?")  # A port, as in `https://host:8080/@name`.
_URL_OPENING = re.compile(rb"(?:^|[=:>(,-]\ *+[\"']?|\[[\"']|^\s*+[\"'])(?:jdbc:)?[a-z][\w+]*+\Z")
# A call or a command that takes its password by position.
_CONNECTION = re.compile(
    rb"""(?x) sql (?: (?: i?_p?connect\( | i\( | :host= ) [^,\n]{1,120}+ , [^,\n]{1,60}+ , \ ?["']
                  | (?:dump|admin)? \ [^\n]{0,120}? (?<=\ )-p ["']? ) (?P<password> [^\s"']{1,128}+ )"""
)
_COLUMN = re.compile(rb"pass(?:word|wd)?(?:_hash)?|secret.access.key|client.secret")


def has_password(text: Text) -> bool:
    for word, assignment in _ASSIGNMENTS.items():
        if has_word(text.original, word):
            for found in islice(assignment.finditer(text.lowered), MAX_CANDIDATES):
                if _is_real(text, word, found):
                    return True
    return False


def has_url_with_password(text: Text) -> bool:
    """As a setting's whole value: `postgres://shop:hunter2@db/shop`."""
    for found in islice(_URL.finditer(text.original), MAX_CANDIDATES):
        if _ONLY_A_NAME.fullmatch(found["password"]) or not _URL_OPENING.search(_lead(text, found.start())):
            continue
        if found["password"] in text.echo:
            continue
        if strength_of(found["password"]) >= _LEAST_IN_URL.get(text.source, Strength.MIXED):
            return True
    return False


def has_connection_with_password(text: Text) -> bool:
    least = _LEAST_IN_URL.get(text.source, Strength.MIXED)
    return any(strength_of(password) >= least for password in _CONNECTION.findall(text.original))


def has_column_of_passwords(text: Text) -> bool:
    """By a table's first row."""
    rows = [line.replace(b'"', b"").split(b",") for line in text.original.splitlines()[:2]]
    cells = zip(*rows, strict=False) if len(rows) > 1 else ()
    return any(_COLUMN.fullmatch(name.lower()) and strength_of(value) >= Strength.MIXED for name, value in cells)


def _lead(text: Text, place: int) -> bytes:
    """The line up to there."""
    return text.lowered[max(place - MAX_LEAD, 0) : place].rpartition(b"\n")[2]


def _is_real(text: Text, word: bytes, found: re.Match[bytes]) -> bool:
    value = text.original[slice(*found.span(found.lastgroup or 0))]
    strength = strength_of(value)
    if not strength or value.rstrip(b",") in text.echo:
        return False
    lead = _lead(text, found.start())
    opening = lead.rstrip(_NAME_CHARACTERS)
    name = text.original[found.start() - len(lead) + len(opening) : found.start() + len(word)]
    if not _is_setting(opening, name, found):
        return False
    if text.source is not Source.SECRET_NAME and _is_only_a_word(text, value, strength):
        return False
    nearby = text.lowered[max(found.start() - tuning.NEARBY, 0) : found.end() + tuning.NEARBY]
    return strength >= _least_strength(text, name, value, nearby)


def _is_only_a_word(text: Text, value: bytes, strength: Strength) -> bool:
    """A label for people, or a default that repeats the name of the user or the product."""
    if text.is_for_browsers and _LABEL.fullmatch(value):
        return True
    return strength is Strength.PHRASE and value in _NAMED.findall(text.lowered)


def _is_setting(opening: bytes, name: bytes, found: re.Match[bytes]) -> bool:
    if found["argument"]:
        return opening[:-1].rstrip().endswith(b"(")
    if name == b"PASS" and found["bare"] and b"=" not in found[0]:  # A test's result.
        return False
    if b">" in found[0] and opening.endswith(b":<"):  # A placeholder in a URL.
        return False
    if found["spaced"]:
        return bool(_SPACED.match(opening + name.lower()))
    is_dotenv = name.isupper() and b"=" in found[0] and b"= " not in found[0]
    if found["bare"] and not is_dotenv and _CODE.search(found["bare"]):
        return False
    return bool(_OPENING.search(opening))


def _least_strength(text: Text, name: bytes, value: bytes, nearby: bytes) -> int:
    """How real the value of a setting with this name must look."""
    never = Strength.RANDOM + 1
    lowered = name.lower()
    source = text.source
    is_variable = name.isupper()
    if _PUBLIC.search(lowered) or _NOT_A_PASSWORD.search(lowered):
        return never
    if not (is_variable or _opens_something(text, lowered, value, nearby)):
        return never
    if lowered.endswith((b"key", b"token")) and not _PRIVATE_KEY.search(lowered):
        return Strength.RANDOM if _is_private_token(text, name, value) else never
    if source is Source.SECRET_NAME:
        return Strength.WORD
    if text.is_for_browsers and _FOR_CALLERS.search(nearby.replace(b"example.", b"").replace(b".example", b"")):
        return never
    if source is Source.SPECIMEN:
        return Strength.RANDOM
    is_for_a_server = source is Source.SETTINGS or is_variable
    if is_for_a_server and _INFRASTRUCTURE.search(nearby) and b"pass" in lowered:
        return Strength.PHRASE
    return Strength.MIXED


def _opens_something(text: Text, name: bytes, value: bytes, nearby: bytes) -> bool:
    """An API hands its callers passwords of their own, and a file of data may have a meeting's or a mountain pass."""
    is_data = text.source is Source.FILE and text.is_for_browsers
    if not (is_data or text.source is Source.API):
        return True
    if is_data and (_ACCOUNT.search(nearby) or _PROVIDERS_KEY.match(value) or _PRIVATE_KEY.search(name)):
        return True
    return bool(_OF_THE_SERVER.search(name) or _INFRASTRUCTURE.search(nearby))


def _is_private_token(text: Text, name: bytes, value: bytes) -> bool:
    """Browsers are given API keys, and callers their own tokens."""
    if _PROVIDERS_KEY.match(value):
        return True
    if not (name.isupper() or _API_KEY.search(name.lower())):
        return False
    if text.source is Source.SECRET_NAME:
        return True
    return not text.is_for_browsers and (name.isupper() or text.source is not Source.API)
