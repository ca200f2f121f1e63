import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flygate.gate import MAX_PATH, MAX_PATTERN, normalise
from flygate.gate.request import target as targets
from flygate.gate.request.plain import OTHER_ENDING, read_plain
from tests.gate.site import Site

PIECES = st.sampled_from([*"/./;%?\\#@-_a1Z ", "..", "%2e", "%2F", "%25", "\x00", "\ud800", "é", "{id}", "http://"])
NEARLY_PLAIN = [
    *"/ / / . . a About 7 3f9a1c2e index default favicon robots backup env git id_rsa etc/passwd WP-config".split(),
    *".php .PHP .css .ico .txt .sql .bak .html ~ - ; % @ { \\ é".split(),
    "x" * 97,
]
PATHS = st.lists(PIECES | st.text(max_size=3), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        ("/About/", "/about"),
        ("//a/./b/../c;jsessionid=1/?q=secret", "/a/c"),
        ("/caf%C3%A9", "/café"),
        ("/%252e%252e/a\\b", "/a/b"),
        ("http://example.com/a", "/a"),
        ("", "/"),
        ("/posts/123", "/posts/{id}"),
        ("/2026/01/02/hello-world-2", "/{id}/{id}/{id}/hello-world-2"),
        ("/u/550e8400-e29b-41d4-a716-446655440000/edit", "/u/{id}/edit"),
        ("/reset/dGhpcyBpcyBhIHRva2Vu_X9z-Qw3", "/reset/{id}"),
        ("/unsubscribe/ann@example.com", "/unsubscribe/{id}"),
        ("/js/app.3f9a1c2e.js", "/js/app.{id}.js"),
        ("/hosts/203.0.113.7", "/hosts/{id}"),
        ("/img/logo@2x.png", "/img/logo@2x.png"),
        ("/docs/getElementById", "/docs/getelementbyid"),
    ],
)
def test_each_path_has_one_spelling(target, pattern):
    assert normalise(target) == pattern


@given(PATHS)
def test_any_text_gives_a_short_pattern_that_can_be_stored(path):
    pattern = normalise(path)
    assert pattern.startswith("/")
    assert len(pattern.encode()) <= 4 * MAX_PATTERN
    assert not {"\n", "\x00", "\x1b"} & set(pattern)


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(NEARLY_PLAIN), max_size=7).map("".join), st.booleans())
def test_a_plain_path_gets_the_pattern_and_the_flags_that_the_long_way_gives(rest, reflexes):
    path = f"/{rest}"
    assert path.isascii() or read_plain(path) is None
    assert targets.Targets(reflexes=reflexes).read(path) == targets._work_out({}, reflexes, path)


@pytest.mark.parametrize("reflexes", [True, False])
@pytest.mark.parametrize(
    "path", ["/Backup.ZIP", "/2026/dump.sql/", "/schema.sql", "/robots.txt", "/favicon.ico", "/v1.2/users", "/a.json"]
)
def test_a_plain_path_with_another_ending_has_its_name_looked_at(path, reflexes):
    assert read_plain(path)[1] == OTHER_ENDING
    assert targets.Targets(reflexes=reflexes).read(path) == targets._work_out({}, reflexes, path)


@pytest.mark.parametrize("path", ["/", "/About/", "/2026/01/figs.html", "/js/app.3f9a1c2e.js", "/shop/Index.php"])
def test_usual_paths_are_plain(path):
    assert read_plain(path) == targets._work_out({}, True, path)


def test_a_flood_of_paths_is_not_remembered_for_ever():
    reader = targets.Targets()
    for number in range(2 * targets.MAX_CACHED):
        assert reader.read(f"/page-{number}x?from=feed") == (f"/page-{number}x", 0)
    assert len(reader.recent) <= targets.MAX_CACHED


def test_a_path_past_the_limit_is_refused_rather_than_half_read():
    gate = Site().gate
    assert gate.judge("/" + "a" * MAX_PATH + "/.env").reason == "too-long"
    assert not gate.judge("/" + "a" * (MAX_PATH - 1)).denied
