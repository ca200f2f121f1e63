"""A site's hashed tables, against plain dictionaries."""

import gc
import random
import weakref

import numpy as np
import pytest

from flygate import Gate
from flygate.gate import shipped_weights
from flygate.gate.request.whiffs import TYPE
from flygate.gate.site import kernels, tables
from flygate.gate.site.site import Site
from flygate.gate.site.tables import KNOWN, SERVED, SHARED
from flygate.gate.site.visitors import Visitors
from tests.gate.site import DAY, NAMES

NOW = 1_790_000_000.0


@pytest.fixture
def site():
    return Site(shipped_weights().nose, shipped_weights().values, Visitors(), print)


@pytest.mark.parametrize("seed", range(3))
def test_pages_are_held_for_thirty_days_however_the_table_grows(site, seed):
    dice, now = random.Random(seed), NOW
    paths = ["/" + "/".join(dice.choices(NAMES[:30], k=dice.randint(1, 4))) for _ in range(4000)]
    served_at, askers = {}, {}
    for _ in range(6000):
        now, path, asker = now + dice.randrange(1500), dice.choice(paths), dice.choice([2, 4, 6])
        if now - served_at.get(path, 0) >= 30 * DAY:
            askers[path] = set()
        if (len(askers[path]) < 2 and asker not in askers[path]) or now - served_at[path] > 2 * DAY:
            served_at[path] = now
        askers[path].add(asker)
        site.change(kernels.ADD_PAGE, path, now, 1.0, marks=SERVED | KNOWN, asker=asker)
    fresh = {path for path, time in served_at.items() if now - time < 30 * DAY}
    assert site.block.fields["buckets"] > tables.FIRST_BUCKETS
    assert {path for path in paths if site.is_known(path, now)} == fresh
    assert site.count_known(now) == len(fresh)
    assert {p for p in paths if site.look_up(p, now)["marks"] & SHARED} == {p for p in fresh if len(askers[p]) > 1}


def test_a_refusal_is_held_for_two_weeks_or_until_the_page_is_served(site):
    refusals = {f"/{name}.php": number + 1 for number, name in enumerate(NAMES[:20])}
    for path, count in refusals.items():
        site.change(kernels.ADD_PROBE, path, NOW, refusals=count)
    site.change(kernels.ADD_PAGE, served := f"/{NAMES[3]}.php", NOW, 1.0, marks=SERVED)
    assert {path: site.look_up(path, NOW + 13 * DAY)["refusals"] for path in refusals} == refusals | {served: 0}
    assert not any(site.look_up(path, NOW + 14 * DAY)["refusals"] for path in refusals)


def test_the_synapses_hold_600_refused_types_and_leave_others_alone(site):
    dice, responses = random.Random(0), np.zeros((), kernels.Responses.dtype)
    names = ["".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=8)) for _ in range(1600)]
    for refusals in range(1, 20):
        for name in names[:600]:
            site.change(kernels.ADD_PROBE, f"/a.{name}", NOW, refusals=refusals)

    def refused(name):
        kernels.respond_to(site.address, site.nose.odour(TYPE, name).tobytes(), responses.ctypes.data)
        return float(responses["refused"])

    assert min(map(refused, names[:600])) > 0.7
    assert sum(refused(name) > 0.7 for name in names[600:]) < 10


def test_a_full_table_takes_new_pages_and_leaves_unknown_ones_blank(site):
    state, kinds = site.look_up("/never/seen", NOW), SERVED | KNOWN | SHARED
    state["marks"], state["innocents"], state["size"] = kinds, 2, 700
    for number in range(2 * tables.WAYS * tables.MAX_BUCKETS // 3):
        kernels.change(site.address, kernels.ADD_PAGE, b"/%x/a.b" % number, state.ctypes.data, 1.0, NOW)
    assert site.block.fields["buckets"] == tables.MAX_BUCKETS
    assert site.block.bytes.nbytes < 20 << 20
    assert not any(site.block.fields["blank_name"].tobytes())
    for name in NAMES:
        site.change(kernels.ADD_PAGE, f"/new/{name}", NOW + 60, 1.0, marks=kinds)
    assert all(site.is_known(f"/new/{name}", NOW + 60) for name in NAMES)


def test_a_dropped_gate_gives_its_tables_back():
    gate = Gate(memory=":memory:", background=False)
    gate.observe(verdict := gate.judge("/about", client="203.0.113.7"), 200)
    gate.judge("/.env", client="203.0.113.7")
    site = weakref.ref(verdict.origin)
    del gate, verdict
    gc.collect(), gc.collect()
    assert site() is None
