"""An exception as a symptom, in a script or in a test."""

import re

from reprobot_core.observation import Raised, Run
from reprobot_core.predicate import gaps, messages, quotes
from reprobot_core.predicate.failures import (
    crash_became_an_error,
    fails_at_the_same_place,
    laxer_runs,
    reported,
    unexpected,
)
from reprobot_core.predicate.sighting import Context, Sighting, cut_short, headline
from reprobot_core.report import Script

_PRINTED_FAILURE = re.compile(r"^Traceback \(most|^[\w.]*(Error|Exception)\b|^FAILED|^Ran 0 tests", re.MULTILINE)


def exception(script: Script, run: Run, context: Context) -> Sighting:
    symptom = script.symptom
    if error := reported(script, run):
        if error.own and (doubt := gaps.far_smaller(symptom, run)):
            return Sighting("inconclusive", doubt)
        if error.caught and _refuses_more(script, run, context):
            return Sighting("inconclusive", "it raises the quoted error, but now also where the report shows none")
        return Sighting("reproduced", headline(error))
    if error := _reworded(script, run, context):
        return Sighting("reproduced", headline(error))
    if run.uncaught is None and messages.is_printed(symptom.name, symptom.message, run.output):
        return Sighting("reproduced", "it printed the reported error")
    if "INTERNAL ASSERT" in symptom.message and (orderly := crash_became_an_error(script, run, context)):
        return orderly
    if wanted := _wanted(script, run, context):
        return Sighting("clean", f"the error that the report asks for: {headline(wanted)}")
    if not run.finished:
        return _passed_the_failing_line(script, run, context) or cut_short(run)
    if other := unexpected(script, run, context):
        return Sighting("other-error", f"it caught {headline(other)}")
    if not run.raised and _PRINTED_FAILURE.search(run.output):
        return Sighting("other-error", "it printed another error")
    if symptom.name.endswith("AssertionError") and any(not found.agree for found in gaps.deciding(run)):
        return Sighting("inconclusive", "no assertion failed, yet the values that it compares differ")
    if not (symptom.name or symptom.message or context.witness):
        return Sighting("inconclusive", "it raised nothing, but the report names no error and may mean something else")
    return Sighting("clean", "it ran to its end without the error")


def _refuses_more(script: Script, run: Run, context: Context) -> bool:
    """Then the quoted error may have been a control, and the complaint the attempt that got through."""
    quoted = quotes.lines(script.symptom.actual)
    return any(quotes.contains(quoted, other) for other in laxer_runs(run, context)) and not quotes.contains(
        quoted, run
    )


def _reworded(script: Script, run: Run, context: Context) -> Raised | None:
    """A refusal that names the same things in a new sentence, on the very line if that is known."""
    symptom, known = script.symptom, context.witness and reported(script, context.witness)
    for error in run.raised:
        if error.own or (known and error.lines != known.lines):
            continue
        if known and messages.names_the_same(symptom.message, error.message):
            return error
        if messages.is_same_graph_break(symptom.name, symptom.message, error):
            return error
    return None


def _wanted(script: Script, run: Run, context: Context) -> Raised | None:
    name = script.symptom.wanted.rpartition(".")[2]
    error = next((error for error in reversed(run.raised) if name and name in error.names[:1]), None)
    if error is None or not messages.is_argument_error(error):
        return None
    return error if error.caught or fails_at_the_same_place(script, run, error, context) else None


def _passed_the_failing_line(script: Script, run: Run, context: Context) -> Sighting | None:
    """The script goes on to something that is plainly another matter, such as a name that it never defines."""
    error, known = run.uncaught, context.witness and reported(script, context.witness)
    if not (error and known and error.lines and known.lines) or known.caught:
        return None
    if error.lines[0] > known.lines[0] and error.own and messages.lacks_something(error):
        return Sighting("clean", f"line {known.lines[0]} passes")
    return None


def test_failure(script: Script, run: Run, context: Context) -> Sighting:
    symptom, tally = script.symptom, run.tests
    if not run.finished or tally is None:
        return cut_short(run) if not run.finished else Sighting("inconclusive", "no test ran")
    if tally.failed:
        # What a failed comparison says has been rewritten more than once.
        compared = symptom.name.endswith("AssertionError") and any("AssertionError" in e.names for e in run.raised)
        if compared or reported(script, run):
            return Sighting("reproduced", f"{tally.failed} of {tally.failed + tally.passed} tests failed")
    if tally.failed or tally.broken:
        return Sighting("other-error", headline(run.raised[0]) if run.raised else "a test could not be set up")
    if not tally.passed:
        return Sighting("inconclusive", "every selected test was skipped" if tally.skipped else "it selected no test")
    return Sighting("clean", f"{tally.passed} passed")
