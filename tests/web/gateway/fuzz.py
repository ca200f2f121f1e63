"""Damaged HTTP messages, read by the gateway and by h11. They must never disagree on where one ends.

The tests make a short run. For a long one: python -m tests.web.gateway.fuzz 1000000
"""

import random
import sys
from collections import Counter

import h11

from flygate.gate import Networks
from flygate.web.gateway.headers import request_fields
from flygate.web.gateway.http.bodies import chunk, request_body, response_body
from flygate.web.gateway.http.heads import BadMessage, lines, parse_request, parse_response, read_head
from flygate.web.gateway.subrequests import PlainReader

NO_PROXIES = Networks([], "trusted_proxies")
NEXT = b"GET /next HTTP/1.1\r\nHost: a\r\n\r\n"
REQUEST_LINES = [b"POST /a HTTP/1.1", b"GET /a?b HTTP/1.1", b"PUT / HTTP/1.0"]
STATUS_LINES = [b"HTTP/1.1 200 OK", b"HTTP/1.1 200", b"HTTP/1.0 200 OK", b"HTTP/1.1 204 None", b"HTTP/1.1 304 Same"]
FIELDS = [
    *(b"Content-Length: " + length for length in (b"0", b"5", b"05", b"5, 5", b"5,", b"17", b"+5", b"5 5")),
    *(b"Transfer-Encoding: " + name for name in (b"chunked", b"Chunked", b"identity", b"chunked,", b"gzip, chunked")),
    *(b"Connection: close", b"Upgrade: h2c", b"Expect: 100-continue", b"X-A: b", b" folded", b"\tchunked"),
]
DAMAGE = [b"", *(bytes([byte]) for byte in b'\r\n \t\0\x0b\x0c\x85\xa0:;,-+01fx"'), b"\r\n", b"\r\n\r\n", b"\n\n"]


def message(rng, first_lines):
    pieces = [rng.choice([b"hello", b"0\r\n\r\n", b"\r\n", b"a" * 17]) for _ in range(rng.randrange(3))]
    if rng.random() < 0.5:
        framing = b"Content-Length: %d" % len(b"".join(pieces))
        body = b"".join(pieces)
    else:
        extension = rng.choice([b"", b"", b";a=b", b';a="b;c"', b" "])
        chunks = [b"%x%s\r\n%s\r\n" % (len(piece), extension, piece) for piece in pieces]
        trailer = rng.choice([b"", b"", b"Sum: 1\r\n", b"Content-Length: 5\r\n"])
        framing = b"Transfer-Encoding: chunked"
        body = b"".join(chunks) + b"0\r\n" + trailer + b"\r\n"
    fields = [b"Host: a", *rng.sample(FIELDS, rng.choice([0, 0, 1, 2]))]
    if rng.random() < 0.85:
        fields.insert(rng.randint(0, len(fields)), framing)
    data = b"\r\n".join([rng.choice(first_lines), *fields, b"", body])
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        breaks = [at for at, byte in enumerate(data) if byte in b"\r\n:"]
        at = rng.choice(breaks) + rng.randrange(2) if rng.random() < 0.6 else rng.randrange(len(data))
        data = data[:at] + rng.choice(DAMAGE) + data[at + rng.randrange(2) :]
    return data + NEXT


class Packets:
    """Stands in for a `Stream`, without an event loop."""

    buffer = b""
    ended = False
    broken = False
    limit = 65_536
    deadline = 0

    def __init__(self, data, size):
        self.unsent = data
        self._size = size

    async def arrival(self, deadline):
        self.ended = not self.unsent
        self.buffer = self.buffer + self.unsent[: self._size]
        self.unsent = self.unsent[self._size :]


def read_by_us(data, packet_size, method=None):
    """The first message's body and what follows it, or None. With a `method`, it is the response to one."""

    async def read():
        head = await read_head(stream, 0)
        body = response_body(parse_response(head), method) if method else request_body(parse_request(head))
        content = b""
        while not body.done:
            content += await body.read(stream, 0)
        return content, stream.buffer + stream.unsent

    stream = Packets(data, packet_size)
    try:
        return finish(read())
    except BadMessage:
        return None


def finish(reading):
    try:
        reading.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("the reader waited for something else than a packet")


def read_by_h11(data, method=None):
    connection = h11.Connection(h11.CLIENT if method else h11.SERVER)
    content = b""
    if method:
        connection.send(h11.Request(method=method, target="/", headers=[("Host", "a")]))
        connection.send(h11.EndOfMessage())
    connection.receive_data(data)
    connection.receive_data(b"")
    try:
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.InformationalResponse):
                return None
            content += event.data if isinstance(event, h11.Data) else b""
    except h11.RemoteProtocolError:
        return None
    return content, connection.trailing_data[0]


def compare(data, packet_size, method=None):
    """Who could read it. Raises if the readers disagree."""
    ours = read_by_us(data, len(data), method)
    theirs = read_by_h11(data, method)
    assert read_by_us(data, packet_size, method) == ours, f"packets of {packet_size} bytes change {data!r}"
    assert not (ours and theirs) or ours == theirs, f"{data!r} is {ours} to us and {theirs} to h11"
    return "both" if ours and theirs else "only we" if ours else "only h11" if theirs else "neither"


def compare_forwarded(data):
    """Whatever the reverse proxy takes, an upstream must read as that one request, even if h11 refuses the original."""
    if not (ours := read_by_us(data, len(data))):
        return "refused"
    request = parse_request(finish(read_head(Packets(data, len(data)), 0)))
    body = request_body(request)
    fields = request_fields(request, body, b"a", "192.0.2.1", NO_PROXIES)
    content = ours[0] if body.length is not None else chunk(ours[0], is_last=True)
    forwarded = b"%s %s HTTP/1.1\r\n%s\r\n%s" % (request.method, request.target, lines(fields), content)
    theirs = read_by_h11(forwarded + NEXT)
    assert theirs in (None, (ours[0], NEXT)), f"{data!r} goes on as {forwarded!r}, which is {theirs} to h11"
    return "read" if theirs else "refused upstream"


def compare_plain_reader(data):
    """What the quick reader of subrequests takes must be one request with no body, to the others too."""
    head = b"".join(data.partition(b"\r\n\r\n")[:2])
    if not PlainReader().read(head):
        return "left"
    for other in (read_by_us(head + NEXT, len(head)), read_by_h11(head + NEXT)):
        assert other in (None, (b"", NEXT)), f"{head!r} is {other} to another reader"
    return "taken"


def run(seed, rounds):
    rng = random.Random(seed)
    outcomes = Counter()
    for _ in range(rounds):
        request = message(rng, REQUEST_LINES)
        response = message(rng, STATUS_LINES)
        outcomes["request", compare(request, rng.randint(1, 30))] += 1
        outcomes["response", compare(response, rng.randint(1, 30), rng.choice([b"GET", b"GET", b"HEAD"]))] += 1
        outcomes["forwarded", compare_forwarded(request)] += 1
        outcomes["subrequest", compare_plain_reader(request)] += 1
    return outcomes


if __name__ == "__main__":
    for outcome, count in sorted(run(seed=1, rounds=int(sys.argv[1])).items()):
        print(*outcome, count, sep=", ")
