"""The status and headers of each answer. No cache may keep one."""

import re

from flygate.web.denial import targets
from flygate.web.denial.accept import HTML
from flygate.web.denial.notices import Notice
from flygate.web.denial.page import Page
from flygate.web.exchange import Answer, Asked

NO_ID = "none"

_ID = re.compile(r"[0-9a-f]{1,32}")
_NO_STORE = (b"cache-control", b"no-store")


def checked_id(text: str) -> str:
    """For an id that came back in a request, where anyone may have written it."""
    return text if _ID.fullmatch(text) else NO_ID


def forbidden(content_type: bytes, body: bytes, denial_id: bytes, method: str) -> Answer:
    headers = [
        (b"content-type", content_type),
        (b"content-length", b"%d" % len(body)),
        _NO_STORE,
        (b"x-flygate-id", denial_id),
    ]
    return Answer(403, headers, b"" if method == "HEAD" else body)


def page(template: Page, notice: Notice, denial_id: str, asked: Asked, url: str = "") -> Answer:
    body = template.render(notice, denial_id, targets.home(asked), url)
    return forbidden(HTML, body, denial_id.encode(), asked.method)


def with_wait(denial: Answer, seconds: int) -> Answer:
    """The same denial as a 429."""
    return Answer(429, [*denial.headers, (b"retry-after", b"%d" % seconds)], denial.body)


def redirect(location: str) -> Answer:
    return Answer(303, [(b"location", location.encode()), (b"content-length", b"0"), _NO_STORE], b"")
