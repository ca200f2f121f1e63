"""Each worker sees only some of a client's requests."""

import contextlib
import itertools

import pytest

from flygate import Gate
from tests.gate.site import CHROME

SCANNER = "203.0.113.9"


@pytest.fixture
def workers(tmp_path):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Gate(memory=tmp_path / "memory.db", background=False)) for _ in range(4)]


def sync(workers):
    for worker in workers * 2:
        worker.sync()


def suspicions(workers):
    return [worker.explain("/x", CHROME, SCANNER)["client"]["suspicion"] for worker in workers]


def test_probes_spread_over_workers_add_up(workers):
    for worker, path in zip(workers, ["/.env", "/.git/config", "/.ssh/id_rsa", "/.npmrc"], strict=True):
        worker.judge(path, CHROME, SCANNER)
    sync(workers)
    sync(workers)
    assert suspicions(workers) == pytest.approx([4] * 4, abs=0.05)


def test_one_path_at_every_worker_counts_once(workers):
    for worker in itertools.chain(workers, workers):
        worker.judge("/.env", CHROME, SCANNER)
    sync(workers)
    assert suspicions(workers) == pytest.approx([1] * 4, abs=0.05)


def test_a_worker_does_not_count_its_own_misses_again(workers):
    worker = workers[0]
    for number in range(12):
        worker.judge(f"/.env.{'a' * (number + 1)}", CHROME, SCANNER)
        worker.sync()
    sync(workers)
    assert suspicions(workers)[0] == pytest.approx(12, abs=0.1)


def test_a_link_is_followed_from_a_page_that_another_worker_served(workers):
    first, second, *_ = workers
    first.observe(first.judge("/tutorial", CHROME, "192.0.2.1"), 200, 900)
    sync(workers)
    assert not second.judge("/files/backup.sql", CHROME, "192.0.2.1", headers=[(b"referer", b"/tutorial")]).denied
