"""What kind of file a pattern's name stands for."""

import re

from flygate.gate.request import flags

MEDIA = frozenset(
    "css js mjs map wasm png jpg jpeg gif svg webp avif ico bmp woff woff2 ttf otf eot mp3 mp4 m4a mov ogg wav webm "
    "avi flv mkv mpg mpeg swf flac aac opus tif tiff heic xbm glb ps odt ods odp rtf mobi m3u8 m4s ts vtt "
    "pdf epub doc docx xls xlsx ppt pptx webmanifest less scss".split()
)
_TEXT_FILES = "json jsonld yaml yml toml xml xsd wsdl graphql proto txt md csv pem crt cer key pub asc gpg sig".split()
BY_ENDING = {
    **dict.fromkeys(MEDIA, flags.MEDIA),
    **dict.fromkeys(("css", "js", "mjs"), flags.MEDIA | flags.STYLE_OR_SCRIPT),
    **dict.fromkeys(_TEXT_FILES, flags.TEXT_FILE),
}
# Any well-known URI (RFC 8615), but not the scripts and dotfiles that intruders hide among them.
COURTESY = re.compile(
    r"/(?:(?:robots|ads|app-ads|security|humans|llms)\.txt|favicon\.ico|[\w-]*sitemap[\w-]*\.xml(?:\.gz)?"
    r"|\.well-known/(?!.*(?:\.(?:php|phtml|asp|jsp|cgi)|/\.))[^.].*)"
)
DEFAULT_NAMES = ("/index", "/default")


def kind_of(pattern: str) -> int:
    stem, dot, ending = pattern.rpartition(".")
    if not dot:
        return 0
    found = BY_ENDING.get(ending, 0)
    if COURTESY.fullmatch(pattern):
        return found | flags.COURTESY
    is_default_document = stem.endswith(DEFAULT_NAMES)
    return found or flags.DEFAULT_DOCUMENT * is_default_document
