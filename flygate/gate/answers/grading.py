"""From an answer's head and its first bytes to what it is."""

import functools
import re
from itertools import islice

from flygate.gate import tuning
from flygate.gate.answers import places, signatures
from flygate.gate.answers.grades import FIRST_BYTES, ORDINARY, UNSEEN, Content, Grade, secret
from flygate.gate.answers.head import Head, Medium
from flygate.gate.answers.search import has_word, is_page
from flygate.gate.answers.signatures import ARCHIVE, DATABASE, DUMP, LISTING, LOG, PHPINFO, REPOSITORY, STATUS_PAGE
from flygate.gate.answers.text import Text
from flygate.gate.answers.texts import SETTINGS, grade_text
from flygate.gate.answers.unpacking import as_utf8, decoded, is_packed, members

MAX_MEMBERS = 16  # Of an archive that are graded.
MAX_REMEMBERED = 4096  # Grades.

# An enum's member is slow to look up.
_HTML = Medium.PAGE
_SCRIPT = Medium.SCRIPT
_PROSE = Medium.PROSE

_TAG = re.compile(rb"<(?:/(?:a|b|p|div|span|pre|code|li|td|h\d|form|label|title|script|textarea)>|br|p>|pre>|input )")
_NO_PAGE = re.compile(rb"<\?php|\s*+<pre>\s*+[Aa]rray\s*+\(")  # A script's source, or its dump of variables.
_LOADS_MODULES = re.compile(
    rb"""module\.exports|require\(|\nimport .* from ["'][a-z]"""
)  # By name, as only servers do.
_INSIDE_PHPINFO = b'phpinfo()</title><meta name="robots"'
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")


def grade_sent(head: Head, sent: bytes, pattern: str) -> Content:
    """`sent` is the start of the body as the app sent it, and `pattern` the gate's name for its path."""
    if not (head.wanted and sent):
        return ORDINARY if head.is_readable else UNSEEN
    start = sent
    if head.encoding:
        start = decoded(sent[: head.wanted], head.encoding) or b""
        if not start:
            return UNSEEN
    if head.medium == _HTML and is_page(start):  # That is quicker to grade than to look up.
        return _grade_page(start, pattern)
    start = start[:FIRST_BYTES]
    remembered = _place_for(hash(start), pattern, head.medium, head.is_file)
    if not remembered:
        grade = _grade_archive if is_packed(start) else _grade_file
        found = grade(head, start, pattern)
        is_shipped = found is DATABASE and places.is_release(pattern)
        remembered.append(ORDINARY if is_shipped else found)
    return remembered[0]


def grade_without_echo(head: Head, sent: bytes, pattern: str, echo: bytes) -> Content:
    """For an answer that was graded as `SETTINGS`. `echo` is all that the visitor sent, which the answer may repeat."""
    start = decoded(sent, head.encoding) if head.encoding else sent
    if not start or is_packed(start):
        return SETTINGS
    return _grade_file(head, start, pattern, echo)


@functools.lru_cache(MAX_REMEMBERED)
def _place_for(*answer: object) -> list[Content]:
    """Where its grade is kept. The bytes themselves would make a better key, but no cache may hold a secret."""
    return []


def _grade_page(start: bytes, pattern: str) -> Content:
    """A page may show or mention anything. Only one that a server writes about itself is more than ordinary."""
    found = signatures.find_by_title(start)
    if found is None:
        is_wrapped_phpinfo = pattern.endswith(".php") and has_word(start, _INSIDE_PHPINFO)
        return PHPINFO if is_wrapped_phpinfo else ORDINARY
    return _if_guessed(found, pattern)


def _if_guessed(found: Content, pattern: str) -> Content:
    return ORDINARY if found is LISTING and not places.is_guessed_listing(pattern) else found


def _grade_archive(head: Head, start: bytes, pattern: str) -> Content:
    """At an address that nobody guesses, only data counts: a download may hold test keys and sample settings."""
    if places.is_release(pattern):
        return ORDINARY
    is_guessed = places.is_guessed_archive(pattern)
    for name, content in islice(members(start), MAX_MEMBERS):
        found = _grade_file(head, content, f"/{name[-200:].lower()}" if name else pattern.rpartition(".")[0])
        if not name and found.grade > Grade.ORDINARY:
            return found
        if found.grade is Grade.SECRET and (is_guessed or found in (DUMP, DATABASE)):
            return secret(f"an archive that holds {found.what}")
    if ".sql." in pattern and places.is_of_dump(pattern):  # bzip2 and 7-Zip show nothing this early.
        return DUMP
    if is_guessed:
        return ARCHIVE
    return LOG if ".log" in pattern and places.is_guessed_log(pattern) else ORDINARY


def _grade_file(head: Head, start: bytes, pattern: str, echo: bytes = b"") -> Content:
    if found := signatures.BINARY.find(start):
        return found
    start = as_utf8(start)[:FIRST_BYTES]
    if is_page(start) or (head.medium == _HTML and not _NO_PAGE.match(start) and _TAG.search(start)):
        return _grade_page(start, pattern)
    signed = signatures.TEXT.find(start)
    if signed and signed is not STATUS_PAGE:  # That may show a password too.
        return _if_guessed(signed, pattern)
    if places.is_in_repository(pattern) and signatures.REPOSITORY_FILES.find(start):
        return REPOSITORY
    is_script = head.medium == _SCRIPT or pattern.endswith(".js")
    if head.medium == _PROSE or _CONTROL.search(start, 0, 64) or (is_script and _is_for_browsers(start, pattern)):
        return ORDINARY
    is_json = start.lstrip()[:2].rstrip() in (b"{", b'{"', b"[", b"[{", b'["')
    is_file = head.is_file and not is_json  # An API may say when its record changed, too.
    found = grade_text(Text(start, pattern, is_file, is_script or is_json, echo))
    return max(found, signed or ORDINARY)


def _is_for_browsers(script: bytes, pattern: str) -> bool:
    if places.is_of_settings(pattern):
        return False
    is_built = len(script) > tuning.MAX_SCRIPT_LINE and script.find(b"\n", 0, tuning.MAX_SCRIPT_LINE) < 0
    return is_built or not _LOADS_MODULES.search(b"\n" + script)
