"""What the lab's two short commands cost as whole processes.

python benchmarks/lab.py
"""

import os
import subprocess
import sys
import time

TARGETS = {"ising": "≤ 10 s", "world-model --quick": "≤ 30 s"}


def measure(command: str) -> tuple[float, float]:
    """Wall seconds, and CPU seconds (user and system)."""
    program = [sys.executable, "-c", "from flygate.cli.main import main; main()", "lab", *command.split()]
    before, start = os.times(), time.perf_counter()
    subprocess.run(program, stdout=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - start, os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def run() -> list[tuple[str, str, str]]:
    measure("ising")  # so that compiled code is cached
    return [
        (f"flygate lab {command}", "{:.1f} s ({:.1f} s CPU)".format(*measure(command)), target)
        for command, target in TARGETS.items()
    ]


if __name__ == "__main__":
    for result in run():
        print("{:42}{:56}{}".format(*result))
