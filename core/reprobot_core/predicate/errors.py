"""Rules for an exception, for a failing test, and for an error that should be raised and is not."""

import re

from reprobot_core.observation import Raised, Run
from reprobot_core.predicate import comparisons, messages, quotes
from reprobot_core.predicate.behaviour import output_of
from reprobot_core.predicate.messages import category, class_of
from reprobot_core.predicate.outcome import Context, RunOutcome, cut_short, summary
from reprobot_core.symptom import Symptom


def exception(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    bad_error = context.reproduced.error if context.reproduced else None
    if error := _reported_error(claim, run, context):
        if error.own and (doubt := comparisons.far_smaller(claim, run, context)):
            return RunOutcome("inconclusive", doubt)
        return RunOutcome("reproduced", summary(error), bool(claim.message), error)
    # The harness does not see an error in a child process, in a thread, or in a handler inside a model.
    unseen = [] if run.raised else output_of(run).errors
    is_distinctive = len(messages.words(messages.gist(claim.message))) >= 4 and not run.raised
    texts = [*(one.message for one in unseen), *output_of(run).printed]
    if is_distinctive and messages.resemblance(claim.message, "\n".join(texts)) >= 0.85:
        return RunOutcome("reproduced", "it printed the reported error", exact=True)
    is_internal = "INTERNAL ASSERT" in claim.message or (bad_error is not None and category(bad_error) == "internal")
    if (is_internal or claim.wanted) and (refused := refusal_instead(claim, run, context)):
        return refused
    if not run.finished:
        later = run.uncaught
        # A name that the script never defines, on a later line, shows that the failing line itself now passes.
        if bad_error and later and later.own and category(later) == "absent" and later.lines[:1] > bad_error.lines[:1]:
            return RunOutcome("clean", "the line that fails elsewhere passes")
        return cut_short(run)
    if other := unexpected(claim, run, context):
        return RunOutcome("other-error", f"it caught {summary(other)}")
    if unseen and output_of(run).has_traceback:
        return RunOutcome("other-error", "it printed another error")
    if claim.name.endswith("AssertionError") and any(not found.agree for found in comparisons.decisive(run)):
        return RunOutcome("inconclusive", "no assertion failed, yet the values that it compares differ")
    return RunOutcome("clean", "it ran to its end without the error")


def _reported_error(claim: Symptom, run: Run, context: Context) -> Raised | None:
    """Return the run's error that is the symptom: the quoted one, or the one that the reproducing run has."""
    bad_error = context.reproduced.error if context.reproduced else None
    for error in sorted(run.raised, key=lambda error: error.caught):
        if claim.message and messages.is_quoted_error(claim.name, claim.message, error):
            return error
        is_still = bad_error and context.is_later and _is_still_refused(bad_error, error)
        if bad_error and not claim.wanted and (is_still or messages.is_same_failure(bad_error, error)):
            return error
        is_alike = not bad_error or _outline(error) == _outline(bad_error)
        if not claim.message and is_alike and _fits_the_words(claim, error, context):
            return error
    return None


def _outline(error: Raised) -> tuple[str, tuple[int, ...], bool]:
    return class_of(error), error.lines[:1], category(error) == "internal"


def _is_still_refused(earlier: Raised, error: Raised) -> bool:
    """Whether a later release refuses the same call, and only says more plainly that it does not support it."""
    return earlier.lines == error.lines and category(earlier) == "refusal" and "not support" in error.message.lower()


def _fits_the_words(claim: Symptom, error: Raised, context: Context) -> bool:
    """Whether an error fits a report that quotes no message. The vaguer the report, the more proof it takes."""
    off, kind = context.uncompiled, category(error)
    also_in_eager = off is not None and any(messages.is_same_failure(error, other) for other in off.raised)
    gets_further = off is not None and (off.uncaught.lines[:1] > error.lines[:1] if off.uncaught else off.finished)
    only_compiled = gets_further and not also_in_eager
    if claim.name not in ("", "Exception"):
        return messages.is_quoted_error(claim.name, "", error) or (only_compiled and claim.name in error.names)
    is_ordinary = kind == "refusal" or (kind == "other" and context.script.compiles)
    if (error.caught and also_in_eager) or (is_ordinary and (also_in_eager or context.cell.compile == "off")):
        return False  # the script provokes this error on purpose, or has a mistake that is not the compiler's
    is_plain = kind != "internal" and not (kind == "compiler" and claim.name)
    if is_plain and off and off.uncaught and category(off.uncaught) in ("refusal", "absent"):
        return only_compiled  # each mode refuses a bad input in its own words
    if kind in ("internal", "compiler") or only_compiled:
        return True
    if claim.line in error.lines and (kind != "absent" or not any(other.finished for other in context.siblings)):
        return True  # the report marks this very line
    has_control = kind == "own" or any(other.finished and not other.raised for other in context.siblings)
    return kind != "absent" and claim.basis != "runs" and (claim.basis != "prose" or has_control)


def fails_for_another_reason(claim: Symptom, run: Run, context: Context) -> bool:
    """Whether it fails at a check of the machine, before the pasted error's line, or for want of an API."""
    ours, eager = run.uncaught, context.uncompiled.uncaught if context.uncompiled else None
    if ours is None:
        return False
    quoted = context.script.symptom
    is_early = quoted.basis == "output" and 0 < max(run.reached, default=0) < quoted.line
    if (is_early and claim != quoted) or {*ours.lines[-1:]} & {*context.script.machine_checks}:
        return True
    # Compiled, a missing API comes wrapped in an error of the compiler's, or after a graph break.
    return eager is not None and category(eager) == "absent" and messages.line_of(ours) == messages.line_of(eager)


def refusal_instead(claim: Symptom, run: Run, context: Context) -> RunOutcome | None:
    """Return `clean` if the failing line now rejects its arguments with an ordinary error, which is a common fix."""
    bad_run, wanted = context.reproducing, claim.wanted.rpartition(".")[2]
    error = run.uncaught or (run.raised[-1] if run.finished and run.raised else None)
    if error is None or not _refuses(error, context) or (wanted and wanted not in error.names):
        return None
    if bad_run is not None:
        is_new = not any(_is_no_news(error, other) for other in bad_run.raised)
        got_there = set(bad_run.reached[-1:] if not bad_run.finished else ()) <= set(run.reached)
        # A later release may refuse the bad argument sooner, where it is first given.
        is_there = is_new and (got_there or (context.is_later and (bool(claim.wanted) or claim.kind == "signal")))
    else:
        is_there = claim.line in error.lines if claim.line else max(run.reached, default=0) >= context.script.last_step
    return RunOutcome("clean", f"it raises an ordinary error instead: {summary(error)}") if is_there else None


def _refuses(error: Raised, context: Context) -> bool:
    """Whether it is an argument error. On an older torch, a dtype without a kernel is a missing feature instead."""
    is_no_older = context.is_later or not context.cell.as_written
    return category(error) == "refusal" or (is_no_older and "not implemented for" in error.message)


def _is_no_news(error: Raised, earlier: Raised) -> bool:
    """Whether an error was caught before too, or is the same check reworded: it names the same `f()` or `some_name`."""
    ours, theirs = (set(re.findall(r"^\w+\(\)|\b[a-z]+_\w+", messages.gist(one.message))) for one in (error, earlier))
    is_same_place = (error.names, error.lines, error.frames[-1:]) == (earlier.names, earlier.lines, earlier.frames[-1:])
    is_same_check = is_same_place and category(earlier) != "internal" and bool(ours & theirs)
    return is_same_check or (error.caught and error.message == earlier.message)


def unexpected(claim: Symptom, run: Run, context: Context) -> Raised | None:
    """Return a caught error that neither the reporter's output, nor a reproducing run, nor eager mode has too."""
    usual = [one for one in context.uncompiled.raised if category(one) != "absent"] if context.uncompiled else []
    usual += context.reproducing.raised if context.reproducing else ()
    for error in run.raised:
        is_usual = any(messages.is_same_failure(other, error) for other in usual)
        if not is_usual and messages.resemblance(error.message, "\n".join(claim.actual)) < 0.7:
            return error
    return None


def clean_unless_failed(claim: Symptom, run: Run, context: Context, reason: str) -> RunOutcome:
    """Return `clean` for this reason, unless the run stopped early or caught an unexpected error."""
    if not run.finished:
        return cut_short(run)
    other = unexpected(claim, run, context)
    return RunOutcome("other-error", f"it caught {summary(other)}") if other else RunOutcome("clean", reason)


def test_failure(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    tally = run.tests
    if not run.finished or tally is None:
        return cut_short(run) if not run.finished else RunOutcome("inconclusive", "no test ran")
    # The message of a failed assertion differs between releases, so only its class is compared.
    message = "" if claim.name.endswith("AssertionError") else claim.message
    if tally.failed and any(messages.is_quoted_error(claim.name, message, error) for error in run.raised):
        return RunOutcome("reproduced", f"{tally.failed} of {tally.failed + tally.passed} tests failed")
    if tally.failed or tally.broken:
        return RunOutcome("other-error", summary(run.raised[0]) if run.raised else "a test could not be set up")
    if not tally.passed:
        return RunOutcome("inconclusive", "every selected test was skipped" if tally.skipped else "it selected no test")
    return RunOutcome("clean", f"{tally.passed} passed")


def missing_error(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    """Return `reproduced` if the run accepts an input that it should reject, or that another run does reject."""
    off, error = context.uncompiled, run.uncaught
    if run.end != "exited":
        return cut_short(run)
    if off is not None and off.end == "exited" and off.raised and all(_is_rejection(claim, one) for one in off.raised):
        if accepts_more(run, off):
            return RunOutcome("reproduced", "compiled, it accepts what it refuses with compile off")
        if not run.compiled_frames:
            return RunOutcome("inconclusive", "it fails before anything is compiled")
        if error and class_of(error) == "AssertionError" != class_of(off.raised[-1]) and not context.reproducing:
            return RunOutcome("inconclusive", "compiled, it trips an assert in place of eager mode's error")
        return RunOutcome("clean", "it is refused with compile on as with compile off")
    if claim.basis == "runs" or (off is not None and claim.message):
        return RunOutcome("inconclusive", "nothing shows that it should raise")
    if error and error.own and not _is_rejection(claim, error) and {"AssertionError", "Failed"} & set(error.names):
        return RunOutcome("reproduced", summary(error), True, error)  # it asserts that an error comes, and none did
    if context.reproduced and context.reproduced.error and run.finished:
        return RunOutcome("clean", "its own check passes")
    if broken := next((one for one in run.raised if not _is_rejection(claim, one)), None):
        return RunOutcome("other-error", summary(broken))
    if context.reproducing is not None and accepts_more(context.reproducing, run):
        return RunOutcome("clean", f"it raises {summary(run.raised[-1])}")
    stricter = (other for other in context.siblings if all(_is_rejection(claim, one) for one in other.raised))
    has_control = any(other.end == "exited" and accepts_more(run, other) for other in stricter)
    passed_the_line = error is not None and claim.line in run.reached and claim.line not in error.lines
    if has_control or (run.raised and (run.unraised or passed_the_line or quotes.is_printed(claim, run, context))):
        return RunOutcome("reproduced", "it lets the input through without an error")
    if not run.raised:
        is_clear = claim.basis != "prose"
        return RunOutcome("reproduced" if is_clear else "inconclusive", "it raised no error")
    was_pasted = messages.resemblance(run.raised[-1].message, "\n".join(claim.actual)) >= 0.7
    if was_pasted or (claim.message and claim.line not in run.raised[-1].lines):
        return RunOutcome("inconclusive", f"it raises {summary(run.raised[-1])}, which the reporter saw too")
    return RunOutcome("clean", f"it raises {summary(run.raised[-1])}")


def _is_rejection(claim: Symptom, error: Raised) -> bool:
    is_named = bool(claim.message or claim.name) and messages.is_quoted_error(claim.name, claim.message, error)
    # An assert is the wanted error only where the report says that it wrongly passes.
    return (is_named and claim.line in error.lines) if error.own else is_named or category(error) == "refusal"


def accepts_more(run: Run, other: Run) -> bool:
    stops_sooner = other.uncaught is not None and (run.finished or set(other.reached) < set(run.reached))
    return stops_sooner or (run.finished and len(run.raised) < len(other.raised))
