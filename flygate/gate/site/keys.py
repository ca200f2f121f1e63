"""The hashes by which a site's tables know a path."""

from typing import Annotated

from flygate.brain.blocks import I8, Array, Record, on_stack
from flygate.brain.nose import digest, scramble
from flygate.gate.request.whiffs import SLASH, split_name
from flygate.jit import step

MAX_DEPTH = 8
PATH_SEED, TYPE_SEED, ROOT = range(1, 4)


class Keys(Record):
    """No key is 0, which marks a free slot."""

    page: I8
    type: I8
    siblings: I8  # Its type within its directory.
    cousins: I8  # Its type within its section.
    section: I8  # Its first directory, or itself at the top.
    depth: I8
    trees: Annotated[Array, "i8", MAX_DEPTH]  # The directories above it. Of very many, the last is its own.


new_keys = on_stack(Keys)


@step
def find_keys(pattern: bytes, keys: Keys) -> None:
    name, ending = split_name(pattern)
    directory = PATH_SEED
    start = depth = 0
    for at in range(1, name):
        if pattern[at] == SLASH:
            directory = digest(pattern, start, at, directory)
            start = at
            depth = min(depth + 1, MAX_DEPTH)
            keys.trees[depth - 1] = _as_key(directory)
    keys.depth = depth
    keys.page = _as_key(digest(pattern, start, len(pattern), directory))
    keys.type = _as_key(digest(pattern, ending, len(pattern), TYPE_SEED))
    keys.siblings = _as_key(keys.type ^ directory)
    keys.section = keys.trees[0] if depth else keys.page
    keys.cousins = _as_key(keys.type ^ (keys.trees[0] if depth else ROOT))


@step
def page_key(pattern: bytes) -> int:
    return _as_key(digest(pattern, 0, len(pattern), PATH_SEED))


@step
def directory_of(keys: Keys) -> int:
    return int(keys.trees[keys.depth - 1]) if keys.depth else ROOT


@step
def low_half(key: int) -> int:
    return key & 0xFFFFFFFF


@step
def _as_key(hashed: int) -> int:
    return scramble(hashed) | 1
