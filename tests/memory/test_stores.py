"""What both stores promise."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from flygate.errors import InputError, StorageError
from flygate.memory.ledger import LIMITS, Entry
from flygate.memory.location import open_store


def test_a_follower_gets_the_latest_of_each_key_in_the_order_written(store):
    a, b, c = (Entry("page", f"/{name}", 1.5) for name in "abc")
    store.write([c, a, b])
    first = store.read(0)
    assert first.entries == [c, a, b]
    store.write([gone := a._replace(value=None, expires=9e9), other := Entry("probe", "/a", [1, 2])])
    store.write([c])
    second = store.read(first.cursor)
    assert (second.entries, second.identity, second.set_back) == ([gone, other, c], first.identity, False)
    assert store.read(second.cursor) == (first.identity, second.cursor, [], False)
    assert store.read(0).entries == [b, gone, other, c]


def test_any_text_and_number_comes_back_as_it_was(store):
    texts = ["", " ", "a b", "'; --", '"],[', "\\", "\n", "é🪰\u2028", "x" * 20_000]
    entries = [Entry("setting", text, {text: [f"{text}\0", 0.1 + 0.2, 2**60, -1e18]}, 1e9 + 1 / 3) for text in texts]
    store.write(entries)
    assert store.read(0).entries == entries


def test_reports_are_scanned_newest_first_and_never_followed(store):
    store.write([Entry("denial", str(number), number) for number in range(12)] + [Entry("pass", "p", 0)])
    assert [entry.value for entry in store.scan("denial", 3)] == [11, 10, 9]
    assert (store.read(0).entries, store.scan("worker", 5)) == ([], [])


def test_clearing_drops_only_the_named_kinds(store, storage):
    store.write([Entry("page", "/a", 1, 9e9), Entry("probe", "/b", 1), lesson := Entry("lesson", "c", 1)])
    store.write([page := Entry("page", "/d", 1)], clear=["page", "probe"])
    assert (store.read(0).entries, storage.size()) == ([lesson, page], 2)


def test_compaction_keeps_the_newest_and_drops_the_expired(store, storage):
    probes = [Entry("probe", f"/{number}", 1) for number in range(LIMITS["probe"] + 7)]
    store.write([*probes, Entry("page", "/old", 1, 99), Entry("page", "/renewed", 1, 99), Entry("denial", "d", 1, 99)])
    store.write(kept := [Entry("page", "/renewed", 1), Entry("page", "/young", 1, 101), Entry("lesson", "a", 1)])
    cursor = store.read(0).cursor
    store.compact(100)
    assert store.read(0).entries == probes[7:] + kept
    assert storage.size() == LIMITS["probe"] + 3
    assert store.read(cursor)[1:] == (cursor, [], False)


def test_a_follower_learns_that_the_store_was_set_back_even_after_new_writes(store, storage):
    store.write([Entry("page", "/a", 1)])
    early = store.read(0).cursor
    storage.back_up()
    store.write([Entry("page", "/lost", 1)])
    late = store.read(0).cursor
    storage.restore()
    assert store.read(late).set_back
    store.write([new := Entry("page", "/new", 1)])
    assert (store.read(late)[2:], store.read(early)[2:]) == (([new], True), ([new], False))


def test_a_follower_that_is_far_behind_is_not_taken_for_one_ahead(store, monkeypatch):
    monkeypatch.setattr(f"{type(store).__module__}.CURSORS_KEPT", 2)
    store.write([Entry("page", "/first", 1)])
    cursor = store.read(0).cursor
    for number in range(4):
        store.write([Entry("page", f"/{number}", 1)])
    store.compact(0)
    assert (len(store.read(cursor).entries), store.read(cursor).set_back) == (4, False)


def test_writers_that_start_together_make_one_ledger_and_a_follower_misses_nothing(store, storage):
    def write(name):
        own = open_store(storage.location)
        for number in range(10):
            own.write([Entry("page", f"/{name}/{number}", 1)])
        return own.read(0).identity

    seen, cursor = [], 0
    with ThreadPoolExecutor() as pool:
        writers, done = [pool.submit(write, name) for name in "abcd"], False
        while not done:
            done = all(writer.done() for writer in writers)
            identity, cursor, entries, _ = store.read(cursor)
            seen += entries
    assert ({writer.result() for writer in writers}, len(seen), len(set(seen))) == ({identity}, 40, 40)


def test_a_store_that_is_only_to_be_read_is_not_created(storage):
    for _ in range(2):
        with pytest.raises(StorageError, match=r"no such file|holds no flygate memory"):
            open_store(storage.location, create=False).read(0)


@pytest.mark.parametrize(
    "memory", ["", "postgres://a:hunter2@127.0.0.1/b", "redis://:hunter2@127.0.0.1:x", "redis://127.0.0.1?hunter2=1"]
)
def test_a_bad_location_is_refused_without_its_password(memory):
    with pytest.raises(InputError, match="memory") as refusal:
        open_store(memory)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("storage", ["redis"], indirect=True)
def test_a_redis_password_is_used_and_never_shown(storage):
    storage.client.config_set("requirepass", "hunter2")
    right, wrong = (open_store(storage.location.replace("//", f"//:{word}@")) for word in ("hunter2", "hunter3"))
    assert (right.read(0).entries, right.location) == ([], storage.location)
    with pytest.raises(StorageError, match="password") as refusal:
        wrong.read(0)
    assert "hunter" not in str(refusal.value)
