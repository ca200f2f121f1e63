"""What each status of an answer teaches."""

import numpy as np

from flygate.jit import step

DENIAL = 0  # In place of a status: the gate has answered.

(
    NOTHING,  # The site or the connection was in trouble, which says nothing about the path or the client.
    SERVED,  # The path is a page, unless the site sends that answer for every address.
    MISSING,  # A miss in full.
    REFUSED,  # A miss as far as the path is odd.
    TURNED_AWAY,  # The site's own address if a reader asked, and otherwise half a miss.
    MOVED,  # The same, unless the site moves every address, as to HTTPS.
    DENIED,  # A miss as far as the path is odd and the gate was sure.
) = range(7)

OUTCOMES = {  # Any other status is REFUSED.
    DENIED: [DENIAL],
    SERVED: [101, *range(200, 300), 304],
    MOVED: [301, 308],
    TURNED_AWAY: [302, 303, 307, 401],
    MISSING: [404, 410, 422],  # The last is an API's "no such item".
    NOTHING: [408, 429, 499, *range(500, 600)],
}
# To a write, these refuse what was sent, or its sender. They do not refuse the path.
OUTCOMES_OF_WRITES = {TURNED_AWAY: [400, 403, 409, 413, 415, 422]}

_STATUSES = 600
_BY_STATUS = np.full((2, _STATUSES), REFUSED, np.uint8)
for _outcome, _statuses in OUTCOMES.items():
    _BY_STATUS[:, _statuses] = _outcome
for _outcome, _statuses in OUTCOMES_OF_WRITES.items():
    _BY_STATUS[1, _statuses] = _outcome


@step
def outcome_of(status: int, is_write: bool) -> int:
    return int(_BY_STATUS[int(is_write), status]) if 0 <= status < _STATUSES else NOTHING
