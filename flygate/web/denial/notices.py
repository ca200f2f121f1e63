"""What a person can be told in place of a page."""

import math
from typing import Literal, NamedTuple


class Notice(NamedTuple):
    title: str
    message: str
    control: Literal["", "continue", "try again", "back"] = ""


_APOLOGY = (
    "This site turns away programs that search it for weak spots, and your request looked like one of theirs. "
    "If you are a person, we are sorry. Continue lets you in, with a cookie."
)
_NO_COOKIE = (
    "Continue lets you in with a cookie, and your browser did not send it back. "
    "Allow cookies for this site, or use another browser, and then try again. "
    "If you would rather not, the site’s owner can let you in."
)

CERTAIN = Notice(
    "This request was refused",
    "Either this address is private, or the site’s owner has closed it to your browser or network.",
)
GUESSED = Notice("One more step", _APOLOGY, "continue")
GUESSED_FORM = Notice(
    GUESSED.title,
    f"{_APOLOGY} What you sent has not arrived, so please send it again afterwards. "
    "Your browser’s Back button leads to the form with what you typed.",
    "continue",
)
NO_COOKIE = Notice("Cookies are off", _NO_COOKIE, "try again")
NO_COOKIE_FOR_FORM = NO_COOKIE._replace(control="back")
GO_BACK = Notice(
    "Now send the form again",
    "Go back two pages, to the form. Going back keeps what you typed.",
    "back",
)


def held(seconds: int) -> Notice:
    return Notice(
        "Too many failed sign-ins",
        f"Signing in from here has failed many times, so it is paused. Try again in {in_words(seconds)}. "
        "The rest of the site is open to you.",
    )


def in_words(seconds: float) -> str:
    """Rounded up, so that nobody comes back too early."""
    if seconds > 2 * 3600:
        return f"{math.ceil(seconds / 3600)} hours"
    if seconds > 2 * 60:
        return f"{math.ceil(seconds / 60)} minutes"
    return "1 second" if seconds <= 1 else f"{math.ceil(seconds)} seconds"
