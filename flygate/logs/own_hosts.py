"""Tell a Referer of the site's own from any other. Most logs do not say what the site is called."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import lru_cache

from cachetools import LRUCache

from flygate.logs.row import Row

RECENT_ROWS = 2048  # A page and the requests that name it lie closer together than this.
MAX_HOSTS = 2000  # One that is forgotten is proved again by its next reader.
MAX_REFERER = 2048  # characters
URL = re.compile(r"(?i)(https?://([^/?#\s]{1,300}))([^#]*)")
PLAIN_ORIGIN = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*(?::\d{1,5})?")
STYLE_OR_SCRIPT = (".css", ".js", ".mjs")

Names = tuple[str, str]  # the request's host, which may be empty, and the Referer's origin or host


class OwnHosts:
    """A Referer's host is the site's own if it is the request's host, or once a visit has shown that it is.

    A visit shows it when a client asks for a page, and is served something else with that page as its Referer.
    Search engines and referrer spam name pages that the client never asked this site for, or only `/`.
    """

    def __init__(self) -> None:
        self._proven: LRUCache[Names, bool] = LRUCache(MAX_HOSTS)
        self._recent: deque[Row] = deque(maxlen=RECENT_ROWS)
        self._origins: LRUCache[str, int] = LRUCache(MAX_HOSTS)  # How often each own one was named.

    @property
    def origin(self) -> str:
        """The one that most of the site's own Referers name, such as `https://example.com`. It may be empty."""
        return max(self._origins, key=self._origins.__getitem__, default="")

    def strip_referers(self, rows: Sequence[Row]) -> None:
        """Leave each row the path of its Referer if that is the site's own, and otherwise nothing."""
        self._recent.extend(rows)
        referred: defaultdict[Names, list[Row]] = defaultdict(list)
        for row in rows:
            if row.referer:
                origin, row.referer = split_referer(row.referer[:MAX_REFERER])
                if origin:
                    referred[row.host, origin].append(row)
        unproven = {names: group for names, group in referred.items() if not self._is_own(names)}
        for names in self._shown_by_visits(unproven, rows):
            self._proven[plain_names(names)] = True
        for names, group in referred.items():
            if not self._is_own(names):
                for row in group:
                    row.referer = ""
            elif PLAIN_ORIGIN.fullmatch(names[1]):
                self._origins[names[1]] = self._origins.get(names[1], 0) + len(group)

    def _is_own(self, names: Names) -> bool:
        asked, named = plain_names(names)
        return asked == named or self._proven.get((asked, named), False)

    def _shown_by_visits(self, referred: dict[Names, list[Row]], rows: Sequence[Row]) -> set[Names]:
        claims = [(names, row) for names, group in referred.items() for row in group if could_show_its_host(row)]
        if not claims:
            return set()
        asked: dict[tuple[str, str], set[str]] = {(row.client, row.host): set() for _, row in claims}
        clients = {client for client, _ in asked}
        for row in rows if len(rows) > RECENT_ROWS else self._recent:
            if row.client in clients and (row.client, row.host) in asked:
                asked[row.client, row.host].add(without_query(row.path))
        return {names for names, row in claims if names_a_page_among(asked[row.client, row.host], row.referer)}


def could_show_its_host(row: Row) -> bool:
    """Every site has a `/`, so that Referer counts only where a browser loads a page's style or script."""
    if row.status not in Row.SERVED:
        return False
    page = without_query(row.referer)
    path = without_query(row.path)
    return path.endswith(STYLE_OR_SCRIPT) if page == "/" else page != path


def names_a_page_among(asked: set[str], referer: str) -> bool:
    """A site's referrer policy may cut any of its pages to `/`. Another site's page borrows only files."""
    page = without_query(referer)
    if page == "/":
        return any("." not in path[-6:] or path.endswith((".html", ".php", ".aspx")) for path in asked)
    return page in asked


@lru_cache(8192)
def split_referer(referer: str) -> tuple[str, str]:
    """The origin, and the path with its query. A bare path has no origin, and what is no URL has neither."""
    if referer.startswith("/") and not referer.startswith("//"):
        return "", referer
    url = URL.match(referer)
    if not url or not plain_host(url[2]):
        return "", ""
    return url[1].lower(), url[3] if url[3].startswith("/") else f"/{url[3]}"


def plain_names(names: Names) -> Names:
    host, origin = names
    return plain_host(host[:300]), plain_host(origin.partition("://")[2])


@lru_cache(1024)
def plain_host(host: str) -> str:
    """In lower case, and without `www.`, a closing dot or a port."""
    return re.sub(r"^www\.|\.?(?::\d*)?$", "", host.lower())


def without_query(target: str) -> str:
    return target.partition("?")[0]
