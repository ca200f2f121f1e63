"""A caught scanner's denials do not give away which files exist."""

import re

import pytest
from starlette.responses import Response

from flygate import FlyGate
from tests.web.admin.traffic import SETTINGS
from tests.web.calls import BROWSER, asgi_site, call, guarded, suspicious

LOG = "".join(f"[2026-03-0{day} 10:00:00] production.ERROR: no such table: users\n" for day in range(1, 9))
FILES = {
    "/.env": SETTINGS,
    "/app/.env.production": SETTINGS,
    "/settings.txt": SETTINGS,
    "/closed.txt": SETTINGS,
    "/storage/logs/laravel.log": LOG,
}


async def leaking_site(scope, receive, send):
    app = Response(FILES[scope["path"]], media_type="text/plain") if scope.get("path") in FILES else asgi_site
    await app(scope, receive, send)


def found_by_strangers(site, headers):
    app = suspicious(guarded(FlyGate, site), headers=headers)
    for number, path in enumerate(FILES):
        call(app, path, f"192.0.2.{number}", headers)
    return app


def looks(reply):
    """All but the id, and the ticket that holds it."""
    body = re.sub(r"ticket=[\w.-]+", "", reply.body.decode()).replace(reply.headers["x-flygate-id"], "")
    return reply.status, reply.headers | {"x-flygate-id": ""}, body


@pytest.mark.parametrize("accept", ["text/html", "application/json", "*/*"])
def test_they_are_the_same_on_a_site_that_has_the_files_and_on_one_that_has_not(accept):
    headers = BROWSER | {"accept": accept}
    leaking = found_by_strangers(leaking_site, headers)
    sound = found_by_strangers(asgi_site, headers)
    assert {"/settings.txt", "/closed.txt", "/storage/logs/laravel.log"} <= {e.path for e in leaking.gate.exposures()}
    leaking.gate.close_exposure("/closed.txt")
    for path in FILES:
        assert looks(call(leaking, path, headers=headers)) == looks(call(sound, path, headers=headers)), path


def test_continue_does_not_open_the_file_nor_count_as_a_wrong_denial():
    app = found_by_strangers(leaking_site, BROWSER)
    pressed = call(app, call(app, "/settings.txt", headers=BROWSER).action, headers=BROWSER, method="POST")
    again = call(app, "/settings.txt", headers=BROWSER | pressed.cookie)
    assert (again.status, again.action) == (403, None)
    assert not app.gate.continues()
