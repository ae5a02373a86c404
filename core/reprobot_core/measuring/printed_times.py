"""Finds the times in a script's output. The same parser reads what a reporter pasted and what a run printed."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from reprobot_core.observation import Reading

_MOST_LINES, _MOST_LINE_CHARACTERS, _MOST_LABEL = 2000, 300, 100
# More lines than this that differ only in their numbers are the iterations of one loop.
_MOST_VARIANTS = 8
_SECONDS = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
_UNIT = r"(?P<prefix>[nuµμm]|nano|micro|milli|)(?:s|secs?|seconds?)\b"
_NUMBER = re.compile(
    r"(?<![\w.-])(?P<digits>[0-9]{1,15}(?:\.[0-9]{1,20})?)(?P<power>e[-+]?[0-9]{1,2})?(?!\.?\d)"
    rf"(?: ?{_UNIT}|(?P<rate> ?[a-z]{{1,12}}(?:/| per )s(?:ec(?:ond)?)?\b)"
    r"|(?P<other> ?(?:[x\xd7%]|times|[kmg]i?b)(?!\w)|\w))?",
    re.IGNORECASE,
)
_UNIT_IN_LABEL = re.compile(rf"(?i)(?:[(\[_]|\bin ){_UNIT}")
_NO_TIME = re.compile(
    r"(?i)(?:\b(?:std\w*|iqr|dev|loss|acc\w*|speed-?up|slow-?down|ratio|factor|diff\w*|err\w*|sum|norm|lr|version"
    r"|mem\w*|tensor)|±|\+/?-)[\W_]*$"
)
# Before "2.8" these name a version, and before any other number the code that was timed.
_HAS_A_VERSION = re.compile(r"(?i)\b(?:python|(?:py)?torch|numpy|cuda)[\W_]*$")
# Anywhere before a number without a unit, these make it a quotient or a size.
_NO_BARE_TIME = re.compile(
    r"(?i)speed-?up|slow-?down|ratio\b|factor\b|relative|faster|slower|\w{2} ?/ ?(?!s\b|it|call|step|loop|run|op)[a-z]"
    r"|\b(?:rss|ram|memory|[kmg]i?b)\b"
)
_IS_A_RATE = re.compile(r"(?i)throughput|per sec|/s\b|fps|flops")
_VARYING = re.compile(r"\d+\.\d[\w.+-]*|0x[0-9a-f]+|^\[rank\d+\]: ")


def times_in(lines: Iterable[str]) -> tuple[Reading, ...]:
    """Return the printed times in seconds, in order, each under a label of its own. A rate counts as its inverse."""
    found: list[tuple[str, str, float]] = []
    heading = ""
    for line, _ in zip(lines, range(_MOST_LINES), strict=False):
        own = list(_times_on(line[:_MOST_LINE_CHARACTERS]))
        # A profiler's table has many times and shares on each line.
        if own and not (len(own) > 3 and "%" in line):
            found += [(heading, label, seconds) for label, seconds in own]
        elif line.strip() and not re.match(r"\s|setup:|<|[-=]+$", line):
            heading = _cleaned(line[:_MOST_LINE_CHARACTERS])
    return _labelled(found)


def _times_on(line: str) -> Iterator[tuple[str, float]]:
    numbers = [number for number in _NUMBER.finditer(line) if not number["other"]]
    with_unit = [number for number in numbers if number["prefix"] is not None or number["rate"]]
    chosen = with_unit or [number for number in numbers if "." in number["digits"] or number["power"]]
    for at, number in enumerate(chosen):
        before = line[chosen[at - 1].end() if at else 0 : number.start()]
        after = line[number.end() : chosen[at + 1].start() if at + 1 < len(chosen) else None]
        value = float(number["digits"] + (number["power"] or ""))
        # With one digit, rounding alone could double a time.
        if len(number["digits"].replace(".", "").lstrip("0")) < 2 or _NO_TIME.search(before) or "tensor(" in before:
            continue
        if not with_unit and re.fullmatch(r"[1-9]\d?\.\d\d?", number[0]) and _HAS_A_VERSION.search(before):
            continue
        unit = number if number["prefix"] is not None else _UNIT_IN_LABEL.search(before)
        if not with_unit and not unit and _NO_BARE_TIME.search(before) and not _IS_A_RATE.search(before):
            continue
        if number["rate"] or (not with_unit and _IS_A_RATE.search(before)):
            value = 1 / value
        elif unit:
            value *= _SECONDS[unit["prefix"].lower().replace("micro", "u")[:1]]
        yield _cleaned(before) or _cleaned(after) * (len(chosen) == 1), value


def _cleaned(text: str) -> str:
    """Return the text without what differs from run to run, such as a loss or torch's version."""
    return " ".join(_VARYING.sub("", text).split()).strip(" :=,;|-{'\"")[:_MOST_LABEL]


def _labelled(found: list[tuple[str, str, float]]) -> tuple[Reading, ...]:
    uses = Counter(label for _, label, _ in found)
    named = [(label if label and uses[label] == 1 else f"{heading} {label}".strip(), v) for heading, label, v in found]
    shapes = defaultdict(list)
    for label, value in named:
        shapes[re.sub(r"\d+", "N", label)].append(value)
    readings: dict[str, float] = {}
    seen: Counter[str] = Counter()
    for label, value in named:
        shape = re.sub(r"\d+", "N", label)
        seen[label] += 1
        if len(shapes[shape]) <= _MOST_VARIANTS:
            readings[label if seen[label] == 1 else f"{label} (again{', again' * (seen[label] - 2)})"] = value
        elif shape not in readings:
            readings[shape] = statistics.median(shapes[shape])
    return tuple(Reading(label.strip() or "the printed time", value) for label, value in readings.items())
