"""The denial for a program: a line of text, or JSON."""

import msgspec

from flygate.web.denial import notices, responses
from flygate.web.denial.accept import HTML, JSON, preferred
from flygate.web.exchange import Answer

MAX_PREPARED = 256

_ADVICE = "If this is a mistake, tell the site's owner this id"


class Brief(msgspec.Struct, gc=False):
    """Nearly every denial is one of these, so all but the id is made once."""

    _status: int
    _headers: list[tuple[bytes, bytes]]
    _format: bytes

    def answer(self, denial_id: bytes, method: str) -> Answer:
        body = b"" if method == "HEAD" else self._format % denial_id
        return Answer(self._status, [*self._headers, (responses.ID_HEADER, denial_id)], body)


def prepare_brief(contact: str, accept: bytes, seconds: int, id_length: int) -> Brief | None:
    """None for a browser. `seconds` is how long a held client must wait, or 0."""
    kind = preferred(accept)
    if kind is HTML:
        return None
    body = _body(kind, "%s", contact.replace("%", "%%"), seconds)
    headers = responses.denial_headers(kind, len(body % bytes(id_length)), seconds)
    return Brief(responses.denial_status(seconds), headers, body)


def _body(kind: bytes, denial_id: str, contact: str, seconds: int) -> bytes:
    error = "Too Many Requests" if seconds else "Forbidden"
    advice = f"{notices.held(seconds).message} {_ADVICE}" if seconds else _ADVICE
    if kind is JSON:
        fields = {"error": error, "message": f"{advice}.", "id": denial_id, "contact": contact or None}
        return msgspec.json.encode({**fields, "retry_after": seconds} if seconds else fields)
    contact_line = f"Contact: {contact}\n" if contact else ""
    return f"{error}. {advice}: {denial_id}\n{contact_line}".encode()
