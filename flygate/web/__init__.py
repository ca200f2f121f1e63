"""Middleware, admin API, console and gateway."""
