"""What counts as a quoted value, and the words that put one on the good side or the bad."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reprobot.reading.blocks.lines import look_of
from reprobot.reading.code import parses
from reprobot.reading.versions import Versions
from reprobot.reading.wording import NOT, says_it_fails

NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?(?:e[-+]?\d++)?(?!\.?\w)|(?i:nan|inf)\b)"
_BRACKETS = (
    r"(?:tensor|array|torch\.Size)?[(\[](?>(?:[^()\[\]]|[(\[](?>(?:[^()\[\]]|[(\[][^()\[\]]*+[)\]])*)[)\]])*)[)\]]"
)
VALUE = re.compile(rf"`([^`]{{1,300}})`|(?<![\w.-])({_BRACKETS}|{NUMBER}|(?:True|False)\b|torch\.[a-z]+\d+\b)")
GOOD = r"expect(?:s|ed|ing)?|should|must|ought|instead of|rather than|correct|right|true|wanted|want|used to|supposed"
_SEEN = (
    r"return(?:s|ed|ing)?|print(?:s|ed)?|gives?|gave|got|gets?|outputs?|produce[sd]|yields?|shows?|actual(?:ly)?"
    r"|observed|results?(?: in)?|evaluates to|comes? (?:back|out)|becomes?|reports|see|answers|says"
    r"|counts?|reads|finds?|lands? (?:on|at)|ends? up"
)
CUE = re.compile(rf"(?i)(?<!\w)(?:(?P<good>{GOOD})|(?P<seen>{_SEEN})|(?P<denial>{NOT}|neither|none of|nothing))(?!\w)")
_NONE_IS_GOOD = re.compile(
    r"(?i)\b(?:(?:both|all|also|still)(?: \w+){0,3} (?:wrong|incorrect|off|bad)|neither|none of)\b"
)


@dataclass(frozen=True)
class Quoted:
    actual: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()

    def __add__(self, other: "Quoted") -> "Quoted":
        return Quoted(self.actual + other.actual, self.expected + other.expected)


def by_side(told: Sequence[tuple[str | None, str]]) -> Quoted:
    """From values, each with the name of its cue's group in `CUE`."""
    return Quoted(*(tuple(value for side, value in told if side == wanted) for wanted in ("seen", "good")))


def is_value(text: str) -> bool:
    is_whole = parses(text) or (text.endswith((")", "]", ">")) and not re.search(r"\),? +[a-z]+ ", text))
    return (is_whole and look_of(text) == "value") or re.fullmatch(NUMBER, text.strip(), re.IGNORECASE) is not None


def by_version(told: list[tuple[str, tuple[str, ...]]], prose: str, versions: Versions) -> Quoted:
    """From the values given for several versions, each with the words that name it."""
    actual = next((values for words, values in told if versions.names_the_reported(words)), ())
    others = {values for words, values in told if values and values != actual and not says_it_fails(words)}
    if _NONE_IS_GOOD.search(prose):
        others = set()
    return Quoted(actual, others.pop() if len(others) == 1 else ()) if actual else Quoted()
