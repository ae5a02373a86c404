"""The lack of an error as a symptom."""

from reprobot_core.observation import Raised, Run
from reprobot_core.predicate import messages, quotes
from reprobot_core.predicate.failures import laxer_runs, unexpected
from reprobot_core.predicate.sighting import Context, Sighting, cut_short, headline
from reprobot_core.report import Script


def missing_error(script: Script, run: Run, context: Context) -> Sighting:
    symptom, error = script.symptom, run.uncaught
    if run.end != "exited":
        return cut_short(run)
    if broken := next((found for found in run.raised if not found.own and not _is_refusal(script, found)), None):
        return Sighting("other-error", headline(broken))
    if error is not None and error.own:
        demanded = "AssertionError" in error.names or "Failed" in error.names
        return Sighting("reproduced", headline(error)) if demanded else cut_short(run)
    as_quoted = bool(quotes.lines(symptom.actual)) and quotes.matches(script, symptom.actual, run, any_floats=True)
    if error is not None:
        return _raised_somewhere(script, run, error, as_quoted, context)
    if not run.raised:
        return Sighting("reproduced", "it raised no error")
    if not run.unraised and unexpected(script, run, Context()) is None and context.witness is None:
        return Sighting("inconclusive", "it raises only errors that the reporter saw too")
    if not run.unraised and not as_quoted:
        return Sighting("clean", f"it now raises {headline(run.raised[-1])}")
    if not symptom.actual and laxer_runs(run, context):
        return Sighting("inconclusive", "fewer of its attempts get through than on another version, but some do")
    if as_quoted or not symptom.actual:
        return Sighting("reproduced", "one of its attempts raised no error")
    if context.witness is not None and run.unraised < context.witness.unraised:
        return Sighting("clean", f"it now raises {headline(run.raised[-1])}")
    return Sighting("inconclusive", "some of its attempts raise and some do not")


def _is_refusal(script: Script, error: Raised) -> bool:
    symptom = script.symptom
    quoted = bool(symptom.message) and messages.is_same_error(symptom.name, symptom.message, error)
    return quoted or messages.is_argument_error(error)


def _raised_somewhere(script: Script, run: Run, error: Raised, as_quoted: bool, context: Context) -> Sighting:
    """The error may come from the accused line, or from a control that the reporter saw raise too."""
    symptom = script.symptom
    passed = bool(symptom.line) and symptom.line in run.reached and symptom.line not in error.lines
    if context.witness is not None and context.witness.finished:
        return Sighting("clean", f"it now raises {headline(error)}")
    if as_quoted or passed:
        return Sighting("reproduced", "only the control raised an error")
    if symptom.message and not symptom.actual and symptom.line not in error.lines:
        return Sighting("inconclusive", f"{headline(error)}, which may be the control's")
    return Sighting("clean", f"it now raises {headline(error)}")
