"""The gateway's reading of HTTP/1.1, beside h11's."""

import asyncio
from types import SimpleNamespace

import h11
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flygate.web.gateway.http.bodies import request_body
from flygate.web.gateway.http.heads import BadMessage, parse_request, read_head
from flygate.web.gateway.subrequests import PlainReader
from tests.web.gateway import fuzz


def read(packets):
    """The first request in them, its body, and what follows it."""
    packets = iter(packets)

    async def arrival(deadline):
        packet = next(packets, None)
        stream.buffer = stream.buffer + (packet or b"")
        stream.ended = packet is None

    async def first_request():
        request = parse_request(await read_head(stream, 0))
        data = b""
        body = request_body(request)
        while not body.done:
            data += await body.read(stream, 0)
        return request.method, request.target, request.fields, data, stream.buffer + b"".join(packets)

    stream = SimpleNamespace(buffer=b"", ended=False, broken=False, limit=65_536, deadline=0, arrival=arrival)
    return asyncio.run(first_request())


def read_by_h11(message):
    connection = h11.Connection(h11.SERVER)
    data = b""
    connection.receive_data(message)
    request = connection.next_event()
    while isinstance(event := connection.next_event(), h11.Data):
        data += event.data
    assert isinstance(event, h11.EndOfMessage)
    return request.method, request.target, request.headers.raw_items(), data, connection.trailing_data[0]


def pieces(*choices):
    return st.lists(st.sampled_from(choices), max_size=6).map(b"".join)


@st.composite
def messages(draw):
    values = draw(st.lists(pieces(b"a", b" ", b"\t", b",", b":", b"\xe9"), max_size=3))
    head = b"VERSION-CONTROL /a?b HTTP/1.1\r\nHost: x\r\n" + b"".join(b"X-a:%s\r\n" % value for value in values)
    parts = draw(st.lists(pieces(b"0", b"\r\n", b"\n", b"data").filter(bool), max_size=4))
    if draw(st.booleans()):
        return head + b"Content-Length: %d\r\n\r\n%sNEXT" % (len(b"".join(parts)), b"".join(parts))
    extension = draw(st.sampled_from([b"", b";a=b"]))
    trailer = draw(st.sampled_from([b"", b"Sum: 1\r\n"]))
    chunks = b"".join(b"%X%s\r\n%s\r\n" % (len(part), extension, part) for part in parts)
    return head + b"Transfer-Encoding: chunked\r\n\r\n%s0\r\n%s\r\nNEXT" % (chunks, trailer)


@given(messages(), st.integers(1, 40))
def test_reads_what_h11_reads_however_it_is_cut_into_packets(message, size):
    assert read(message[at : at + size] for at in range(0, len(message), size)) == read_by_h11(message)


@given(messages(), st.data())
def test_a_damaged_request_is_refused_or_ends_where_h11_ends_it(message, data):
    at = data.draw(st.integers(0, len(message) - 1))
    message = message[:at] + data.draw(pieces(b"\r", b"\n", b" ", b"\0", b"1", b"-")) + message[at + 1 :]
    try:
        ours = read([message])
        theirs = read_by_h11(message)
    except (BadMessage, h11.RemoteProtocolError):
        return
    assert ours[3:] == theirs[3:]


@pytest.mark.parametrize("filler", [b" ", b"\t ", b"a", b"a ", b"1,", b"\r"])
@pytest.mark.parametrize("start", [b"", b"GET /", b"GET / HTTP/1.1\r\n", b"GET / HTTP/1.1\r\nContent-Length: 1"])
def test_a_long_line_does_not_make_a_pattern_backtrack(start, filler):
    with pytest.raises(BadMessage):
        request_body(parse_request(start + filler * 1_000_000 + b"x\r\n"))


@given(st.lists(pieces(b"a", b"b c", b"\xe9", b","), max_size=4))
def test_the_quick_reader_of_subrequests_agrees(values):
    head = b"HEAD /check HTTP/1.1\r\n" + b"".join(b"X-%d: %s\r\n" % each for each in enumerate(values))
    assert PlainReader().read(head + b"\r\n").values == parse_request(head).values


def test_a_short_fuzzing_run_finds_no_message_that_ends_elsewhere_for_h11():
    outcomes = fuzz.run(seed=0, rounds=4000)
    compared = [("request", "both"), ("response", "both"), ("forwarded", "read"), ("subrequest", "taken")]
    assert min(outcomes[each] for each in compared) > 100
