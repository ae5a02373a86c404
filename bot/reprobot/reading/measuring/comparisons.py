"""Reads what a report compares its time or memory with: an earlier version, eager mode, or other code."""

import re

from reprobot.reading.claims.report_text import Mention, ReportText
from reprobot.reading.measuring.amounts import pasted_times, times_by_version
from reprobot.reading.measuring.phrases import BEFORE_A_VERSION, MORE_MEMORY, NAMED_VERSION, SLOW, VERSION
from reprobot.reading.syntax import traits
from reprobot.reading.wording import affirmed, phrases
from reprobot_core.symptom import Against
from reprobot_core.versions import is_version, order

# The kind of comparison, then the slow side and the fast side: two versions, or the report's words for them.
ComparedSides = tuple[Against, str, str]

_MOST_SIDE = 100
_GOOD = re.compile(
    rf"(?i)\b(?:than|compared? (?:to|with)|vs\.?|versus|from|between|relative to|downgrad\w+ to|(?:fast|fine)\w*)"
    rf"{BEFORE_A_VERSION}{VERSION}"
)
_A_CHANGE = phrases(
    r"regress\w+|up(?:grad|dat)\w+|(?:old(?:er)?|previous|earlier|new(?:er)?|latest) (?:\w+ )?(?:version|release)s?"
)
_COMPILED = phrases(r"(?:torch\.)?compil(?:e|ed|ing)|inductor|dynamo|jit|torchscript|scripted|traced")
_EAGER = phrases(r"eager(?:ly)?|un-?compiled|non?-?compiled|without(?: \S+)? (?:it|`?(?:torch\.)?compil\w+)|original")
_THAN = re.compile(r"(?i)\b(?:than|compared (?:to|with)|vs\.?|versus|as long as|relative to)(?!\w)")
_BETTER = re.compile(r"(?i)\b(?:faster|quicker|better|cheaper|less (?:\w+ )?(?:time|memory))\b")
_WORSE = re.compile(
    r"(?i)\b(?:slow\w*|wors\w+|longer|takes?|took|more|higher|regress\w+|degrad\w+|drop\w*|overhead|as)\b"
)


def compared(report: ReportText, complaint: Mention) -> ComparedSides | None:
    """Return the comparison that the strongest words make, or None if the report only says that something is slow."""
    said = [one.words for pattern in (SLOW, MORE_MEMORY) for one in report.saying(pattern)]
    for words in (complaint.words, report.title, *said[:20]):
        if found := _comparison_in(words, report):
            return found
    if _good_version(report) or report.says(_A_CHANGE):
        return _versions(report)
    if _runs_compiled(report) and _COMPILED.search(report.title):
        return "eager", "", ""
    return ("other-side", report.title[:_MOST_SIDE], "") if len(pasted_times(report)) > 1 else None


def _runs_compiled(report: ReportText) -> bool:
    return traits.compiles(report.code) or traits.uses_torchscript(report.code)


def _comparison_in(words: str, report: ReportText) -> ComparedSides | None:
    slow, *fast = _THAN.split(words, maxsplit=1)
    if _GOOD.search(words):
        return _versions(report)
    if fast and _praises(slow):
        slow, fast = fast[0], [_last_clause(slow)]
    elif fast and not _WORSE.search(slow):
        fast = []  # "A vs B" does not say which is which
    if fast and traits.compiles(report.code) and _EAGER.search(fast[0]) and _COMPILED.search(slow):
        return "eager", "", ""
    if fast and not _A_CHANGE.search(fast[0]) and not re.match(r"(?i) (?:before|expected|it (?:should|used))", fast[0]):
        return "other-side", slow[-_MOST_SIDE:], fast[0][:_MOST_SIDE]
    return _versions(report) if NAMED_VERSION.search(words) or _A_CHANGE.search(words) else None


def _praises(words: str) -> bool:
    """Whether the words before a "than" call their subject the better side."""
    praise = [*_BETTER.finditer(words)][-1:]
    return bool(praise and affirmed(_BETTER, words)) and not _WORSE.search(words, praise[0].end())


def _last_clause(words: str) -> str:
    return re.split(r"[,;:] ", words)[-1]


def _versions(report: ReportText) -> ComparedSides:
    good = _good_version(report)
    about = [report.title, *(one.words for one in report.saying(SLOW))][:20]
    named = [found[1] + (found[2] or "") for words in about for found in NAMED_VERSION.finditer(words)]
    bad = [one for one in (*named, report.versions.reported) if is_version(one)]
    others = [one for one in bad if not good or order(one).release[: len(order(good).release)] != order(good).release]
    later = [one for one in others if not good or order(one) > order(good)]
    # A reporter may also have found that a later version than theirs is fast.
    return (
        "version",
        min(later or [one for one in others if one == report.versions.reported], key=order, default=""),
        good,
    )


def _good_version(report: ReportText) -> str:
    """Return the version that the report calls fast or small, in words or by the figure beside it."""
    for mention in report.mentions:
        found = _GOOD.search(mention.words)
        # "from 2.4 on" names the first bad one.
        if found and not re.match(r"(?i) (?:on|onwards?)\b", mention.words[found.end() :]):
            both = [one[1] + (one[2] or "") for one in re.finditer(VERSION, mention.words)]
            # "2.3 vs 2.4" and "2.3 is faster than 2.4" end with the bad one.
            is_turned = re.match("(?i)vs|versus|between", found[0]) or _praises(mention.words[: found.start()])
            if len(both) > 1 or not _praises(mention.words[: found.start()]):
                return min(both, key=order) if is_turned else found[1] + (found[2] or "")
    timed = times_by_version(report)
    if len(timed) > 1:
        return min(timed, key=lambda version: timed[version])
    return max(filter(is_version, report.versions.good), key=order, default="")
