"""What an answer's address says about it. Each function takes a pattern, which is short and in lower case."""

import functools
import re

from flygate.gate.request.secrets import is_of_leaking_kind, names_secret

_BACKUP = r"backups?|bak|bkp?|dumps?|snapshots?"
_WHOLE_SITE = (
    r"www|wwwroot|web|website|site|html|htdocs|httpdocs|public|root|home|db|database|data|sql|mysql|src|source|code"
    r"|app|api|admin|old|new|full|all|archive|files|uploads|config|logs?|prod|production|staging|dev|test|temp|tmp"
    r"|deploy|wordpress|wp|blog|shop|project|export|com|org|net"
    r"|dist|build|release|bin|master|main|repo|server|backend|frontend|upload|store|cms|forum|webroot|inetpub|git"
)
_PRIVATE_DIRECTORY = (
    rf"{_BACKUP}|logs?|te?mp|old|private|secrets?|keys|conf|configs?|db|database|sql|admin|storage|includes?|inc"
    r"|vendor|node_modules|uploads?|cache|wp-content|wp-includes|cgi-bin|app|src|data|exports?|\.(?!well-known)[^/]+"
)
_ENDINGS = r"(?:\.(?:tar|tgz|tbz2?|gz|bz2|xz|zst|zip|rar|7z|war|bak|old|sql))+"

# `tool-1.2.tar.gz` is a release, and `site-2026-01-31.tar.gz` is not.
_GUESSED_ARCHIVE = re.compile(
    rf"""(?x)
      (?: /[^/]+ ){{0,2}} / (?: [^/]*[._-] )? (?: {_BACKUP} ) (?! [a-z] ) (?! [^/]* [_-]v?\d{{1,2}}\.\d )
    | / (?: [^/]*[._-] )? (?: {_WHOLE_SITE} | \{{id\}} ) (?: [\d_-]* | \.\{{id\}} ) {_ENDINGS} $
    | / [^/]* (?: 19 | 20 ) \d\d [_-]? \d\d [\d_-]* {_ENDINGS} $
    | / (?: old | te?mp | private | db | sql | logs? | \.[^/]+ ) / [^/]+ $
    """
)
_GUESSED_LISTING = re.compile(rf"(?:/[^/]+)?/(?:[^/]*[._-])?(?:{_PRIVATE_DIRECTORY})[\d_-]*(?:/|$)")
_MIRROR = re.compile(r"/(?:pub|mirrors?|downloads?|releases?|dist|packages?|repo|debian|ubuntu|simple)/")
_RELEASE = re.compile(
    r"""(?x) ./ [^/]* [_-] v? (?! 0\d ) \d{1,3} \. (?: \d | \{id\} ) (?! [^/]* \.sql ) [^/]* $   # It has a version
    | /repodata/ | \.(?: mbtiles | gpkg | qch | apkg ) $   # Indexes, maps and books that are databases"""
)
_LOG = re.compile(
    r"""(?x) (?: /[^/]+ ){0,3} /
    (?: logs? (?: /[^/]+ )? | [^/]*[._-]logs? (?: [._-][^/]* )?
      | (?: log | errors? | debug )\.txt | logfile | nohup\.out )"""
)
_SETTINGS = re.compile(
    r"(?:\b|_|app|local|kube)(?:conf|config\w*|cfg|settings?|env|environment|secrets?|credentials?|creds"
    r"|database|db|debug|parameters|properties|compose|knexfile|passwords)(?:\b|_)"
)
_SPECIMEN = re.compile(
    r"(?:\b|_)(?:examples?|samples?|templates?|tpl|schemas?|locales?|i18n|l10n|langs?|translations?|messages)(?:\b|_)"
    r"|\.dist$"
)
_DOCUMENT = re.compile(
    r"\.(?:md|mdx|markdown|rst|adoc|tex|pod?|pot|pom|ipynb|patch|diff)(?:\.txt|\.gz)?$|/llms[\w-]*\.txt$"
)
_DUMP = re.compile(rf"(?:\b|_)(?:{_BACKUP}|db|database|exports?|users|customers|prod\w*)(?:\b|[_\d])")
_REPOSITORY = re.compile(r"/(?:\.(?:git|svn|hg|bzr)(?:[._-]\w+)?/|_?git/(?:head$|objects/|refs/|packed-refs$))")
_SCRIPT = re.compile(
    r"\.(?:php\d?|phtml|phar|as[hmp]x?|jspx?|cgi|cfm|do|action|pl|py|rb|sh)(?:/|$)|/cgi(?:-bin)?/", re.I
)
_DATA_FILE = re.compile(
    r"\.(?:json|ya?ml|toml|ini|xml|conf|config|cfg|properties|inc|txt|log|zip|tar|t?gz|bz2|xz|zst|rar|7z)$|/env$"
)
_DIAGNOSTICS = ("/phpinfo", "/server-status", "/server-info")
_PLAIN_PATH = re.compile(r"(?:/(?!\.\.?(?:/|$))[\w.~@+-]++)++/?")

MAX_FETCHED_PATH = 200  # Characters. No file that scanners find has a longer one.


@functools.lru_cache(2048)
def is_secret_name(pattern: str) -> bool:
    return names_secret(pattern) or is_of_leaking_kind(pattern)


def is_guessed_archive(pattern: str) -> bool:
    return bool(_GUESSED_ARCHIVE.match(pattern)) and not _MIRROR.match(pattern)


def is_guessed_listing(pattern: str) -> bool:
    return bool(_GUESSED_LISTING.match(pattern)) and not _MIRROR.match(pattern)


def is_guessed_log(pattern: str) -> bool:
    return bool(_LOG.fullmatch(pattern)) and not _MIRROR.match(pattern)


def is_release(pattern: str) -> bool:
    """Made to be handed out, whatever data it holds."""
    name = pattern.rpartition("/")[2]
    return bool(_RELEASE.search(pattern)) and not is_guessed_archive(pattern) and not _DUMP.search(name)


def is_of_settings(pattern: str) -> bool:
    return bool(_SETTINGS.search(pattern))


def is_of_specimen(pattern: str) -> bool:
    """A template or a translation, whose passwords are make-believe."""
    return bool(_SPECIMEN.search(pattern))


def is_of_document(pattern: str) -> bool:
    return bool(_DOCUMENT.search(pattern))


def is_of_dump(pattern: str) -> bool:
    return bool(_DUMP.search(pattern))


def is_in_repository(pattern: str) -> bool:
    """Inside a working copy's own directory. `/tool.git/HEAD` is not: git clones from there."""
    return bool(_REPOSITORY.search(pattern))


@functools.lru_cache(4096)
def is_worth_asking_for(pattern: str) -> bool:
    """Whether a denied path that names no secret may still be a leak. Any other probe is kept from the app."""
    if pattern.endswith(_DIAGNOSTICS):
        return True
    if not _DATA_FILE.search(pattern):
        return False
    return is_of_settings(pattern) or is_guessed_archive(pattern) or is_guessed_log(pattern)


def is_safe_to_fetch(path: str) -> bool:
    """Whether the gate may ask for this decoded path of its own accord: it runs no script, and carries no trick."""
    return len(path) <= MAX_FETCHED_PATH and bool(_PLAIN_PATH.fullmatch(path)) and not _SCRIPT.search(path)
