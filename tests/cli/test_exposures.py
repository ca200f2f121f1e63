import pytest

from flygate.errors import InputError
from tests.cli.commands import as_json, run
from tests.web.admin.traffic import expose, leak


def test_exposures_are_listed_closed_and_marked_public(live):
    assert "no exposure" in run("exposures").stdout
    expose(live, "/.git/config")
    expose(live, "/.env", times=14)
    assert [(each["path"], each["count"]) for each in as_json("exposures")] == [("/.env", 14), ("/.git/config", 1)]
    assert "Punished /.env" in run("exposures", "close", "/.env").stdout
    assert "2, of which 1 open" in run("exposures").stdout
    assert as_json("exposures", "publish", "/.git/config")["author"] == "cli"
    assert [each["state"] for each in as_json("exposures")] == ["closed", "public"]
    with pytest.raises(InputError, match="/about is not an exposure"):
        run("exposures", "close", "/about")


def test_an_exposure_says_what_is_known_and_how_to_undo_its_closing(live):
    expose(live, "/.env")
    leak(live, "/Settings.txt")
    live.sync()
    text = run("exposures").stdout
    assert text.index("/Settings.txt (open, confirmed, secret)") < text.index("/.env (open, suspected)")
    assert all(exposure.summary in text for exposure in live.exposures())
    assert "The gate withholds such an answer" in run("explain", "/Settings.txt").stdout
    lesson = as_json("exposures", "close", "/Settings.txt")
    assert f"flygate lessons undo {lesson['id']}" in run("exposures").stdout


def test_uses_of_continue_are_listed(live):
    assert "Nobody" in run("continues").stdout
    live.note_continue("/old/index.php", "", "611ef38bd0", "Firefox")
    live.sync()
    assert "/old/index.php" in run("continues").stdout
    assert [use["denial_id"] for use in as_json("continues")] == ["611ef38bd0"]


def test_an_exposure_can_be_named_by_its_real_address(live):
    expose(live, "/db-20240101123456.sql")
    assert as_json("exposures", "close", "https://blog.example/db-20240101123456.sql")["pattern"] == "/db-[token].sql"
