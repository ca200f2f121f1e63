"""Some requests skip the kernels. They get the verdicts that the kernels would give."""

import random

import pytest

from flygate.gate import Grade
from flygate.gate.shortcuts import Shortcuts
from tests.gate.site import BLOG, CHROME, GOOGLEBOT, SCAN, Site


def test_a_reader_that_polls_skips_the_kernels_until_a_lesson_is_given():
    site = Site().settle()
    reader = site.reader(pages=6)
    assert [site.get("/about", reader) for _ in range(3)] == [200] * 3
    assert (site.verdict.reason, site.verdict.judgement) == ("known-page", 0)
    site.gate.punish("/about", force=True)
    assert site.get("/about", reader) == "denied"


def test_a_newcomer_at_a_readers_address_is_judged_and_earns_its_own_credit():
    site = Site().settle()
    reader = site.reader(pages=6)
    site.get("/about", reader)
    site.get("/about", reader, GOOGLEBOT)
    assert (site.verdict.reason, bool(site.verdict.judgement)) == ("known-page", True)


@pytest.mark.parametrize(("status", "stays_watched"), [(204, False), (304, True)])
def test_a_health_check_without_a_body_goes_unwatched_but_a_cached_copy_shows_nothing(status, stays_watched):
    site = Site().settle()
    for _ in range(4):
        verdict = site.gate.judge("/health", CHROME, site.reader(pages=6), now=site.now)
        site.gate.observe(verdict, status)
    assert (verdict.reason, verdict.instructive) == ("known-page", stays_watched)


def test_a_miss_ends_a_readers_shortcuts():
    site = Site().settle()
    reader = site.reader(pages=6)
    site.scan(client=reader)
    assert site.get("/about", reader) == 200
    assert site.verdict.caught


def test_shortcuts_give_the_verdicts_that_the_kernels_would_give(monkeypatch):
    def verdicts():
        site = Site().settle()
        dice = random.Random(0)
        seen = []
        skipped = 0
        for _ in range(600):
            path = dice.choice([*BLOG[:6] * 6, *SCAN])
            asked = path, f"192.0.2.{dice.randrange(20)}", dice.choice([CHROME, GOOGLEBOT])
            for method in dice.choices(["GET", "GET", "HEAD", "POST"], k=dice.randint(1, 4)):
                site.get(*asked, method)
                seen += [(path, site.verdict.reason)] * (path in BLOG)
                skipped += not site.verdict.judgement
        return seen, skipped

    with_shortcuts, skipped = verdicts()
    monkeypatch.setattr(Shortcuts, "add_reader", lambda *_: None)
    assert skipped > 50
    assert verdicts() == (with_shortcuts, 0)


@pytest.mark.parametrize(
    ("target", "headers", "grade", "stays_watched"),
    [
        ("/report", [], Grade.ORDINARY, False),
        ("/report", [], Grade.REVEALING, True),
        ("/report?file=a", [], Grade.ORDINARY, True),
        ("/info.php", [], Grade.ORDINARY, True),
        ("/report.json", [], Grade.ORDINARY, True),
        ("/report", [(b"authorization", b"Basic YTpi")], Grade.ORDINARY, True),
    ],
)
def test_only_a_public_ordinary_page_goes_unwatched(target, headers, grade, stays_watched):
    site = Site().settle()
    for _ in range(4):
        verdict = site.gate.judge(target, CHROME, site.reader(pages=6), now=site.now, headers=headers)
        site.gate.observe(verdict, 200, 700, grade=grade)
    assert (verdict.reason, verdict.instructive) == ("known-page", stays_watched)
