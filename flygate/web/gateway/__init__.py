"""The gate as a server of its own: a reverse proxy, a forward-auth service, or a wrapper for an ASGI app."""
