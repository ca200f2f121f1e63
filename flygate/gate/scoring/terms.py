"""The terms of the score. Each is a piece of evidence times a fitted weight, and their sum is a log-odds."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from flygate.brain.blocks import F4, I4, I8, Array, Flag, Record, on_stack, record_at
from flygate.gate import tuning

AGAINST = 1
FOR = -1
EITHER = 0


class Term(NamedTuple):
    name: str
    sign: int  # That its weight must have, so that no fit can make good behaviour count against a client.
    label: str


PATH_TERMS = (
    Term("base", EITHER, "Where every request starts"),
    Term("smell", AGAINST, "The path's innate smell"),
    Term("strange_parts", AGAINST, "Parts of it smell of probes, and are not the site's own"),
    Term("type_alone", EITHER, "The smell of its type of file alone"),
    Term("own_word", FOR, "One of its probe-like words is the site's own"),
    Term("agent", AGAINST, "The User-Agent's smell"),
    Term("lessons", AGAINST, "Likeness to an operator's lessons"),
    Term("crooked", AGAINST, "The path is spelled crookedly"),
    Term("head", EITHER, "It asks only whether the file exists"),
    Term("post", EITHER, "It sends data"),
    Term("manages", FOR, "It manages files, as WebDAV and storage clients do"),
)
SITE_TERMS = (
    Term("unheard_of", AGAINST, "The site has had many visits, and no reader is known to want this path"),
    Term("refused_type", AGAINST, "The site has refused this type of file, and never served it"),
    Term("served_type", FOR, "The site serves this type of file"),
    Term("new_section", AGAINST, "The site has served nothing in this section"),
    Term("directory", FOR, "The site serves this directory"),
    Term("siblings", FOR, "The directory serves this type of file"),
    Term("variety", FOR, "The section serves many types of file"),
    Term("out_of_place", AGAINST, "The section serves many files, and none of this type"),
    Term("served_before", FOR, "The site has served this path to clients that were not probing"),
    Term("refused_before", AGAINST, "The site has refused this path"),
)
CLIENT_TERMS = (
    Term("probing", AGAINST, "The client's recent misses smelled of probes"),
    Term("breadth", AGAINST, "The client has missed in unrelated sections"),
    Term("history", AGAINST, "The client has probed in the last days"),
    Term("neighbours", AGAINST, "Other User-Agents at this address have probed, and few read there"),
    Term("neighbours_now", AGAINST, "Other User-Agents at this address are probing now"),
    Term("namesakes", AGAINST, "Other addresses have probed with this User-Agent, and few read with it"),
    Term("reading", FOR, "The client has been reading"),
    Term("persistence", FOR, "The client keeps to one section, as programs do"),
    Term("followed", FOR, "The client followed a link on a page that it was served"),
    Term("signed_in", FOR, "The client sends a cookie, a password or a token"),
    Term("unguessable", FOR, "The address has a long random token, or lies deep in the site's own directories"),
)
TERMS = (*PATH_TERMS, *SITE_TERMS, *CLIENT_TERMS)
NAMES = tuple(term.name for term in TERMS)
TERM_COUNT = len(TERMS)
FIRST_CLIENT_TERM = len(PATH_TERMS) + len(SITE_TERMS)
# The same evidence means more for some paths than for others. So a term has a weight at each knot of the innate smell,
# and between them its weight is interpolated.
KNOT_COUNT = len(tuning.KNOTS)


class TermWeights(Record):
    values: Annotated[Array, "f4", (TERM_COUNT, KNOT_COUNT)]


class Terms(Record):
    """A number for each term, by its name. `values` is all of them."""

    values: Annotated[Array, "f4", TERM_COUNT]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> float: ...
        def __setattr__(self, name: str, value: float) -> None: ...


Terms.dtype = np.dtype(
    {
        "names": [*NAMES, "values"],
        "formats": ["f4"] * TERM_COUNT + [("f4", TERM_COUNT)],
        "offsets": [*range(0, Terms.dtype.itemsize, np.float32().itemsize), 0],
    }
)


class Report(Record):
    """All that went into one score."""

    evidence: Terms
    shares: Terms
    blend: Annotated[Array, "f4", KNOT_COUNT]  # How near the path's smell is to each knot.
    likeness: F4
    reading: F4  # The client's record.
    probing: F4
    misses: F4
    compartments: I8  # The address of the lessons that count.
    lesson: I4  # The number of the nearest one.
    is_scored: Flag  # Training may learn from it: no guard on the path came before the score.
    is_word_list: Flag
    is_exposed: Flag
    is_sections_type: Flag  # Its section serves other files of this type.
    is_foreign_type: Flag  # The site has served no file of this type.
    is_among_pages: Flag  # Its section serves more than media and uploads.


weights_at = record_at(TermWeights)
report_at = record_at(Report)
new_report = on_stack(Report)
