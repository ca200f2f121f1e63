"""Some logs write an ordinary request's target as a whole URL, which the site itself saw as a path."""

import re
from collections.abc import Sequence

from flygate.logs.row import Row

ORIGIN = re.compile(r"(?i)(?:https?|wss?)://([^/?@]+)(?![^/?])")


class WholeUrls:
    """HAProxy writes them for HTTP/2, and Varnish and a `url` column for every request.

    A few `http://` targets among paths are different: a stranger has tried the server as a proxy. Those stay.
    """

    def __init__(self) -> None:
        self._rows = 0
        self._urls = 0

    def shorten(self, rows: Sequence[Row]) -> None:
        urls = [row for row in rows if row.path[0] != "/" and ORIGIN.match(row.path)]
        self._rows += len(rows)
        self._urls += len(urls)
        are_usual = 2 * self._urls > self._rows
        for row in urls:
            if are_usual or not row.path.lower().startswith("http://"):
                move_origin_to_host(row)


def move_origin_to_host(row: Row) -> None:
    if origin := ORIGIN.match(row.path):
        row.host = row.host or origin[1]
        rest = row.path[origin.end() :]
        row.path = rest if rest.startswith("/") else f"/{rest}"
