"""The errors that flygate explains to people."""


class FlygateError(Exception):
    """Something the user can fix. The message names the cause."""


class InputError(FlygateError, ValueError):
    """An option, a file or a lesson that cannot be used."""
