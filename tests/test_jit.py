"""The compiler's cache never runs old code, and keeps all code that is still right."""

import importlib
import os
import subprocess
import sys

import pytest

FILES = {
    "numbers_by_hand": """
import collections
import enum
import numpy as np
LIMIT = 2
UNUSED = 3
BY_ATTRIBUTE = 5
TABLE = np.arange(5000)
PAIRS = ((1, 2), (3, 4))
class Colour(enum.IntEnum):
    RED = 6
Span = collections.namedtuple("Span", "start end")
""",
    "records": """
import numpy as np
from flygate.brain.blocks import I4, I8, Record, record_at
class Row(Record):
    first: I4
    second: I4
row_at = record_at(Row)
""",
    "steps": """
import numbers_by_hand
from numbers_by_hand import LIMIT, PAIRS, TABLE, Colour, Span
from records import row_at
from flygate.jit import step
def adding(amount):
    @step
    def add(number: int) -> int:
        return Span(number, number + amount).end
    return add
add = adding(7)
@step
def weigh(address: int) -> int:
    return add(row_at(address).second) + LIMIT + numbers_by_hand.BY_ATTRIBUTE + TABLE[2500] + PAIRS[1][0] + Colour.RED
""",
    "kernels": """
from steps import weigh
def decide(address: int) -> int:
    return weigh(address)
""",
}


def run(program, folder, **env):
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"} | env
    file = folder / "program.py"
    if not file.exists():  # An older numba goes by the time at which a kernel's own file was written.
        file.write_text(program)
    done = subprocess.run([sys.executable, file], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_kernel_is_compiled_again_when_a_constant_of_another_file_changes_and_only_then(tmp_path):
    program = """
from flygate.jit import entry
from tuning import LIMIT
@entry
def limit() -> int:
    return LIMIT
print("limit", limit())
"""
    tuning = tmp_path / "tuning.py"
    tuning.write_text("LIMIT = 1\nOTHER = 5\n")
    assert "limit 1" in run(program, tmp_path)
    edit(tuning, "LIMIT = 1", "LIMIT = 2")
    assert "limit 2" in run(program, tmp_path)
    edit(tuning, "OTHER = 5", "OTHER = 6")
    assert "data loaded" in run(program, tmp_path, NUMBA_DEBUG_CACHE="1")


@pytest.mark.parametrize(
    ("module", "old", "new", "matters"),
    [
        ("numbers_by_hand", "LIMIT = 2", "LIMIT = 2.0", True),
        ("numbers_by_hand", "BY_ATTRIBUTE = 5", "BY_ATTRIBUTE = 6", True),
        ("numbers_by_hand", "PAIRS =", "TABLE[2500] = 0\nPAIRS =", True),
        ("numbers_by_hand", "(3, 4)", "(4, 3)", True),
        ("numbers_by_hand", "RED = 6", "RED = 7", True),
        ("numbers_by_hand", "start end", "end start", True),
        ("records", "first: I4", "first: I8", True),
        ("steps", "number + amount", "number - amount", True),
        ("steps", "adding(7)", "adding(8)", True),
        ("numbers_by_hand", "UNUSED = 3", "UNUSED = 4  # And a comment.", False),
        ("steps", "LIMIT", "LIMIT", False),
    ],
)
def test_a_fingerprint_covers_what_the_kernel_is_made_from(tmp_path, monkeypatch, module, old, new, matters):
    from flygate.jit.fingerprint import fingerprint

    def of_fresh_import():
        try:
            return fingerprint(importlib.import_module("kernels").decide)
        finally:
            for name in FILES:
                del sys.modules[name]

    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = of_fresh_import()
    edit(tmp_path / f"{module}.py", old, new)
    assert (of_fresh_import() != before) == matters


def test_bounds_are_checked_on_request_though_unchecked_code_is_cached(tmp_path):
    program = """
from typing import Annotated
from flygate.brain.blocks import I8, Array, Record, on_stack
from flygate.jit import entry, step
class Row(Record):
    counts: Annotated[Array, "i8", 4]
    after: I8
new_row = on_stack(Row)
@step
def read(row: Row, text: bytes, slot: int, at: int) -> int:
    return row.counts[slot] + text[at]
@entry
def look(text: bytes, slot: int, at: int) -> int:
    return read(new_row(), text, slot, at)
for slot, at in (3, 1), (4, 1), (3, 2):
    try:
        look(b"ab", slot, at)
        print("read")
    except IndexError:
        print("stopped")
"""
    assert run(program, tmp_path, NUMBA_BOUNDSCHECK="0").split() == ["read"] * 3
    assert run(program, tmp_path, NUMBA_BOUNDSCHECK="1").split() == ["read", "stopped", "stopped"]


def test_a_newer_numba_gets_no_shortcuts_and_smells_alike(tmp_path):
    from flygate.brain.fly import shipped_fly

    program = """
import sys, numba
numba.version_info = numba.version_info._replace(short=(1, 0))
from flygate.brain.fly import shipped_fly
print("flygate.jit.shortcuts" in sys.modules, shipped_fly().encode(["/wp-login.php"]).tolist())
"""
    assert run(program, tmp_path).strip() == f"False {shipped_fly().encode(['/wp-login.php']).tolist()}"
