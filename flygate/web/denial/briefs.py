"""The denial for a program: a line of text, or JSON."""

import msgspec

from flygate.web.denial import notices, responses
from flygate.web.denial.accept import JSON, TEXT
from flygate.web.exchange import Answer

_ADVICE = "If this is a mistake, tell the site's owner this id"


class Briefs:
    """Nearly every denial is one of these, so all but the id is made once."""

    def __init__(self, contact: str) -> None:
        self._contact = contact
        escaped_contact = contact.replace("%", "%%")
        self._formats = {kind: _body(kind, "%s", escaped_contact) for kind in (TEXT, JSON)}

    def answer(self, kind: bytes, denial_id: str, seconds: int, method: str) -> Answer:
        """`seconds` is how long a held client must wait, or 0."""
        if seconds:
            body = _body(kind, denial_id, self._contact, seconds)
            return responses.with_wait(responses.forbidden(kind, body, denial_id.encode(), method), seconds)
        raw_id = denial_id.encode()
        return responses.forbidden(kind, self._formats[kind] % raw_id, raw_id, method)


def _body(kind: bytes, denial_id: str, contact: str, seconds: int = 0) -> bytes:
    error = "Too Many Requests" if seconds else "Forbidden"
    advice = f"{notices.held(seconds).message} {_ADVICE}" if seconds else _ADVICE
    if kind is JSON:
        fields = {"error": error, "message": f"{advice}.", "id": denial_id, "contact": contact or None}
        return msgspec.json.encode({**fields, "retry_after": seconds} if seconds else fields)
    contact_line = f"Contact: {contact}\n" if contact else ""
    return f"{error}. {advice}: {denial_id}\n{contact_line}".encode()
