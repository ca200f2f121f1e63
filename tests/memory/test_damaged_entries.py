"""The kernels work on raw memory, so they must never be handed what a damaged entry holds."""

import base64
import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flygate import Gate
from flygate.memory.ledger import Entry
from tests.gate.site import CHROME, assert_sound

NOW = 1_790_000_000.0
NUMBERS = st.sampled_from([0, 1, -1, 255, 256, 2**31, 2**63, -(2**63), 10**30, 0.5, -1e300, 1e300, NOW])
COUNTS = st.integers(0, 3) | NUMBERS
PATHS = st.sampled_from(["", "/", "/a.php", "a-bb/cc-dd/ee/ff/gg/hh-ii.x", "/" * 900, "/é" * 3000, "\0"])
KEYS = st.sampled_from([0, 1, 4, 5, 12, 13, 40]).map(lambda count: "ab" * 8 * count) | st.sampled_from(["x", " ", "a"])
ANYTHING = st.recursive(NUMBERS | PATHS | st.none(), st.lists, max_leaves=5)
SIGHTINGS = st.tuples(NUMBERS, *[COUNTS] * 5, KEYS, PATHS | st.none()).map(list)
TIMES, SUMS = st.just(NOW) | st.floats(), st.just(1.0) | st.floats(width=32)
RECORD = st.builds(struct.Struct("<qq2d6f24x").pack, *[st.integers(-1, 2)] * 2, TIMES, TIMES, *[SUMS] * 6)
VISITORS = st.lists(RECORD | st.binary()).map(lambda records: base64.b64encode(b"".join(records)).decode())
ENTRIES = st.one_of(
    st.builds(Entry, st.just("sighting"), st.just("ab" * 8) | KEYS, SIGHTINGS | ANYTHING),
    st.builds(Entry, st.just("visitors"), KEYS, VISITORS | ANYTHING),
    st.builds(Entry, st.just("page"), PATHS, NUMBERS | ANYTHING),
    st.builds(Entry, st.just("probe"), PATHS, st.lists(COUNTS, min_size=2, max_size=2) | ANYTHING),
    st.builds(Entry, st.just("exposure"), PATHS.map("w  {}".format) | PATHS, ANYTHING),
    st.builds(Entry, st.just("forgotten"), KEYS, ANYTHING),
)


@settings(max_examples=200)
@given(ENTRIES)
@pytest.mark.filterwarnings("error")
def test_an_entry_is_taken_in_or_dropped_and_the_gate_still_judges(entry):
    gate = Gate(memory=":memory:", background=False)
    gate._syncer.sync([entry])
    assert gate.health()["ok"]
    assert [gate.judge(path, CHROME, "192.0.2.1").denied for path in ("/about", "/.env")] == [False, True]
    assert math.isfinite(gate.explain("/a.php")["score"])
    assert_sound(gate)


@pytest.mark.parametrize("pattern", ["a-bb/cc-dd/ee/ff/gg/hh-ii.x", "/a" * 500])
@pytest.mark.parametrize(("kind", "value"), [("page", NOW), ("probe", [NOW, 1])])
def test_text_that_is_no_pattern_is_damage(kind, value, pattern):
    gate = Gate(memory=":memory:", background=False)
    gate._syncer.sync([Entry(kind, pattern, value)])
    assert gate.health()["storage"]["dropped"] == 1
