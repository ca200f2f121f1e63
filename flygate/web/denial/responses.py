"""The status and headers of each answer. No cache may keep one."""

import re

from flygate.web.denial import targets
from flygate.web.denial.accept import HTML
from flygate.web.denial.notices import Notice
from flygate.web.denial.page import Page
from flygate.web.exchange import Answer, Asked

NO_ID = "none"
ID_HEADER = b"x-flygate-id"

_ID = re.compile(r"[0-9a-f]{1,32}")
_NO_STORE = (b"cache-control", b"no-store")


def checked_id(text: str) -> str:
    """For an id that came back in a request, where anyone may have written it."""
    return text if _ID.fullmatch(text) else NO_ID


def denial_status(seconds: int) -> int:
    """`seconds` is how long a held client must wait, or 0."""
    return 429 if seconds else 403


def denial_headers(content_type: bytes, length: int, seconds: int) -> list[tuple[bytes, bytes]]:
    """All but the id."""
    headers = [(b"content-type", content_type), (b"content-length", b"%d" % length), _NO_STORE]
    return [*headers, (b"retry-after", b"%d" % seconds)] if seconds else headers


def page(template: Page, notice: Notice, denial_id: str, asked: Asked, url: str = "", seconds: int = 0) -> Answer:
    body = template.render(notice, denial_id, targets.home(asked), url)
    headers = [*denial_headers(HTML, len(body), seconds), (ID_HEADER, denial_id.encode())]
    return Answer(denial_status(seconds), headers, b"" if asked.method == "HEAD" else body)


def redirect(location: str) -> Answer:
    return Answer(303, [(b"location", location.encode()), (b"content-length", b"0"), _NO_STORE], b"")
