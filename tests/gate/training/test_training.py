"""`flygate circuit train`, and the file that it makes."""

import gzip
import io
import json
import os
import random
import subprocess
import sys
import time
import zipfile

import pytest
from typer.testing import CliRunner

from flygate import Gate
from flygate.cli.main import app
from flygate.errors import InputError
from flygate.gate import ListedProbe, shipped_weights
from flygate.gate.scoring.weights import load_weights
from flygate.logs.corpus import read_corpus
from flygate.shipped import shipped
from tests.gate.site import BLOG, CHROME, NAMES, SCAN, Site

OWN_PROBES = [f"/kestrel/{name}.qrz" for name in NAMES[:30]]
SHIPPED = shipped("circuits", "innate.weights").read_bytes()
QUICK = "import flygate.gate.training.train as t; t.SITUATION_COUNT = 60"


def write_log(path, categories=("reader", "probe")):
    dice, lines = random.Random(0), ["time\tmethod\tpath\tstatus\tclient\tuser_agent\tcategory"]
    for client in range(80):
        is_scanner = client % 2
        for page in dice.sample(SCAN + OWN_PROBES if is_scanner else BLOG, 6):
            stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_790_000_000 + 5 * len(lines)))
            lines.append(
                f"{stamp}\tGET\t{page}\t{(200, 404)[is_scanner]}\tc{client}\t{CHROME}\t{categories[is_scanner]}"
            )
    path.write_text("\n".join(lines))
    return path


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr("flygate.gate.training.train.SITUATION_COUNT", 60)
    monkeypatch.chdir(tmp_path)
    return write_log(tmp_path / "site.tsv")


def train(*arguments):
    return CliRunner().invoke(app, ["circuit", "train", *map(str, arguments)])


def smell(path, **options):
    return sum(
        whiff["mbons"]["innate"] for whiff in Site(**options).explain(path)["whiffs"] if whiff["kind"] != "agent"
    )


def test_own_logs_add_to_the_shipped_weights_and_afresh_starts_from_nothing(log, monkeypatch):
    assert json.loads(train(log, "--json").stdout)["file"] == "flygate.weights"
    assert train(log, "--afresh", "-o", "afresh").exit_code == 0
    own, common = "/kestrel/unseen.qrz", "/boaform/actuator/heapdump"
    assert min(smell(own, weights="flygate.weights"), smell(own, weights="afresh")) > smell(own) + 2
    assert smell(common, weights="flygate.weights") > smell(common, weights="afresh") + 2
    monkeypatch.setenv("FLYGATE_WEIGHTS", "flygate.weights")
    site = Site().settle()
    site.publish("/pricing")
    assert [site.get(path, site.scan()) for path in (own, "/about")] + [site.get("/pricing")] == ["denied", 200, 200]


def test_another_process_makes_the_same_bytes(log, tmp_path):
    (tmp_path / "probes.txt").write_text("\n".join(SCAN))
    (tmp_path / "links.txt").write_text("\n".join(BLOG))
    arguments = [str(log), str(write_log(tmp_path / "other.tsv")), "--probes", "probes.txt", "--links", "links.txt"]
    assert train(*arguments).exit_code == 0
    program = f"{QUICK}; from flygate.cli.main import app; app()"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program, "circuit", "train", *arguments, "-o", "again"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert (tmp_path / "again").read_bytes() == (tmp_path / "flygate.weights").read_bytes() != SHIPPED


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.tsv"], "missing.tsv"),
        (["unlabelled.tsv"], "`category` column"),
        (["site.tsv", "--probes", "missing.txt"], "cannot read missing.txt"),
        (["site.tsv", "--probes", "prose.txt"], "prose.txt lists no paths"),
        (["site.tsv", "--probes", "mixed.txt"], "'admin' is no path"),
        (["site.tsv", "--links", "cut.gz"], "cannot read cut.gz"),
        (["site.tsv", "--links", "damaged.gz"], "cannot read damaged.gz"),
        (["site.tsv", "--probes", "counts.csv"], "other_sites must be a count"),
        (["site.tsv", "-o", "site.tsv"], "site.tsv exists and is not a file of weights"),
        (["site.tsv", "-o", "no/such"], "there is no directory"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(log, tmp_path, arguments, cause):
    write_log(tmp_path / "unlabelled.tsv", ("reader", ""))
    packed = gzip.compress("\n".join(OWN_PROBES).encode())
    files = {
        "prose.txt": b"no paths",
        "mixed.txt": b"/a\nadmin",
        "counts.csv": b"path,other_sites\n/a,many",
        "cut.gz": packed[:-20],
    }
    for name, content in (files | {"damaged.gz": packed[:10] + b"\xff" * 9 + packed[19:]}).items():
        (tmp_path / name).write_bytes(content)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = train(*arguments)
    assert isinstance(result.exception, InputError | OSError)  # Which the command prints in one line.
    assert cause in str(result.exception)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "content",
    [
        b"/a.php\n/b,c.php\n",
        b"\xef\xbb\xbf/a.php\r\n\r\n  /b,c.php  \r\n",
        b"Paths that scanners ask for\n# From last week\n\n/a.php\n/b,c.php",
        b"path\n/a.php\n/b,c.php\n",
        b'Note,Path\nold,/a.php\n,\nnew,"/b,c.php"\n',
        b'"path"\r\n"/a.php"\r\n"/b,c.php"\r\n',
        b"Probes;\n\nPATH ; seen\n/a.php;3\n/b,c.php;4\n",
        b"hits\tpath\n3\t/a.php\n4\t/b,c.php\n",
        b"/a.php\r/b,c.php\r",
        gzip.compress(b"/a.php\n/b,c.php\n", mtime=0),
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, content):
    (file := tmp_path / "list").write_bytes(content)
    assert read_corpus([], file).probes == [ListedProbe("/a.php"), ListedProbe("/b,c.php")]


def test_a_word_list_needs_no_slashes_and_none_of_it_is_dropped_in_silence(tmp_path):
    (file := tmp_path / "list").write_text("/a.php\nadmin/b.php\n.env\n")
    assert [probe.path for probe in read_corpus([], file).probes] == ["/a.php", "/admin/b.php", "/.env"]


def repacked(**changes):
    with zipfile.ZipFile(io.BytesIO(SHIPPED)) as old, zipfile.ZipFile(data := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name, bytes)(old.read(name)), zipfile.ZIP_DEFLATED)
    return data.getvalue()


DAMAGED = {
    "empty": b"",
    "cut": SHIPPED[:-100],
    "flipped": SHIPPED[:5000] + bytes([SHIPPED[5000] ^ 1]) + SHIPPED[5001:],
    "newer": repacked(format=lambda _: b"flygate weights 2"),
    "short": repacked(innate=lambda data: data[:-2]),
    "huge": repacked(innate=lambda _: bytes(8 << 20)),
    "no terms": repacked(terms=lambda _: b""),
    "one term less": repacked(terms=lambda data: data.partition(b"\n")[2]),
    "not finite": repacked(terms=lambda data: b"base nan 1 1\n" + data.partition(b"\n")[2]),
    "ragged": repacked(terms=lambda data: b"base 1\n" + data.partition(b"\n")[2]),
}


@pytest.mark.parametrize("damage", [*DAMAGED, "missing"])
def test_damaged_weights_are_refused_by_name(tmp_path, damage):
    if damage in DAMAGED:
        (tmp_path / "own.weights").write_bytes(DAMAGED[damage])
    with pytest.raises(InputError, match=r"cannot load the weights .*own\.weights: \w"):
        Gate(memory=":memory:", weights=tmp_path / "own.weights")


def test_weights_of_another_release_load_when_terms_have_come_and_gone(tmp_path):
    def as_then(data):
        kept = [line for line in data.splitlines() if not line.startswith((b"followed", b"base"))]
        return b"\n".join([b"base -7 -7 -7", b"streak 1 1 1", *kept])

    (tmp_path / "own.weights").write_bytes(repacked(terms=as_then))
    assert load_weights(tmp_path / "own.weights").terms == shipped_weights().terms | {"base": [-7] * 3}
