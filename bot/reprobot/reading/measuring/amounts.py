"""Reads how large a report says the slowdown or the leak is."""

import re

from reprobot.reading.claims.report_text import ReportText
from reprobot.reading.measuring.phrases import MORE_MEMORY, NAMED_VERSION, SLOW
from reprobot_core.measuring.printed_times import times_in
from reprobot_core.output import parse_output

_MOST_TIMES = 24
_AMOUNT = r"(?<![\w.])([0-9]{1,6}(?:\.[0-9]{1,6})?)"
# Of a range such as "3-5x", the lower end counts.
_RANGE = r"(?:x? ?(?:-|\u2013|~|to) ?[0-9.]{1,8})?"
_TIMES = re.compile(rf"(?i){_AMOUNT}{_RANGE}\+? ?(?:[x\xd7]|times|-?fold)(?!\w| ?\d)")
_PERCENT = re.compile(rf"{_AMOUNT}{_RANGE} ?%")
# What makes an amount a comparison, unlike those in "calling it 1000 times" and "at 100% load".
_COMPARES = r"slow|fast|long|more|less|high|wors|increas|regress|degrad|drop|overhead"
_COMPARES_AFTER = re.compile(rf"(?i)[\s*_`)]*(?:(?:perf\w*|speed|times) )?(?:{_COMPARES}|as |the )")
_COMPARES_BEFORE = re.compile(rf"(?i)(?:{_COMPARES})\w*\W+(?:(?:down|by|of|about|around|roughly|over|up to)\W+)*$")
_A_GAIN = re.compile(r"(?i)leak|grow|gain|increas|\bris|climb|creep|\bmore\b|\bup\b|\badd|\blos[et]|accumulat")
_IN_WORDS = {
    r"twice (?:as|the)|doubl(?:ed|es|e the)": 2.0,
    r"three times|tripl(?:ed|es)": 3.0,
    r"orders? of magnitude|ten times": 10.0,
}
_RATE = re.compile(
    rf"(?i){_AMOUNT}{_RANGE} ?([kmg])i?b(?: \w+){{0,3}}? ?(?:per|each|every|an?|/) ?"
    r"(?:step|iter\w*|call|loop|pass|batch|forward|backward)\b"
)


def claimed_factor(report: ReportText, is_about_memory: bool) -> float:
    """Return the factor from the report's words, else from the times that it gives for one thing; 0 if it has none."""
    said = [report.title, *(one.words for one in report.saying(MORE_MEMORY if is_about_memory else SLOW))]
    for words in said[:20]:
        factors = [float(found[1]) for found in _TIMES.finditer(words) if _compares(found)]
        factors += [1 + float(found[1]) / 100 for found in _PERCENT.finditer(words) if _compares(found)]
        factors += [factor for pattern, factor in _IN_WORDS.items() if re.search(rf"(?i)\b(?:{pattern})\b", words)]
        if factor := next((factor for factor in factors if factor > 1), 0.0):
            return factor
    if is_about_memory:
        return 0.0
    times = times_by_version(report).values()
    return _factor_between_outputs(report) or (max(times) / min(times) if len(set(times)) > 1 else 0.0)


def _compares(amount: re.Match[str]) -> bool:
    words = amount.string
    return bool(_COMPARES_AFTER.match(words, amount.end()) or _COMPARES_BEFORE.search(words[: amount.start()][-60:]))


def times_by_version(report: ReportText) -> dict[str, float]:
    """Return the seconds that stand beside versions, as in a table."""
    timed = {}
    for line in "\n".join([report.prose, *(output.text for output in report.outputs)]).split("\n")[:500]:
        named = NAMED_VERSION.search(line[:300])
        if named and (times := times_in([line[named.end() : 300]])):
            timed[named[1] + (named[2] or "")] = times[0].value
    return timed


def _factor_between_outputs(report: ReportText) -> float:
    """Return the widest ratio between the times that two pasted outputs give under the same label."""
    by_label: dict[str, list[float]] = {}
    for output in report.outputs[:8]:
        for reading in times_in(parse_output(output.text).printed):
            by_label.setdefault(reading.label, []).append(reading.value)
    factor = max((max(times) / min(times) for times in by_label.values()), default=0.0)
    return factor if factor > 1 else 0.0


def pasted_times(report: ReportText) -> tuple[tuple[str, float], ...]:
    """Return the labels and seconds of the first output that has several, else of the comments or the prose."""
    texts = [*(output.text for output in report.outputs[:8]), "\n".join(report.code.comments.values()), report.prose]
    found = (times_in(parse_output(text).printed) for text in texts)
    return tuple((one.label, one.value) for one in next((times for times in found if len(times) > 1), ()))[:_MOST_TIMES]


def claimed_rate(report: ReportText) -> float:
    """Return the bytes that the report says leak in one iteration; 0 if it does not say."""
    found = next(filter(None, (_RATE.search(mention.words) for mention in report.saying(_A_GAIN))), None)
    return float(found[1]) * 1024.0 ** ("kmg".index(found[2].lower()) + 1) if found else 0.0
