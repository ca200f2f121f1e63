"""Who computed each update: the spins themselves, or something outside them?"""

from collections import Counter

import numpy as np

from flygate.lab.energy import Network, States


class Audit:
    """Believes no label. It watches the parameters, and the states that the sampler produced.

    An update is local when every parameter moved by the rate times the difference that its own
    spins showed between the clamped and the free phase, and by nothing else.
    """

    def __init__(self, network: Network) -> None:
        self.tags = Counter(local=0, offline=0)
        self._network = network
        self._before = network.parameters.copy()
        self._phases: list[States] = []

    def saw(self, states: States) -> States:
        self._phases.append(states.astype(np.float32))
        return states

    def tag_update(self, rate: float) -> None:
        self.tags["local" if self._was_local(rate) else "offline"] += 1
        self._before = self._network.parameters.copy()
        self._phases = []

    def _was_local(self, rate: float) -> bool:
        if len(self._phases) != 2:
            return False
        change = self._network.parameters - self._before
        unexplained = change - rate * self._difference(*self._phases)
        return bool(abs(unexplained).max() < 1e-5)

    def _difference(self, clamped: States, free: States) -> States:
        # Worked out apart from the learner's own code, which is what is being checked.
        pairs = clamped @ clamped.T / clamped.shape[1] - free @ free.T / free.shape[1]
        singles = clamped.mean(axis=1) - free.mean(axis=1)
        return np.concatenate([pairs[self._network.first, self._network.second], singles])
