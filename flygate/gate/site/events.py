"""What learning from an answer has changed, one bit each, for Python to act on."""

PAGE_CHANGED = 1 << 0  # The ledger should hear of it.
PROBE_CHANGED = 1 << 1
SUSPECTED = 1 << 2  # The site has served a probe, and nobody has seen what.
WATCHED = 1 << 3  # What the client does next will show what this odd path was.
CLEARED = 1 << 4  # A watched client has turned out to be a reader.
CAUGHT = 1 << 5  # Or a scanner.
MISSED = 1 << 6
LINKED = 1 << 7  # A reader has followed a link to a suspected page.
UNSETTLED = 1 << 8  # A client that may have been skipping the kernels has missed.
TO_STORE = PAGE_CHANGED | PROBE_CHANGED
