"""Shrinks the script while the same symptom shows on the same cell, and a cell that was clean stays clean."""

import time
from contextlib import suppress
from dataclasses import replace

from reprobot_core.assessment import Assessment, assess
from reprobot_core.errors import Fault
from reprobot_core.observation import Printed, Run
from reprobot_core.plan import Cell
from reprobot_core.predicate.messages import is_same_error
from reprobot_core.report import Script
from reprobot_core.results import CellResult, Reduction
from reprobot_runner.investigations.history import newest_showing
from reprobot_runner.lab import Lab, OutOfTime
from reprobot_runner.shrinking import Shrinker

# A script this long is shrunk without anyone asking, for at most this many seconds.
LONG_SCRIPT, UNASKED_SECONDS = 40, 90


def investigate(lab: Lab) -> None:
    script, cell = lab.plan.report.scripts[0], newest_showing(lab)
    asked = "reduce" in lab.plan.requested
    lines = sum(bool(line.strip()) for line in script.source.splitlines())
    if not asked and (cell is None or lines < LONG_SCRIPT):
        return
    if cell is None:
        raise Fault("No cell shows the symptom as written", "There is nothing to shrink against.")
    assessments = lab.assessments()
    control = _control(cell, assessments)
    if obstacle := _obstacle(script, assessments[cell], control):
        if asked:
            raise Fault(obstacle, "A smaller script could not be trusted to show the same thing.")
        return
    lab.say(f"Shrinking the script on torch {cell.torch}")
    question = _Question(lab, cell, control, assessments[cell])
    # The last runs, in a new process, must still fit into the budget.
    question.deadline = min(
        lab.deadline - 2 * question.patience, float("inf") if asked else time.monotonic() + UNASKED_SECONDS
    )
    shrinker = Shrinker(script.source, question.is_interesting, question.printed_by)
    with suppress(OutOfTime):
        shrinker.shrink()
    if shrinker.best != script.source:
        run = question.run_if_interesting(shrinker.best, fork=False)
        if run is None:
            raise Fault("The smaller script does not show the symptom in a new process", "The original stands.")
        lab.record(reduction=Reduction(cell, shrinker.best, run))


def _control(cell: Cell, assessments: dict[Cell, Assessment]) -> Cell | None:
    """The clean cell that is most like it: another setting on the same torch, else another version."""
    clean = [other for other, found in assessments.items() if other.script == 0 and found.outcome == "clean"]
    return min(clean, key=lambda other: (other.torch != cell.torch, other.compile != "off"), default=None)


def _obstacle(script: Script, found: Assessment, control: Cell | None) -> str:
    kind = script.symptom.kind
    if script.test_command or kind == "hang" or found.flaky:
        return "A test command, a hang or a flaky symptom cannot be shrunk"
    by_torch = kind == "exception" and found.run is not None and not any(error.own for error in found.run.raised)
    # Without a clean cell, any broken script would do for a failed assert, a NaN or a missing error.
    specific = by_torch or kind in ("signal", "warning", "log") or (kind == "output" and found.exact)
    return "" if specific or control else "This symptom needs a clean cell to shrink against, and there is none"


class _Question:
    def __init__(self, lab: Lab, cell: Cell, control: Cell | None, original: Assessment) -> None:
        self._lab, self._cell, self._control, self._original = lab, cell, control, original
        self.deadline = float("inf")
        # An edit can make an endless loop.
        self.patience = min(lab.plan.timeout, 15 + 3 * (original.run.seconds if original.run else 0))

    def is_interesting(self, source: str) -> bool:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return self.run_if_interesting(source, fork=True) is not None

    def printed_by(self, source: str) -> tuple[Printed, ...]:
        script = replace(self._lab.plan.report.scripts[0], source=source)
        return self._lab.attempt(self._cell, script, timeout=self.patience).printed

    def run_if_interesting(self, source: str, fork: bool) -> Run | None:
        script = self._lab.plan.report.scripts[0]
        script = replace(script, source=source, symptom=replace(script.symptom, line=0))
        run = self._lab.attempt(self._cell, script, fork=fork, timeout=self.patience)
        results = [CellResult(self._cell, (run,))]
        # Where only the comparison with compile off can tell, the control has to run first.
        if assess([script], results)[self._cell].outcome not in ("reproduced", "inconclusive") or self._slipped(run):
            return None
        if self._control:
            results.append(
                CellResult(self._control, (self._lab.attempt(self._control, script, 0, fork, self.patience),))
            )
        found = assess([script], results)
        shows = found[self._cell].outcome == "reproduced" and (found[self._cell].exact or not self._needs_exact)
        return run if shows and (not self._control or found[self._control].outcome == "clean") else None

    @property
    def _needs_exact(self) -> bool:
        return self._original.exact and self._control is None

    def _slipped(self, run: Run) -> bool:
        """A report may name its error loosely. The one that was seen is the one to keep."""
        before = self._original.run
        if before is None or before.uncaught is None or before.uncaught.own:
            return before is not None and before.signal != run.signal
        return run.uncaught is None or not is_same_error(
            before.uncaught.names[0], before.uncaught.message, run.uncaught
        )
