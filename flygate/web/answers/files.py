"""The start of a file that the server will send by itself. Its position does not change."""

import io
import os
from typing import Any


def start_of_path(path: str, size: int) -> bytes:
    """Empty if it cannot be read. The server will then fail in the same way."""
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return b""


def start_of_file(file: Any, size: int, offset: int | None = None) -> bytes | None:
    """None for a pipe, or whatever else cannot be read twice."""
    try:
        if offset is None:
            offset = file.tell()
        try:
            # A buffered `read` and `seek` would leave the descriptor further on, and `sendfile` starts from there.
            return os.pread(file.fileno(), size, offset)
        except io.UnsupportedOperation:
            file.seek(offset)
            start = bytes(file.read(size))
            file.seek(offset)
            return start
    except (AttributeError, OSError, ValueError):
        return None
