"""The kernels that read an answer's head and search its start, beside twins in plain Python."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flygate.gate import FIRST_BYTES, Medium, read_head
from flygate.gate.answers.search import MAX_TITLE, has_word, is_page, title_of

PIECES = [b"<title>", b"<TITLE>", b"<", b">", b"<?xml", b"<html", b"<!DOCTYPE html", b" ", b"\n", b"pas", b"S", b"\xf3"]
FILLERS = st.sampled_from([1, 61, 62, 63, 64, 200, FIRST_BYTES - 5]).map(lambda length: b"p" * length)
TEXTS = st.lists(st.sampled_from(PIECES) | FILLERS, max_size=10).map(b"".join)


@given(TEXTS, st.sampled_from([b"pass", b"<", b"<title>", b"ss", b"\n"]))
def test_a_word_is_found_wherever_it_lies_in_the_first_bytes(text, word):
    assert has_word(text, word) == (word in text[:FIRST_BYTES].lower())


@pytest.mark.parametrize("length", [4, 66, 67, 68, 131, 200])
def test_no_place_at_the_edge_of_a_block_is_passed_over(length):
    places = range(length - 3)
    assert all(has_word((b"." * place + b"PaSs").ljust(length), b"pass") for place in places)
    assert not any(has_word((b"." * place + b"pa s").ljust(length), b"pass") for place in places)


@given(TEXTS)
def test_a_page_and_its_title_are_those_of_a_regular_expression(text):
    start = text[:FIRST_BYTES]
    title = re.search(rb"(?i)<title>([^<]*)", start)
    assert title_of(text) == (title[1][:MAX_TITLE] if title else b"")
    assert is_page(text) == bool(re.match(rb"(?i)\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)", start))


@given(st.binary(max_size=3) | st.integers(-5, 10**20).map(b"%d".__mod__))
def test_a_length_is_a_number_that_fits(declared):
    expected = int(declared) if declared.isdigit() and len(declared) <= 18 else None
    assert read_head(404, [(b"Content-Length", declared)]).length == expected


def test_headers_that_only_a_lenient_server_would_take_are_read_too():
    head = read_head(
        200, [("Content-Length", 7), (b"content-encoding", bytearray(b"br")), ("cache-control", "private")]
    )
    assert (head.length, head.encoding, head.is_private) == (7, b"br", True)


@pytest.mark.parametrize(
    ("kind", "medium", "wanted"),
    [
        (b" Text/HTML; charset=utf-8", Medium.PAGE, FIRST_BYTES),
        (b"video/mp2t", Medium.OTHER, FIRST_BYTES),
        (b"video/mp4", Medium.MEDIA, 0),
        (b"text/event-stream", Medium.EVENTS, 0),
        (b"", Medium.OTHER, FIRST_BYTES),
    ],
)
def test_the_type_says_how_much_is_read(kind, medium, wanted):
    head = read_head(200, [(b"content-type", b"image/png"), (b"Content-Type", kind)])
    assert (head.medium, head.wanted, head.is_readable) == (medium, wanted, True)


@pytest.mark.parametrize(
    ("content_range", "is_readable"),
    [
        (b"bytes 0-4095/9000", True),
        (b"bytes 0-99/100", True),
        (b"bytes 0-4095/*", True),
        (b"bytes 0-4094/9000", False),
        (b"bytes 1-8000/9000", False),
        (b"bytes 0-/9000", False),
        (b"bytes 0-8000", False),
        (b"", False),
    ],
)
def test_a_range_is_readable_only_with_all_of_the_start(content_range, is_readable):
    assert read_head(206, [(b"content-range", content_range)]).is_readable == is_readable
