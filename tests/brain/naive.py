"""Each stage of the circuit in plain NumPy, as slow and clear as can be."""

import numpy as np

MASK = (1 << 64) - 1


def splitmix(value):
    bits = (value + 0x9E3779B97F4A7C15) & MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


def receptors(text, background):
    hashes = [splitmix(int.from_bytes(text[at : at + 3])) for at in range(len(text) - 2)][:255]
    votes = [[1 if bits >> (8 * (r % 8) + r // 8) & 1 else -1 for r in range(53)] for bits in hashes]
    return np.reshape(votes, (-1, 53)).sum(axis=0) / np.sqrt(max(len(hashes), 1)) - background


def glomeruli(levels):
    above = np.maximum(levels - 0.5 * np.sqrt(np.mean(levels**2)), 0)
    return 200 * above / max(np.linalg.norm(above), 1e-6)


def kenyon_drive(circuit, glomeruli):
    """Through the projection neurons, one synapse at a time."""
    to_pns = circuit.receptor_pn / np.maximum(circuit.receptor_pn.sum(axis=0), 1)
    excitability = 127 / np.maximum(np.linalg.norm(to_pns @ circuit.pn_kc, axis=0), 1e-9)
    return ((glomeruli - 11) @ to_pns) @ circuit.pn_kc * excitability


def winners(drive, classes):
    found = []
    for kind in np.unique(classes):
        cells = np.flatnonzero(classes == kind)
        found += list(cells[np.argsort(-drive[cells], kind="stable")[: round(0.05 * len(cells))]])
    return np.sort(found)


def picks(text, onset, code, connections):
    """For each active cell, the index of its chosen connection, and +1 to strengthen or -1 to weaken it."""
    key = splitmix(sum(byte * 257**power for power, byte in enumerate(reversed(text[:onset]))) & MASK) | 1
    chosen = []
    for cell in map(int, code):
        draw = ((cell * key + key) * (cell + key) & MASK) >> 32
        choice = 2 * int(connections[cell]) * draw >> 32
        if connections[cell]:
            chosen.append((connections[:cell].sum() + choice // 2, -1 if choice % 2 else 1))
    return chosen


def rehearse(all_picks, targets, size):
    change = np.zeros(size)
    for _ in range(60):
        for chosen, target in zip(all_picks, targets, strict=True):
            where, signs = np.array(chosen).T
            error = target - change[where] @ signs
            if abs(error) > 0.01:
                change[where] += error * signs / len(where)
    return change


def novelty(synapses, codes, times, recovery):
    strength, clock, responses = np.ones(len(synapses)), times[0], []
    for code, time in zip(codes, times, strict=True):
        strength, clock = 1 - (1 - strength) * np.exp((clock - time) / recovery), time
        responses.append((synapses * strength)[code].sum() / synapses[code].sum())
        strength[code] = 0.1
    return responses
