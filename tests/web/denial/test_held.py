"""What a client that keeps failing to sign in is told."""

import json

import pytest

from flygate import FlyGate
from flygate.web.denial.notices import in_words
from tests.web.admin.traffic import SIGN_IN, held_guesser
from tests.web.calls import BROWSER, SCANNER, call, each_interface, guarded


def try_once_held(app, accept):
    held_guesser(app.gate, BROWSER["user-agent"], SCANNER)
    return call(app, SIGN_IN, headers=BROWSER | {"accept": accept}, method="POST")


@each_interface
@pytest.mark.parametrize("accept", ["text/html", "application/json", "*/*"])
def test_it_gets_a_429_that_says_why_and_for_how_long(interface, accept):
    app = guarded(interface)
    held = try_once_held(app, accept)
    seconds = int(held.headers["retry-after"])
    assert (held.status, seconds, held.headers["cache-control"]) == (429, held.verdict.retry_after, "no-store")
    assert f"has failed many times, so it is paused. Try again in {in_words(seconds)}." in held.body.decode()
    assert held.verdict.id in held.body.decode()
    assert held.action is None
    assert call(app, "/about", headers=BROWSER).status == 200


def test_a_program_finds_the_wait_in_the_json():
    held = try_once_held(guarded(FlyGate), "application/json")
    assert json.loads(held.body)["retry_after"] == int(held.headers["retry-after"])


def test_an_owners_template_that_cannot_say_to_wait_gives_way(tmp_path):
    template = tmp_path / "denial.html"
    template.write_text("<h1>Go away</h1>{{continue}}")
    assert b"Try again in" in try_once_held(guarded(FlyGate, denial_template=template), "text/html").body


@pytest.mark.parametrize(
    ("seconds", "words"), [(1, "1 second"), (120, "120 seconds"), (121, "3 minutes"), (7201, "3 hours")]
)
def test_the_time_is_rounded_up(seconds, words):
    assert in_words(seconds) == words
