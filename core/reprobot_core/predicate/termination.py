"""Rules for a process that crashes, hangs or runs out of memory."""

import re

from reprobot_core.observation import Run
from reprobot_core.predicate import messages
from reprobot_core.predicate.errors import refusal_instead, unexpected
from reprobot_core.predicate.outcome import Context, RunOutcome, cut_short, summary
from reprobot_core.symptom import DAMAGED_HEAP, SANITIZER, Symptom

_CHILD_CRASHED = re.compile(r"killed by signal|terminated with signal|Fatal Python error")


def signal(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    """Judge a crash. Any signal but SIGKILL, which comes from outside, counts: a damaged heap may end in any."""
    bad_run = context.reproducing
    if run.end == "signalled" and run.signal != "SIGKILL":
        is_elsewhere = bad_run and bad_run.end == "signalled" and bad_run.reached[-1:] > run.reached[-1:]
        crash = RunOutcome("reproduced", cut_short(run).reason, exact=claim.basis == "output")
        return cut_short(run) if is_elsewhere else crash
    if _CHILD_CRASHED.search(run.output):
        return RunOutcome("reproduced", "a child process was killed by a signal")
    if context.script.starts_processes and run.finished:
        return RunOutcome("inconclusive", "it did not crash, but a process that it started may have")
    if claim.name == SANITIZER and run.finished and bad_run is None:
        return RunOutcome("inconclusive", "it did not crash, but this build has no sanitizer to notice a bad access")
    if claim.name == DAMAGED_HEAP and bad_run and run.finished and not run.raised and context.cell.as_written:
        return RunOutcome("inconclusive", "it did not crash, but a damaged heap often goes unnoticed")
    return _survived(claim, run, context, "it ran to its end without crashing")


def hang(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    if "leftover-thread" in run.interference:
        return RunOutcome("inconclusive", "its code ended, and only a thread or a process that it started went on")
    if run.end != "timeout":
        return _survived(claim, run, context, f"it finished in {run.seconds:.1f} s")
    if "busy-compiling" in run.interference:
        return RunOutcome("timeout", "it hit the time limit while it was still importing or compiling")
    if "busy-looping" in run.interference:
        return RunOutcome("timeout", "it hit the time limit while it was still getting on with a long loop")
    if max(run.reached, default=0) < claim.line:
        return RunOutcome("timeout", f"it hit the time limit before line {claim.line}")
    return RunOutcome("reproduced", f"it was still running after {run.seconds:.0f} s")


def out_of_memory(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    """Judge a run's memory use. Hitting the sandbox's limit counts only if another version stays below it."""
    if run.end == "out-of-memory" or any(map(messages.is_out_of_memory, run.raised)):
        is_our_cap = run.end == "out-of-memory" or "memory-cap" in run.interference
        if is_our_cap and not any(other.finished and not other.raised for other in context.siblings):
            return RunOutcome("out-of-memory", "it hit the sandbox's memory limit, which may just be too low")
        return RunOutcome("reproduced", "it ran out of memory")
    if run.finished and context.reproducing is None:
        return RunOutcome("inconclusive", "it finished, but this machine may have more memory than the reporter's")
    return _survived(claim, run, context, "it finished within the memory limit")


def _survived(claim: Symptom, run: Run, context: Context, reason: str) -> RunOutcome:
    if refused := refusal_instead(claim, run, context):
        return refused
    if not run.finished:
        return cut_short(run)
    if (other := unexpected(claim, run, context)) and messages.category(other) != "refusal":
        return RunOutcome("other-error", f"it caught {summary(other)}")
    return RunOutcome("clean", reason)
