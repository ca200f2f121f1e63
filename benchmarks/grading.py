"""How many installed files the grader calls secret, and how long it takes.

Each file is graded as a file server would send it, at its path below /usr/share or this Python's directory.
"""

import mimetypes
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from flygate.gate import Grade, Head, Medium, normalise, read_head
from flygate.gate.answers.grading import grade_sent


def answers(root: Path) -> Iterator[tuple[str, Head, bytes]]:
    for directory, _, names in os.walk(root):
        for file in (Path(directory, name) for name in names):
            if file.is_symlink() or not (file.is_file() and os.access(file, os.R_OK)):
                continue
            kind, packing = mimetypes.guess_type(file.name)
            kind = kind if kind and not packing else "application/octet-stream"
            head = read_head(200, [(b"content-type", kind.encode()), (b"last-modified", b"")])
            with file.open("rb") as opened:
                yield f"/{file.relative_to(root)}", head, opened.read(head.wanted)


def sort_of(head: Head, start: bytes) -> str:
    if not head.wanted:
        return "media"
    return "binary" if b"\0" in start else Medium(head.medium).name.lower().replace("other", "text")


def run() -> Iterator[tuple[str, str]]:
    times = defaultdict(list)
    secrets = 0
    for root in "/usr/share", sys.prefix:
        for path, head, start in answers(Path(root)):
            pattern = normalise(path)
            began = time.perf_counter()
            content = grade_sent(head, start, pattern)
            times[sort_of(head, start)].append(1e6 * (time.perf_counter() - began))
            if content.grade is Grade.SECRET:
                secrets += 1
                yield f"`{path}`", content.what
    yield "Files graded secret, rightly or not", f"{secrets} of {sum(map(len, times.values())):,}"
    for sort, taken in sorted(times.items()):
        spread = f"median {statistics.median(taken):.1f} µs, mean {statistics.mean(taken):.1f} µs"
        yield f"Grading {sort}, {len(taken):,} files", spread
