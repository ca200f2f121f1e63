"""Labelled logs and lists of paths, read for training."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from xopen import xopen

from flygate.errors import InputError
from flygate.gate import Corpus, Example, ListedProbe, label_of
from flygate.logs.read import Logs
from flygate.logs.row import AUTHORIZATION, COOKIE
from flygate.text import printable

MAX_ROWS = 2_000_000  # Of all logs together, and of each list.
_PATH = re.compile(r"/|(?!#)[^\s./]*[./]\S+$")  # Word lists leave out the first slash. A bare word may be a title.


def read_corpus(logs: Sequence[Path], probes: Path | None = None, links: Path | None = None) -> Corpus:
    """A log is named by its file, without the endings. Two files of one name are one site's."""
    examples: defaultdict[str, list[Example]] = defaultdict(list)
    count = 0
    for path in logs:
        rows = examples[path.name.partition(".")[0]]
        for row in Logs([path]):
            label = label_of(row.category)
            has_credentials = AUTHORIZATION in row.headers or COOKIE in row.headers
            example = Example(row.time, row.method, row.path, row.status, row.client, row.user_agent, row.size, label)
            rows.append(example._replace(referer=row.referer, is_signed_in=has_credentials))
            if (count := count + 1) > MAX_ROWS:
                raise InputError(f"training takes at most {MAX_ROWS:,} requests. Give it a part of each log")
        rows.sort(key=lambda row: row.time)
    sites = defaultdict(list)
    for number, link in enumerate(_listed(links) if links else ()):
        sites[link.get("site") or number].append(link["path"])
    return Corpus(dict(examples), [_probe(probes, row) for row in _listed(probes)] if probes else (), [*sites.values()])


def _probe(file: Path, row: dict[str, str]) -> ListedProbe:
    elsewhere = row.get("other_sites") or "2"
    if not elsewhere.isdecimal():
        raise InputError(f"{file}: other_sites must be a count, not {printable(elsewhere)!r}")
    return ListedProbe(row["path"], frozenset(filter(None, row.get("open_sites", "").split(","))), int(elsewhere))


def _listed(file: Path) -> Iterator[dict[str, str]]:
    """One path a line, or a table with a `path` column. Empty lines, and a title above the paths, are passed over."""
    names: list[str] = []
    separator = "\t"
    count = 0
    try:
        with xopen(file, "rt", encoding="utf-8-sig", errors="replace", threads=0) as lines:
            for line in filter(None, (line.rstrip("\r\n") for line in lines)):
                may_be_header = not names and not count
                if may_be_header and (found := _separator_of_header(line)):
                    separator = found
                    names = _cells(line.lower(), found)
                    continue
                row = dict(zip(names or ["path"], _cells(line, separator), strict=False))
                if _PATH.match(path := row.get("path", "")):
                    if (count := count + 1) > MAX_ROWS:
                        raise InputError(f"{file} has more than {MAX_ROWS:,} paths")
                    yield row | {"path": path if path.startswith(("/", "http://", "https://")) else f"/{path}"}
                elif count and path and not path.startswith("#"):
                    raise InputError(f"{file}: {printable(path)!r} is no path. Begin it with a slash, or with #")
    except InputError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None
    if not count:
        raise InputError(f"{file} lists no paths. It needs one on each line, or a column named path")


def _separator_of_header(line: str) -> str:
    """Empty if the line names no path column."""
    return next((mark for mark in "\t,;" if "path" in _cells(line.lower(), mark)), "")


def _cells(line: str, separator: str) -> list[str]:
    cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
    return [cell.strip() for cell in cells]
