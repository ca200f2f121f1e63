"""How fast each log format is read, and what replay, learn and anonymize cost as whole processes.

With BASELINE set to the folder of another checkout, replay is also timed beside that one's.
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from ipaddress import IPv4Address
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import numpy as np

from flygate.logs.read import read_logs
from flygate.logs.row import Row

SAMPLE = Path(__file__).parent.parent / "samples" / "blog-requests.tsv.gz"
FORMAT_ROWS = 10_000
COMMAND_ROWS = 14_000
LARGE_COPIES = 5
PAIRS = 3
SAMPLE_SECONDS = 180 * 86_400
HEADER = ["time", "method", "path", "status", "client", "user_agent"]
W3C_FIELDS = "date time cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) cs(Referer) sc-status sc-bytes"
# A real Caddy line is over 1 KB, mostly headers.
OTHER_HEADERS = {f"Sec-Header-{number}": ["text/html,application/xhtml+xml;q=0.9"] for number in range(14)}
TRAEFIK_OTHERS = {f"OriginField{number}": "text/plain; charset=utf-8" for number in range(18)}

# The peak is read in the child, since getrusage would also count the parent's memory at the fork.
MEASURED = """
import atexit, os, sys, time
def report():
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
    print(sum(os.times()[:4]), int(peak) / 1024, file=sys.stderr)
atexit.register(report)
"""
COMMAND = MEASURED + "from flygate.cli.main import main; main()"
READ = MEASURED + (
    "from flygate.logs.read import read_logs\n"
    "next(read_logs(sys.argv[1:]).rows())\n"
    "def rate():\n"
    "    start = time.process_time()\n"
    "    return sum(1 for _ in read_logs(sys.argv[1:]).rows()) / (time.process_time() - start)\n"
    "print(sorted(rate() for _ in range(3))[1], file=sys.stderr)"
)


def at(row: Row, spelling: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(row.time, UTC).strftime(spelling)


def cells(row: Row, spelling: str = "%Y-%m-%dT%H:%M:%SZ") -> list[str]:
    return [at(row, spelling), row.method, row.path, str(row.status), row.client, row.user_agent]


def common(row: Row) -> str:
    address = IPv4Address(10 << 24 | zlib.crc32(row.client.encode()) >> 8)
    stamp = at(row, "%d/%b/%Y:%H:%M:%S +0000")
    return f'{address} - - [{stamp}] "{row.method} {row.path} HTTP/1.1" {row.status} {row.size}'


def combined(row: Row) -> str:
    referer = f"https://example.com{row.referer}" if row.referer else "-"
    return f'{common(row)} "{referer}" "{row.user_agent}"'


def caddy(row: Row) -> str:
    headers = {"User-Agent": [row.user_agent], **OTHER_HEADERS}
    request = {"remote_ip": "192.0.2.7", "method": row.method, "uri": row.path, "headers": headers}
    return json.dumps({"ts": row.time, "logger": "http.log.access", "request": request, "status": row.status})


def traefik(row: Row) -> str:
    request = {"RequestMethod": row.method, "RequestPath": row.path, "request_User-Agent": row.user_agent}
    answer = {"ClientHost": "192.0.2.7", "DownstreamStatus": row.status, "StartUTC": at(row)}
    return json.dumps(request | answer | TRAEFIK_OTHERS)


def w3c(row: Row, separator: str, agent: str) -> str:
    fields = [row.method, row.path, "-", "192.0.2.7", agent or "-", "-", str(row.status), "512"]
    return separator.join([*at(row, "%Y-%m-%d %H:%M:%S").split(), *fields, *["TLSv1.3"] * 16 * (separator == "\t")])


def alb(row: Row) -> str:
    return (
        f"https {at(row)} app/blog/1 192.0.2.7:4000 10.0.0.1:80 0.001 0.002 0.000 {row.status} {row.status} 90 512 "
        f'"{row.method} https://example.com:443{row.path} HTTP/1.1" "{row.user_agent}" - - arn:{"x" * 90} "Root=1" "-"'
    )


def envoy(row: Row) -> str:
    request = f'[{at(row)}] "{row.method} {row.path} HTTP/1.1" {row.status} - 0 512 5 4'
    return f'{request} "192.0.2.7" "{row.user_agent}" "7f3a9c10" "example.com" "10.0.0.1:80"'


LINES: dict[str, tuple[str, Callable[[Row], str]]] = {
    "common": ("", common),
    "combined": ("", combined),
    "vhost-combined": ("", lambda row: f'example.com:443 {combined(row)} "198.51.100.9"'),
    "combined in Docker's JSON": ("", lambda row: json.dumps({"log": combined(row) + "\n", "time": at(row)})),
    "JSON lines": ("", lambda row: json.dumps(dict(zip(HEADER, cells(row), strict=True)))),
    "Envoy": ("", envoy),
    "Caddy JSON": ("", caddy),
    "Traefik JSON": ("", traefik),
    "IIS": (f"#Fields: {W3C_FIELDS}", lambda row: w3c(row, " ", row.user_agent.replace(" ", "+"))),
    "CloudFront": (
        f"#Fields: {W3C_FIELDS} x-edge-location{' ssl' * 15}",
        lambda row: w3c(row, "\t", quote(row.user_agent, "/();:,+")),
    ),
    "ALB": ("", alb),
    "uvicorn": ("", lambda row: f'INFO:     192.0.2.7:4000 - "{row.method} {row.path} HTTP/1.1" {row.status} OK'),
    "TSV": ("\t".join(HEADER), lambda row: "\t".join(cells(row))),
}


def write_formats(rows: list[Row], folder: Path) -> Iterator[tuple[str, Path, Path]]:
    """Yield each format's name, a file of the rows, and a file of the rows ten times over."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    small = folder / "small"
    large = folder / "large"
    for name, (header, line) in LINES.items():
        body = "".join(line(row) + "\n" for row in rows)
        small.write_text(f"{header}\n{body}")
        large.write_text(f"{header}\n{body * 10}")
        yield name, small, large
        if name == "combined":
            for path in (small, large):
                path.write_bytes(gzip.compress(path.read_bytes(), 1))
            yield "combined, gzipped", small, large
    for name, delimiter, spelling in ("CSV", ",", "%Y-%m-%dT%H:%M:%SZ"), ("spreadsheet CSV", ";", "%d.%m.%Y %H:%M:%S"):
        table = [cells(row, spelling) for row in rows]
        for path, times in (small, 1), (large, 10):
            with path.open("w", newline="") as file:
                csv.writer(file, delimiter=delimiter).writerows([HEADER, *table * times])
        yield name, small, large
    columns = pa.table({name: [getattr(row, name) for row in rows] for name in HEADER})
    columns = columns.set_column(0, "time", columns["time"].cast(pa.int64()).cast(pa.timestamp("s", "UTC")))
    pq.write_table(columns, small)
    pq.write_table(pa.concat_tables([columns] * 10), large)
    yield "Parquet", small, large


def measure(program: str, *arguments: object, checkout: str | None = None) -> list[float]:
    """The figures that the program prints, then its CPU seconds, its peak in MB, and wall seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-c", program, *map(str, arguments)]
    # `python -c` imports from its working folder first.
    done = subprocess.run(command, cwd=checkout, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return [*map(float, done.stderr.split()), time.perf_counter() - start]


def write_table(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("\n".join("\t".join(line) for line in [HEADER, *map(cells, rows)]) + "\n")
    return path


def commands(folder: Path) -> Iterator[tuple[str, str]]:
    small = write_table(folder / "tenth.tsv", islice(read_logs([SAMPLE]).rows(), COMMAND_ROWS))
    measure(COMMAND, "replay", small)  # so that compiled code is cached
    for name, rest in {"replay": [], "learn": ["--memory", "{}.db"], "anonymize": ["{}.tsv.gz"]}.items():
        (few, few_peak, _), (cpu, peak, wall) = (
            measure(COMMAND, name, log, *(word.format(folder / f"{name}-{log.stem}") for word in rest))
            for log in (small, SAMPLE)
        )
        what = f"flygate {name}"
        yield f"{what}, the sample", f"{wall:.2f} s ({cpu:.2f} s CPU)"
        yield (
            f"{what}, a tenth of it → all",
            f"{few:.2f} → {cpu:.2f} s CPU, {few_peak:.0f} → {peak:.0f} MB",
        )


def write_large_log(path: Path) -> int:
    """The sample several times in a row, in the combined format. Returns the number of lines."""
    rows = list(read_logs([SAMPLE]).rows())
    with path.open("w") as file:
        for _ in range(LARGE_COPIES):
            for row in rows:
                file.write(combined(row) + "\n")
                row.time += SAMPLE_SECONDS
    return LARGE_COPIES * len(rows)


def replays(folder: Path) -> Iterator[tuple[str, str]]:
    large = folder / "large.log"
    name = f"{write_large_log(large):,} combined lines"
    cpu, peak, wall = measure(COMMAND, "replay", large)
    yield f"flygate replay, {name}", f"{wall:.2f} s ({cpu:.2f} s CPU), {peak:.0f} MB"
    if baseline := os.environ.get("BASELINE"):
        yield "flygate replay, the sample, beside the baseline", beside(baseline, SAMPLE.resolve())
        yield f"flygate replay, {name}, beside the baseline", beside(baseline, large)


def beside(baseline: str, log: Path) -> str:
    """Each checkout's best of some runs, taken in turns."""
    runs = [[measure(COMMAND, "replay", log, checkout=each) for each in (None, baseline)] for _ in range(PAIRS)]
    ours, theirs = np.min(runs, axis=0)
    cpu, peak, wall = ours / theirs
    return f"{wall:.2f}× the time, {cpu:.2f}× the CPU, {peak:.2f}× the memory"


def run() -> list[tuple[str, str]]:
    results = []
    rows = list(islice(read_logs([SAMPLE]).rows(), FORMAT_ROWS))
    with tempfile.TemporaryDirectory() as folder:
        for name, small, large in write_formats(rows, Path(folder)):
            _, _, few_peak, _ = measure(READ, small)
            rate, _, peak, _ = measure(READ, large)
            measured = f"{round(rate, -3):,.0f} lines/s, {few_peak:.0f} → {peak:.0f} MB at 10× the lines"
            results.append((f"read {name}", measured))
        return [*results, *commands(Path(folder)), *replays(Path(folder))]
