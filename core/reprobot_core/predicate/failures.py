"""Symptoms that are a way of failing, or of failing to fail."""

import re
from dataclasses import replace

from reprobot_core.observation import Raised, Run
from reprobot_core.predicate import gaps, messages, quotes
from reprobot_core.predicate.sighting import Context, Sighting, cut_short, headline, is_out_of_memory
from reprobot_core.report import Script

# Which of these a corrupted heap ends in is a matter of chance.
_MEMORY_SIGNALS = {"SIGSEGV", "SIGABRT", "SIGBUS"}
_DEATH_STATUS = re.compile(r"(?<![\w.])(?:-(?:4|6|7|8|11)|13[24569])(?![\w.])")
_TRAILER = re.compile(r"\s*(#|$|print\(|[)\]])")
_TOP_LEVEL = re.compile(r"(?!(?:else|elif|except|finally)\b)\w")
_PRINTED_FAILURE = re.compile(r"^Traceback \(most|^[\w.]*(Error|Exception)\b|^FAILED|^Ran 0 tests", re.MULTILINE)


def _reported(script: Script, run: Run) -> Raised | None:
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
    before = "\n".join(script.source.split("\n")[: min(error.lines, default=1) - 1])
    return is_open and lost is not None and re.search(rf"\.{lost[1]} *=(?!=)", before) is not None


def failing_lines(script: Script, witness: Run) -> set[int]:
    """The lines that a run must pass through to put this symptom to the test."""
    if witness.end != "exited":
        return set(witness.reached[-1:])
    error = _reported(script, witness) if script.symptom.kind == "exception" else None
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


def _fails_at_the_same_place(script: Script, run: Run, error: Raised, context: Context) -> bool:
    if context.witness is not None:
        return failing_lines(script, context.witness) <= set(run.reached)
    if script.symptom.line:
        return script.symptom.line in error.lines
    after = script.source.splitlines()[error.lines[0] :] if error.lines else ["unknown"]
    return all(_TRAILER.match(line) for line in after)


def _crash_became_an_error(script: Script, run: Run, context: Context) -> Sighting | None:
    error = run.uncaught
    if error and messages.is_argument_error(error) and _fails_at_the_same_place(script, run, error, context):
        return Sighting("clean", f"an ordinary error instead: {headline(error)}")
    return None


def exception(script: Script, run: Run, context: Context) -> Sighting:
    symptom = script.symptom
    if error := _reported(script, run):
        if error.own and (doubt := gaps.far_smaller(symptom, run)):
            return Sighting("inconclusive", doubt)
        if error.caught and _refuses_more(script, run, context):
            return Sighting("inconclusive", "it raises the quoted error, but now also where the report shows none")
        return Sighting("reproduced", headline(error))
    if error := _reworded(script, run, context):
        return Sighting("reproduced", headline(error))
    if run.uncaught is None and messages.is_printed(symptom.name, symptom.message, run.output):
        return Sighting("reproduced", "it printed the reported error")
    if "INTERNAL ASSERT" in symptom.message and (orderly := _crash_became_an_error(script, run, context)):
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
    laxer = [other for other in context.siblings if other.finished and other.unraised > run.unraised]
    return any(quotes.contains(quoted, other) for other in laxer) and not quotes.contains(quoted, run)


def _reworded(script: Script, run: Run, context: Context) -> Raised | None:
    """A refusal that names the same things in a new sentence, on the very line if that is known."""
    symptom, known = script.symptom, context.witness and _reported(script, context.witness)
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
    return error if error.caught or _fails_at_the_same_place(script, run, error, context) else None


def refused_as_wished(script: Script, run: Run) -> Sighting | None:
    """A wrong value has become the error that the reporter would settle for."""
    error = run.uncaught
    if script.symptom.wanted != "Exception" or error is None:
        return None
    # An old version may just lack a dtype or an operator, which is no judgement on the arguments.
    lacks = re.search(r"(?i)not (?:yet )?support|unsupported", error.message)
    is_orderly = messages.is_argument_error(error) and not (error.own or lacks)
    return Sighting("clean", f"an error, as the report asks: {headline(error)}") if is_orderly else None


def got_as_far_for_the_reporter(script: Script, run: Run) -> bool:
    """The report quotes what the last statement prints, so its words may not have meant a hang or an error."""
    symptom = script.symptom
    is_from_words = symptom.kind == "hang" or (symptom.kind == "exception" and not (symptom.name and symptom.message))
    quoted, printed = quotes.lines(symptom.actual), quotes.printed_lines(run)
    if not (is_from_words and quoted and printed and run.printed) or "except" in script.source:
        return False
    ends_by_printing = run.printed[-1].line == max(run.reached, default=0)
    return (
        ends_by_printing
        and len(quoted[-1]) <= len(printed[-1])
        and all(map(quotes.same, reversed(quoted[-1]), reversed(printed[-1])))
    )


def _passed_the_failing_line(script: Script, run: Run, context: Context) -> Sighting | None:
    """The script goes on to something that is plainly another matter, such as a name that it never defines."""
    error, known = run.uncaught, context.witness and _reported(script, context.witness)
    if not (error and known and error.lines and known.lines) or known.caught:
        return None
    if error.lines[0] > known.lines[0] and error.own and messages.lacks_something(error):
        return Sighting("clean", f"line {known.lines[0]} passes")
    return None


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


def signal(script: Script, run: Run, context: Context) -> Sighting:
    name = script.symptom.name
    if run.end == "signalled":
        # Where sympy has loaded gmpy2, its handler turns every SIGFPE into an abort.
        seen = "SIGFPE" if name == "SIGFPE" and "gmp: " in run.output else run.signal
        if seen != "SIGKILL" and (name in ("", seen) or {name, seen} <= _MEMORY_SIGNALS):
            return Sighting("reproduced", cut_short(run).reason)
        return cut_short(run)
    if re.search(r"killed by signal|terminated with signal|Fatal Python error", run.output):
        return Sighting("reproduced", "a child process was killed by a signal")
    if not run.finished:
        return _crash_became_an_error(script, run, context) or cut_short(run)
    if refused := next((error for error in run.raised if not messages.is_argument_error(error)), None):
        return Sighting("other-error", f"it caught {headline(refused)}")
    if "subprocess" in script.source or "multiprocessing" in script.source:
        return _in_a_child(script, run, context)
    return Sighting("clean", "it ran to its end without crashing")


def _in_a_child(script: Script, run: Run, context: Context) -> Sighting:
    """Only the exit status that the script prints tells how a process that it started ended."""
    quoted, printed = (
        set(_DEATH_STATUS.findall("\n".join(quotes.own_lines(lines))))
        for lines in (script.symptom.actual, run.output.splitlines())
    )
    if quoted & printed:
        return Sighting("reproduced", "a child process was killed by a signal")
    if quoted and context.witness is not None and not printed and re.search(r"(?m)(?<![\w.-])[01]$", run.output):
        return Sighting("clean", "the process that it started no longer crashes")
    return Sighting("inconclusive", "it did not crash, but a process that it started may have")


def hang(script: Script, run: Run, context: Context) -> Sighting:
    if run.end == "timeout":
        line = script.symptom.line
        if line and max(run.reached, default=0) < line:
            return Sighting("timeout", f"it hit the time limit before line {line}")
        return Sighting("reproduced", f"still running after {run.seconds:.0f} s")
    if not run.finished:
        return _crash_became_an_error(script, run, context) or cut_short(run)
    if mishap := caught_instead(script, run, context):
        return mishap
    return Sighting("clean", f"it finished in {run.seconds:.1f} s")


def out_of_memory(script: Script, run: Run, context: Context) -> Sighting:
    if run.end == "out-of-memory" or any(map(is_out_of_memory, run.raised)):
        return Sighting("reproduced", "it ran out of memory")
    if not run.finished:
        return cut_short(run)
    if mishap := caught_instead(script, run, context):
        return mishap
    if context.witness is None:
        return Sighting("inconclusive", "it finished, but this machine may have more memory than the reporter's")
    return Sighting("clean", "it finished within the memory limit")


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
    if not symptom.actual and any(other.finished and other.unraised > run.unraised for other in context.siblings):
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


def test_failure(script: Script, run: Run, context: Context) -> Sighting:
    symptom, tally = script.symptom, run.tests
    if not run.finished or tally is None:
        return cut_short(run) if not run.finished else Sighting("inconclusive", "no test ran")
    if tally.failed:
        # What a failed comparison says has been rewritten more than once.
        compared = symptom.name.endswith("AssertionError") and any("AssertionError" in e.names for e in run.raised)
        if compared or _reported(script, run):
            return Sighting("reproduced", f"{tally.failed} of {tally.failed + tally.passed} tests failed")
    if tally.failed or tally.broken:
        return Sighting("other-error", headline(run.raised[0]) if run.raised else "a test could not be set up")
    if not tally.passed:
        return Sighting("inconclusive", "every selected test was skipped" if tally.skipped else "it selected no test")
    return Sighting("clean", f"{tally.passed} passed")
