"""Recognisers for what a script computes or measures."""

import ast
import re

from reprobot.reading.code import Code
from reprobot.reading.symptoms import complaints
from reprobot.reading.symptoms.disagreement import runs_both_ways
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.wording import affirmed, clauses
from reprobot_core.finiteness import non_finite_in
from reprobot_core.symptom import Symptom

_MEASURES = re.compile(r"perf_counter|timeit|time\.time|Timer|elapsed_time|memory_(?!format)|\.rss|do_bench")
_WORDS = {"nan": re.compile(r"(?i)\bnans?\b"), "inf": re.compile(r"(?i)\binf(?:s|inite|inity|inities)?\b")}
_ABSENT = re.compile(r"(?i)\b(?:is|are|gives?|returns?)(?: not|n't) `?(?:nan|inf)\b")
_WISH = re.compile(r"(?i)\b(?:should|expected|expect)\b")
_UNWANTED = re.compile(r"(?i)\b(?:not|instead of|rather than|never)(?: \w+)? `?(?:nan|inf)\b")
_NOWHERE = re.compile(r"(?i)\b(?:neither|none|nothing|no \w+)\b")


def measurement(evidence: Evidence) -> Symptom | None:
    """Times and sizes are those of the reporter's machine."""
    said = evidence.said if _MEASURES.search(evidence.code.mentions) else evidence.title
    return Symptom("unknown") if complaints.MEASURES.search(said) and not evidence.is_about_values else None


def non_finite(evidence: Evidence) -> Symptom | None:
    if _ABSENT.search(evidence.title):
        return None
    code, shown = evidence.code, "\n".join(evidence.values.actual)
    is_shown = any(map(non_finite_in, evidence.values.actual))
    if not is_shown and shown.count("[") > shown.count("]"):
        shown = ""  # it was cut off, so what it lacks tells nothing
    if not is_shown and _prints_only_tests_for_it(code):
        return None
    is_an_aside = evidence.is_about_values and not is_shown and "overflow" not in evidence.title.lower()
    said = evidence.title if is_an_aside else evidence.said
    complaint = " ".join(filter(_complains_of_it, clauses(said)))
    # Where NaN is the input or the right answer, its presence proves nothing.
    given = {text.lower().lstrip("-") for text in code.strings} | set(re.findall(r"(?m)\b(?:nan|inf)$", code.mentions))
    right = "\n".join(evidence.values.expected)
    names = [
        name
        for name, word in _WORDS.items()
        if word.search(complaint) and name not in given and not word.search(right) and (not shown or word.search(shown))
    ]
    if names or (re.search(r"(?i)non-?finite", complaint) and (is_shown or not shown)):
        return Symptom("non-finite", names[0] if len(names) == 1 else "")
    return None


def _prints_only_tests_for_it(code: Code) -> bool:
    """Then a run shows `True` or a count, and never the NaN itself."""
    shown = [value for name, call in code.calls if name == "print" for value in call.args]
    values = [value for value in shown if not isinstance(value, ast.Constant)]
    return bool(values) and all(re.search(r"is_?(?:nan|inf|finite)", ast.unparse(value)) for value in values)


def _complains_of_it(clause: str) -> bool:
    if wish := _WISH.search(clause):
        if _NOWHERE.search(clause, 0, wish.start()):
            return complaints.NOT_FINITE.search(clause, wish.end()) is not None
        return bool(_UNWANTED.search(clause, wish.end()) or affirmed(complaints.NOT_FINITE, clause[: wish.start()]))
    return affirmed(complaints.NOT_FINITE, clause) is not None


def wrong_output(evidence: Evidence) -> Symptom | None:
    if evidence.is_about_values or complaints.DISAGREES.search(evidence.title):
        return Symptom("output")
    # What a script prints before it fails is not the symptom.
    if evidence.actual.has_traceback or evidence.title_tells_of_error:
        return None
    shows_values = evidence.prints or evidence.values.actual or "assert" in evidence.code.source
    if not shows_values and complaints.complains(complaints.GOES_WRONG, evidence.title):
        return None
    prose = evidence.prose
    says_wrong = complaints.complains(complaints.IS_WRONG, prose) or complaints.DISAGREES.search(prose)
    return Symptom("output") if evidence.values.actual or says_wrong else None


def comparison(evidence: Evidence) -> Symptom | None:
    """No word says what is wrong, but there is something to hold the output against."""
    has_two_sides = evidence.disagreement or (evidence.prints and runs_both_ways(evidence.code))
    return Symptom("output") if has_two_sides or evidence.values.expected else None
