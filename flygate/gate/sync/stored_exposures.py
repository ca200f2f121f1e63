"""`Exposures` is a part of the ledger itself."""

from flygate.gate.answers.exposures import Exposures


def StoredExposures(exposures: Exposures) -> Exposures:
    return exposures
