"""How much a setting's value looks like a real password."""

import enum
import re

from flygate.gate import tuning


class Strength(enum.IntEnum):
    NONE = 0  # A placeholder, a reference to somewhere else, or words for people.
    WORD = 1
    PHRASE = 2  # Such as `correcthorse`, which could also be a label or a name in code.
    MIXED = 3  # Such as `Tr0ub4dor`.
    RANDOM = 4


_NO_VALUE = re.compile(
    rb"""(?xi)
      ^ (?: \$[{(] | \$[a-z_]++$ | [%\#][{(] | %\w++%$ | \{ | < | \[ | %[sd]
          | [~^>=]++\d++\. | \d++\.\d++\.[\dx] | \^.*\$$ | (?-i:\#[a-z]++[_-]\w++$)      # Versions, patterns, selectors
          | mailto: | npm: | workspace:
          | _[A-Z] | \$\w++-> | @\w++@$ | __\w+__$ | \\ | ![a-z]++$
          | (?:\.{0,2}|~)/(?-i:[A-Z]?[a-z_.-]{3,}+)(?:/|$) | [a-z]++:// | arn: | enc[\[(] | vault:   # Kept elsewhere
          | aiza | pk[_.] | (?:pi|seti|cs)_\w+_secret_ )                                       # Made for browsers
    | ^ (?: null | nil | none | true | false | yes | no | on | off | undefined | str(?:ing)? | required | optional
          | (?:en|dis)abled
          | pass(?:word|wd)? | secret | pwd | (?P<one>.)(?P=one){2,} | \W++ ) [,;]? $
    | ^ [a-z_][\w.:]*+ (?: [(\[] (?: [\w.,=]*+ [)\]] [,;.]? )? ) $                             # Code
    | example | sample | change.?(?:me|this|it) | replace | placeholder | redacted | dummy | xxxx | \*\*\*
    | `\w++` | \.\.\. | \.(?: m?js | css | html | png | svg ) (?: \?\w++ )? $
    | (?:\b|_) (?: your | todo | insert | enter | here | fake ) (?:\b|_) | ^your
    | [\x80-\xff] | \\u(?!00[0-7])[0-9a-f]{4}
    """
)
_MAKE_BELIEVE = re.compile(rb"(?i)passw|secret|token|^test|^demo|^foo|abcd|12345")
_NAME_IN_CODE = re.compile(
    rb"_*+[A-Za-z]{2,}+\d{0,3}+(?:[_.:-]++[A-Za-z]++\d{0,3}+)++[,)]*+|[A-Z]?[a-z]++(?:[A-Z][a-z]{2,}+)*+[:,.?!)]*+"
)
_DOTTED_NAME = re.compile(rb"[a-z]{2,}+(?:\.[a-z][a-z0-9_]++){2,}+")
_NUMBER = re.compile(rb"[\d.,:_-]++|0x[0-9a-fA-F]{1,8}+,?")
_HEX = re.compile(rb"[0-9a-fA-F-]++")
_RUN = re.compile(rb"[A-Z]?[a-z]++|[A-Z]++|\d++|.")
_CONSONANTS = re.compile(rb"(?i)[b-df-hj-np-tv-xz]{6}")
_LONG_RUN = re.compile(rb"[A-Za-z0-9]{20}")


def strength_of(value: bytes) -> Strength:
    if _NO_VALUE.search(value):
        return Strength.NONE
    if len(value) < tuning.MIN_PASSWORD or _NUMBER.fullmatch(value):
        return Strength.WORD
    is_make_believe = _MAKE_BELIEVE.search(value) and not _LONG_RUN.search(value)
    if _is_random(value) and not is_make_believe:
        return Strength.RANDOM if len(value) >= tuning.MIN_RANDOM else Strength.MIXED
    is_words = value.isalpha() or _NAME_IN_CODE.fullmatch(value)
    if is_words or is_make_believe or _DOTTED_NAME.fullmatch(value):
        return Strength.PHRASE if len(value) >= tuning.MIN_PHRASE else Strength.WORD
    return Strength.MIXED


def _is_random(value: bytes) -> bool:
    if (value.isalpha() or _LONG_RUN.search(value)) and _CONSONANTS.search(value):
        return True
    if _HEX.fullmatch(value) or (_LONG_RUN.search(value) and not _NAME_IN_CODE.fullmatch(value)):
        return True
    words = re.split(rb"[_.:-]", value)
    if len(words) > 1 and _NAME_IN_CODE.fullmatch(value) and all(word.islower() or word.isupper() for word in words):
        return False
    return len(value) < tuning.MAX_RANDOM_RUN * len(_RUN.findall(value))
