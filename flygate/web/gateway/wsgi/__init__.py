"""Serves a WSGI app (PEP 3333) as an ASGI app.

The usual adapters send the status before the app may replace it, and let a few slow visitors hold all their threads.
"""

from flygate.web.gateway.wsgi.adapter import WSGIAdapter

__all__ = ["WSGIAdapter"]
