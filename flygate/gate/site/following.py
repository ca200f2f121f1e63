"""Whether a client has followed a link: a Referer alone proves nothing, since scanners forge it."""

from flygate.gate import tuning
from flygate.gate.site.clients import Client, page_bits
from flygate.gate.site.keys import page_key
from flygate.gate.site.tables import KNOWN, LEAKS, Tables, marks_of
from flygate.jit import step


@step
def has_followed(site: Tables, visitor: Client, page: int, referer: bytes, now: float) -> bool:
    """`page` is the key of what it asks for, and `referer` the pattern of a page of this site, or empty."""
    if not len(referer) or not visitor.pages:
        return False
    named = page_key(referer)
    marks = marks_of(site, named, now)
    if named == page or marks & LEAKS:  # A listing's links are not the owner's choice.
        return False
    # Its scripts may have changed the address, or a Referrer-Policy may have cut it short.
    if visitor.is_browser:
        return True
    if len(referer) == 1:  # Scanners name the home page, and load nothing that is on it.
        return False
    was_served = visitor.pages & page_bits(named) == page_bits(named)
    may_have_skipped_kernels = visitor.reading >= tuning.SETTLED and marks & KNOWN != 0
    return was_served or may_have_skipped_kernels
