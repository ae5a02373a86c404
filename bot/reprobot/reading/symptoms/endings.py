"""Recognisers for a process that dies or never ends."""

import re

from reprobot.reading.symptoms import complaints
from reprobot.reading.symptoms.complaints import complains
from reprobot.reading.symptoms.errors import signal_in
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.symptoms.exceptions import failing_line, quoted_exception
from reprobot_core.symptom import Symptom

_DIES_OF_AN_ERROR = re.compile(r"(?i:abort\w*|dies|crashes) with (?:an? )?`?\w+Error")
_CRASHES = re.compile(r"(?i)\b(?:crash|kill|dies|abort)[\w ]{0,40} (?:instead of|rather than)")
_A_FIGURE_STALLS = re.compile(
    r"(?i)\b(?:loss|accuracy|metric|score|value|rate|lr|weight|parameter|gradient|counter|mean)s?`?"
    r"(?: (?:just|always|is|are|gets?|got|stays?|remains?)){0,2} (?:stuck|freezes)"
)


def quoted_death(evidence: Evidence) -> Symptom | None:
    deaths = "\n".join(evidence.actual.deaths)
    # An error that the script caught and printed is not what ended it.
    is_uncaught = evidence.actual.has_traceback or "except" not in evidence.code.source
    if not deaths or (is_uncaught and quoted_exception(evidence) and not complains(complaints.DIES, evidence.said)):
        return None
    if deaths.startswith("Killed"):
        return Symptom("hang" if complains(complaints.HANGS, evidence.said) else "out-of-memory")
    return Symptom("signal", signal_in(deaths), line=failing_line(None, evidence.code))


def described_death(evidence: Evidence) -> Symptom | None:
    if complains(complaints.WARNS, evidence.title) and "Warning" in f"{evidence.prose}{evidence.actual.warnings}":
        return None  # a warning may well speak of crashes
    raised = quoted_exception(evidence)
    is_about_values = evidence.is_about_values and not complains(_CRASHES, evidence.title)
    has_other_subject = (
        raised or is_about_values or evidence.got_to_the_end or complains(_DIES_OF_AN_ERROR, evidence.prose)
    )
    said = evidence.title if has_other_subject else evidence.said
    if not complains(complaints.DIES, said) or (raised and complaints.DIES.search(raised.message)):
        return None
    return Symptom("signal", signal_in(said), line=failing_line(None, evidence.code))


def hang(evidence: Evidence) -> Symptom | None:
    has_other_subject = quoted_exception(evidence) or evidence.is_about_values or evidence.got_to_the_end
    said = evidence.title if has_other_subject else evidence.said
    if not complains(complaints.HANGS, _A_FIGURE_STALLS.sub("", said)):
        return None
    return Symptom("hang", line=failing_line(None, evidence.code))


def out_of_memory(evidence: Evidence) -> Symptom | None:
    return Symptom("out-of-memory") if complains(complaints.RUNS_OUT, evidence.title) else None
