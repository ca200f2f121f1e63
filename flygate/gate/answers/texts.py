"""What a text is, by what it holds: settings, keys, rows of a database, or lines of a log."""

import re

from flygate.gate import tuning
from flygate.gate.answers import passwords, places
from flygate.gate.answers.grades import FIRST_BYTES, ORDINARY, Content, revealing, secret
from flygate.gate.answers.search import has_word
from flygate.gate.answers.signatures import DUMP, ENVIRONMENT, LOG, PRIVATE_KEY
from flygate.gate.answers.strength import Strength, strength_of
from flygate.gate.answers.text import Source, Text

SETTINGS = secret("a file of settings with a password or key")
PASSWORD_HASHES = secret("a list of password hashes")


_KEY_BLOCK = re.compile(
    rb"""(?x) -----BEGIN\ (?: [A-Z0-9\ ]{0,20}PRIVATE\ KEY(?:\ BLOCK)? | OpenVPN\ Static\ key\ V1 )-----
    (?: \s | \\[rn] | [A-Z][\w-]{1,20}:\ [^\n\\]{0,80}+ ){1,40}+ (?!(?i:x{8})) [A-Za-z0-9+/]{32}"""
)
_ENCODED_KEY = re.compile(rb"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)")  # The same in Base64.
_PRIVATE_JWK = re.compile(rb'"d"\ ?:\ ?"[\w-]{40}')
_HASH = re.compile(
    rb"""(?x) \$ (?<=[:,;"'=\t]\$) (?: 2[abxy]\$\d\d\$[./\w]{50} | (?:apr1|[156y])\$[./\w=$]{28} | argon2i?d?\$v=\d+\$m=
    | [PH]\$[./\w]{31} ) | \$ (?<=pbkdf2_sha256\$) \d++\$\w++\$[\w+/]{40}"""
)
_OLD_HTPASSWD = re.compile(rb"[\w.@-]{1,64}+:\{S?SHA\}[\w+/]{26}")
_VARIABLE = re.compile(
    rb"""(?:^|[\n"\[])(PATH|HOME|HOSTNAME|PWD|SHLVL|USER|LANG|DOCUMENT_ROOT|NODE_ENV)[="\]][:=> "]*+[\w/]"""
)
_PATH_VARIABLE = re.compile(rb"""PATH(?<![^\n"\[]PATH)[="\]]""")
_SQL = re.compile(
    rb"(?i)\s*+(?:--[ \n-]|/\*|(?:create|drop|lock) (?:table|database)|insert into|set \w"
    rb"|use [`\[]|use \w++;\s++(?!use )|begin|start trans|copy )"
)
_ROWS = re.compile(rb"insert (?:ignore )?(?:into |\[)[^;]{1,600}?values|copy [^;]{1,600}? from stdin")
_PEOPLE = re.compile(rb"(?:user|account|customer|member|session|order)s?(?![a-z])|passw|email")
_FOR_READING = re.compile(
    rb"""<(?:rss|feed|rdf:rdf|urlset|svg|xs:schema|xsd:schema|wsdl)"""
    rb"""|(?:openapi|swagger|asyncapi)"?\ ?:|json-schema\.org|jsonfeed\.org"""
)
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?')
_QUOTATION = re.compile(rb'(?!"-----BEGIN).*?(?:\\n|</?[a-z]++>|[" ][A-Za-z]++:? [a-z]++:? )')
_SENTENCE = re.compile(rb"^[ >*-]{0,4}+[A-Za-z][a-z']*+,?(?: [A-Za-z(`][^\s=]*+){6,}+ ?$", re.MULTILINE)
_LOG_LINE = re.compile(
    rb"""(?mx) ^ [^\n]{0,60}?
      (?: \d{4}[-/]\d\d[-/]\d\d | \d\d[-/][A-Z][a-z]{2}[-/]\d{4} | [A-Z][a-z]{2}\ [\ \d]\d ) [\ T:]\d\d:\d\d
    | ^ (?: PHP\ (?:Warning|Notice|Fatal) | Traceback\ \( | \[?(?:ERROR|WARN|INFO|DEBUG) | \d++\ (?:verbose|info)\  )"""
)
_DOTENV_LINE = re.compile(rb"^(?:export )?[A-Z][A-Z0-9_]*+=", re.MULTILINE)

# Files with no mark of their own, which their name and their shape together give away.
_BY_NAME = (
    (r"pgpass$", rb"(?m)^[^:\s#]++:[\d*]++:[^:\s]++:[^:\s]++:\S", SETTINGS),
    (r"npmrc|yarnrc", rb"""_auth ?= ?"?[\w+/]{12}""", SETTINGS),
    (r"htpasswd|htdigest", rb"(?m)^[\w.@-]++:\S{13}", PASSWORD_HASHES),
    (
        r"_history$",
        rb"(?m)^(?:: \d++:0;)?(?:cd|ls|sudo|git|ssh|mysql|vim?|cat|select|use|import)\b",
        secret("a history of commands"),
    ),
    (
        r"\.htaccess",
        rb"(?mi)^\s*+(?:Rewrite|<IfModule|<Files|Options|Auth|Deny|Require)",
        revealing("a web server's settings"),
    ),
    (r"/\.ssh/", rb"(?m)^(?:\S++ )?(?:ssh-|ecdsa-)|^Host ", revealing("a list of SSH hosts or users")),
)
_NAMED_FILES = [(re.compile(name), re.compile(shape), content) for name, shape, content in _BY_NAME]


def grade_text(text: Text) -> Content:
    pattern = text.pattern
    found = _secret_in(text, pattern)
    if found and text.source is not Source.SECRET_NAME:
        found = None if _is_for_reading(text, pattern) else _secret_in(_without_quotations(text), pattern)
    if found:
        return found
    if places.is_secret_name(pattern) and (found := _by_name(text.original, pattern)):
        return found
    return LOG if _is_log(text) else ORDINARY


def _secret_in(text: Text, pattern: str) -> Content | None:
    """Each search is tried only if the text has a word that it needs."""
    original = text.original
    if has_word(original, b"-----begin ") and _KEY_BLOCK.search(original):
        return PRIVATE_KEY
    if has_word(original, b"ls0tls1crudjtib") and _ENCODED_KEY.search(original):
        return PRIVATE_KEY
    if text.is_for_browsers and has_word(original, b"kty") and _PRIVATE_JWK.search(original):
        return PRIVATE_KEY
    if not text.is_for_browsers and _is_dump(text, pattern):
        return DUMP
    if (has_word(original, b"$") and _HASH.search(original)) or _OLD_HTPASSWD.match(original):
        return PASSWORD_HASHES
    if has_word(original, b"path") and _is_environment(original):
        return ENVIRONMENT
    return SETTINGS if _has_password(text) else None


def _has_password(text: Text) -> bool:
    original = text.original
    if has_word(original, b"@") and has_word(original, b"://") and passwords.has_url_with_password(text):
        return True
    if text.pattern.endswith(".csv") and passwords.has_column_of_passwords(text):
        return True
    may_be_code = not text.is_for_browsers and has_word(original, b"sql")
    if may_be_code and passwords.has_connection_with_password(text):
        return True
    return passwords.has_password(text)


def _is_log(text: Text) -> bool:
    """JSON at `/api/logs` is an app's own, and a catch-all's words at `/error.log` come from no disk."""
    has_ending = text.pattern.endswith((".log", "_log"))
    if (text.is_for_browsers and not has_ending) or not places.is_guessed_log(text.pattern):
        return False
    is_file_of_lines = has_ending and text.is_file and text.original.count(b"\n") > 1
    return (is_file_of_lines and "change" not in text.pattern) or bool(_LOG_LINE.search(text.original))


def _without_quotations(text: Text) -> Text:
    """JSON carries posts, manuals and source code in its strings, and those may show anything."""
    if not text.is_for_browsers:
        return text
    rest = _STRING.sub(lambda string: b'""' if _QUOTATION.match(string[0]) else string[0], text.original)
    return Text(rest, text.pattern, text.is_file, text.is_for_browsers, text.echo)


def _is_dump(text: Text, pattern: str) -> bool:
    """One that no tool has signed. A schema or a lesson's table of fruit is none."""
    if not _SQL.match(text.original):
        return False
    is_named = places.is_of_dump(pattern)
    if rows := _ROWS.search(text.lowered):
        return is_named or bool(_PEOPLE.search(rows[0]))
    return is_named and len(text.original) >= FIRST_BYTES and b"create table" in text.lowered


def _is_environment(original: bytes) -> bool:
    if not _PATH_VARIABLE.search(original):  # It starts with a literal, and so is ten times as quick.
        return False
    names = set(_VARIABLE.findall(original))
    return b"PATH" in names and len(names) > tuning.MIN_VARIABLES


def _is_for_reading(text: Text, pattern: str) -> bool:
    """An article, a feed or an API's description, which only shows a secret."""
    if (
        places.is_of_document(pattern)
        or _FOR_READING.search(text.lowered, 0, tuning.TEXT_OPENING)
        or b"\n```" in text.original
    ):
        return True
    return sum(map(len, _SENTENCE.findall(text.original))) > tuning.MAX_PROSE * len(text.original)


def _by_name(original: bytes, pattern: str) -> Content | None:
    for name, shape, content in _NAMED_FILES:
        if name.search(pattern) and shape.search(original):
            return content
    if len(original) >= FIRST_BYTES and _DOTENV_LINE.search(original):  # Its passwords may come later.
        return SETTINGS
    words = original.split()
    is_bare_key = len(words) == 1 and original[:1].isalnum() and strength_of(words[0]) is Strength.RANDOM
    return PRIVATE_KEY if is_bare_key and pattern.endswith(("key", "token")) else None
