"""Probes and readers denied on labelled logs, each judged with weights that were trained without it.

    python -m benchmarks.accuracy LOG... --probes LIST --links LIST [--keep FOLDER]

It trains once for each log and each nose: the fly, and two controls that are refitted in full.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np

NOSES = ("fly", "no smell", "hashed n-grams")
SHIFTS = [step / 4 for step in range(-16, 17)]  # Of the threshold, to compare at equal readers denied.
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def smell_by_hashing():
    """In place of the fly, the whole whiff sets 34 of the 2,048 inputs, and its trigrams share 68. All else stays."""
    from flygate.brain import fly, kenyon  # noqa: F401  # Novelty, which decides nothing, keeps the fly.
    from flygate.brain.nose import digest, scramble
    from flygate.jit import step

    def set_inputs(code, key: int, count: int):
        for number in range(count):
            cell = scramble(key + number) & 2047
            code[cell >> 5] |= 1 << (cell & 31)

    set_inputs = step(set_inputs)

    def encode(wiring, text, start: int, end: int, code):
        for group in range(len(code)):
            code[group] = 0
        set_inputs(code, scramble(digest(text, start, end, 5)), 34)
        for at in range(start, end):
            edges = (at == start) + 2 * (at == end - 1)
            key = scramble(digest(text, max(at - 1, start), min(at + 2, end), edges))
            set_inputs(code, key, max(68 // (end - start), 1))

    kenyon.encode = step(encode)


def judged(rows, weights, **options):
    """The share of probes denied, and the number of readers."""
    from flygate import Gate

    denied = {1: [], 0: [], -1: []}
    with Gate(mode="enforce", memory=":memory:", allow=(), weights=weights, background=False, **options) as gate:
        for row in rows:
            headers = [(b"referer", row.referer.encode())] if row.referer else []
            verdict = gate.judge(row.path, row.user_agent, row.client, row.method, row.time, headers)
            denied[row.label].append(verdict.denied)
            if not verdict.denied:
                gate.observe(verdict, row.status, row.size or None)
    return mean(denied[1]) if denied[1] else None, sum(denied[-1])


def exposed(log):
    """The site serves some files that several scanners asked for, and only those count as probes."""
    from flygate.gate.training.variants import with_exposures

    changed = with_exposures(log, random.Random(1))
    return [
        new if new.status != old.status or new.label < 0 else new._replace(label=0)
        for old, new in zip(log, changed, strict=True)
    ]


def strangers(sites, log, weights):
    """Three people read a young site, 400 probes find nothing, and each other link is then a stranger's first."""
    from flygate.gate import Example

    probes = [row for row in log if row.label > 0][:400]
    asked = denied = 0
    for first, *others in sites:
        requests = [(path, 200, f"reader{n}", BROWSER, 0) for n in range(3) for path in ("/", "/a.css", "/a.js", first)]
        requests += [(row.path, 404, row.client, row.user_agent, 0) for row in probes if row.path not in others]
        requests += [(path, 200, f"stranger{n}", BROWSER, -1) for n, path in enumerate(others[:20])]
        rows = [Example(1.78e9 + 10 * n, "GET", *request[:4], 0, request[4]) for n, request in enumerate(requests)]
        asked += len(others[:20])
        denied += judged(rows, weights)[1]
    return asked, denied


def show(label, results):
    shares = [share for share, _ in results]
    cells = [
        *(f"{share:.1%}" if share is not None else "" for share in shares),
        f"{mean(s for s in shares if s is not None):.1%}",
    ]
    print("|", " | ".join([label, *cells, str(sum(readers for _, readers in results))]), "|", flush=True)


def measure(arguments, folder):
    if arguments.nose == "hashed n-grams":
        smell_by_hashing()
    from flygate.gate import Trainer, save_weights
    from flygate.gate.request.flags import NO_CIRCUIT
    from flygate.gate.scoring.weights import Weights
    from flygate.gate.training.variants import from_one_address
    from flygate.logs.corpus import read_corpus

    corpus = read_corpus(arguments.logs, arguments.probes, arguments.links)
    logs = corpus.logs
    has_smell = arguments.nose != "no smell"
    trainer = Trainer(flags=0 if has_smell else NO_CIRCUIT)
    options = {"circuit": has_smell}
    files = {}
    unseen = {}
    curve = {shift: [] for shift in SHIFTS}
    for number, name in enumerate(logs):
        unseen[name] = [site for site in corpus.links[number :: len(logs)] if len(site) > 3]
        links = [site for at, site in enumerate(corpus.links) if at % len(logs) != number]
        weights = trainer.train(corpus.without(name)._replace(links=links))
        save_weights(weights, files.setdefault(name, folder / f"{name}.{arguments.nose.split()[0]}.weights"))
        for shift, results in curve.items():
            values = weights.values + shift * np.eye(len(weights.values), 1)
            save_weights(Weights(weights.innate, values), shifted := folder / "shifted.weights")
            results.append(judged(logs[name], shifted, **options))
    show(arguments.nose, curve[0])
    for most in arguments.readers:
        within = [results for results in curve.values() if sum(readers for _, readers in results) <= most]
        if within:
            show(
                f"{arguments.nose}, at most {most} readers", max(within, key=lambda results: sum(s for s, _ in results))
            )
    if arguments.nose == "fly":
        show("no reflex", [judged(logs[name], files[name], reflexes=False) for name in logs])
        show("no client records", [judged(logs[name], files[name], client_records=False) for name in logs])
        show("one address", [judged(from_one_address(logs[name]), files[name]) for name in logs])
        show("exposures", [judged(exposed(logs[name]), files[name]) for name in logs])
        asked, denied = map(sum, zip(*(strangers(unseen[name], logs[name], files[name]) for name in logs), strict=True))
        print(f"strangers denied: {denied} of {asked}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--probes", type=Path, required=True)
    parser.add_argument("--links", type=Path, required=True)
    parser.add_argument("--readers", type=int, nargs="+", default=[3, 35], help="numbers denied at which to compare")
    parser.add_argument("--nose", choices=NOSES)
    parser.add_argument("--keep", type=Path, help="a folder for the weights")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.nose == "hashed n-grams":  # Its machine code must not pass for the fly's.
            os.environ["NUMBA_CACHE_DIR"] = scratch
        if arguments.nose:
            return measure(arguments, arguments.keep or Path(scratch))
    print("| |", " | ".join(log.name.partition(".")[0] for log in arguments.logs), "| Mean | Readers |", flush=True)
    for nose in NOSES:
        subprocess.run([sys.executable, "-m", "benchmarks.accuracy", *sys.argv[1:], "--nose", nose], check=True)
    return None


if __name__ == "__main__":
    main()
