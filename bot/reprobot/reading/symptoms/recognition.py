"""Decides the kind of symptom. Each recogniser is asked in turn, those with the firmest evidence first."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from reprobot.reading.blocks.marks import LOG
from reprobot.reading.code import Code
from reprobot.reading.limits import MOST_OUTPUT_LINES
from reprobot.reading.symptoms import complaints
from reprobot.reading.symptoms.complaints import complains
from reprobot.reading.symptoms.errors import signal_in
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.symptoms.exceptions import (
    commented_exception,
    described_exception,
    failing_line,
    only_eager_raises,
    quoted_exception,
)
from reprobot.reading.symptoms.values import Quoted, values_in_comments, values_in_prose
from reprobot.reading.wording import REFERENCE, SUSPECT, affirmed, clauses, says_it_fails
from reprobot_core.symptom import Symptom

_SAYS_IT_RAISES = re.compile(r"(?i)\b(?:raises|throws|fails with|(?:confusing|unclear|misleading|cryptic) error)\b")
_NEVER_RIGHT = re.compile(r"INTERNAL ASSERT|illegal memory access|backend=\S+ raised")
_COMPARES = re.compile(r"(?m)(?:allclose|assert_close|assertEqual|isclose|\.equal|\.same|assert_array_\w+)$")
_DIES_OF_AN_ERROR = re.compile(r"(?i:abort\w*|dies|crashes) with (?:an? )?`?\w+Error")
_CATEGORY = re.compile(r"\b([A-Z]\w{2,40}Warning)\b(?:`?: ?`?([^`]+))?")
_MACHINE = re.compile(r"(?<![\d.])\d\.\d+\.\d|(?i:version)|NVIDIA|Tesla")
_ABOUT_LOGS = re.compile(r"(?i)\blog(?:s|ged|ging)?\b|_logs|spam|stderr|nois[ey]|recompil|graph break|message")
_ABOUT_ACCURACY = re.compile(r"(?i)(?:large|big|huge|relative|absolute|max|numerical) error|accura|precis|\bgap\b")
_NAN_AS_VALUE = re.compile(r"(?im)(?:^|[\[(,:=]) *+-?(?:nan|inf)(?= *+(?:[,\])]|$))")
_NAN, _INF = re.compile(r"(?i)\bnans?\b"), re.compile(r"(?i)\binf(?:s|inity|inities)?\b")


def recognise(evidence: Evidence) -> Symptom:
    disagreement = _is_disagreement(evidence)
    quoted = _quoted_values(evidence, disagreement)
    symptom = next((found for recogniser in _RECOGNISERS if (found := recogniser(evidence, quoted))), Symptom())
    if symptom.kind == "unknown" and not _is_measurement(evidence) and (disagreement or quoted.expected):
        symptom = Symptom("output")
    is_about_values = symptom.kind in ("output", "non-finite") or symptom.name.endswith("AssertionError")
    actual = tuple(line for line in quoted.actual if symptom.kind == "log" or not LOG.match(line.strip()))
    return replace(
        symptom,
        actual=actual[:MOST_OUTPUT_LINES],
        expected=quoted.expected[:MOST_OUTPUT_LINES],
        disagreement=disagreement and is_about_values,
    )


def _said(evidence: Evidence) -> str:
    return "\n".join([evidence.title, evidence.prose, *evidence.code.comments.values()])


def _is_disagreement(evidence: Evidence) -> bool:
    said, code = _said(evidence), evidence.code
    if _COMPARES.search(code.mentions):
        return True
    printed = "\n".join([*evidence.actual.printed, *code.defined, *(code.strings - {"cpu", "cuda"})]).replace("_", " ")
    has_both_sides = REFERENCE.search(printed) and SUSPECT.search(printed)
    if complaints.DISAGREES.search(said):
        return _shows_several_values(evidence) or bool(has_both_sides)
    if re.search(r"(?m)\.(?:abs|norm)$", code.mentions) and _ABOUT_ACCURACY.search(said):
        return any(isinstance(node, ast.Sub) for node in code.nodes)
    has_assert = any(isinstance(node, ast.Assert) for node in code.nodes)
    return bool(complaints.IS_WRONG.search(said) and (has_both_sides or has_assert))


def _shows_several_values(evidence: Evidence) -> bool:
    """One `print` of one value cannot disagree with anything, whatever the report compares it with."""
    code = evidence.code
    shown = [argument for name, call in code.calls if name == "print" for argument in call.args]
    values = [argument for argument in shown if not isinstance(argument, ast.Constant)]
    several = (ast.Sub, ast.Compare, ast.For, ast.Assert, ast.FormattedValue, ast.FunctionDef)
    return len(values) != 1 or any(isinstance(node, several) for node in code.nodes)


def _quoted_values(evidence: Evidence, disagreement: bool) -> Quoted:
    comments = values_in_comments(evidence.code, evidence.versions)
    prose = values_in_prose(evidence.prose, evidence.versions)
    printed = [line for line in evidence.actual.printed if not _is_incidental(line, evidence)]
    actual = tuple(printed) or comments.actual or tuple(dict.fromkeys(prose.actual))
    right = [line for line in evidence.expected.printed if not _is_incidental(line, evidence)]
    expected = tuple(right) or comments.expected or tuple(dict.fromkeys(prose.expected))
    if disagreement and not evidence.expected.printed:
        expected = ()  # the script prints its reference in every run, so seeing it would prove nothing
    return Quoted(actual, () if expected == actual else expected)


def _is_incidental(line: str, evidence: Evidence) -> bool:
    """A line about the reporter's machine, which no run of ours would print."""
    asks = "__version__" in evidence.code.source or "get_device_name" in evidence.code.source
    return asks and _MACHINE.search(line) is not None


def _death(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    deaths = "\n".join(evidence.actual.deaths)
    if not deaths or (quoted_exception(evidence) and not complains(complaints.DIES, _said(evidence))):
        return None
    if deaths.strip().startswith("Killed"):
        return Symptom("hang" if complains(complaints.HANGS, _said(evidence)) else "out-of-memory")
    return Symptom("signal", signal_in(deaths), line=failing_line(None, evidence.code))


def _described_death(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    raised = quoted_exception(evidence)
    is_an_error = raised or complains(_DIES_OF_AN_ERROR, evidence.prose)
    said = evidence.title if is_an_error or complaints.IS_WRONG.search(evidence.title) else _said(evidence)
    if not complains(complaints.DIES, said) or (raised and complaints.DIES.search(raised.message)):
        return None
    return Symptom("signal", signal_in(said), line=failing_line(None, evidence.code))


def _hang(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    has_other_subject = quoted_exception(evidence) or complaints.IS_WRONG.search(evidence.title)
    if not complains(complaints.HANGS, evidence.title if has_other_subject else _said(evidence)):
        return None
    return Symptom("hang", line=failing_line(None, evidence.code))


def _missing_error(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    raised = quoted_exception(evidence)
    if raised and (
        _NEVER_RIGHT.search(raised.message) or (raised.name == "AssertionError" and "assert" in evidence.code.source)
    ):
        return None
    prose = "\n".join([evidence.prose, *evidence.code.comments.values()])
    is_quoted = bool(raised or commented_exception(evidence.code) or _SAYS_IT_RAISES.search(evidence.title))
    is_wished_for = (bool(evidence.expected.raised) and raised is None) or only_eager_raises(evidence)
    if not is_wished_for and not complaints.lacks_an_error(evidence.title, prose, error_is_quoted=is_quoted):
        return None
    right = raised or next(iter(evidence.expected.raised), None) or described_exception(evidence, wished_for=True)
    wishes = [line for line, comment in evidence.code.comments.items() if re.search(r"(?i)should|no error", comment)]
    line = wishes[0] if len(wishes) == 1 and not evidence.code.lines[wishes[0] - 1].lstrip().startswith("#") else 0
    return Symptom("missing-error", right.name if right else "", right.message if right else "", line=line)


def _exception(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    raised = quoted_exception(evidence)
    if raised is None:
        return None
    if raised.name.endswith(("OutOfMemoryError", "MemoryError")) or "CUDA out of memory" in raised.message:
        return Symptom("out-of-memory", raised.name, raised.message)
    return Symptom("exception", raised.name, raised.message, line=failing_line(raised, evidence.code))


def _warning(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    warnings = evidence.actual.warnings
    is_all_there_is = warnings and not quoted.actual and not complaints.IS_WRONG.search(evidence.title)
    in_title = any(len(message) > 20 and message[:20] in evidence.title for _, message in warnings)
    is_wish = re.search(r"(?i)\b(?:should|missing|lacks?|add)\b(?! not)", evidence.title)
    is_subject = in_title or (affirmed(complaints.WARNS, evidence.title) and not is_wish)
    is_subject = is_subject or (
        not warnings
        and _CATEGORY.search(evidence.prose)
        and not quoted.actual
        and not complains(complaints.RAISES, evidence.title)
        and not complaints.IS_WRONG.search(evidence.title)
    )
    is_subject = is_subject and (warnings or "warn" in _said(evidence).lower())
    if not is_subject and not (is_all_there_is and complains(complaints.WARNS, evidence.prose)):
        return None
    if warnings:
        words = set(re.findall(r"\w{4,}", f"{evidence.title} {evidence.prose}"))
        name, message = max(warnings[:50], key=lambda one: len(words & set(re.findall(r"\w{4,}", " ".join(one)))))
        return Symptom("warning", name, message)
    if evidence.actual.has_log:
        return Symptom("log")
    named = [found for clause in clauses(_said(evidence)) if (found := _CATEGORY.search(clause))]
    best = max(named, key=lambda found: bool(found[2]), default=None)
    if best is None:
        return Symptom("warning", message=quoted.actual[0] if len(quoted.actual) == 1 else "")
    return Symptom("warning", best[1], (best[2] or "").strip())


def _commented_exception(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    found = commented_exception(evidence.code)
    return Symptom("exception", found[0].name, found[0].message, line=found[1]) if found else None


def _is_measurement(evidence: Evidence) -> bool:
    if complaints.IS_WRONG.search(evidence.title):
        return False
    times = re.search(
        r"perf_counter|timeit|time\.time|Timer|elapsed_time|memory_|\.rss|do_bench", evidence.code.mentions
    )
    return bool(complaints.MEASURES.search(evidence.title) or (times and complaints.MEASURES.search(evidence.prose)))


def _out_of_memory(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    return Symptom("out-of-memory") if complains(complaints.RUNS_OUT, evidence.title) else None


def _measurement(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    return Symptom("unknown") if _is_measurement(evidence) else None


def _non_finite(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    shown = "\n".join(quoted.actual)
    if _prints_only_tests_for_nan(evidence.code) and not _NAN_AS_VALUE.search(shown):
        return None
    # Where NaN is the input or the right answer, its presence proves nothing.
    is_given = re.search(r"(?m)\.nan$|^nan$", evidence.code.mentions) or {"nan", "NaN"} & evidence.code.strings
    has_inf = re.search(r"(?m)\.inf$|^inf$", evidence.code.mentions) or {"inf", "-inf"} & evidence.code.strings
    complaint = " ".join(clause for clause in clauses(_said(evidence)) if _complains_of_nan(clause))
    right = "\n".join(quoted.expected)
    names = [
        name
        for name, word, is_input in (("nan", _NAN, is_given), ("inf", _INF, has_inf))
        if word.search(complaint) and not is_input and not word.search(right) and (not shown or word.search(shown))
    ]
    if not names:
        return Symptom("non-finite") if re.search(r"(?i)non-?finite", complaint) and not shown else None
    return Symptom("non-finite", names[0] if len(names) == 1 else "")


def _prints_only_tests_for_nan(code: Code) -> bool:
    """Then a run shows `True` or a count, and never the NaN itself."""
    shown = [value for name, call in code.calls if name == "print" for value in call.args]
    values = [ast.unparse(value) for value in shown if not isinstance(value, ast.Constant)]
    return bool(values) and all(re.search(r"is_?(?:nan|inf|finite)", value) for value in values)


def _complains_of_nan(clause: str) -> bool:
    found = affirmed(complaints.NOT_FINITE, clause)
    if re.search(
        r"(?i)\b(?:should|expected)\b.{0,60}(?:not|instead of|rather than|never)(?: \w+)? `?(?:nan|inf)\b", clause
    ):
        return True
    return found is not None and not re.search(r"(?i)\b(?:should|expected|expect)\b", clause[: found.start()])


def _log(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    if not evidence.actual.has_log:
        return None
    is_about_values = complaints.IS_WRONG.search(evidence.title) and not _ABOUT_LOGS.search(evidence.title)
    is_all_log = all(LOG.match(line.strip()) or line.startswith(" ") for line in quoted.actual)
    is_subject = _ABOUT_LOGS.search(f"{_said(evidence)}\n{evidence.code.source}")
    return Symptom("log") if is_all_log or (is_subject and not is_about_values) else None


def _described_exception(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    raised = described_exception(evidence)
    if raised is None:
        return None
    is_aside = complaints.IS_WRONG.search(evidence.title) or (quoted.actual and not raised.message)
    is_own_check = raised.name == "AssertionError" and "assert" in evidence.code.source
    if is_aside and not is_own_check and not complaints.RAISES.search(evidence.title):
        return None
    return Symptom("exception", raised.name, raised.message, line=failing_line(None, evidence.code))


def _bare_message(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    """A block of words, in a report of a failure, from a script that would not print them."""
    first = quoted.actual[0].strip() if quoted.actual else ""
    is_sentence = len(re.findall(r"\b[A-Za-z]{2,}\b", first)) >= 4 and "tensor(" not in first
    is_printed = any(len(text) > 3 and text.strip()[:12] in first for text in evidence.code.strings if text.strip())
    if not is_sentence or is_printed or not says_it_fails(_said(evidence)) or _prints_words(evidence):
        return None
    if first.startswith(("Mismatched elements", "Tensor-likes")):
        return Symptom("exception", "AssertionError", first if first.startswith("Tensor") else "")
    return Symptom("exception", message=first, line=failing_line(None, evidence.code))


def _prints_words(evidence: Evidence) -> bool:
    """Printing a module or an object gives words too, and then the report speaks of no error."""
    prints = any(name == "print" for name, _ in evidence.code.calls)
    return prints and not complains(complaints.RAISES, _said(evidence))


def _output(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    title = evidence.title
    is_about_values = complaints.IS_WRONG.search(title) or complaints.DISAGREES.search(title)
    if not is_about_values and evidence.actual.has_traceback:
        return None
    if quoted.actual or is_about_values:
        return Symptom("output")
    says_wrong = complains(complaints.IS_WRONG, evidence.prose) or complaints.DISAGREES.search(evidence.prose)
    return Symptom("output") if says_wrong and not complains(complaints.RAISES, title) else None


def _any_exception(evidence: Evidence, quoted: Quoted) -> Symptom | None:
    said = _said(evidence)
    # A script that prints nothing can only fail by raising.
    only_raises = not any(name == "print" for name, _ in evidence.code.calls) and complains(complaints.GOES_WRONG, said)
    if evidence.actual.has_traceback or only_raises or complains(complaints.RAISES, said):
        return Symptom("exception", line=failing_line(None, evidence.code))
    return None


_RECOGNISERS: tuple[Callable[[Evidence, Quoted], Symptom | None], ...] = (
    _death,
    _described_death,
    _hang,
    _missing_error,
    _exception,
    _warning,
    _commented_exception,
    _out_of_memory,
    _measurement,
    _non_finite,
    _log,
    _described_exception,
    _bare_message,
    _output,
    _any_exception,
)
