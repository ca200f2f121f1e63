"""Moved to `answers`."""

from flygate.gate.answers.exposure import Exposure
from flygate.gate.answers.exposures import Exposures

__all__ = ["Exposure", "Exposures"]
