"""Why a request was allowed or denied."""

import enum


class Reason(enum.StrEnum):
    """In the order in which the gate asks."""

    ALLOWED_NETWORK = "allowed-network"
    TOO_LONG = "too-long"
    PUNISHED_CLIENT = "punished-client"
    REWARDED = "rewarded"
    PUNISHED = "punished"
    PUNISHED_ROBOT = "punished-robot"
    SECRET = "secret"
    ALLOWED_PATH = "allowed-path"
    USER_CONTENT = "user-content"
    EXPOSURE = "exposure"
    KNOWN_PAGE = "known-page"
    LOOKALIKE = "lookalike"
    INVITED = "invited"
    WORD_LIST = "word-list"
    SIGNED_IN = "signed-in"
    READER = "reader"
    FOREIGN_STACK = "foreign-stack"
    SMELL = "smell"
    DOUBTED = "doubted"
    SUSPECT = "suspect"
    FAMILIAR = "familiar"
    TRIAL = "trial"
    UNREMARKABLE = "unremarkable"
    CONTINUED = "continued"
    TRUE_ROBOT = "true-robot"
    GUESSING = "password-guessing"

    @property
    def sentence(self) -> str:
        """What it means, for a site's owner."""
        return _SENTENCES[self]


_SENTENCES = {
    Reason.ALLOWED_NETWORK: "The visitor's address is in your `allow` list.",
    Reason.TOO_LONG: "The path is longer than any web server accepts.",
    Reason.PUNISHED_CLIENT: "You told the gate to deny this visitor's address.",
    Reason.REWARDED: "You told the gate to let in this path, robot or address.",
    Reason.PUNISHED: "You told the gate to deny this path.",
    Reason.PUNISHED_ROBOT: "You told the gate to deny this robot, or its group.",
    Reason.SECRET: "The path names a file that no site should publish, such as passwords or keys.",
    Reason.ALLOWED_PATH: "The path is under a prefix in your `allow` list.",
    Reason.USER_CONTENT: "The path is where your users choose the names, so its name says nothing.",
    Reason.EXPOSURE: "Your site seems to serve this file by mistake, and the visitor was caught scanning.",
    Reason.KNOWN_PAGE: "Your site is known to serve this page.",
    Reason.LOOKALIKE: "The path closely resembles one that you told the gate to deny.",
    Reason.INVITED: "The visitor followed a link on your site, or had an address that nobody could guess.",
    Reason.WORD_LIST: "The visitor had tried a long list of names, and your site is not known to have this page.",
    Reason.SIGNED_IN: "The visitor sent a cookie, a password or a token, and has not been caught scanning.",
    Reason.READER: "The visitor has been reading your site.",
    Reason.FOREIGN_STACK: "The path belongs to software that your site does not run.",
    Reason.SMELL: "The path, or the program that asked, is like a scanner's and unlike your readers'.",
    Reason.DOUBTED: "The visitor had asked for things that do not exist, and this looked like another guess.",
    Reason.SUSPECT: "The visitor was caught scanning, and your site is not known to have this page.",
    Reason.FAMILIAR: "The path resembles your site's pages, or is a file that any program may ask for.",
    Reason.TRIAL: "The gate let a doubtful request through, to check its guess against your site's answer.",
    Reason.UNREMARKABLE: "Too little spoke against this request.",
    Reason.CONTINUED: "The gate would have denied this on a guess, but the visitor had pressed Continue.",
    Reason.TRUE_ROBOT: "The gate would have denied this on a guess, but the address proves a known robot's name.",
    Reason.GUESSING: "The visitor kept failing to sign in here, and must wait. The rest of the site stays open to it.",
}
GUESSES = frozenset(
    {Reason.LOOKALIKE, Reason.FOREIGN_STACK, Reason.SMELL, Reason.DOUBTED, Reason.SUSPECT, Reason.WORD_LIST}
)
PUNISHMENTS = frozenset({Reason.PUNISHED, Reason.PUNISHED_ROBOT, Reason.PUNISHED_CLIENT})
DENIALS = GUESSES | PUNISHMENTS | {Reason.TOO_LONG, Reason.SECRET, Reason.EXPOSURE, Reason.GUESSING}
HARMLESS = frozenset({Reason.READER, Reason.FAMILIAR, Reason.UNREMARKABLE})  # By a low score, or by a guard.
SCORED = GUESSES | HARMLESS | {Reason.INVITED, Reason.SIGNED_IN, Reason.TRIAL, Reason.CONTINUED, Reason.TRUE_ROBOT}
