"""The first line and the header fields of a request or a response."""

import re
from collections.abc import Iterable

import msgspec

from flygate.web.gateway.http.stream import Stream

Fields = list[tuple[bytes, bytes]]

MAX_FIELDS = 1024
FIRST_WORD_BYTES = 64  # Enough to tell another protocol from HTTP.

_TOKEN = rb"[-!#$%&'*+.^_`|~0-9A-Za-z]++"
_REQUEST_LINE = re.compile(rb"(%s) ([!-~\x80-\xff]++) HTTP/(\d\.\d)\r?\n" % _TOKEN)
_STATUS_LINE = re.compile(rb"HTTP/(1\.\d) ([1-5]\d\d)(?: ([^\0\r\n]*+))?\r?\n")
_TIDY_FIELD = re.compile(rb"\n(%s):[ \t]*+([^\n]*)(?<![ \t])\r(?=\n)" % _TOKEN)
_FIRST_WORD = re.compile(rb"(?:%s|/)++(?: |\Z)" % _TOKEN)  # A method or a version, or as much of one as has come.
_END = re.compile(rb"\n\r?\n")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_SPACE_BEFORE_COLON = re.compile(rb"(\n%s)[ \t]++:" % _TOKEN)


class BadMessage(Exception):
    """What was received breaks the protocol. The text quotes none of it, and `status` is the answer to a visitor."""

    def __init__(self, text: str, status: int = 400) -> None:
        super().__init__(text)
        self.status = status


class Head(msgspec.Struct, gc=False):
    version: bytes
    fields: Fields  # as they were sent
    headers: Fields  # the same, with names in lower case
    values: dict[bytes, bytes]  # by name in lower case, with repeats joined by commas

    def words(self, name: bytes) -> list[bytes]:
        """The members of a list such as `Connection`, in lower case."""
        if not (value := self.values.get(name)):
            return []
        return [word for member in value.lower().split(b",") if (word := member.strip(b" \t"))]

    def keeps_alive(self) -> bool:
        # With two lengths, another recipient may have seen the message end elsewhere (RFC 9112, section 6.1).
        two_lengths = b"transfer-encoding" in self.values and b"content-length" in self.values
        if two_lengths or self.version == b"1.0":
            return False
        return b"close" not in self.words(b"connection")


class Request(Head):
    method: bytes
    target: bytes


class Response(Head):
    status: int
    reason: bytes


async def read_head(stream: Stream, deadline: float) -> bytes:
    """The lines before the next empty one, or nothing if the stream ends before any. Raises TimeoutError."""
    searched = 0
    while True:
        if data := stream.buffer.lstrip(b"\r\n"):
            if end := _END.search(data, searched, stream.limit):
                stream.buffer = data[end.end() :]
                return data[: end.start() + 1]
            if not _FIRST_WORD.match(data, 0, FIRST_WORD_BYTES):  # Such as a TLS hello, whose sender is waiting.
                raise BadMessage("Only plain HTTP is spoken here.")
            if len(data) >= stream.limit:
                raise BadMessage(f"The headers are longer than {stream.limit:,} bytes.")
            searched = max(0, len(data) - 2)
        stream.buffer = data
        if stream.ended:
            if data:
                raise BadMessage("The headers are unfinished.")
            return b""
        await stream.arrival(deadline)
        deadline = stream.deadline


def parse_request(head: bytes) -> Request:
    if not (line := _REQUEST_LINE.match(head)):
        raise BadMessage("The request line is malformed.")
    method, target, version = line.groups()
    if not version.startswith(b"1"):
        raise BadMessage("Only HTTP/1.0 and HTTP/1.1 are spoken here.", 505)
    return Request(version, *_parse_fields(head), method, target)


def parse_response(head: bytes) -> Response:
    if not (line := _STATUS_LINE.match(head)):
        raise BadMessage("The status line is malformed.")
    try:
        fields = _parse_fields(head)
    except BadMessage:  # A proxy mends these two in a response, and only there (RFC 9112, sections 5.1 and 5.2).
        fields = _parse_fields(_SPACE_BEFORE_COLON.sub(rb"\1:", _FOLD.sub(b" ", head)))
    return Response(line[1], *fields, int(line[2]), line[3] or b"")


def _parse_fields(head: bytes) -> tuple[Fields, Fields, dict[bytes, bytes]]:
    count = head.count(b"\n") - 1
    if count > MAX_FIELDS:
        raise BadMessage(f"There are more than {MAX_FIELDS:,} headers.")
    fields = _tidy_fields(head, count)
    if fields is None:
        trimmed_lines = [line.removesuffix(b"\r").rstrip(b" \t") for line in head.split(b"\n")]
        fields = _tidy_fields(b"\r\n".join(trimmed_lines), count)
    if fields is None:
        raise BadMessage("A header is malformed.")
    if 0 in head:
        raise BadMessage("A header holds a control character.")
    headers = [(name.lower(), value) for name, value in fields]
    values = dict(headers)
    if len(values) < count:
        repeats: dict[bytes, list[bytes]] = {}
        for name, value in headers:
            repeats.setdefault(name, []).append(value)
        values = {name: b", ".join(each) for name, each in repeats.items()}
    return fields, headers, values


def _tidy_fields(head: bytes, count: int) -> Fields | None:
    """None unless each of the lines is well formed, ends in CRLF, and has no space before that."""
    fields = _TIDY_FIELD.findall(head)
    return fields if len(fields) == count and head.count(b"\r") == count + 1 else None


def lines(fields: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join([b"%s: %s\r\n" % (name, value) for name, value in fields])
