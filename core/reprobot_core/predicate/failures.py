"""Where and how a run failed, as far as several kinds of symptom ask it."""

import re
from dataclasses import replace

from reprobot_core.observation import Raised, Run
from reprobot_core.predicate import messages, quotes
from reprobot_core.predicate.sighting import Context, Sighting, headline
from reprobot_core.report import Script

_TRAILER = re.compile(r"\s*(#|$|print\(|[)\]])")
_TOP_LEVEL = re.compile(r"(?!(?:else|elif|except|finally)\b)\w")


def reported(script: Script, run: Run) -> Raised | None:
    symptom = script.symptom
    # A report that names no error means the one that ends the script, or failing that one that the script prints.
    ordered = sorted(run.raised, key=lambda error: error.caught)
    same = (
        error
        for error in ordered
        if messages.is_same_error(symptom.name, symptom.message, error) or _lost_its_own_attribute(script, error)
    )
    return next(same, None)


def _lost_its_own_attribute(script: Script, error: Raised) -> bool:
    """An attribute that the script itself sets is no API that this version lacks."""
    symptom, lost = script.symptom, re.search(r"object has no attribute '(\w{1,100})'", error.message)
    is_open = not symptom.message and symptom.name in ("", "AttributeError")
    if not is_open or lost is None:
        return False
    before = "\n".join(script.source.split("\n")[: min(error.lines, default=1) - 1])
    return re.search(rf"\.{lost[1]} *=(?!=)", before) is not None


def failing_lines(script: Script, witness: Run) -> set[int]:
    """The lines that a run must pass through to put this symptom to the test."""
    if witness.end != "exited":
        return set(witness.reached[-1:])
    error = reported(script, witness) if script.symptom.kind == "exception" else None
    # An `assert` or `raise` of the script's own may sit in a branch that only the bug leads to.
    lines = () if error is None else error.lines[:-1] if error.own else error.lines
    return set(lines) & set(witness.reached)


def stopped_early(script: Script, run: Run) -> str:
    """Why a run that ended of its own accord never got to the accused code."""
    if run.exit_code == 2 and re.search(r"(?m)^usage: ", run.output):
        return "it stopped to ask for command-line arguments"
    line = script.symptom.line
    # Only a statement at the top level is sure to be seen when it is reached.
    at_top = line > 0 and _TOP_LEVEL.match("".join(script.source.split("\n")[line - 1 : line]))
    return f"it never reached line {line}" if at_top and run.reached and max(run.reached) < line else ""


def fails_at_the_same_place(script: Script, run: Run, error: Raised, context: Context) -> bool:
    if context.witness is not None:
        return failing_lines(script, context.witness) <= set(run.reached)
    if script.symptom.line:
        return script.symptom.line in error.lines
    after = script.source.splitlines()[error.lines[0] :] if error.lines else ["unknown"]
    return all(_TRAILER.match(line) for line in after)


def crash_became_an_error(script: Script, run: Run, context: Context) -> Sighting | None:
    error = run.uncaught
    if error and messages.is_argument_error(error) and fails_at_the_same_place(script, run, error, context):
        return Sighting("clean", f"an ordinary error instead: {headline(error)}")
    return None


def refused_as_wished(script: Script, run: Run) -> Sighting | None:
    """A wrong value has become the error that the reporter would settle for."""
    error = run.uncaught
    if script.symptom.wanted != "Exception" or error is None:
        return None
    # An old version may just lack a dtype or an operator, which is no judgement on the arguments.
    lacks = re.search(r"(?i)not (?:yet )?(?:support|implemented)|unsupported", error.message)
    is_orderly = messages.is_argument_error(error) and not (error.own or lacks)
    return Sighting("clean", f"an error, as the report asks: {headline(error)}") if is_orderly else None


def got_as_far_for_the_reporter(script: Script, run: Run) -> bool:
    """The report quotes what the last statement prints, so its words may not have meant a hang or an error."""
    symptom = script.symptom
    is_from_words = symptom.kind == "hang" or (symptom.kind == "exception" and not (symptom.name and symptom.message))
    ends_by_printing = bool(run.printed) and run.printed[-1].line == max(run.reached, default=0)
    if not (is_from_words and ends_by_printing) or "except" in script.source:
        return False
    quoted, printed = quotes.lines(symptom.actual), quotes.printed_lines(run)
    if not (quoted and printed) or len(quoted[-1]) > len(printed[-1]):
        return False
    return all(map(quotes.same, reversed(quoted[-1]), reversed(printed[-1])))


def laxer_runs(run: Run, context: Context) -> list[Run]:
    """Those on other versions in which more of the script's attempts raised nothing."""
    return [other for other in context.siblings if other.finished and other.unraised > run.unraised]


def unexpected(script: Script, run: Run, context: Context) -> Raised | None:
    """A caught error that neither the reporter's output nor a reproducing run has too."""
    quoted = "\n".join(script.symptom.actual)
    known = context.witness.raised if context.witness else ()
    for error in run.raised:
        name = error.names[0] if error.names else ""
        usual = any(messages.is_same_error(name, error.message, other) for other in known)
        if not usual and messages.resemblance(error.message, quoted) < 0.7:
            return error
    return None


def caught_instead(script: Script, run: Run, context: Context) -> Sighting | None:
    """The script finished only because it caught a missing API, or the `TimeoutError` of its own watchdog."""
    lacking = replace(run, raised=tuple(filter(messages.lacks_something, run.raised)))
    error = unexpected(script, lacking, context)
    return Sighting("other-error", f"it caught {headline(error)}") if error else None
