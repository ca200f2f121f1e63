"""All that can be said about a path before any site is known. It is worked out once for each spelling."""

import functools
import re

from flygate.gate.request import flags
from flygate.gate.request.paths import MAX_PATH, MAX_PATTERN, pattern_of
from flygate.gate.request.secrets import is_of_leaking_kind, may_be_sample, names_secret, names_secret_at_top
from flygate.gate.request.spelling import climbs_above_root, decode, resolve

MAX_CACHED = 8192
MAX_CACHED_LENGTH = 256
MEDIA = frozenset(
    "css js mjs map wasm png jpg jpeg gif svg webp avif ico bmp woff woff2 ttf otf eot mp3 mp4 m4a mov ogg wav webm "
    "avi flv mkv mpg mpeg swf flac aac opus tif tiff heic xbm glb ps odt ods odp rtf mobi m3u8 m4s ts vtt "
    "pdf epub doc docx xls xlsx ppt pptx webmanifest less scss".split()
)
_TEXT_FILES = "json jsonld yaml yml toml xml xsd wsdl graphql proto txt md csv pem crt cer key pub asc gpg sig".split()
_KINDS = {
    **dict.fromkeys(MEDIA, flags.MEDIA),
    **dict.fromkeys(("css", "js", "mjs"), flags.MEDIA | flags.STYLE_OR_SCRIPT),
    **dict.fromkeys(_TEXT_FILES, flags.TEXT_FILE),
}
# Any well-known URI (RFC 8615), but not the scripts and dotfiles that intruders hide among them.
COURTESY = re.compile(
    r"/(?:(?:robots|ads|app-ads|security|humans|llms)\.txt|favicon\.ico|[\w-]*sitemap[\w-]*\.xml(?:\.gz)?"
    r"|\.well-known/(?!.*(?:\.(?:php|phtml|asp|jsp|cgi)|/\.))[^.].*)"
)
# Not what programs and Java servers do in good faith: `/./`, `//` further in, and a session's id.
_CROOKED = re.compile(r"^//|/\.\.|;(?!jsessionid=)", re.IGNORECASE)
# Most paths are their own pattern and name no secret, which this one match shows.
_PLAIN = re.compile(r"(?:/(?!wp-c|id_|etc/|proc/)[a-z]{1,15}+(?:[_-][a-z]{1,15}+)*+){1,12}+").fullmatch

Target = tuple[str, int]  # The pattern, and the path's flags.


class Targets:
    def __init__(
        self, allowed: tuple[str, ...] = (), user_content: tuple[str, ...] = (), reflexes: bool = True
    ) -> None:
        """Each prefix is in lower case, and closed by a slash."""
        by_flag = {flags.ALLOWED: allowed, flags.USER_CONTENT: user_content}
        prefixes = {flag: each for flag, each in by_flag.items() if each}
        self._work_out = functools.partial(_work_out, prefixes, reflexes)
        self._cached = functools.lru_cache(MAX_CACHED)(self._work_out)

    def read(self, target: str) -> Target:
        """`target` is the path as it was sent, with or without its query."""
        path = target.partition("?")[0] if "?" in target else target
        return self._cached(path) if len(path) <= MAX_CACHED_LENGTH else self._work_out(path)


def _work_out(prefixes: dict[int, tuple[str, ...]], reflexes: bool, path: str) -> Target:
    if len(path) < MAX_PATTERN and not prefixes and _PLAIN(path):
        return path, 0
    decoded = decode(path[:MAX_PATH])
    resolved = resolve(decoded)
    pattern = pattern_of(resolved)
    found = kind_of(pattern)
    if len(path) > MAX_PATH:
        found |= flags.TOO_LONG
    is_straight = resolved == decoded or resolved == decoded[:-1]
    if path[:1] != "/" or (not is_straight and _CROOKED.search(decoded)):
        found |= flags.CROOKED
        found |= flags.CLIMBS * (reflexes and climbs_above_root(decoded))
    if reflexes:
        found |= _secret_flags(decoded, resolved, is_straight, found)
    for flag, each in prefixes.items():
        if all(f"{spelling.lower()}/".startswith(each) for spelling in (path, decoded, resolved)):
            found |= flag
    return pattern, found


def _secret_flags(decoded: str, resolved: str, is_straight: bool, kind: int) -> int:
    # The app may read the path as it is written or as it resolves, so both count.
    if names_secret(decoded) or (not is_straight and names_secret(resolved)):
        is_at_top = resolved.count("/") == 1 or names_secret_at_top(resolved)
        return flags.NAMED_SECRET | flags.TOP_SECRET * is_at_top
    if not kind & flags.MEDIA and is_of_leaking_kind(resolved):
        return flags.LEAKING_KIND | flags.SAMPLE * may_be_sample(resolved)
    return 0


def kind_of(pattern: str) -> int:
    stem, dot, ending = pattern.rpartition(".")
    if not dot:
        return 0
    found = _KINDS.get(ending, 0)
    if COURTESY.fullmatch(pattern):
        return found | flags.COURTESY
    is_default_document = stem.endswith(("/index", "/default"))
    return found or flags.DEFAULT_DOCUMENT * is_default_document
