"""The site's own synapses. They learn by prediction error (Bennett, Philippides and Nowotny 2021).

One compartment predicts that the site serves a whiff, and habituates the fly to its innate smell. The other predicts
that the site refuses a type of file. Dopamine is the answer less the prediction, so a right prediction changes nothing.
"""

from flygate.brain.blocks import Array, address_of
from flygate.brain.kenyon import CELLS
from flygate.brain.synapses import MBON_BYTES, adjust, respond
from flygate.gate import tuning
from flygate.gate.request.innate import Odour, nose_at, sniff_whiff
from flygate.gate.request.whiffs import TYPE, new_whiffs, split
from flygate.gate.site.tables import PLASTIC_MBONS, Tables
from flygate.jit import step

SIGN_BITS = 40  # An onset's lower bits say which cells inhibit, and those above pick the MBON.


@step
def prediction(compartment: Array, odour: Odour) -> float:
    """From 0 to 1."""
    above_noise = (_respond(compartment, odour) - tuning.NOISE) / (1 - tuning.NOISE)
    return min(max(above_noise, 0.0), 1.0)


@step
def familiarity(site: Tables, odour: Odour) -> float:
    """How well the site's own pages know this whiff, from 0 to 1."""
    return prediction(site.served, odour) if odour.innate > tuning.FAINT else 0.0


@step
def _respond(compartment: Array, odour: Odour) -> float:
    return respond(_mbon(compartment, odour), odour.code, odour.onset)


@step
def _mbon(compartment: Array, odour: Odour) -> int:
    return address_of(compartment) + MBON_BYTES * (odour.onset >> SIGN_BITS & PLASTIC_MBONS - 1)


@step
def _train(compartment: Array, odour: Odour, answer: bool, rate: float) -> None:
    error = answer - _respond(compartment, odour)
    shortfall = error if answer else -error
    if shortfall > tuning.NOISE / 2:
        adjust(_mbon(compartment, odour), odour.code, odour.onset, rate * error)


@step
def teach_served(site: Tables, pattern: bytes, belief: float) -> None:
    """`belief` says how far the page speaks for others like it. A negative one takes a page back."""
    if not len(pattern):
        return
    whiffs = new_whiffs()
    split(pattern, whiffs)
    for number in range(whiffs.count):
        odour = sniff_whiff(nose_at(site.nose), whiffs, number)
        if odour.innate > tuning.FAINT:
            _train(site.served, odour, belief > 0, tuning.SERVED_RATE * abs(belief))
        is_type = number == TYPE and whiffs.starts[TYPE] < whiffs.ends[TYPE]
        if is_type and belief > 0:
            _train(site.refused, odour, False, 1.0)


@step
def teach_refused(site: Tables, pattern: bytes, belief: float) -> None:
    whiffs = new_whiffs()
    split(pattern, whiffs)
    if belief and whiffs.starts[TYPE] < whiffs.ends[TYPE]:
        _train(site.refused, sniff_whiff(nose_at(site.nose), whiffs, TYPE), True, tuning.REFUSED_RATE * belief)


@step
def fade(site: Tables, now: float) -> None:
    days = (now - site.faded_at) // tuning.DAY
    if not days:
        return
    if days > 0 and site.faded_at:
        _scale(site.served, tuning.DAILY_RETENTION**days)
        _scale(site.refused, tuning.DAILY_RETENTION**days)
    site.faded_at = now


@step
def _scale(compartment: Array, kept: float) -> None:
    for mbon in range(PLASTIC_MBONS):
        for cell in range(CELLS):
            compartment[mbon, cell] = round(compartment[mbon, cell] * kept)
