"""The W3C extended format, as IIS and CloudFront write it."""

from flygate.logs.fields import Fields
from flygate.logs.row import Parser, Row


def w3c_parser(directive: str) -> Parser:
    """The parser for the lines that follow a `#Fields:` directive."""
    names = directive.lower().split()[1:]
    always_has_tabs = "x-edge-location" in names or "\t" in directive
    parted_by_tabs = Fields(names, bool, encoding="cloudfront")
    parted_by_spaces = Fields(names, bool, encoding="iis")

    def parse(line: str) -> Row | None:
        if line[0] == "#" and not line.startswith("#Fields:"):
            return None
        has_tabs = always_has_tabs or "\t" in line
        cells = line.split("\t") if has_tabs else line.split()
        if len(cells) != len(names):
            raise ValueError(f"{len(cells)} fields where #Fields names {len(names)}")
        row = (parted_by_tabs if has_tabs else parted_by_spaces).row(cells)
        if row.path == "-":
            raise ValueError("no path")
        return row

    return parse
