"""Files that the commands write: whole or not at all, and never over a log."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO, cast

from xopen import xopen

from flygate.errors import FlygateError, InputError
from flygate.logs.lines import MAX_LINE
from flygate.logs.read import LogFile
from flygate.text import printable

FORMULA = re.compile(r"""[\s"]*[=+@]|[\s"]*-.|\"""")


@contextmanager
def writing(path: Path, inputs: Iterable[Path], own_header: str = "") -> Iterator[TextIO]:
    """Open `path` for text, compressed if its name says so. A log that starts with `own_header` may be replaced."""
    if path.exists() and not path.is_file():  # a device or a pipe
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and (is_among(path, inputs) or is_log(path, own_header)):
        raise InputError(f"{path} is a log or another input, and writing there would destroy it. Name another file.")
    final = path.resolve()
    draft = final.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        with xopen(draft, "wt", compresslevel=6, threads=0, newline="") as file:
            yield cast(TextIO, file)
        if final.exists():
            draft.chmod(final.stat().st_mode)
        os.replace(draft, final)
    finally:
        draft.unlink(missing_ok=True)


def is_among(path: Path, inputs: Iterable[Path]) -> bool:
    return any(path.samefile(each) for each in inputs if each.exists())


def is_log(path: Path, own_header: str) -> bool:
    file = LogFile(path, "either")
    with suppress(FlygateError):
        next(file.batches(), None)
    return file.has_requests and not (own_header and file.reader.first_line.startswith(own_header))


def cell(text: str) -> str:
    """Strangers' text as a TSV cell: on one line, and no formula to a spreadsheet."""
    text = printable(text, MAX_LINE)
    return "'" + text if FORMULA.match(text) else text
