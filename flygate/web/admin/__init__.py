"""The admin API and the console."""

from flygate.web.admin.app import admin_app, create_app

__all__ = ["admin_app", "create_app"]
