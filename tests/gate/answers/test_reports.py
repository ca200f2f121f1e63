"""What the owner is told, in which order, and by every worker."""

import gzip
from types import SimpleNamespace

import pytest

from flygate import Gate
from flygate.gate.answers.signatures import DUMP, LOG, REPOSITORY
from tests.gate.answers import files


@pytest.fixture
def gate():
    return Gate(memory=":memory:", background=False)


def suspect(gate, path):
    gate.inspector.exposures.note("", path, 1.0)


def test_the_worst_comes_first_and_no_flood_crowds_it_out(gate):
    note = gate.inspector.exposures.note
    for number in range(600):
        word = "".join(chr(97 + int(digit)) for digit in str(number))
        suspect(gate, f"/search/{word}.sql")
        note("", f"/.git/objects/{word}", 2.0, REPOSITORY)
    suspect(gate, "/shell.php")
    suspect(gate, "/backup.sql")
    note("", "/debug.log", 3.0, LOG)
    note("", "/Export", 3.0, DUMP)
    paths = [each.path for each in gate.exposures()]
    assert (paths[0], paths[-2:]) == ("/Export", ["/debug.log", "/shell.php"])
    assert ("/backup.sql" in paths, len(paths)) == (True, 603)


@pytest.mark.parametrize(
    ("status", "body", "outcome"),
    [
        (200, files.DUMP, [(True, "a database dump", 1)]),
        (200, files.page("Shop"), []),
        (404, "Not found", [(False, "", 1)]),
    ],
    ids=["a leak", "a page", "gone since"],
)
def test_fetched_bytes_settle_a_suspicion(gate, status, body, outcome):
    suspect(gate, "/Backup.SQL")
    headers = [(b"Content-Encoding", b"gzip")]
    settled = gate.confirm_exposure(gate.exposures()[0], status, headers, gzip.compress(body.encode()))
    assert [(each.confirmed, each.what, each.count) for each in gate.exposures()] == outcome
    assert gate.exposures() == ([settled] if settled else [])


def test_other_workers_hear_of_a_leak_and_of_a_linked_file(tmp_path):
    first, second = (Gate(memory=tmp_path / "memory.db", background=False) for _ in range(2))
    download = SimpleNamespace(site="", target="/files/backup.sql", time=4e9)
    first.inspector.note_link(download)
    first.inspector.exposures.note("", "/Export", 3.0, DUMP, served=0, stopped=1)
    first.sync()
    second.sync()
    assert second.inspector.is_linked(download)
    assert second.exposures()[0].summary == (
        "It is a database dump. The gate has seen nobody get it. The gate stopped it once."
    )
