"""The parts of a path that the fly smells, one whiff each."""

import re

from flygate.gate.paths import ID
from flygate.gate.reflexes import COMMON_DIRECTORIES, DOCUMENTS, MEDIA, PAGES

MAX_DIRECTORIES = 4
MAX_WORDS = 8
ORDINARY_ENDINGS = PAGES | MEDIA | DOCUMENTS

_WORD = re.compile(r"[^\W\d_]{3,}")


def ending_of(pattern: str) -> str:
    """The file's extension, or nothing for a page."""
    _, dot, ending = pattern[pattern.rfind("/") :].rpartition(".")
    return ending if dot and ending not in PAGES and len(ending) <= 8 and ending[0].isalpha() else ""


def directories_of(pattern: str) -> list[str]:
    directories = pattern.split("/")[1:-1]
    del directories[MAX_DIRECTORIES // 2 : -MAX_DIRECTORIES // 2]
    return directories


def landmarks(pattern: str) -> list[str]:
    """What many different requests can share: a file type, a directory for that type, a file's name.

    A page's own name is never among them, so strangers cannot spoil a page by asking for it.
    """
    ending = ending_of(pattern)
    found = [f"{ending}/{directory}/*" for directory in directories_of(pattern)]
    if ending:
        found += (f"*.{ending}*", f"{pattern.rpartition('/')[2]}$")
    return found


ORDINARY_LANDMARKS = frozenset(
    [f"*.{ending}*" for ending in ORDINARY_ENDINGS]
    + [f"{ending}/{directory}/*" for ending in ("", *DOCUMENTS) for directory in COMMON_DIRECTORIES]
)


def features(pattern: str) -> dict[str, float]:
    """The whiffs by which a path resembles another, each with its weight."""
    ending, name = ending_of(pattern), pattern.rpartition("/")[2]
    found = {f"/{directory}/": 1.0 for directory in directories_of(pattern) if directory != ID}
    words = _WORD.findall(name.replace(ID, "").removesuffix(f".{ending}"))[:MAX_WORDS]
    found |= {f" {word} ": 1 / len(words) for word in words}
    found[f"{name}$$"] = 2.0
    if ending:
        found[f"*.{ending}*"] = 1.0
    return found
