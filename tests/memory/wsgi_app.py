"""A WSGI site that says which process answered. `FLYGATE_*` sets the gate up."""

import atexit
import os
import time

atexit.register(time.sleep, 0.3)  # As an error tracker's last delivery does. It runs after the gate has stopped.

if os.environ.get("PATCHES_ITSELF"):  # As gevent's manual advises. Gunicorn's worker patches only after the fork.
    from gevent import monkey

    monkey.patch_all()

from flygate import FlyGateWSGI  # noqa: E402


def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"Hello"]


gated = FlyGateWSGI(site)


def app(environ, start_response):
    def signed(status, headers, *error):
        return start_response(status, [*headers, ("X-Process", str(os.getpid()))], *error)

    return gated(environ, signed)
