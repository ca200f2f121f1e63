"""The start of a text, and where it comes from."""

import enum
import functools

import msgspec

from flygate.gate.answers import places


class Source(enum.Enum):
    """Where a text comes from, which says how much it takes to call it secret."""

    SECRET_NAME = enum.auto()  # Such as `.env`.
    SETTINGS = enum.auto()  # Such as `config.yml` or `/api/settings`.
    FILE = enum.auto()
    SPECIMEN = enum.auto()  # A template or a translation.
    API = enum.auto()  # Made for the request. It may hand its caller a token, or a meeting's password.


class Text(msgspec.Struct, gc=False):
    original: bytes
    pattern: str
    is_file: bool
    is_for_browsers: bool  # JSON or a script, where API keys are public more often than not.
    echo: bytes = b""  # What the visitor sent. A password that they know already is no leak.
    _lowered: bytes = b""

    @property
    def lowered(self) -> bytes:
        self._lowered = self._lowered or self.original.lower()
        return self._lowered

    @property
    def source(self) -> Source:
        """Worked out only for the few texts that have something like a secret."""
        source = _source_by_name(self.pattern)
        return Source.FILE if source is Source.API and self.is_file else source


@functools.lru_cache(1024)
def _source_by_name(pattern: str) -> Source:
    if places.is_secret_name(pattern):
        return Source.SECRET_NAME
    if places.is_of_specimen(pattern):
        return Source.SPECIMEN
    if places.is_of_settings(pattern):
        return Source.SETTINGS
    return Source.FILE if "." in pattern.rpartition("/")[2] else Source.API
