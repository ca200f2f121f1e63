"""What an answer is, by its type and its first bytes."""

import gzip
import random
import shutil
import sqlite3
import subprocess
import zlib

import brotli
import pytest

from flygate.gate import Grade, is_safe_to_fetch, normalise, read_head
from flygate.gate.answers.grading import grade_sent
from flygate.gate.answers.unpacking import zstd
from tests.gate.answers import files
from tests.gate.answers.files import as_bytes, type_of

KINDS = {Grade.SECRET: files.SECRET, Grade.REVEALING: files.REVEALING, Grade.ORDINARY: files.ORDINARY}


def graded(path, body, *headers, status=200):
    head = read_head(status, [(b"content-type", type_of(path, body).encode()), *headers])
    return grade_sent(head, as_bytes(body)[: head.wanted], normalise(path))


@pytest.mark.parametrize(("grade", "path"), [(grade, path) for grade in KINDS for path in KINDS[grade]])
def test_each_kind_of_file_gets_its_grade(grade, path):
    content = graded(path, KINDS[grade][path])
    assert content.grade is grade
    assert files.PASSWORD not in content.what


@pytest.mark.parametrize(
    ("path", "body"),
    [("/.git/config", "OK"), ("/debug.log", "OK"), ("/api/meetings/7", files.ORDINARY["/api/meetings/7"])],
)
def test_a_files_date_alone_makes_no_leak(path, body):
    date = (b"last-modified", b"Mon, 01 Jun 2026 10:00:00 GMT")
    assert graded(path, body, date).grade is Grade.ORDINARY


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (b"video/mp2t", files.SECRET["/config.js"]),
        (b"text/html", f"<pre>Array\n(\n[DB_PASSWORD] => {files.PASSWORD}\n"),
    ],
    ids=["TypeScript", "print_r"],
)
def test_a_misleading_type_hides_nothing(kind, body):
    assert graded("/notes.ts", body, (b"content-type", kind)).grade is Grade.SECRET


@pytest.mark.parametrize(
    ("coding", "pack"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress), ("zstd", zstd.compress)],
)
def test_compression_hides_nothing(coding, pack):
    dump = files.DUMP.encode() + random.Random(1).randbytes(200_000).hex().encode()
    assert graded("/export", pack(dump), (b"Content-Encoding", coding.encode())).grade is Grade.SECRET


@pytest.mark.parametrize(
    ("status", "header"),
    [
        (200, (b"content-encoding", b"compress")),
        (200, (b"x-accel-redirect", b"/files/x")),
        (206, (b"content-range", b"bytes 5-9000/9001")),
        (206, (b"content-range", b"bytes 0-9/9001")),
    ],
)
def test_a_body_that_cannot_be_read_from_its_start_is_not_called_ordinary(status, header):
    assert graded("/export", "Hello", header, status=status).grade is Grade.UNSEEN


@pytest.mark.skipif(not (shutil.which("git") and shutil.which("ssh-keygen")), reason="needs git and ssh-keygen")
def test_files_made_by_the_real_tools(tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "deploy"], cwd=tmp_path, check=True)
    subprocess.run("git init -q . && git add deploy", shell=True, cwd=tmp_path, check=True)
    sqlite3.connect(tmp_path / "store").execute("create table people (name)").connection.close()
    for name in "deploy", "store", ".git/config", ".git/HEAD", ".git/index":
        assert graded(f"/{name}", (tmp_path / name).read_bytes()).grade is Grade.SECRET
    assert graded("/deploy.pub", (tmp_path / "deploy.pub").read_bytes()).grade is Grade.ORDINARY


def test_no_damaged_file_breaks_the_grader():
    dice = random.Random(2)
    for path, body in [*files.SECRET.items(), *files.REVEALING.items()] * 20:
        damaged = bytearray(as_bytes(body)[: dice.randint(1, 600)])
        damaged[dice.randrange(len(damaged))] = dice.randrange(256)
        assert graded(path, bytes(damaged)).grade is not Grade.UNSEEN


@pytest.mark.parametrize(
    "path", ["/info.php", "/a.PHP/.env", "/cgi-bin/.env", "/a/../.env", "/.env;x", "//.env", "/a b"]
)
def test_the_gate_never_fetches_a_script_or_a_trick(path):
    assert not is_safe_to_fetch(path)
