"""Recognisers for an exception, and for the lack of one."""

import re

from reprobot.reading.symptoms import complaints
from reprobot.reading.symptoms.alarms import expects_an_error
from reprobot.reading.symptoms.complaints import complains
from reprobot.reading.symptoms.errors import Raised
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.symptoms.exceptions import (
    commented_exception,
    described_exception,
    failing_line,
    only_eager_raises,
    quoted_exception,
)
from reprobot.reading.wording import says_it_fails
from reprobot_core.symptom import Symptom

_SAYS_IT_RAISES = re.compile(r"(?i)\b(?:raises|throws|fails with|(?:confusing|unclear|misleading|cryptic) error)\b")
_ANOTHER_CLASS = re.compile(r"[A-Z]\w+Error`? (?:instead of|rather than|and not) (?:an? )?`?[A-Z]\w+Error")
_NEVER_RIGHT = re.compile(r"INTERNAL ASSERT|illegal memory access|backend=\S+ raised")
_FAILS = re.compile(r"(?i)\b(?:fails?|failing|errors?|breaks|broken)\b")


def missing_error(evidence: Evidence) -> Symptom | None:
    code, raised = evidence.code, quoted_exception(evidence)
    if raised and (_NEVER_RIGHT.search(raised.message) or _is_own_check(raised, evidence)):
        return None
    if _ANOTHER_CLASS.search(evidence.title):
        return None
    is_quoted = bool(raised or commented_exception(code) or _SAYS_IT_RAISES.search(evidence.title))
    is_shown = (evidence.expected.raised and raised is None) or only_eager_raises(evidence)
    is_shown = is_shown or (not is_quoted and not evidence.is_about_values and expects_an_error(code))
    is_shown = is_shown or complaints.shows_a_lax_check(evidence.title, evidence.actual.printed)
    if not is_shown and not complaints.lacks_an_error(evidence.title, evidence.said, error_is_quoted=is_quoted):
        return None
    right = raised or next(iter(evidence.expected.raised), None) or described_exception(evidence, wished_for=True)
    wishes = [line for line, comment in code.comments.items() if re.search(r"(?i)should|no error", comment)]
    line = wishes[0] if len(wishes) == 1 and not code.lines[wishes[0] - 1].lstrip().startswith("#") else 0
    return Symptom("missing-error", right.name if right else "", right.message if right else "", line=line)


def _is_own_check(raised: Raised, evidence: Evidence) -> bool:
    return raised.name == "AssertionError" and "assert" in evidence.code.source


def quoted(evidence: Evidence) -> Symptom | None:
    raised = quoted_exception(evidence)
    if raised is None:
        return None
    if raised.name.endswith("MemoryError") or "CUDA out of memory" in raised.message:
        return Symptom("out-of-memory", raised.name, raised.message)
    return Symptom("exception", raised.name, raised.message, line=failing_line(raised, evidence.code))


def commented(evidence: Evidence) -> Symptom | None:
    found = commented_exception(evidence.code)
    return Symptom("exception", found[0].name, found[0].message, line=found[1]) if found else None


def described(evidence: Evidence) -> Symptom | None:
    raised = described_exception(evidence)
    if raised is None or (evidence.got_to_the_end and not evidence.title_tells_of_error):
        return None
    is_aside = evidence.is_about_values or (evidence.values.actual and not raised.message)
    if is_aside and not _is_own_check(raised, evidence) and not evidence.title_tells_of_error:
        return None
    return Symptom("exception", raised.name, raised.message, line=failing_line(None, evidence.code))


def bare_message(evidence: Evidence) -> Symptom | None:
    """A block of words, in a report of a failure, from a script that would not print them."""
    first = "".join(evidence.values.actual[:1]).strip()
    if first.startswith(("Mismatched elements", "Tensor-likes")) and "assert" in evidence.code.source:
        return Symptom("exception", "AssertionError", first if first.startswith("Tensor") else "")
    is_sentence = len(re.findall(r"\b[A-Za-z]{2,}\b", first)) >= 4 and "tensor(" not in first
    is_printed = any(text.strip()[:12] in first for text in evidence.code.strings if len(text.strip()) > 3)
    # Printing a module gives words too, so a script that prints takes a clearer complaint.
    fails = complains(complaints.RAISES, evidence.said) if evidence.prints else says_it_fails(evidence.said)
    if not is_sentence or is_printed or not fails:
        return None
    return Symptom("exception", message=first, line=failing_line(None, evidence.code))


def unnamed(evidence: Evidence) -> Symptom | None:
    fails = complains(complaints.GOES_WRONG, evidence.title) or complains(_FAILS, evidence.said)
    # A script that prints nothing can only fail by raising.
    raises = (fails and not evidence.prints) or complains(complaints.RAISES, evidence.said)
    line = failing_line(None, evidence.code)
    if not (raises or evidence.actual.has_traceback or (line and not evidence.disagreement)):
        return None
    return Symptom("exception", line=line)
