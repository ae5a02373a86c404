"""Recognisers for warnings and logs. Either may also just happen to be in the pasted output."""

import re

from reprobot.reading.blocks.marks import LOG
from reprobot.reading.symptoms import complaints
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.wording import affirmed, clauses
from reprobot_core.symptom import Symptom

_CATEGORY = re.compile(r"\b([A-Z]\w{2,40}Warning)\b(?:`?: ?`?([^`]+))?")
_WISHES_FOR_ONE = re.compile(r"(?i)\b(?:should|missing|lacks?|add)\b(?! not)")
_DISMISSES = re.compile(
    r"(?i)\b(?:ignore|unrelated|irrelevant|never ?mind|my (?:own )?fault|not the (?:point|issue))\b"
)
_ABOUT_LOGS = re.compile(r"(?i)\blog(?:s|ged|ging)?\b|_logs|spam|stderr|nois[ey]|recompil|graph break|message")
_SILENT_IN_DYNAMO = re.compile(r"(?i)graph[ -]?break|breaks? (?:the )?graph|(?:unnecessary|excessive) recompil")


def warning(evidence: Evidence) -> Symptom | None:
    if evidence.lacks_a_warning or not _is_about_a_warning(evidence):
        return None
    if quoted := evidence.actual.warnings[:50]:
        return Symptom("warning", *_meant(quoted, evidence.said))
    if "record=True" in evidence.code.source and evidence.values.actual:
        return Symptom("output")  # a recorded warning shows only in what the script prints about it
    if evidence.actual.has_log:
        return Symptom("log")
    named = [found for clause in clauses(evidence.said) if (found := _CATEGORY.search(clause))]
    if best := max(named, key=lambda found: bool(found[2]), default=None):
        return Symptom("warning", best[1], (best[2] or "").strip())
    return Symptom("warning", message="".join(evidence.values.actual) if len(evidence.values.actual) == 1 else "")


def _meant(quoted: list[tuple[str, str]], said: str) -> tuple[str, str]:
    """The one that the report has most words for, leaving aside what it says in order to dismiss one."""
    told = clauses(said)
    meant = _words(" ".join(clause for clause in told if not _DISMISSES.search(clause)))
    dismissed = _words(" ".join(told)) - meant
    return max(quoted, key=lambda one: len(meant & (own := _words(" ".join(one)))) - len(dismissed & own))


def _is_about_a_warning(evidence: Evidence) -> bool:
    title, quoted = evidence.title, evidence.actual.warnings
    if any(len(message) > 20 and message[:20] in title for _, message in quoted):
        return True
    if affirmed(complaints.WARNS, title) and not _WISHES_FOR_ONE.search(title):
        return bool(quoted) or "warn" in evidence.said.lower()
    if evidence.values.actual or evidence.is_about_values or (evidence.title_tells_of_error and not quoted):
        return False
    return complaints.complains(complaints.WARNS if quoted else _CATEGORY, evidence.said)


def missing_warning(evidence: Evidence) -> Symptom | None:
    """A script that records warnings itself shows the lack of one in what it prints."""
    is_the_subject = complaints.WARNS.search(evidence.title) or not evidence.values.actual
    is_plain = "warnings" not in evidence.code.modules and not evidence.is_about_values
    return Symptom("missing-error") if evidence.lacks_a_warning and is_the_subject and is_plain else None


def lone_warning(evidence: Evidence) -> Symptom | None:
    """No word says what is wrong, and a warning is all that the report shows."""
    quoted = evidence.actual.warnings
    return Symptom("warning", *quoted[0]) if quoted and not evidence.title_tells_of_error else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text))


def log(evidence: Evidence) -> Symptom | None:
    if not evidence.actual.has_log:
        return None
    is_all_log = all(LOG.match(line.strip()) or line.startswith(" ") for line in evidence.values.actual)
    said = evidence.title if evidence.is_about_values else f"{evidence.said}\n{evidence.code.source}"
    return Symptom("log") if is_all_log or _ABOUT_LOGS.search(said) else None


def graph_break(evidence: Evidence) -> Symptom | None:
    """Its reason is worded like an exception, but unless the script forbids it, nothing is raised."""
    output = evidence.actual
    is_forbidden = re.search(r"fullgraph|nopython|export|error_on|assert", evidence.code.source)
    if not _SILENT_IN_DYNAMO.search(evidence.title) or is_forbidden or output.has_traceback or output.warnings:
        return None
    if output.has_log:
        return Symptom("log")
    return None if evidence.values.actual and evidence.prints else Symptom("unknown")
