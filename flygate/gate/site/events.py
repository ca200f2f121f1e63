"""What learning from an answer has changed, one bit each, for Python to act on."""

PAGE_CHANGED = 1 << 0  # The ledger should hear of it.
PROBE_CHANGED = 1 << 1
EXPOSED = 1 << 2  # The site has served a probe.
WATCHED = 1 << 3  # What the client does next will show what this odd path was.
CLEARED = 1 << 4  # A watched client has turned out to be a reader.
CAUGHT = 1 << 5  # Or a scanner.
MISSED = 1 << 6
TO_STORE = PAGE_CHANGED | PROBE_CHANGED
