"""Looks at the start of the app's answer, and passes it on or withholds it."""
