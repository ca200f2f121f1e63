"""Only kernels can call the brain's steps, so these lend each one to the tests. They share one record."""

from typing import Annotated

from flygate.brain import kenyon, nose, synapses
from flygate.brain.blocks import Array, Block, address_of, record_at
from flygate.brain.kenyon import CELLS, GROUPS, Activity, wiring_at
from flygate.jit import entry


class _Bench(Activity):
    weights: Annotated[Array, "i2", CELLS]
    code: Annotated[Array, "u4", GROUPS]
    other: Annotated[Array, "u4", GROUPS]


BENCH = Block(_Bench)
_bench_at = record_at(_Bench)


@entry
def integrate(bench: int, wiring: int) -> None:
    nose.normalise(_bench_at(bench).receptors, _bench_at(bench).glomeruli)
    kenyon.integrate(wiring_at(wiring), _bench_at(bench))


@entry
def inhibit(bench: int) -> None:
    kenyon.inhibit(address_of(_bench_at(bench).sums), _bench_at(bench).code)


@entry
def respond(bench: int, signs: int) -> float:
    return synapses.respond(address_of(_bench_at(bench).weights), _bench_at(bench).code, signs)


@entry
def adjust(bench: int, signs: int, dopamine: float) -> None:
    synapses.adjust(address_of(_bench_at(bench).weights), _bench_at(bench).code, signs, dopamine)


@entry
def overlap(bench: int) -> float:
    return synapses.overlap(_bench_at(bench).code, _bench_at(bench).other)
