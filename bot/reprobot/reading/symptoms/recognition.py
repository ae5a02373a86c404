"""Decides the kind of symptom. Each recogniser is asked in turn, those with the firmest evidence first."""

from collections.abc import Callable
from dataclasses import replace

from reprobot.reading.blocks.marks import LOG
from reprobot.reading.limits import MOST_OUTPUT_LINES
from reprobot.reading.symptoms import complaints, endings, notices, raising, results
from reprobot.reading.symptoms.alarms import alarms_in, chosen_words, status_in
from reprobot.reading.symptoms.evidence import Evidence
from reprobot.reading.symptoms.exceptions import wanted_exception
from reprobot_core.symptom import Symptom

_RECOGNISERS: tuple[Callable[[Evidence], Symptom | None], ...] = (
    endings.quoted_death,
    endings.described_death,
    endings.hang,
    notices.graph_break,
    raising.missing_error,
    raising.quoted,
    notices.warning,
    raising.commented,
    notices.missing_warning,
    endings.out_of_memory,
    results.measurement,
    results.non_finite,
    notices.log,
    raising.described,
    raising.bare_message,
    results.wrong_output,
    notices.lone_warning,
    raising.unnamed,
    results.comparison,
)


def recognise(evidence: Evidence) -> Symptom:
    symptom = next((found for recogniser in _RECOGNISERS if (found := recogniser(evidence))), Symptom())
    if symptom.kind in ("output", "unknown"):
        alarms = alarms_in(evidence.code) or chosen_words(evidence.code, evidence.values.actual)
        symptom = replace(symptom, alarms=alarms, status=status_in(evidence.said, evidence.code))
    if symptom.kind in ("missing-error", "output", "non-finite") and evidence.lacks_a_warning:
        symptom = replace(symptom, enough_warnings=len(evidence.actual.warnings) + 1)
    actual = tuple(line for line in evidence.values.actual if symptom.kind == "log" or not LOG.match(line.strip()))
    return replace(
        symptom,
        actual=actual[:MOST_OUTPUT_LINES],
        expected=evidence.values.expected[:MOST_OUTPUT_LINES],
        wanted=_wanted(symptom, evidence),
        disagreement=evidence.disagreement and _is_about_values(symptom),
    )


def _wanted(symptom: Symptom, evidence: Evidence) -> str:
    is_torch_s_own = symptom.kind == "exception" and "assert" not in evidence.code.source
    if _is_about_values(symptom) and not is_torch_s_own and complaints.would_settle_for_an_error(evidence.said):
        return "Exception"
    return wanted_exception(evidence, symptom.name) if symptom.kind == "exception" else ""


def _is_about_values(symptom: Symptom) -> bool:
    return symptom.kind in ("output", "non-finite") or symptom.name.endswith("AssertionError")
