"""Compiles every kernel, so that no request has to."""

from flygate.brain.bank import Bank
from flygate.brain.compartment import NOVELTY_MBONS, Compartment
from flygate.brain.fly import Fly


def warm_up(fly: Fly) -> None:
    whiff = "fly"
    bank = Bank(fly, NOVELTY_MBONS, 1, {whiff: 1})
    bank.respond(whiff)
    bank.respond_by_mbon(whiff)
    Compartment(fly.circuit).meet(fly.encode([whiff]), [0])
