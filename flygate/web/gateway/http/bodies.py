"""Where a message's body ends (RFC 9112, section 6.3), and reading it."""

import re

from flygate.web.gateway.http.heads import BadMessage, Head, Request, Response
from flygate.web.gateway.http.stream import Stream

LAST_CHUNK = b"0\r\n\r\n"

_LENGTH = re.compile(rb"(\d{1,19})(?:[ \t]*+,[ \t]*+\1)*+")  # It may be repeated, but may not differ.
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*+(?:;[^\0\r\n]*+)?\r\n")
_TRAILER = re.compile(rb"[^\0\r\n]++\r\n")


class Body:
    """A body that ends with its connection."""

    done = False
    length: int | None = None

    def take(self, stream: Stream) -> bytes:
        """As much of the body as has arrived."""
        data = stream.buffer
        stream.buffer = b""
        self.done = stream.ended and not stream.broken
        return data

    async def read(self, stream: Stream, deadline: float) -> bytes:
        """The next piece, which is empty only at the end. Raises TimeoutError."""
        while not (data := self.take(stream)) and not self.done:
            if stream.ended:
                raise BadMessage("The body is unfinished.")
            await stream.arrival(deadline)
        return data


class Sized(Body):
    def __init__(self, length: int) -> None:
        self.length = self._left = length
        self.done = not length

    def take(self, stream: Stream) -> bytes:
        data = stream.buffer[: self._left]
        stream.buffer = stream.buffer[self._left :]
        self._left -= len(data)
        self.done = not self._left
        return data


class Chunked(Body):
    """Extensions and trailers are dropped."""

    def __init__(self) -> None:
        self._left = 0
        self._read_line = self._read_size

    def take(self, stream: Stream) -> bytes:
        data = stream.buffer
        at = 0
        pieces = []
        while at < len(data) and not self.done:
            if self._left:
                piece = data[at : at + self._left]
                pieces.append(piece)
                at += len(piece)
                self._left -= len(piece)
            elif end := data.find(b"\n", at) + 1:
                self._read_line(data[at:end])
                at = end
            elif len(data) - at >= stream.limit:
                raise BadMessage("A chunk's line is too long.")
            else:
                break
        stream.buffer = data[at:]
        return b"".join(pieces)

    def _read_size(self, line: bytes) -> None:
        if not (size := _CHUNK_SIZE.fullmatch(line)):
            raise BadMessage("A chunk's size is malformed.")
        self._left = int(size[1], 16)
        self._read_line = self._read_chunk_end if self._left else self._read_trailer

    def _read_chunk_end(self, line: bytes) -> None:
        if line != b"\r\n":
            raise BadMessage("A chunk is longer than it says.")
        self._read_line = self._read_size

    def _read_trailer(self, line: bytes) -> None:
        self.done = line == b"\r\n"
        if not (self.done or _TRAILER.fullmatch(line)):
            raise BadMessage("A trailer is malformed.")


NO_BODY = Sized(0)


def request_body(request: Request) -> Body:
    if b"transfer-encoding" not in request.values:
        return _sized(request) or NO_BODY
    codings = request.words(b"transfer-encoding")
    if request.version == b"1.0" or codings[-1:] != [b"chunked"]:
        raise BadMessage("The length of the body cannot be told.")
    if len(codings) > 1:  # An upstream that misread them would take the body for further requests, unjudged.
        raise BadMessage("The only transfer coding for a request is chunked.", 501)
    return Chunked()


def response_body(response: Response, method: bytes) -> Body:
    if response.status == 101:
        return Body()
    if has_no_body(response.status, method):
        return NO_BODY
    if b"transfer-encoding" not in response.values:
        return _sized(response) or Body()
    codings = response.words(b"transfer-encoding")
    if response.version == b"1.0" or b"chunked" in codings[:-1]:
        raise BadMessage("The length of the body cannot be told.")
    return Chunked() if codings[-1:] == [b"chunked"] else Body()


def has_no_body(status: int, method: bytes) -> bool:
    return status in (204, 304) or method == b"HEAD"


def chunk(data: bytes, is_last: bool) -> bytes:
    end = LAST_CHUNK if is_last else b""
    return b"%x\r\n%s\r\n%s" % (len(data), data, end) if data else end


def _sized(head: Head) -> Sized | None:
    if (value := head.values.get(b"content-length")) is None:
        return None
    if not (length := _LENGTH.fullmatch(value)):
        raise BadMessage("Content-Length is malformed.")
    return Sized(int(length[1]))
