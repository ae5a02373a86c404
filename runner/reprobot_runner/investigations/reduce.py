"""Shrinks the script while the same symptom shows on the same cell, and a cell that was clean stays clean."""

import time
from contextlib import suppress
from dataclasses import replace

from reprobot_core.errors import Fault
from reprobot_core.judged_cells import JudgedCell, judge_cells
from reprobot_core.matrix import Matrix
from reprobot_core.observation import Printed, Run
from reprobot_core.plan import Cell
from reprobot_core.predicate.messages import is_quoted_error
from reprobot_core.report import Script
from reprobot_core.results import CellResult, Reduction
from reprobot_runner.execution.cell_runner import CellRunner, OutOfTime
from reprobot_runner.investigations.shrinking import Shrinker

# A script this long is shrunk without anyone asking, for at most this many seconds.
LONG_SCRIPT, UNASKED_SECONDS = 40, 90


def investigate(runner: CellRunner) -> None:
    script, matrix = runner.plan.report.scripts[0], runner.matrix
    cell = matrix.showing[-1].cell if matrix.showing else None
    asked = "reduce" in runner.plan.requested
    lines = sum(bool(line.strip()) for line in script.source.splitlines())
    if not asked and (cell is None or lines < LONG_SCRIPT):
        return
    if cell is None:
        raise Fault("No cell shows the symptom as written", "There is nothing to shrink against.")
    control = _control(cell, matrix)
    if obstacle := _obstacle(script, matrix, cell, control):
        if asked:
            raise Fault(obstacle, "A smaller script could not be trusted to show the same thing.")
        return
    runner.say(f"Shrinking the script on torch {cell.torch}")
    question = _SymptomTest(runner, cell, control, matrix[cell])
    # The last runs, in a new process, must still fit into the budget.
    question.deadline = min(
        runner.deadline - 2 * question.timeout, float("inf") if asked else time.monotonic() + UNASKED_SECONDS
    )
    shrinker = Shrinker(script.source, question.is_interesting, question.printed_by)
    with suppress(OutOfTime):
        shrinker.shrink()
    if shrinker.best != script.source:
        run = question.run_if_interesting(shrinker.best, fork=False)
        if run is None:
            raise Fault("The smaller script does not show the symptom in a new process", "The original stands.")
        runner.record(reduction=Reduction(cell, shrinker.best, run))


def _control(cell: Cell, matrix: Matrix) -> Cell | None:
    """Return the clean cell that is most like `cell`: another setting on the same torch, or else another version."""
    clean = [found.cell for found in matrix.cells if found.cell.script == 0 and found.outcome == "clean"]
    return min(clean, key=lambda other: (other.environment != cell.environment, other.compile != "off"), default=None)


def _obstacle(script: Script, matrix: Matrix, cell: Cell, control: Cell | None) -> str:
    kind, found = matrix.claims[0].kind, matrix[cell]
    if matrix.claims[0].cost:
        return "A script that is measured cannot be shrunk"
    if script.test_command or kind in ("hang", "varying-output") or found.flaky:
        return "A test command, a hang or a flaky symptom cannot be shrunk"
    by_torch = kind == "exception" and found.run is not None and not any(error.own for error in found.run.raised)
    # Without a clean cell, any broken script would do for a failed assert, a NaN or a missing error.
    specific = by_torch or kind in ("signal", "warning", "log", "text") or (kind == "output" and found.exact)
    return "" if specific or control else "This symptom needs a clean cell to shrink against, and there is none"


class _SymptomTest:
    def __init__(self, runner: CellRunner, cell: Cell, control: Cell | None, original: JudgedCell) -> None:
        self._runner, self._cell, self._control, self._original = runner, cell, control, original
        self._claim = runner.matrix.claims[0]
        self.deadline = float("inf")
        # An edit can make an endless loop.
        self.timeout = min(runner.plan.timeout, 15 + 3 * (original.run.seconds if original.run else 0))

    def is_interesting(self, source: str) -> bool:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return self.run_if_interesting(source, fork=True) is not None

    def printed_by(self, source: str) -> tuple[Printed, ...]:
        script = replace(self._runner.plan.report.scripts[0], source=source)
        return self._runner.attempt(self._cell, script, timeout=self.timeout).printed

    def run_if_interesting(self, source: str, fork: bool) -> Run | None:
        script = self._runner.plan.report.scripts[0].shrunk_to(source, self._claim)
        run = self._runner.attempt(self._cell, script, fork=fork, timeout=self.timeout)
        results = {self._cell: CellResult(self._cell, (run,))}
        # Where only the comparison with compile off can tell, the control has to run first.
        alone = judge_cells(script, script.symptom, results, {}, "")[0]
        if alone.outcome not in ("reproduced", "inconclusive") or self._slipped(run):
            return None
        if self._control:
            results[self._control] = CellResult(
                self._control, (self._runner.attempt(self._control, script, 0, fork, self.timeout),)
            )
        found, *control = judge_cells(script, script.symptom, results, {}, "")
        needs_exact = self._original.exact and self._control is None
        shows = found.outcome == "reproduced" and (found.exact or not needs_exact)
        return run if shows and all(other.outcome == "clean" for other in control) else None

    def _slipped(self, run: Run) -> bool:
        """Return whether the run ends with another error or signal than the original script did."""
        before = self._original.run
        if before is None or before.uncaught is None or before.uncaught.own:
            return before is not None and before.signal != run.signal
        return run.uncaught is None or not is_quoted_error(
            before.uncaught.names[0], before.uncaught.message, run.uncaught
        )
