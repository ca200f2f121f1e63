"""Time every feature: `python -m benchmarks [NAME...]`, from the repository's root. It needs Linux."""

import importlib
import os
import subprocess
import sys

NAMES = ("gate", "grading", "process", "logs", "admin", "addresses", "memory", "gateway", "stress")


def main(names: list[str]) -> None:
    os.environ["FLYGATE_VERIFY_ROBOTS"] = "off"  # Made-up visitors are nothing to ask DNS about.
    if unknown := set(names) - set(NAMES):
        sys.exit(f"there is no benchmark {', '.join(unknown)}: choose from {', '.join(NAMES)}")
    if len(names) == 1:
        print(f"\n## {names[0]}\n\n| | Measured |\n|---|---|", flush=True)
        for result in importlib.import_module(f"benchmarks.{names[0]}").run():
            print("| {} | {} |".format(*result), flush=True)
    else:  # Each in a process of its own, so that no gate's thread or garbage is left for the next.
        for name in names or NAMES:
            subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
