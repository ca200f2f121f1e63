"""Lines that name their fields: JSON and logfmt."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from flygate.logs.fields import Fields
from flygate.logs.proxies import parse_proxy_json
from flygate.logs.row import FETCH_HEADERS, Row
from flygate.logs.servers import PAIR, hide_quotes, unescape

MAX_FIELDS = 1000
MESSAGES = frozenset({"log", "msg", "message"})
PARTS = ("req", "res", "request", "response", "httpRequest", "jsonPayload")
HEADERS = ("host", "user-agent", "x-forwarded-for", "referer", "authorization", "cookie", *FETCH_HEADERS)
NGINX_ESCAPES = re.compile(r"(?:\\x[0-9A-F]{2})+")

decode_object = msgspec.json.Decoder(dict[str, Any]).decode


class NamedLines:
    """Parses lines that name their fields, by the same names as a table's columns."""

    def __init__(self, is_day_first: Callable[[str], bool]) -> None:
        self._fields = lru_cache(256)(lambda names: Fields(names, is_day_first))

    def parse_json(self, line: str) -> Row:
        try:
            entry = decode_object(line.rstrip(", "))  # An array may have been written an item a line.
        except (msgspec.DecodeError, RecursionError) as error:
            if NGINX_ESCAPES.search(line) and "\\\\" not in line:  # A log_format without escape=json.
                return self.parse_json(NGINX_ESCAPES.sub(as_json_text, line))
            raise ValueError(str(error)) from None
        is_caddys = "resp_headers" in entry or str(entry.get("logger")).startswith("http.")
        if is_caddys or "RequestPath" in entry:
            return parse_proxy_json(line)
        return self._row(flattened(entry) if dict in map(type, entry.values()) else entry)

    def parse_logfmt(self, line: str) -> Row:
        """`name=value` pairs, as Heroku's router writes them."""
        if not PAIR.match(line):
            raise ValueError("not a whole log line")
        # The first of a name wins, so that a stranger's value cannot bring its own.
        pairs = reversed(PAIR.findall(hide_quotes(line)))
        return self._row({name: unescape(quoted or bare) for name, quoted, bare in pairs})

    def _row(self, entry: dict[str, Any]) -> Row:
        if len(entry) > MAX_FIELDS:
            raise ValueError(f"more than {MAX_FIELDS} fields")
        fields = self._fields(tuple(entry))
        # Beside a message, a path may be that of the file from which a shipper took it.
        is_message = fields.present.isdisjoint(("status", "method")) and not MESSAGES.isdisjoint(entry)
        if is_message or not fields.has_path:
            raise ValueError(f"no field names the path, among: {', '.join(list(entry)[:12])}")
        return fields.row([value if type(value) is str else text_of(value) for value in entry.values()])


def as_json_text(escapes: re.Match[str]) -> str:
    return msgspec.json.encode(unescape(escapes[0])).decode()[1:-1]


def flattened(entry: dict[str, Any], prefix: str = "", depth: int = 4) -> dict[str, Any]:
    """Name `{"url": {"path": …}}` as `url.path`, and `{"req": {"url": …}}` as `url`."""
    flat: dict[str, Any] = {}
    for name, value in entry.items():
        if not isinstance(value, dict):
            flat[prefix + name] = value
        elif name.lower() == "headers":  # Strangers choose these names, so only the expected ones count.
            flat = {key.lower(): text for key, text in value.items() if key.lower() in HEADERS} | flat
        elif depth:
            flat = flattened(value, "" if name in PARTS and not prefix else f"{prefix}{name}.", depth - 1) | flat
    return flat


def text_of(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(item for item in value if isinstance(item, str))
    return "" if value is None else str(value)
