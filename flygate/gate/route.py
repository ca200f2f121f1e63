"""All that can be said about a path without knowing the site. It is worked out once for each spelling."""

from flygate.gate import reflexes
from flygate.gate.parts import ORDINARY_ENDINGS, ending_of
from flygate.gate.paths import MAX_PATH, decode, pattern_of, resolve


class Route:
    __slots__ = ("allowed", "ending", "is_media", "is_odd", "pattern", "secret", "stack", "too_long")

    def __init__(self, path: str, allowed_prefixes: tuple[str, ...] = (), innate: bool = True) -> None:
        self.too_long = len(path) > MAX_PATH
        decoded = decode(path[:MAX_PATH])
        self.pattern = pattern = pattern_of(decoded)
        self.ending = ending = ending_of(pattern)
        folded = decoded.lower()
        self.secret = innate and (
            reflexes.names_secret(folded) or (folded != pattern and reflexes.names_secret("/".join(resolve(folded))))
        )
        self.stack = reflexes.stack_of(pattern) if innate else ""
        self.allowed = bool(allowed_prefixes) and _is_under(allowed_prefixes, folded)
        self.is_media = ending in reflexes.MEDIA
        # A script, a backup, a dotfile: not the kind of address that links lead to on any site.
        self.is_odd = (
            ending not in ORDINARY_ENDINGS
            or bool(self.stack and not self.is_media)
            or ("/." in pattern and "/.well-known" not in pattern)
        )

    @property
    def is_courtesy(self) -> bool:
        return bool(reflexes.COURTESY.match(self.pattern))

    @property
    def is_content(self) -> bool:
        """Not something that scanners fetch as readily as readers do."""
        return not (self.pattern == "/" or self.is_odd or self.is_courtesy)

    @property
    def is_entrance(self) -> bool:
        return bool(self.stack and reflexes.ENTRANCE.search(self.pattern))


def _is_under(prefixes: tuple[str, ...], folded: str) -> bool:
    """Both as it is written and as it resolves, since the app may read it either way."""
    return f"{folded}/".startswith(prefixes) and "/".join(["", *resolve(folded), ""]).startswith(prefixes)
