"""The long answer to "why": each term's share of the score, and each whiff on its way through the circuit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flygate.gate import tuning
from flygate.gate.request.paths import MAX_PATTERN
from flygate.gate.request.whiffs import AGENT, KINDS, TYPE, whiffs_of
from flygate.gate.scoring.terms import TERMS
from flygate.gate.site import kernels
from flygate.gate.site.site import Site


def explain_score(site: Site, pattern: str, user_agent: str, report: NDArray[np.void]) -> dict[str, Any]:
    shares = [(term, round(share, 2)) for term, share in zip(TERMS, report["shares"]["values"].tolist(), strict=True)]
    reading = float(report["reading"])
    probing = float(report["probing"])
    whiffs = [*whiffs_of(pattern), (AGENT, user_agent or "-")]
    return {
        "score": round(sum(share for _, share in shares), 2),
        "threshold": 0.0,
        "terms": [{"name": term.name, "label": term.label, "share": share} for term, share in shares if share],
        "client": {
            "standing": _standing(reading, probing),
            "pages_read": round(reading),
            "suspicion": round(probing, 2),
        },
        "resemblance": round(float(report["likeness"]), 2),
        "whiffs": [_trace(site, kind, text) for kind, text in whiffs if text],
    }


def _standing(reading: float, probing: float) -> str:
    if probing >= tuning.CAUGHT:
        return "reading the site, and probing too" if reading >= tuning.READER else "caught probing"
    if reading >= tuning.HAS_READ:
        return "reading the site"
    return "in doubt after some misses" if probing >= tuning.IN_DOUBT else "new"


def _trace(site: Site, kind: int, text: str) -> dict[str, Any]:
    odour = site.nose.odour(kind, text)
    responses = np.zeros((), kernels.Responses.dtype)
    innate = float(odour["innate"])
    if kind != AGENT:
        kernels.respond_to(site.address, odour.tobytes(), responses.ctypes.data)
    served, refused, lessons = responses.item()
    parts = {
        "innate": innate,
        "served": -served * innate if innate > tuning.FAINT else 0.0,
        "refused": refused if kind == TYPE else 0.0,
        "lessons": lessons,
    }
    return {
        "text": text[:MAX_PATTERN],
        "kind": KINDS[kind],
        "memory": max(parts, key=lambda name: abs(parts[name])),
        "receptors": [round(level, 2) for level in site.nose.receptors(kind, text).tolist()],
        "kenyon_cells": np.flatnonzero(np.unpackbits(odour["code"].view(np.uint8), bitorder="little")).tolist(),
        "response": round(sum(parts.values()), 2),
        "mbons": {name: round(part, 2) + 0.0 for name, part in parts.items()},
    }
