"""The wiring file: load it, build it, shuffle it."""
