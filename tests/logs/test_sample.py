import gzip
from collections import Counter
from pathlib import Path

from flygate.logs.read import read_logs
from samples import simulate_blog

SAMPLE = Path(simulate_blog.__file__).with_name("blog-requests.tsv.gz")


def test_the_script_writes_the_shipped_sample():
    is_same = gzip.decompress(SAMPLE.read_bytes()).decode() == simulate_blog.table()
    assert is_same


def test_the_sample_has_readers_robots_and_every_family_in_time_order():
    rows = list(read_logs([SAMPLE]))
    categories = Counter(row.category for row in rows)
    assert all(
        categories[name] > 1000 for name in ["reader", *(f"probe:{family}" for family in simulate_blog.FAMILIES)]
    )
    assert {row.bot for row in rows} == {"", *simulate_blog.ROBOTS}
    assert [row.time for row in rows] == sorted(row.time for row in rows)


def test_replaying_the_sample_finds_its_leaks_on_one_screen(flygate):
    lines = flygate("replay", SAMPLE).splitlines()
    assert lines[0] == "Your site may have leaked /.env and /backup.sql."
    assert any(line.startswith("It is safe to switch on") for line in lines)
    assert any(line.endswith(f"--confirm {simulate_blog.ORIGIN}") for line in lines)
    assert len(lines) <= 24
