"""Symptoms in which the process dies or never ends."""

import re

from reprobot_core.observation import Run
from reprobot_core.predicate import messages, quotes
from reprobot_core.predicate.failures import (
    caught_instead,
    crash_became_an_error,
)
from reprobot_core.predicate.sighting import Context, Sighting, cut_short, headline, is_out_of_memory
from reprobot_core.report import Script

# Which of these a corrupted heap ends in is a matter of chance.
_MEMORY_SIGNALS = {"SIGSEGV", "SIGABRT", "SIGBUS"}
_DEATH_STATUS = re.compile(r"(?<![\w.])(?:-(?:4|6|7|8|11)|13[24569])(?![\w.])")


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
        return crash_became_an_error(script, run, context) or cut_short(run)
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
        return crash_became_an_error(script, run, context) or cut_short(run)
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
