"""The outcome of one run under one claim, and the other runs that may be used to judge it."""

from dataclasses import dataclass

from reprobot_core.observation import Raised, Run
from reprobot_core.plan import Cell
from reprobot_core.predicate import messages
from reprobot_core.report import Script
from reprobot_core.text import quote
from reprobot_core.vocabulary import Outcome


@dataclass(frozen=True)
class RunOutcome:
    outcome: Outcome
    # For the comment. Text that comes from the script is untrusted, and stands in backticks.
    reason: str
    # The run showed just what the reporter quoted, and not only something of its kind.
    exact: bool = False
    # The error that is the symptom.
    error: Raised | None = None
    # The run has nothing to be compared with, so the cell is judged by its other runs.
    abstains: bool = False


@dataclass(frozen=True)
class Context:
    script: Script
    cell: Cell
    # The run that best shows the symptom, once one is known, and its outcome.
    reproducing: Run | None = None
    reproduced: RunOutcome | None = None
    # This cell's torch is newer than that run's.
    is_later: bool = False
    # The same run with compile off.
    uncompiled: Run | None = None
    # All runs of this cell, and the first run of the same cell on each other version.
    repeats: tuple[Run, ...] = ()
    siblings: tuple[Run, ...] = ()


def summary(error: Raised) -> str:
    name, gist = error.names[0] if error.names else "error", messages.gist(error.message)
    return quote(f"{name}: {gist}" if gist else name, 160)


def cut_short(run: Run) -> RunOutcome:
    """Return the outcome of a run that did not get to its end, for a reason other than the symptom."""
    if run.end == "timeout" or run.end == "out-of-memory":
        return RunOutcome(run.end, "it hit the time limit" if run.end == "timeout" else "it hit the memory limit")
    error = run.uncaught
    if error is None:
        return RunOutcome("other-error", f"it was killed by {quote(run.signal, 20)}")
    return RunOutcome("out-of-memory" if messages.is_out_of_memory(error) else "other-error", summary(error))
