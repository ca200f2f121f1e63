"""One compartment, as the fly has it: dopamine depresses the synapses of the active cells, and they recover."""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flygate.brain.fly import Cells
from flygate.brain.nose import Levels
from flygate.circuit.wiring import Circuit
from flygate.jit import kernel

NOVELTY_MBONS = ("MBON16", "MBON17", "MBON28")  # α'3 (Hattori et al. 2017).
NOVELTY_RECOVERY = 3600.0  # Seconds in which a synapse regains all but 1/e of what it has lost.
DEPRESSED = 0.1  # The share of its strength that dopamine leaves it.

Times = NDArray[np.float64]


@kernel
def meet_in_turn(
    codes: Cells, times: Times, synapses: Levels, depressed_at: Times, recovery: float, responses: Levels
) -> None:
    for odour in range(len(codes)):
        lost = 0.0
        untaught = 0.0
        for cell in codes[odour]:
            if synapses[cell]:
                untaught += synapses[cell]
                lost += synapses[cell] * math.exp(-abs(times[odour] - depressed_at[cell]) / recovery)
            depressed_at[cell] = times[odour]
        responses[odour] = 1 - (1 - DEPRESSED) * lost / max(untaught, 1)


class Compartment:
    """It saturates after a few dozen odours, which suits novelty."""

    def __init__(
        self, circuit: Circuit, mbon_types: Collection[str] = NOVELTY_MBONS, recovery: float = NOVELTY_RECOVERY
    ) -> None:
        columns = [kind in mbon_types for kind in circuit.mbon_types]
        self.synapses = circuit.kc_mbon[:, columns].sum(axis=1).astype(np.float32)  # For each Kenyon cell.
        self._recovery = recovery
        self._depressed_at = np.full(len(self.synapses), -1e18)

    def meet(self, codes: Cells, times: ArrayLike) -> Levels:
        """Answer each odour, as a share of an untaught compartment's answer, and then depress its synapses."""
        responses = np.empty(len(codes), np.float32)
        meet_in_turn(codes, np.array(times, float), self.synapses, self._depressed_at, self._recovery, responses)
        return responses

    def depression(self, now: float) -> Levels:
        """How much of its strength each cell's synapses have lost."""
        return np.asarray((1 - DEPRESSED) * np.exp(-np.abs(now - self._depressed_at) / self._recovery), np.float32)
