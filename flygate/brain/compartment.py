"""One compartment, as the fly has it: dopamine depresses the synapses of the active cells, and they recover."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from flygate.brain.kenyon import Codes
from flygate.circuit.wiring import Circuit

NOVELTY_MBONS = ("MBON16", "MBON17", "MBON28")  # α'3 (Hattori et al. 2017).
DEPRESSED = 0.1


class Compartment:
    """It saturates after a few dozen odours, which suits novelty. `Bank` holds lasting lessons."""

    def __init__(self, circuit: Circuit, mbon_types: Collection[str]) -> None:
        columns = [kind in mbon_types for kind in circuit.mbon_types]
        self.synapses = circuit.kc_mbon[:, columns].sum(axis=1).astype(np.float32)
        self.strength = np.ones_like(self.synapses)

    def respond(self, codes: Codes) -> NDArray[np.float32]:
        """The output for each code, as a share of what an untaught compartment gives."""
        untaught = np.maximum(self.synapses[codes].sum(axis=-1), 1)
        return np.asarray((self.synapses * self.strength)[codes].sum(axis=-1) / untaught)

    def depress(self, codes: Codes) -> None:
        self.strength[codes] = DEPRESSED

    def recover(self, time_constants: float) -> None:
        self.strength = 1 - (1 - self.strength) * np.float32(np.exp(-max(time_constants, 0)))
