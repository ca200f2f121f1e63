"""A path names a secret, and its answer shows none. It may be a wiki page, an upload, or a kind that we miss."""

from flygate.gate import tuning
from flygate.gate.answers.head import Head, Medium
from flygate.gate.request.secrets import is_of_leaking_kind, may_be_sample, names_secret


def may_be_the_file(head: Head, method: str, pattern: str) -> bool:
    """By the answer's status and headers alone."""
    if head.status == 101:
        return True
    if not head.is_success:
        return False
    if head.is_handed_off:
        return True
    if method in ("GET", "HEAD"):
        # A download is no page, even with the `text/html` that frameworks give an answer by default.
        return head.medium != Medium.PAGE or head.is_download
    # Some apps answer any method as they would a GET. WebDAV's own answers are 201, 204 and 207.
    return head.status in (200, 203, 206) and not _is_receipt(head, pattern)


def is_cleared_by_look(pattern: str, is_seen_whole: bool) -> bool:
    """Whether an ordinary body outweighs the name, as for `schema.sql` or a `credentials.json` that holds none."""
    if names_secret(pattern) or not is_of_leaking_kind(pattern):
        return False
    return is_seen_whole or may_be_sample(pattern)


def _is_receipt(head: Head, pattern: str) -> bool:
    """What a store says to a write: next to nothing, or JSON that cannot be the file's own content."""
    if head.length is not None and head.length <= tuning.MAX_RECEIPT:
        return True
    return head.is_json and not (".json" in pattern or head.is_file)
