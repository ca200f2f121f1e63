"""Data files that come with flygate."""

from pathlib import Path


def shipped(folder: str, name: str) -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "data" / folder / name
    return installed if installed.exists() else package.parent / folder / name
