"""The one question that the matrix, every investigation and the verdict ask: does this run show the symptom?"""

from collections.abc import Callable

from reprobot_core.observation import Run
from reprobot_core.predicate import endings, exceptions, failures, logs, missing_errors, non_finite, values
from reprobot_core.predicate.sighting import Context, Sighting
from reprobot_core.report import Script
from reprobot_core.symptom import SymptomKind

__all__ = ["Context", "Sighting", "shows"]

_RULES: dict[SymptomKind, Callable[[Script, Run, Context], Sighting]] = {
    "exception": exceptions.exception,
    "signal": endings.signal,
    "hang": endings.hang,
    "out-of-memory": endings.out_of_memory,
    "missing-error": missing_errors.missing_error,
    "test-failure": exceptions.test_failure,
    "warning": logs.warning,
    "log": logs.log,
    "non-finite": non_finite.non_finite,
    "output": values.output,
    "unknown": values.own_checks,
}


def shows(script: Script, run: Run, context: Context | None = None) -> Sighting:
    context = context or Context()
    kind = script.symptom.kind
    if script.test_command and kind not in ("signal", "hang", "out-of-memory", "warning", "log"):
        kind = "test-failure"
    sighting = _RULES[kind](script, run, context)
    if sighting.outcome == "reproduced" and logs.warns_as_wished(script, run):
        sighting = Sighting("clean", "it now gives a warning, as the report asks")
    if sighting.outcome == "other-error":
        sighting = failures.refused_as_wished(script, run) or sighting
    if sighting.outcome == "clean" and (doubt := _doubt(script, run, context)):
        return Sighting("inconclusive", doubt)
    return sighting


def _doubt(script: Script, run: Run, context: Context) -> str:
    """Why a run that looks clean may never have put the symptom to the test."""
    if not run.complete:
        return "it ended before all that it did was seen"
    if run.tests is not None and not run.tests.passed:
        return "no test passed"
    if context.device == "cuda" and not run.conditions.used_cuda:
        return "it never used the GPU"
    if context.witness is not None and run.finished and not script.test_command:
        skipped = failures.failing_lines(script, context.witness) - set(run.reached)
        if skipped:
            return f"it never reached line {min(skipped)}"
    if context.witness is None and run.finished and not script.test_command:
        if failures.got_as_far_for_the_reporter(script, run):
            return "it finished, but its output ends just as the reported one does"
        return failures.stopped_early(script, run)
    return ""
