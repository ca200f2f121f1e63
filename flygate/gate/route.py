"""All that can be said about a path without knowing the site. It is worked out once for each spelling."""

from flygate.gate import reflexes
from flygate.gate.parts import ORDINARY_ENDINGS, ending_of
from flygate.gate.paths import MAX_PATH, decode, pattern_of, resolve


class Route:
    __slots__ = ("allowed", "ending", "pattern", "secret", "stack", "too_long")

    def __init__(self, path: str, allowed_prefixes: tuple[str, ...] = (), innate: bool = True) -> None:
        self.too_long = len(path) > MAX_PATH
        decoded = decode(path[:MAX_PATH])
        self.pattern = pattern = pattern_of(decoded)
        self.ending = ending_of(pattern)
        folded = decoded.lower()
        self.secret = innate and (names_secret(folded) or (folded != pattern and names_secret(pattern)))
        self.stack = reflexes.stack_of(pattern) if innate else ""
        self.allowed = bool(allowed_prefixes) and all(
            f"{spelling}/".startswith(allowed_prefixes) for spelling in (path.lower(), "/" + "/".join(resolve(folded)))
        )

    @property
    def is_odd(self) -> bool:
        """A script, a backup, a dump: not the kind of address that links lead to on any site."""
        return self.ending not in ORDINARY_ENDINGS or (bool(self.stack) and not self.is_media)

    @property
    def is_media(self) -> bool:
        return self.ending in reflexes.MEDIA

    @property
    def is_courtesy(self) -> bool:
        return bool(reflexes.COURTESY.match(self.pattern))

    @property
    def is_entrance(self) -> bool:
        return bool(self.stack and reflexes.WORDPRESS_ENTRANCE.search(self.pattern))


def names_secret(folded: str) -> bool:
    suspicious = "." in folded or "wp-" in folded or "id_" in folded or "etc/" in folded
    return suspicious and bool(reflexes.SECRET.search(folded))
