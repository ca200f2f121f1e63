"""Parsers made from an nginx `log_format` or an Apache `LogFormat`, and the formats that are known as one."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from flygate.errors import InputError
from flygate.logs.fields import Fields
from flygate.logs.row import Parser, Row
from flygate.logs.servers import AGENT, HOST, REFERER, hide_quotes, unescape
from flygate.logs.times import checked
from flygate.logs.whole_urls import move_origin_to_host

MAX_FORMAT = 4096
NGINX_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
URI_AND_ARGS = re.compile(r"\$uri\$is_args\$(?:args|query_string)")
APACHE_DIRECTIVE = re.compile(r"%[<>!\d,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|[A-Za-z%])")
APACHE_NAMES = {
    "a": "client_ip",
    "h": "remote_addr",
    "l": "ident",
    "u": "remote_user",
    "r": "request",
    "m": "method",
    "U": "uri",
    "q": "args",
    "s": "status",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "O": "bytes_sent",
    "V": "host",
    "v": "server_name",
}
QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
TIME_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d", "%h": "%b"}
CONFIG_ESCAPES = {"t": "\t", "n": ""}
# A value ends at the text that follows it in the format, unless it may hold that text itself.
LIST = r"[^\s,]*+(?:(?:, ?| : )[^\s,]++)*+"
SHAPES = {
    "time_local": r"\d\d/\w{3}/\d{4}:[\d:]{8} [+-]\d{4}",
    "time": r"\[[^]]++\]",
    "time_iso8601": r"\d{4}-\d\d-\d\dT[\d:.]++(?:Z|[+-][\d:]{4,5})",
    "msec": r"\d++(?:\.\d++)?",
    "request": r'[A-Z-]++ [^"]+? HTTP/[\d.]++|[^"]*?',
    "status": r"\d{1,3}+|-",
    "remote_addr": r"\S*?",
    "client_ip": r"\S*?",
    "ident": r"\S+?",
    "bytes_received": r"\d++|-",
    "body_bytes_sent": r"\d++|-",
}

ENVOY = (
    '[$start_time] "$request" $status $flags $bytes_received $body_bytes_sent $duration $service_time '
    '"$http_x_forwarded_for" "$http_user_agent" "$request_id" "$host" "$upstream_host"'
)
PROXY_MANAGER = (
    '[$time_local] $upstream_cache_status $upstream_status $status - $request_method $scheme $host "$request_uri" '
    '[Client $remote_addr] [Length $body_bytes_sent] [Gzip $gzip_ratio] [Sent-to $server] "$http_user_agent" '
    '"$http_referer"'
)
# A user's name shows that Discourse's cookie was sent. More fields follow, which differ between its versions.
DISCOURSE = (
    '[$time_local] "$http_host" $remote_addr "$request" "$http_user_agent" "$route" $status $bytes_sent '
    '"$http_referer" $upstream_response_time $request_time "$http_cookie"'
)
KNOWN_FORMATS = {
    "envoy": ENVOY,
    "istio": ENVOY.replace("$flags", '$flags $details $termination "$failure"')
    + " $cluster $upstream_local $downstream_local $remote_addr $rest",
    "nginx-proxy-manager": PROXY_MANAGER,
    "nginx-proxy-manager-standard": re.sub(r"\$upstream_\w+ |\[Sent-to \$server\] ", "", PROXY_MANAGER),
    "discourse": DISCOURSE,
    "discourse-without-host": DISCOURSE.replace('"$http_host" ', ""),
}
HAPROXY = re.compile(
    r"(\S+):\d+ \[([^]]++)\] \S++ \S++ [-+\d/]++ (-?\d++) \+?(\d++) (\S++) \S++ \S{4} [+\d/]++ [\d/]++ "
    r'(?:\{([^}]*+)\} )?(?:\{[^}]*+\} )?"([^"]*+)"'
)
HAPROXY_ESCAPE = re.compile(r"#(?=[0-9A-F]{2})")


class LogFormat:
    """A compiled format. Raises InputError if it cannot give requests."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_FORMAT:
            raise InputError(f"--log-format is longer than {MAX_FORMAT:,} characters")
        self._time_formats: dict[str, str] = {}  # By name. Apache can write a time in several parts.
        text, self._has_args = URI_AND_ARGS.subn("${request_uri}", unquoted(text))
        texts, self._names = self._split(text)
        if not Fields(self._names, bool).has_path:
            raise InputError(
                "--log-format names no request: it needs $request, $request_uri or $uri (nginx), or %r or %U (Apache), "
                "and at least one more field. Put it in single quotes, or the shell will expand its variables."
            )
        pattern = re.escape(texts[0])
        # Atomic groups keep a match linear in time. The next value's shape lets this one hold spaces, as $uri may.
        for name, after, following in zip(self._names, texts[1:], [*self._names[1:], ""], strict=True):
            ahead = f"(?={SHAPES[following]})" if following in SHAPES and after else ""
            pattern += f"(?>({self._shape(name, after, not following)}){re.escape(after)}{ahead})"
        self._match = re.compile(pattern).match

    def parser(self, is_day_first: Callable[[str], bool]) -> Parser:
        fields = Fields(self._names, is_day_first)
        time_places = list(map(self._names.index, self._time_formats))
        time_format = " ".join(self._time_formats.values())

        def parse(line: str) -> Row:
            has_escapes = "\\" in line
            if not (match := self._match(hide_quotes(line) if has_escapes else line)):
                raise ValueError("does not match the log format")
            cells = list(map(unescape, match.groups()) if has_escapes else match.groups())
            row = fields.row(cells)
            if self._has_args and "?" not in row.path:  # nginx writes a dash for the $args that are not there.
                row.path = row.path.removesuffix("-")
            if time_places and not row.time:
                moment = datetime.strptime(" ".join(cells[place] for place in time_places), time_format)
                row.time = checked(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
            return row

        return parse

    def _split(self, text: str) -> tuple[list[str], list[str]]:
        """The variables' names, and the texts around them."""
        is_nginx = bool(NGINX_VARIABLE.search(text))
        parts = (NGINX_VARIABLE if is_nginx else APACHE_DIRECTIVE).split(text)
        texts = [parts[0]]
        names = []
        for argument, name, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            if name == "%":
                texts[-1] += f"%{after}"
            else:
                names.append(name or argument if is_nginx else self._apache_name(name, argument or ""))
                texts.append(after)
        is_like_common = names[1:2] in (["remote_user"], ["ident"]) and not names[0].endswith("forwarded_for")
        if is_like_common and "client" not in Fields(names, bool).present:  # such as $remote_addr_anon
            names[0] = "remote_addr"
        return texts, names

    def _apache_name(self, letter: str, argument: str) -> str:
        if letter == "i":
            return "http_" + argument.lower().replace("-", "_")
        if letter in "ah" and argument == "c":  # The peer, which counts only if the client is not logged.
            return "remote"
        if letter != "t":
            return APACHE_NAMES.get(letter, "other")
        argument = argument.removeprefix("begin:").removeprefix("end:")
        if argument in ("", "sec", "msec", "usec", "%s"):
            return "msec" if argument else "time"
        argument = re.sub("%.", lambda code: TIME_SHORTHANDS.get(code[0], code[0]), argument)
        codes = re.findall(r"%\w", argument)
        if not codes or any(code in part for part in self._time_formats.values() for code in codes):
            return "other"  # a fraction, or a second time
        self._time_formats[name := f"spelled_time_{len(self._time_formats)}"] = argument
        return name

    def _shape(self, name: str, after: str, is_last: bool) -> str:
        if name in self._time_formats:
            return re.sub(r"%\w", r" ?[\\w+-]+?", re.escape(self._time_formats[name]))
        if after.startswith(" ") and (name.startswith("upstream_") or name.endswith("forwarded_for")):
            return LIST
        if after:
            return SHAPES.get(name, ".*?")
        if is_last:
            return ".*"
        return r'[^?\s"]*+' if name == "uri" else SHAPES.get(name, r'[^\s"]*+')


def unquoted(text: str) -> str:
    """The format itself, also if it was pasted with its directive or its quotation marks."""
    text = text.strip().replace("\\\n", "")
    if re.match(r"(?i)log_?format\s|(?:\w+\s+)?'", text):
        text = "".join(piece[2] or "" for piece in re.finditer(rf"(?s){QUOTED.pattern}|#[^\n]*", text))
    elif '\\"' in text and QUOTED.fullmatch(text):
        text = text[1:-1]
    return re.sub(r"\\(.)", lambda escape: CONFIG_ESCAPES.get(escape[1], escape[1]), text)


def haproxy_parser() -> Parser:
    """`option httplog`. It does not name the headers that it captures, so they are told by their shape."""
    fields = Fields(["client", "time", "status", "size", "cookie", "request"], bool)

    def parse(line: str) -> Row:
        if not (match := HAPROXY.match(line)):
            raise ValueError("not a whole log line")
        *cells, captured, request = match.groups("")
        row = fields.row([*cells, haproxy_text(request)])
        if not request.endswith(("HTTP/1.0", "HTTP/1.1")):  # It writes the parts of a later version's target as a URL.
            move_origin_to_host(row)
        headers = [haproxy_text(header) for header in captured.split("|")]
        row.user_agent = next(filter(AGENT.match, headers), "")
        row.referer = next(filter(REFERER.match, headers), "")
        row.host = row.host or next(filter(HOST.fullmatch, headers), "")
        return row

    return parse


def haproxy_text(field: str) -> str:
    return unescape(HAPROXY_ESCAPE.sub(r"\\x", field)) if "#" in field else field
